// `weft run`: one request, from files to files.
#include "cli/commands/commands.hpp"
#include "cli/exit_status.hpp"
#include "cli/inputs.hpp"
#include "cli/loading.hpp"
#include "cli/npy.hpp"
#include "cli/remote.hpp"
#include "cli/runner.hpp"
#include "cli/text.hpp"

namespace cli {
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
  const weft::Model loaded = load_model(model, {.disabled = disabled});
  const std::vector<weft::Tensor> tensors = read_inputs(loaded.inputs(), inputs);
  weft::Workspace workspace(loaded);
  write_outputs(Runner(threads).run(workspace, tensors), loaded.outputs(), output_dir);
  return exit_done;
}

}  // namespace cli
