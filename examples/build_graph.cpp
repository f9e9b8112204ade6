// Builds a small network from C++ and runs it on this thread, with no executor.
#include <iostream>
#include <weft/graph.hpp>
#include <weft/linked_operators.hpp>
#include <weft/runtime.hpp>

int main() {
  using weft::Tensor;
  weft::GraphBuilder net(weft::linked_operators());

  // Finds the strongest vertical edge in each of any number of pictures.
  const weft::Value x = net.input("pictures", weft::DataType::f32, {weft::open_size, 1, 2, 4});
  const weft::Value filter = net.constant(Tensor::of<float>({1, 1, 1, 2}, {-1, 1}));
  const weft::Value edges = net.add("Abs", {net.add("Conv", {x, filter})});
  net.output("strongest", net.add("GlobalMaxPool", {edges}));

  try {
    net.add("Add", {x, edges});
  } catch (const weft::Error& error) {
    std::cout << "A wrong call is refused at once: " << error.what() << '\n';
  }

  weft::Workspace workspace(weft::compile(net.graph(), weft::linked_operators()));
  std::array<float, 1> strongest{};
  const Tensor picture = Tensor::of<float>({1, 1, 2, 4}, {0, 1, 1, 1, 9, 9, 2, 2});
  const weft::Status status = workspace.run({picture}, {strongest});
  std::cout << status.message() << ": " << strongest[0] << '\n';
  return strongest[0] == 7 ? 0 : 1;
}
