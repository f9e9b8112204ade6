// server COMMAND: serves one model for as long as the command runs, and fails if that does.
#include <cstdlib>
#include <weft/executor.hpp>
#include <weft/graph.hpp>
#include <weft/operators/shape.hpp>
#include <weft/runtime.hpp>
#include <weft/serve.hpp>

int main(int argc, char** argv) {
  weft::OperatorRegistry operators;
  weft::add_shape_operators(operators);
  weft::GraphBuilder net(operators);
  net.output("y", net.add("Identity", {net.input("x", weft::DataType::f32, {1})}));
  weft::Executor<> executor({.workers = 1});
  const weft::burst::Server server(executor, "release.sock",
                                   {{"same", weft::compile(net.graph(), operators)}});
  return argc == 2 && std::system(argv[1]) == 0 ? 0 : 1;
}
