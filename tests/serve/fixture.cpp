#include "serve/fixture.hpp"

#include <cmath>
#include <fstream>
#include <thread>

#include "weft/runtime/compile.hpp"

namespace weft::test {
namespace {

/// For a value that another process changes meanwhile.
std::atomic_ref<float> shared(const float* value) {
  return std::atomic_ref(*const_cast<float*>(value));
}

struct Wave {
  static Lowered plan(Planner& planner, const Operands& in) {
    const Operand from = dense(planner, in[0]);
    const Operand to = planner.allocate(DataType::f32, from.shape());
    const auto x = planner.read<float>(from);
    const auto y = planner.write<float>(to);
    planner.add_step("wave", {.items = to.elements(), .bytes = 80}, [=](const Tile& tile) {
      std::transform(tile[x] + tile.begin, tile[x] + tile.end, tile[y] + tile.begin, wave);
    });
    return to;
  }
};

struct Hold {
  static Lowered plan(Planner& planner, const Operands& in) {
    const Operand count = planner.allocate(DataType::f32, {1});
    const auto gate = planner.read<float>(in[0]);
    const auto ticks = planner.write<float>(count);
    planner.add_step("hold", {.rounds = 60'000, .bytes = 1'000'000}, [=](const Tile& tile) {
      if (shared(tile[gate]) != 0) return;
      shared(tile[ticks]) = shared(tile[ticks]) + 1;
      std::this_thread::sleep_for(1ms);
    });
    return count;
  }
};

struct Prefix {
  static Lowered plan(Planner& planner, const Operands& in) {
    const Operand length = planner.allocate(DataType::s64, {});
    const auto x = planner.read<float>(in[0]);
    const auto n = planner.write<Index>(length);
    planner.add_step("length", {}, [=, all = in[0].elements()](const Tile& tile) {
      *tile[n] = std::find(tile[x], tile[x] + all, 0.0F) - tile[x];
    });
    return Lowered::when_known(length, [whole = in[0]](Planner&, const Operand& known) {
      return whole.sliced(0, 0, known.ints()[0]);
    });
  }
};

Index count_files(const std::string& folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

}  // namespace

float wave(float x) { return std::sin(x) + x; }

std::vector<burst::NamedModel> toy_models() {
  OperatorRegistry operators;
  operators.add<Wave>("Wave");
  operators.add<Hold>("Hold");
  operators.add<Prefix>("Prefix");
  const ValueInfo x{"x", DataType::f32, Shape{open_size}};
  const Graph waves{.inputs = {x},
                    .outputs = {{"y", DataType::f32, Shape{open_size}}, {"z"}},
                    .nodes = {{"Wave", {"x"}, {"y"}}, {"Wave", {"y"}, {"z"}}}};
  const Graph hold{.inputs = {{"gate", DataType::f32, Shape{1}}},
                   .outputs = {{"ticks"}},
                   .nodes = {{"Hold", {"gate"}, {"ticks"}}}};
  const Graph prefix{.inputs = {x}, .outputs = {{"y"}}, .nodes = {{"Prefix", {"x"}, {"y"}}}};
  return {{"wave", compile(waves, operators)},
          {"hold", compile(hold, operators)},
          {"prefix", compile(prefix, operators)}};
}

Holdings Holdings::of(int process) {
  const std::string folder = "/proc/" + std::to_string(process);
  Holdings holdings{count_files(folder + "/fd"), count_files(folder + "/task")};
  std::ifstream maps(folder + "/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find("weft-channel") != std::string::npos) ++holdings.channels;
    if (line.find("weft-pool") != std::string::npos) ++holdings.pools;
  }
  return holdings;
}

bool eventually(const std::function<bool()>& condition) {
  for (int tries = 0; tries < 30'000; ++tries) {
    if (condition()) return true;
    std::this_thread::sleep_for(1ms);
  }
  return false;
}

Held::Held(burst::Client& client, const burst::RequestOptions& options, burst::Callback callback) {
  client.share(pool);
  request =
      burst::submit(client, client.model("hold"), {gate}, {ticks}, options, std::move(callback));
}

bool Held::is_running() {
  return eventually([this] { return shared(ticks.values<float>().data()) > 0; });
}

void Held::release() { shared(gate.values<float>().data()) = 1; }

Caller::Caller(const std::string& socket, const burst::ClientOptions& options)
    : client(socket, options) {
  client.share(pool);
}

burst::Result Caller::run(const burst::RequestOptions& options) {
  return burst::run(client, model, {x}, {y, z}, options);
}

bool Caller::gets_right_answer(const burst::RequestOptions& options) {
  for (float& value : x.values<float>()) value = ++next;
  return run(options).ok() &&
         std::ranges::equal(y.values<float>(), x.values<float>(), {}, {}, wave) &&
         std::ranges::equal(z.values<float>(), y.values<float>(), {}, {}, wave);
}

}  // namespace weft::test
