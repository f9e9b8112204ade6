// Takes one file through loading, planning and running, within small limits.
#include <array>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <random>

#include "fuzz/model_parts.hpp"
#include "weft/linked_operators.hpp"
#include "weft/onnx.hpp"
#include "weft/runtime/workspace.hpp"

namespace weft::test {
namespace {

constexpr Index megabyte = Index{1} << 20;

OnnxOptions small_file_limits() { return {.max_nodes = 500, .max_bytes = 4 * megabyte}; }

ModelOptions options_for(unsigned variant) {
  ModelOptions options{.max_plans = 2,
                       .max_folded_bytes = megabyte,
                       .max_folding_time = std::chrono::milliseconds(1),
                       .max_packed_bytes = 4 * megabyte,
                       .max_plan_bytes = 2 * megabyte,
                       .max_workspace_bytes = 4 * megabyte};
  if (variant % 8 == 6) options.disabled = {"fold_constants", "winograd"};
  if (variant % 8 != 7) return options;
  for (const Pass& pass : linked_operators().passes()) options.disabled.push_back(pass.name);
  return options;
}

/// Tame values are valid as indices, sizes and divisors. Wild ones include any bytes at all.
void fill_input(Tensor& tensor, bool is_wild, std::minstd_rand& random) {
  visit_type(tensor.type(), [&]<class T>(std::type_identity<T>) {
    using Limits = std::numeric_limits<float>;
    constexpr std::array specials = {Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity(),
                                     Limits::max(), 0.0F};
    for (T& value : tensor.values<T>()) {
      const auto draw = static_cast<int>(random() >> 8);
      if constexpr (std::is_integral_v<T>) {
        value = static_cast<T>(is_wild ? draw % 12 - 4 : sizeof(T) == 1 ? draw % 255 + 1 : 1);
      } else if (is_wild && draw % 8 == 0) {
        value = static_cast<T>(specials[random() % specials.size()]);
      } else {
        value = static_cast<T>(static_cast<float>(draw % 512) / 128 - 2);
      }
    }
  });
  if (!is_wild || random() % 2 == 0) return;
  for (std::byte& byte : tensor.bytes()) {
    if (random() % 4 == 0) byte = static_cast<std::byte>(random() >> 8);
  }
}

/// Gives up after a number of tiles, as an executor would at a deadline.
class ImpatientWorker final : private detail::ScopedScratch, public Worker {
 public:
  ImpatientWorker() : Worker(0, get()) {}

  bool should_yield() noexcept override { return --patience_ < 0; }
  bool is_wanted_elsewhere() noexcept override { return false; }
  void announce(Index /*tiles*/) noexcept override {}

  Status run(Job& job) {
    job.begin(1);
    while (job.advance(*this) != Progress::finished) {
      if (patience_ < 0) return job.end(StatusCode::timed_out);
    }
    return job.end({});
  }

 private:
  int patience_ = 200;
};

/// The types, shapes and bytes of the outputs.
std::string fingerprint(const Outputs& outputs) {
  std::string text;
  for (const TensorView& output : outputs) {
    text += detail::cat(output.type(), output.shape());
    text.append(static_cast<const char*>(output.data()), output.bytes().size());
  }
  return text;
}

/// The second run finds the first one's leavings in its memory, where the first found the
/// sanitizer's filling. So they differ if a step reads what no step has written.
Status run_twice(Workspace& workspace, const std::vector<Tensor>& inputs) {
  workspace.set_seed(1);
  Status first = ImpatientWorker().run(workspace.job(inputs));
  if (first == StatusCode::timed_out) return first;
  const std::string expected = first.ok() ? fingerprint(workspace.outputs()) : "";
  Status second = ImpatientWorker().run(workspace.job(inputs));
  if (second == StatusCode::timed_out) return second;
  if (second.code() != first.code() ||
      (first.ok() && fingerprint(workspace.outputs()) != expected)) {
    std::fputs("The same request gave two different results.\n", stderr);
    std::abort();
  }
  return first;
}

/// Inputs that would be too large to make are only planned.
std::string run_once_more(const Model& model, Workspace& workspace, Index open, bool is_wild,
                          std::minstd_rand& random) {
  std::vector<Shape> shapes;
  for (const ValueInfo& input : model.inputs()) {
    Shape& shape = shapes.emplace_back(input.shape.value_or(Shape{open, 4}));
    std::replace(shape.begin(), shape.end(), open_size, open);
  }
  std::vector<Tensor> inputs;
  for (Index room = megabyte / 4; const Shape& shape : shapes) {
    const DataType type = *model.inputs()[inputs.size()].type;
    room -= size_of(type, shape);
    if (room < 0) {
      model.prepare(shapes);
      return "the inputs are too large";
    }
    fill_input(inputs.emplace_back(type, shape), is_wild, random);
  }
  const Status status = run_twice(workspace, inputs);
  return status.ok() ? "" : std::string(status.message());
}

}  // namespace

std::optional<Graph> try_to_read(std::span<const std::byte> file) {
  try {
    return read_onnx(file, small_file_limits());
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string exercise_model(std::span<const std::byte> file) {
  return exercise_graph([&] { return read_onnx(file, small_file_limits()); },
                        file.empty() ? 0 : std::to_integer<unsigned>(file.back()));
}

std::string exercise_graph(const std::function<Graph()>& read, unsigned variant) {
  std::minstd_rand random(variant + 1);
  try {
    const Model model = compile(read(), linked_operators(), options_for(variant));
    Workspace workspace(model);
    std::string error = run_once_more(model, workspace, 2, false, random);
    constexpr std::array<Index, 4> open_sizes = {3, 0, 1, 17};
    run_once_more(model, workspace, open_sizes[variant / 8 % open_sizes.size()], true, random);
    return error;
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace weft::test
