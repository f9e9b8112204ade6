// Whole models on Weft, ONNX Runtime, OpenVINO and LiteRT: latency, load time and peak memory. For
// Weft also the longest stretch without a look for urgent work.
#include <algorithm>
#include <array>
#include <fstream>
#include <iostream>
#include <map>

#include "cases.hpp"
#include "footprint.hpp"
#include "support/python.hpp"
#include "support/report.hpp"
#include "support/timing.hpp"
#include "tools/support/loading.hpp"
#include "tools/support/stretches.hpp"
#include "tools/support/test_data.hpp"
#include "tools/support/text.hpp"

namespace bench {
namespace {

struct Runtime {
  std::string name;
  MakeEngine make;
};

std::vector<Runtime> chosen_peers(const Options& options) {
  std::vector<Runtime> peers = {{"onnxruntime", make_onnxruntime}, {"openvino", make_openvino}};
  std::erase_if(peers, [&](const Runtime& peer) { return !options.wants_peer(peer.name); });
  return peers;
}

constexpr const char* wrong_suffix = "_wrong";

bool is_in(const Group& group, const std::string& name) {
  return std::ranges::find(group.models, name) != group.models.end();
}

bool is_quantized(const std::string& name) {
  return name.ends_with("_qdq") || std::ranges::any_of(model_groups(), [&](const Group& group) {
           return group.is_quantized && is_in(group, name);
         });
}

/// Those in the model's folder, or for grown inputs ONNX Runtime's.
std::vector<weft::Tensor> expected_outputs(const Case& model, const Task& task) {
  std::vector<weft::Tensor> outputs =
      tools::read_numbered(model.folder / "test_data_set_0", "output");
  if (model.base.empty()) return outputs;
  const auto reference = make_onnxruntime(task);
  for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = weft::Tensor(reference->output(i));
  return outputs;
}

/// Empty if all are right.
std::string find_wrong_output(Engine& engine, const std::vector<weft::Tensor>& expected,
                              const Case& model) {
  const tools::Tolerance tolerance = tools::read_tolerance(model.folder);
  // This detector sorts its labels and boxes by its last output, some of whose scores differ by
  // less than their rounding. tests/models/folders_test.py compares those two in any order.
  const std::size_t first = model.name == "deimv2_atto" ? expected.size() - 1 : 0;
  for (std::size_t i = first; i < expected.size(); ++i) {
    const std::string mismatch = tools::find_mismatch(engine.output(i), expected[i], tolerance);
    if (!mismatch.empty()) return tools::join("output ", i, ": ", mismatch);
  }
  return {};
}

void compare_footprints(const Case& model, const Options& options, Report& report) {
  const Task task = model.task(options.threads.back());
  const auto measure = [&](MakeEngine make) { return measure_footprint(make, task, 3); };
  const auto weft = measure(make_weft);
  const auto plain = measure(make_weft_without_winograd);
  if (!weft || !plain) return;  // Timing it says why.

  Row load{"load " + model.name, task.threads, "ms", Better::lower, weft->milliseconds};
  Row memory{"memory " + model.name, task.threads, "MiB", Better::lower, weft->peak_mib};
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
/// On a quantized model, one that differs has saturated, and its time is only a reference.
Row compare_latencies(const Case& model, unsigned threads, const Options& options) {
  const Task task = model.task(threads);
  const std::vector<weft::Tensor> expected = expected_outputs(model, task);
  Row row{model.name, threads, "ms", Better::lower};
  std::vector<Contender> contenders;
  const auto enter = [&](const Runtime& runtime) {
    const std::shared_ptr<Engine> engine = runtime.make(task);
    engine->run();
    contenders.push_back({runtime.name, [engine] { engine->run(); }});
    return find_wrong_output(*engine, expected, model);
  };

  if (const std::string wrong = enter({"weft", make_weft}); !wrong.empty()) tools::refuse(wrong);
  const bool is_tflite = tools::is_tflite(task.model);
  for (const Runtime& peer : is_tflite ? std::vector<Runtime>() : chosen_peers(options)) {
    try {
      const std::string wrong = enter(peer);
      if (wrong.empty()) continue;
      std::cout << row.name << ": " << peer.name << " differs: " << wrong << '\n';
      if (!is_quantized(model.name)) continue;
      contenders.back().name += wrong_suffix;
      if (peer.make == make_onnxruntime && !enter({peer.name, make_exact_onnxruntime}).empty()) {
        contenders.pop_back();
      }
    } catch (const std::exception& error) {
      const std::string_view cause = error.what();
      std::cout << row.name << ": " << peer.name << " fails: " << cause.substr(0, cause.find('\n'))
                << '\n';
    }
  }

  const TimingOptions timing = {.rounds = options.quick ? 2 : 5,
                                .turn = std::chrono::milliseconds(options.quick ? 25 : 100),
                                .threads = threads};
  if (is_tflite && options.wants_peer("litert")) {
    std::vector<double> own;
    std::vector<double> peer;
    for (int round = 0; round < timing.rounds; ++round) {
      own.push_back(
          median_seconds(contenders, {.rounds = 1, .turn = timing.turn, .threads = threads})
              .at("weft"));
      wait_until_idle(timing.longest_rest);
      peer.push_back(
          run_python("litert", "models/time_litert.py",
                     {task.model, std::to_string(threads), std::to_string(timing.turn.count())})
              .at(0));
    }
    row.weft = 1000 * percentile(own, 0.5);
    row.peers["litert"] = 1000 * percentile(peer, 0.5);
    return row;
  }
  for (const auto& [name, seconds] : median_seconds(contenders, timing)) {
    auto& others = name.ends_with(wrong_suffix) ? row.reference : row.peers;
    (name == "weft" ? row.weft : others[name]) = seconds * 1000;
  }
  return row;
}

/// A kind of run, with the longest stretch that Weft allows itself in it.
struct StretchKind {
  const char* prefix;
  tools::Stretch tools::LongestStretches::* figure;
  double target_us;
};

constexpr std::array<StretchKind, 2> stretch_kinds = {{
    {"stretch first ", &tools::LongestStretches::first_run, 500},
    {"stretch warm ", &tools::LongestStretches::warm, 100},
}};

/// The rows have no peers, since those do not look for urgent work during a request.
void add_stretches(const Case& model, Report& report) {
  const Task task = model.task(1);
  const tools::LongestStretches stretches =
      tools::measure_stretches([&] { return tools::load_model(task.model); }, task.inputs);
  for (const auto& [prefix, figure, target_us] : stretch_kinds) {
    const tools::Stretch& stretch = stretches.*figure;
    report.add(
        {prefix + model.name, 1, "us", Better::lower, stretch.us, {}, {{"target", target_us}}});
    if (stretch.us <= target_us) continue;
    std::cout << model.name << ": over the target "
              << (stretch.node.empty() ? "before the first step"
                                       : tools::join("at ", stretch.node, ", ", stretch.kernel))
              << '\n';
  }
}

void summarize_stretches(const Report& report) {
  for (const StretchKind& kind : stretch_kinds) {
    const Row* longest = nullptr;
    for (const Row& row : report.rows()) {
      if (!row.name.starts_with(kind.prefix)) continue;
      if (longest == nullptr || row.weft > longest->weft) longest = &row;
    }
    if (longest == nullptr) continue;
    std::cout << "longest " << longest->name << ": " << tools::time_span(longest->weft)
              << ", target " << tools::time_span(kind.target_us) << '\n';
  }
}

void summarize(const Report& report) {
  const auto starting = [](const char* word) {
    return [word](const Row& row) { return row.name.starts_with(word); };
  };
  for (const std::string peer : {"", "onnxruntime", "openvino"}) {
    std::cout << "\nagainst " << (peer.empty() ? "the better peer" : peer) << '\n';
    for (const Group& group : model_groups()) {
      report.summarize(
          "  " + group.title, [&](const Row& row) { return is_in(group, row.name); }, peer);
    }
    report.summarize("  load time", starting("load "), peer);
    report.summarize("  peak memory", starting("memory "), peer);
  }
  for (const Row& quantized : report.rows()) {
    for (const Row& real : report.rows()) {
      if (quantized.name != real.name + "_qdq" || quantized.threads != real.threads ||
          quantized.name.find(' ') != std::string::npos) {
        continue;
      }
      std::cout << quantized.name << " against its float form, " << real.threads
                << " thr: " << tools::fixed(real.weft / quantized.weft, 2) << '\n';
    }
  }
  summarize_stretches(report);
}

/// Prints how many times the figures of `grown` are those of `base`.
void print_growth(const Report& report, const std::string& grown, const std::string& base) {
  for (const Row& large : report.rows()) {
    for (const Row& small : report.rows()) {
      if (large.name != grown || small.name != base || large.threads != small.threads) continue;
      std::cout << grown << ", " << large.threads << " thr: " << large.unit << " grow by weft "
                << tools::fixed(large.weft / small.weft, 1);
      for (const auto& [peer, figure] : large.peers) {
        if (!small.peers.contains(peer)) continue;
        std::cout << ", " << peer << ' ' << tools::fixed(figure / small.peers.at(peer), 1);
      }
      std::cout << '\n';
    }
  }
}

void compare_models(const Options& options) {
  Report report(options);
  const std::vector<Case> cases = choose_cases(options);
  for (const Case& model : cases) {
    if (model.wants_footprint) compare_footprints(model, options, report);
  }

  int failures = 0;
  for (const Case& model : cases) {
    if (!model.wants_latency) continue;
    std::string source;
    std::getline(std::ifstream(model.folder / "SOURCE"), source);
    if (source.ends_with("random weights")) std::cout << model.name << ": " << source << '\n';
    try {
      for (const unsigned threads : options.threads) {
        report.add(compare_latencies(model, threads, options));
      }
      add_stretches(model, report);
    } catch (const weft::Error& error) {
      std::cout << model.name << ": weft fails: " << error.what() << '\n';
      ++failures;
    }
  }

  for (const Case& model : cases) {
    if (model.base.empty()) continue;
    print_growth(report, model.name, model.base);
    print_growth(report, "memory " + model.name, "memory " + model.base);
  }
  summarize(report);
  if (failures > 0) tools::refuse("Weft failed on ", failures, " models");
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_main(
      argc, argv,
      "Whole models beside ONNX Runtime, OpenVINO and LiteRT, and each one's longest stretch "
      "without a look for urgent work. --filter takes names of models, \"load\" or "
      "\"load NAME\" for load time and peak memory, and \"x10\" for inputs of ten times the size. "
      "\"matmul\" selects models of one MatMul node.",
      bench::compare_models);
}
