// `weft run`: one request, from files to files.
#include "tools/support/exit_status.hpp"
#include "tools/support/inputs.hpp"
#include "tools/support/loading.hpp"
#include "tools/support/npy.hpp"
#include "tools/support/remote.hpp"
#include "tools/support/runner.hpp"
#include "tools/support/text.hpp"
#include "tools/weft/commands/commands.hpp"

namespace tools {
namespace {

/// `outputs` are those of an in-process run or of a server's.
void write_outputs(const auto& outputs, Declared declared, const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) refuse(printable(folder), ": ", error.message());
  Table written("lll");
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const auto file = std::filesystem::path(folder) / join("output_", i, ".npy");
    write_npy(file, outputs[i]);
    written.add({file.string(), declared[i].name, describe(outputs[i])});
  }
  written.print();
}

}  // namespace

int RunCommand::execute() const {
  if (!connect.empty()) {
    RemoteModel remote(connect, model);
    remote.bind(read_inputs(remote.model().inputs(), inputs));
    write_outputs(remote.run(), remote.model().outputs(), output_dir);
    return exit_done;
  }
  const weft::Model loaded = load_model(model, options);
  const std::vector<weft::Tensor> tensors = read_inputs(loaded.inputs(), inputs);
  weft::Workspace workspace(loaded);
  workspace.set_seed(seed);
  write_outputs(Runner(threads).run(workspace, tensors), loaded.outputs(), output_dir);
  return exit_done;
}

}  // namespace tools
