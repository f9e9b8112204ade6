// Whole models on Weft, ONNX Runtime and OpenVINO: latency, load time and peak memory.
#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>

#include "cli/test_data.hpp"
#include "cli/text.hpp"
#include "engine.hpp"
#include "footprint.hpp"
#include "support/report.hpp"
#include "support/timing.hpp"

namespace bench {
namespace {

namespace fs = std::filesystem;

struct Group {
  std::string title;
  std::vector<std::string> models;
};

const std::vector<Group>& groups() {
  static const std::vector<Group> all = {
      {"streaming and tiny",
       {"go1_policy", "mnist", "silero_vad", "wake_livekit", "heed_kws_int8", "gtcrn"}},
      {"depthwise", {"ultraface", "fastestdet", "mobilenetv2"}},
      {"QDQ", {"fastestdet_qdq", "superres_qdq"}},
      {"other", {"mnist_int8", "squeezenet_fp16"}},
      {"3x3 convolutions", {"superres", "resnet18", "resnet50"}},
      {"transformers", {"minilm_16", "minilm_128", "vit"}},
  };
  return all;
}

struct Runtime {
  std::string name;
  MakeEngine make;
};

std::vector<Runtime> chosen_peers(const Options& options) {
  std::vector<Runtime> peers = {{"onnxruntime", make_onnxruntime}, {"openvino", make_openvino}};
  std::erase_if(peers, [&](const Runtime& peer) { return !options.wants_peer(peer.name); });
  return peers;
}

/// The folders of the groups' models, and then any others that have been put beside the larger
/// ones.
std::vector<fs::path> find_models(const Options& options) {
  const fs::path larger = fs::path(WEFT_PEERS) / "models";
  const char* shared = std::getenv("WEFT_SHARED");
  const fs::path smaller = fs::path(shared != nullptr ? shared : "") / "models";
  std::vector<fs::path> folders;
  for (const Group& group : groups()) {
    for (const std::string& name : group.models) {
      const fs::path folder = (fs::exists(larger / name) ? larger : smaller) / name;
      if (fs::exists(folder)) {
        folders.push_back(folder);
      } else if (options.wants_case(name)) {
        std::cout << name << ": left out, since it is not in $WEFT_SHARED/models\n";
      }
    }
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(larger)) {
    const bool is_new = std::ranges::find(folders, entry.path()) == folders.end();
    if (is_new && entry.is_directory()) folders.push_back(entry.path());
  }
  return folders;
}

Task make_task(const fs::path& folder, unsigned threads) {
  return {folder / "model.onnx", cli::read_numbered(folder / "test_data_set_0", "input"), threads};
}

/// Empty if the engine's outputs are the folder's expected ones.
std::string find_wrong_output(Engine& engine, const fs::path& folder) {
  std::size_t position = 0;
  for (const weft::Tensor& expected : cli::read_numbered(folder / "test_data_set_0", "output")) {
    const std::string mismatch =
        cli::find_mismatch(engine.output(position), expected, cli::read_tolerance(folder));
    if (!mismatch.empty()) return cli::join("output ", position, ": ", mismatch);
    ++position;
  }
  return {};
}

void compare_footprints(const fs::path& folder, const Options& options, Report& report) {
  const Task task = make_task(folder, options.threads.back());
  const std::string name = folder.filename().string();
  const auto measure = [&](MakeEngine make) { return measure_footprint(make, task, 3); };
  const auto weft = measure(make_weft);
  const auto plain = measure(make_weft_without_winograd);
  if (!weft || !plain) return;  // Timing it says why.

  Row load{"load " + name, task.threads, "ms", Better::lower, weft->milliseconds};
  Row memory{"memory " + name, task.threads, "MiB", Better::lower, weft->peak_mib};
  load.reference["weft_without_winograd"] = plain->milliseconds;
  memory.reference["weft_without_winograd"] = plain->peak_mib;
  for (const Runtime& peer : chosen_peers(options)) {
    const auto footprint = measure(peer.make);
    if (!footprint) continue;
    load.peers[peer.name] = footprint->milliseconds;
    memory.peers[peer.name] = footprint->peak_mib;
  }
  report.add(load);
  report.add(memory);
}

/// Throws if Weft fails or is wrong. A peer that fails is left out, and one that differs is named.
Row compare_latencies(const fs::path& folder, unsigned threads, const Options& options) {
  const Task task = make_task(folder, threads);
  Row row{folder.filename().string(), threads, "ms", Better::lower};
  std::vector<Contender> contenders;
  const auto enter = [&](const Runtime& runtime) {
    const std::shared_ptr<Engine> engine = runtime.make(task);
    engine->run();
    contenders.push_back({runtime.name, [engine] { engine->run(); }});
    return find_wrong_output(*engine, folder);
  };

  if (const std::string wrong = enter({"weft", make_weft}); !wrong.empty()) cli::refuse(wrong);
  for (const Runtime& peer : chosen_peers(options)) {
    try {
      const std::string wrong = enter(peer);
      if (!wrong.empty())
        std::cout << row.name << ": " << peer.name << " differs: " << wrong << '\n';
    } catch (const std::exception& error) {
      const std::string_view cause = error.what();
      std::cout << row.name << ": " << peer.name << " fails: " << cause.substr(0, cause.find('\n'))
                << '\n';
    }
  }

  const TimingOptions timing = {.rounds = options.quick ? 2 : 5,
                                .turn = std::chrono::milliseconds(options.quick ? 25 : 100)};
  for (const auto& [name, seconds] : median_seconds(contenders, timing)) {
    (name == "weft" ? row.weft : row.peers[name]) = seconds * 1000;
  }
  return row;
}

void summarize(const Report& report) {
  const auto starting = [](const char* word) {
    return [word](const Row& row) { return row.name.starts_with(word); };
  };
  const auto is_latency = [&](const Row& row) {
    return !starting("load ")(row) && !starting("memory ")(row);
  };
  for (const char* peer : {"onnxruntime", "openvino"}) {
    std::cout << '\n';
    report.summarize(cli::join("all against ", peer), is_latency, peer);
    for (const Group& group : groups()) {
      const auto is_member = [&](const Row& row) {
        return std::ranges::find(group.models, row.name) != group.models.end();
      };
      report.summarize("  " + group.title, is_member, peer);
    }
    report.summarize(cli::join("load against ", peer), starting("load "), peer);
    report.summarize(cli::join("memory against ", peer), starting("memory "), peer);
  }
}

void compare_models(const Options& options) {
  Report report(options);
  const std::vector<fs::path> folders = find_models(options);
  const bool is_whole = options.filters.empty();

  for (const fs::path& folder : folders) {
    const std::string name = folder.filename().string();
    const bool is_asked_for = options.wants_case("load " + name) && !options.wants_case(name);
    if (is_whole ? !options.quick : is_asked_for) compare_footprints(folder, options, report);
  }

  int failures = 0;
  for (const fs::path& folder : folders) {
    constexpr std::uintmax_t too_large_for_quick = 200U << 20;
    const std::string name = folder.filename().string();
    const bool is_large = fs::file_size(folder / "model.onnx") > too_large_for_quick;
    if (!options.wants_case(name) || (is_whole && options.quick && is_large)) continue;
    std::string source;
    std::getline(std::ifstream(folder / "SOURCE"), source);
    if (source.ends_with("random weights")) std::cout << name << ": " << source << '\n';
    try {
      for (const unsigned threads : options.threads) {
        report.add(compare_latencies(folder, threads, options));
      }
    } catch (const weft::Error& error) {
      std::cout << name << ": weft fails: " << error.what() << '\n';
      ++failures;
    }
  }
  summarize(report);
  if (failures > 0) cli::refuse("Weft failed on ", failures, " models");
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_main(argc, argv,
                         "Whole models beside ONNX Runtime and OpenVINO. --filter takes names of "
                         "models, or \"load\" and \"load NAME\" for load time and peak memory.",
                         bench::compare_models);
}
