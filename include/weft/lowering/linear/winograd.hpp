// The steps of Winograd's method for convolutions of stride 1, and the choice of that
// method. compute/conv/winograd.hpp has the loops, and explains patches and positions.
#pragma once

#include <array>
#include <atomic>
#include <memory>

#include "weft/compute/conv/winograd.hpp"
#include "weft/lowering/linear/winograd_weights.hpp"
#include "weft/lowering/product/float_output.hpp"

namespace weft::detail {

/// Adds the steps of one convolution.
struct WinogradSteps {
  Planner& planner;
  WinogradLoops loops;
  const Operand& input;
  const RightMatrix& weights;
  const FloatEpilogue& epilogue;
  const Operand& output;
  Operand weights_token;  ///< See `SharedWork::add_step`.

  /// Returns a function that finds the next step's WinogradOutput in a running request.
  [[nodiscard]] auto write_output() const {
    return [image = planner.write<float>(output), bias = planner.read<float>(epilogue.bias),
            residual = planner.read<float>(epilogue.residual), activation = epilogue.activation,
            tail = TailRefs(planner, epilogue.tail)](const Frame& frame) {
      return WinogradOutput{frame[image], frame[bias], frame[residual], activation, tail(frame)};
    };
  }

  /// For small weights: each tile takes a few patches all the way, through its worker's scratch.
  void add_fused() const {
    add_weight_fetch();
    const Index group = 2 * f32_kernel().mr();
    const Index pitch = loops.product_pitch();
    const Index pixels = loops.kernels().height(loops.kernels().patch) * loops.kernels().patch;
    const Work work{.items = loops.patches(),
                    .flops = positions() * (2 * loops.inputs() * weights.shape.back() +
                                            transform_flops * (loops.inputs() + pitch)) +
                             pixels * pitch * activation_flops(epilogue.activation),
                    .bytes = pixels * (loops.inputs() + pitch) * 4,
                    .grain = group};
    planner.add_step(
        "winograd f32", work,
        [group, loops = loops, packed = *weights.packed, x = read_input(),
         w = planner.read<std::byte>(weights.data), y = write_output()](const Tile& tile) {
          loops.run_patches(tile.begin, tile.end, group, tile[x], packed, tile[w], y(tile),
                            tile.scratch<float>(loops.scratch_floats(group)));
        });
  }

  /// For large weights: three steps for each band of patches. A band has enough patches to be worth
  /// a pass over the weights, and its transformed data stays in the cache between the steps.
  void add_staged() const {
    constexpr Index usual_band = 96;
    constexpr Index most_bands = 16;  // Each takes some microseconds to plan.
    const Index patches = loops.patches();
    const Index band =
        even_piece(patches, std::max(usual_band, patches / most_bands), f32_kernel().mr());
    for (Index first = 0; first < patches; first += band) {
      const Index count = std::min(band, patches - first);
      const Operand transformed = allocate(count, loops.inputs(), loops.inputs());
      const Operand products = allocate(count, weights.shape.back(), loops.product_pitch());
      add_transform("winograd input", first, transformed, loops.inputs(),
                    [loops = loops, x = read_input(), to = planner.write<float>(transformed)](
                        const Tile& tile, const PatchRun& run, Index offset, Index stride) {
                      loops.transform_input(tile[x], run, tile[to] + offset, stride);
                    });
      add_matrix_product(planner, "gemm f32", f32_kernel(), transformed, weights,
                         FloatOutput(planner, {}, products));
      add_transform("winograd output", first, products, loops.outputs(),
                    [loops = loops, y = write_output(), from = planner.read<float>(products)](
                        const Tile& tile, const PatchRun& run, Index offset, Index stride) {
                      loops.transform_output(y(tile), run, tile[from] + offset, stride);
                    });
    }
  }

 private:
  /// What either transform costs, for each position and channel.
  static constexpr Index transform_flops = 12;

  [[nodiscard]] Index positions() const noexcept { return loops.kernels().positions(); }

  [[nodiscard]] Ref<const float> read_input() const {
    static_cast<void>(planner.read<void>(weights_token));
    return planner.read<float>(input);
  }

  /// [positions, patches, columns], with `pitch` floats for each patch.
  [[nodiscard]] Operand allocate(Index patches, Index columns, Index pitch) const {
    const Index stride = position_stride(patches * pitch);
    return planner.allocate(DataType::f32, {positions(), stride})
        .restrided({positions(), patches, columns}, {stride, pitch, 1});
  }

  /// Calls `transform(tile, run, offset of the run's patch in data, stride of data's positions)`.
  template <class Transform>
  void add_transform(const char* name, Index first, const Operand& data, Index channels,
                     const Transform& transform) const {
    // An item is a slice of one patch's channels. The last slice also takes those left over.
    constexpr Index slice = 128;
    const Index slices = std::max<Index>(channels / slice, 1);
    const Index pitch = data.strides()[1];
    const Work work{.items = data.shape()[1] * slices,
                    .flops = transform_flops * positions() * pitch / slices,
                    .bytes = 8 * positions() * pitch / slices,
                    .grain = slices};
    planner.add_step(name, work, [=, stride = data.strides()[0]](const Tile& tile) {
      for (Index item = tile.begin; item < tile.end;) {
        const Index patch = item / slices;
        const Index channel = item % slices * slice;
        item = std::min(tile.end, (patch + 1) * slices);
        const Index end = item % slices == 0 ? channels : item % slices * slice;
        transform(tile, {first + patch, 1, channel, end - channel}, patch * pitch, stride);
      }
    });
  }

  /// Each fused tile reads all the weights. For the first tile they would come from memory, which
  /// takes longer than its arithmetic. This step brings them into the caches beforehand.
  void add_weight_fetch() const {
    if (weights.shape.elements() * Index{sizeof(float)} <= cached_bytes / 2) return;
    static_cast<void>(planner.read<void>(weights_token));
    const auto w = planner.read<std::uint8_t>(weights.data);
    const Work work{.items = weights.data.elements() / cache_line, .bytes = cache_line};
    planner.add_step("winograd fetch", work, [=](const Tile& tile) {
      const volatile std::uint8_t* bytes = tile[w];
      for (Index line = tile.begin; line < tile.end; ++line) {
        [[maybe_unused]] const std::uint8_t fetched = bytes[line * cache_line];
      }
    });
  }
};

/// Winograd's method for one node. It is thread-safe, and has no lock.
class Winograd : NonCopyable {
 public:
  ~Winograd() {
    for (const auto& variant : variants_) delete variant.load(std::memory_order_relaxed);
  }

  /// Whether there are transforms for a kernel of that height and width.
  static bool takes(Index height, Index width) {
    return std::ranges::any_of(best_winograd_kernels(), [&](const WinogradKernels& kernels) {
      return suits(kernels, height, width);
    });
  }

  /// Adds the convolution's steps and returns true, if this method suits it and is the fastest.
  /// `direct` is the constant weights of one group, as `add_convolution` takes them.
  bool add_steps(Planner& planner, const Window& window, const Operand& input,
                 const RightMatrix& direct, const FloatEpilogue& epilogue, const Operand& output) {
    const Index inputs = input.shape()[1];
    const Index outputs = output.shape()[1];
    const bool is_flat = window[0].kernel == 1 && window[0].input == 1 && window[0].output == 1 &&
                         window[0].pad == 0;
    if (!is_flat || window[1].stride * window[2].stride != 1 || inputs < 16) return false;
    const auto loops_of = [&](std::size_t variant) {
      return WinogradLoops(best_winograd_kernels()[variant], window, input.shape(), input.strides(),
                           outputs, output.strides()[4]);
    };

    // It takes more memory and rounds more than the direct method, so it has to win clearly.
    constexpr double margin = 0.85;
    double least =
        margin * cost(input.shape()[0] * window.pixels(), window.taps(), inputs, outputs, 0);
    std::size_t best = variants_.size();
    for (std::size_t i = 0; i < variants_.size(); ++i) {
      const WinogradKernels& kernels = best_winograd_kernels()[i];
      if (!suits(kernels, window[1].kernel, window[2].kernel)) continue;
      const double time = cost(loops_of(i).patches(), kernels.positions(), inputs, outputs,
                               kernels.is_line ? 1 : 2);
      if (time >= least) continue;
      least = time;
      best = i;
    }
    if (best == variants_.size()) return false;

    WinogradWeights& transformed = variant(best, direct);
    const RightMatrix& matrices = transformed.result();
    const Operand token = transformed.add_step(planner, "winograd weights");
    const WinogradSteps steps{planner, loops_of(best), input, matrices, epilogue, output, token};
    // Each fused tile reads all the weights. An instruction set that slow cores have allows fewer.
    const Index most_channels = vector_lanes() >= 8 ? 64 : 32;
    const Index weights = steps.loops.kernels().positions() * inputs * steps.loops.product_pitch();
    weights <= (36 * most_channels * most_channels) ? steps.add_fused() : steps.add_staged();
    return true;
  }

 private:
  static bool suits(const WinogradKernels& kernels, Index height, Index width) noexcept {
    return width == kernels.kernel && height == kernels.height(width);
  }

  /// The time of `products` matrix products of that many rows, counted in vector operations, with
  /// transforms along that many axes.
  static double cost(Index rows, Index products, Index inputs, Index outputs, Index axes) {
    constexpr double transform_per_channel = 10;
    constexpr double fetch_per_weight = 14;  // They come from memory once, however few the rows.
    const auto weights = static_cast<double>(products * inputs * round_up(outputs, 8));
    const auto channels = static_cast<double>(axes * products * (inputs + outputs));
    return static_cast<double>(rows) * (2 * weights + transform_per_channel * channels) +
           fetch_per_weight * weights;
  }

  /// If two plans make the same variant at once, the second drops its own, which is untouched.
  WinogradWeights& variant(std::size_t number, const RightMatrix& direct) {
    // Both acquires pair with the release of the exchange.
    WinogradWeights* known = variants_[number].load(std::memory_order_acquire);
    if (known != nullptr) return *known;
    auto made = std::make_unique<WinogradWeights>(best_winograd_kernels()[number], direct);
    const bool is_first =
        variants_[number].compare_exchange_strong(known, made.get(), std::memory_order_acq_rel);
    return is_first ? *made.release() : *known;
  }

  std::array<std::atomic<WinogradWeights*>, winograd_variants> variants_{};  ///< Owned.
};

}  // namespace weft::detail
