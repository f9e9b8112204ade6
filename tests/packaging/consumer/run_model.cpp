#include "consumer.hpp"

int main() {
  const weft::Model model = load_flatten_model();
  const auto input = weft::Tensor::of<float>({1, 2, 2}, {1, 2, 3, 4});
  weft::Workspace workspace(model);
  const bool is_right = planned_output_shape(model, input.shape()) == weft::Shape{1, 4} &&
                        workspace.run({input}).ok() &&
                        workspace.outputs()[0].values<float>()[3] == 4;
  return is_right ? 0 : 1;
}
