// The `weft` tool's command line.
#include <CLI/CLI.hpp>
#include <map>
#include <string>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "tools/support/exit_status.hpp"
#include "tools/weft/commands/commands.hpp"
#include "weft/version.hpp"

namespace tools {
namespace {

/// Accepts a time from `least` seconds to a year. Unlike CLI::Range it refuses NaN.
CLI::Validator sensible_seconds(double least = 1e-6) {
  const auto complaint = [least](const std::string& text) {
    const double seconds = std::strtod(text.c_str(), nullptr);
    return seconds >= least && seconds <= 365.0 * 86400 ? "" : "it must be a positive time";
  };
  return {complaint, ""};
}

void add_model(CLI::App& app, std::string& model) {
  app.add_option("MODEL", model, "An ONNX or TFLite file")->required()->type_name("");
}

void add_threads(CLI::App& app, unsigned& threads) {
  app.add_option("--threads", threads, "Threads to compute on (default: one for each CPU)")
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N");
}

void add_seconds(CLI::App& app, double& seconds) {
  app.add_option("--seconds", seconds, "How long to measure")
      ->check(sensible_seconds())
      ->capture_default_str()
      ->type_name("S");
}

CLI::Option* add_shapes(CLI::App& app, std::vector<std::string>& shapes) {
  return app.add_option("--shape", shapes, "An input's shape; open sizes are otherwise 1")
      ->allow_extra_args(false)
      ->type_name("NAME=1x3x224x224");
}

void add_model_options(CLI::App& app, weft::ModelOptions& options) {
  app.add_option("--disable", options.disabled, "Optimizations to leave out, such as winograd")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->type_name("NAME,...");
  const std::map<std::string, weft::Arithmetic> types = {{"f32", weft::Arithmetic::f32},
                                                         {"f16", weft::Arithmetic::f16},
                                                         {"bf16", weft::Arithmetic::bf16}};
  app.add_option_function<std::string>(
         "--arithmetic",
         [types, &options](const std::string& name) { options.arithmetic = types.at(name); },
         "Multiply in 16 bits, if the CPU can")
      ->check(CLI::IsMember(types).description(""))
      ->type_name("f32|f16|bf16");
}

/// Call it after adding --threads and the model's options. It excludes them, since the server
/// chooses those.
CLI::Option* add_connect(CLI::App& app, std::string& socket) {
  return app.add_option("--connect", socket, "Use `weft serve`, where MODEL is a model's name")
      ->excludes("--threads", "--disable", "--arithmetic")
      ->type_name("SOCKET");
}

/// Converts a time in us, ms or s to seconds.
CLI::Validator time_with_unit() {
  const std::map<std::string, double> units = {{"us", 1e-6}, {"ms", 1e-3}, {"s", 1}};
  return CLI::AsNumberWithUnit(units, CLI::AsNumberWithUnit::UNIT_REQUIRED).description("");
}

void define(CLI::App& app, InfoCommand& command) {
  add_model(app, command.model);
  add_shapes(app, command.shapes);
  add_model_options(app, command.options);
  app.footer("Example:\n  weft info detector.onnx --shape image=1x3x480x640");
}

void define(CLI::App& app, RunCommand& command) {
  add_model(app, command.model);
  app.add_option("--input", command.inputs, "A .npy or .pb file; one input needs no NAME=")
      ->type_name("NAME=FILE");
  app.add_option("--output-dir", command.output_dir, "Receives output_0.npy, output_1.npy, ...")
      ->required()
      ->type_name("DIR");
  add_threads(app, command.threads);
  add_model_options(app, command.options);
  app.add_option("--seed", command.seed, "Makes random operators repeat their values")
      ->type_name("N");
  add_connect(app, command.connect)->excludes("--seed");
  app.footer("Example:\n  weft run detector.onnx --input image=frame.npy --output-dir results");
}

void define(CLI::App& app, CheckCommand& command) {
  app.add_option("DIR", command.folders, "A folder with model.onnx and test_data_set_0")
      ->required()
      ->type_name("");
  add_threads(app, command.threads);
  add_model_options(app, command.options);
  app.footer("Example:\n  WEFT_ISA=portable weft check models/*/");
}

void define(CLI::App& app, BenchCommand& command) {
  add_model(app, command.model);
  app.add_option("--data", command.data, "A test_data_set folder; otherwise inputs are random")
      ->excludes(add_shapes(app, command.shapes))
      ->type_name("DIR");
  add_seconds(app, command.seconds);
  app.add_flag("--json", command.json, "Print JSON");
  app.add_flag("--profile", command.profile, "List the time of each step");
  add_threads(app, command.threads);
  add_model_options(app, command.options);
  add_connect(app, command.connect)->excludes("--profile");
  app.footer("Example:\n  weft bench detector.onnx --shape image=1x3x480x640 --profile");
}

void define(CLI::App& app, MixCommand& command) {
  app.add_option("--high", command.high, "The urgent model")->required()->type_name("MODEL");
  app.add_option("--every", command.every_seconds, "Its interval, in us, ms or s")
      ->required()
      ->transform(time_with_unit())
      ->check(sensible_seconds())
      ->type_name("10ms");
  app.add_option("--low", command.low, "A model that runs back to back, or generates without end")
      ->type_name("MODEL");
  add_seconds(app, command.seconds);
  app.add_flag("--json", command.json, "Print JSON");
  app.add_flag("--caller-thread", command.caller_thread,
               "Submit from a thread that sleeps and waits, not by timed release");
  app.add_flag("--thread-per-model", command.thread_per_model,
               "Give each model a thread of its own, which makes blocking calls");
  app.add_flag("--whole-jobs", command.whole_jobs, "Run each inference to completion, to compare");
  app.add_option("--trace", command.trace, "Write a timeline for ui.perfetto.dev")
      ->type_name("FILE");
  add_threads(app, command.threads);
  app.footer("Example:\n  weft mix --high voice.onnx --every 10ms --low detector.onnx");
}

void define(CLI::App& app, GenerateCommand& command) {
  add_model(app, command.model);
  app.add_option("--tokens", command.tokens, "The prompt, as token ids")
      ->required()
      ->allow_extra_args(false)
      ->delimiter(',')
      ->type_name("1,2,3");
  app.add_option("--count", command.count, "How many tokens to generate")
      ->required()
      ->check(CLI::Range(0, 1 << 20).description(""))
      ->type_name("N");
  app.add_flag("--json", command.json, "Print JSON");
  app.add_flag("--copy-cache", command.copy_cache, "Run the graph as it is written, to compare");
  add_threads(app, command.threads);
  add_model_options(app, command.options);
  app.footer("Example:\n  weft generate smollm.onnx --tokens 1,9690,198 --count 32");
}

void define(CLI::App& app, ReportCommand& command) {
  add_seconds(app, command.seconds);
  app.add_flag("--json", command.json, "Print JSON instead of Markdown");
  add_threads(app, command.threads);
  app.footer(
      "It needs no files, and sends nothing anywhere.\n\nExample:\n  weft report > report.md");
}

void define(CLI::App& app, ServeCommand& command) {
  app.add_option("NAME=MODEL", command.models, "A model file, and the name that clients ask for")
      ->required()
      ->type_name("");
  app.add_option("--socket", command.socket, "Where to listen")->required()->type_name("PATH");
  app.add_option("--group", command.group, "Admit its members, beside this user")
      ->type_name("GROUP");
  app.add_option("--poll", command.poll_seconds, "How long an idle worker polls, in us, ms or s")
      ->transform(time_with_unit())
      ->check(sensible_seconds(0))
      ->type_name("200us");
  const auto add_limit = [&](const char* name, weft::Index& limit, const char* description) {
    return app.add_option(name, limit, description)->capture_default_str()->type_name("N");
  };
  const CLI::Validator with_unit = CLI::AsSizeValue(false).description("");
  add_limit("--max-clients", command.max_clients, "Clients at once");
  add_limit("--max-requests", command.limits.requests, "A client's requests in flight");
  add_limit("--max-pools", command.limits.pools, "A client's pools");
  add_limit("--max-mapped", command.limits.mapped_bytes, "Their bytes, such as 64MiB")
      ->transform(with_unit);
  add_limit("--max-workspace", command.limits.workspace_bytes, "Bytes for its running requests")
      ->transform(with_unit);
  add_threads(app, command.threads);
  add_model_options(app, command.options);
  app.footer(
      "SIGTERM or SIGINT finishes the accepted requests and exits; a second one cancels them.\n\n"
      "Example:\n"
      "  weft serve --socket weft.sock voice=voice.onnx eyes=detector.onnx &\n"
      "  weft bench --connect weft.sock voice");
}

/// When the command is chosen, it runs and leaves its exit status in `status`.
template <class Command>
void add_command(CLI::App& app, const char* name, const char* description, int& status) {
  const auto command = std::make_shared<Command>();
  CLI::App& subcommand = *app.add_subcommand(name, description);
  define(subcommand, *command);
  subcommand.callback([command, &status] { status = command->execute(); });
}

int run_tool(int argc, char** argv) {
  CLI::App app("Runs, checks and measures ONNX and TFLite models with Weft.", "weft");
  app.set_version_flag("--version", "weft " + std::to_string(WEFT_VERSION_MAJOR) + '.' +
                                        std::to_string(WEFT_VERSION_MINOR) + '.' +
                                        std::to_string(WEFT_VERSION_PATCH));
  app.require_subcommand(0, 1);
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return weft::printable(error.what()) + "\nRun with --help for more information.\n";
  });

  int status = exit_done;
  add_command<InfoCommand>(app, "info", "Show a model's inputs, outputs, operators and memory",
                           status);
  add_command<RunCommand>(app, "run", "Run a model on tensors from files", status);
  add_command<CheckCommand>(app, "check", "Compare models with their expected outputs", status);
  add_command<BenchCommand>(app, "bench", "Measure the latency of one request at a time", status);
  add_command<MixCommand>(app, "mix", "Measure an urgent model beside a heavy one", status);
  add_command<GenerateCommand>(app, "generate", "Continue a prompt with a language model", status);
  add_command<ReportCommand>(app, "report", "Check and measure Weft on this machine", status);
  add_command<ServeCommand>(app, "serve", "Run models for other processes", status);
  app.footer(
      "Examples:\n"
      "  weft info detector.onnx\n"
      "  weft run detector.onnx --input frame.npy --output-dir results\n"
      "  weft mix --high voice.onnx --every 10ms --low detector.onnx\n\n"
      "The variable WEFT_ISA caps the instruction set: portable, avx2, avx512, neon, ...\n"
      "Exit status: 0 done, 1 a check failed, 2 bad usage, bad input or a failed request.");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? exit_done : exit_error;
  }
  if (!app.get_subcommands().empty()) return status;
  std::cerr << app.help();
  return exit_error;
}

}  // namespace
}  // namespace tools

int main(int argc, char** argv) {
#ifdef __GLIBC__
  // Each of malloc's arenas reserves 64 MiB of address space, and by default each worker could get
  // one. With a few, the tool also works under a limit on its address space.
  mallopt(M_ARENA_MAX, 4);
#endif
  try {
    return tools::run_tool(argc, argv);
  } catch (const std::exception&) {
    return tools::report_error();
  }
}
