// `weft run`: one request, from files to files.
#include "cli/commands/commands.hpp"
#include "cli/exit_status.hpp"
#include "cli/inputs.hpp"
#include "cli/loading.hpp"
#include "cli/npy.hpp"
#include "cli/runner.hpp"
#include "cli/text.hpp"

namespace cli {

int RunCommand::execute() const {
  const weft::Model loaded = load_model(model, {.disabled = disabled});
  const std::vector<weft::Tensor> tensors = read_inputs(loaded.inputs(), inputs);
  weft::Workspace workspace(loaded);
  const weft::Outputs& outputs = Runner(threads).run(workspace, tensors);

  std::error_code error;
  std::filesystem::create_directories(output_dir, error);
  if (error) refuse(printable(output_dir), ": ", error.message());
  Table written("lll");
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const auto file = std::filesystem::path(output_dir) / join("output_", i, ".npy");
    write_npy(file, outputs[i]);
    written.add({file.string(), loaded.outputs()[i].name, describe(outputs[i])});
  }
  written.print();
  return exit_done;
}

}  // namespace cli
