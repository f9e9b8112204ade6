// The part of depthwise.hpp that does not depend on the multiplying instruction.

/// The base of a `Taps` class. `IsSigned` says how its instruction reads the input's bytes.
template <Isa ItsIsa, Index Group, Index WeightBytes, bool IsSigned>
struct TapsOf {
  static constexpr Isa isa = ItsIsa;
  static constexpr Index group = Group;
  static constexpr Index weight_bytes = WeightBytes;
  static constexpr bool is_signed = IsSigned;
  static constexpr Index group_bytes = block_size * Group * WeightBytes;

  struct Column {
    IntVec vectors[to_size(block_vectors)];
  };
};

/// The constants of one block of channels, and the epilogue that uses them.
struct DepthwiseBlock {
  /// `takes_signed` is that of the instruction. Call `move_to` before the first use.
  DepthwiseBlock(const ByteDepthwiseCall& call, bool takes_signed) noexcept
      : encode(call.epilogue.conversion),
        flip(call.coding.is_signed == takes_signed ? Bytes16{} : Bytes16{} + 128),
        padding(Bytes16{} + static_cast<std::uint8_t>(call.coding.zero)),
        epilogue(&call.epilogue),
        size(size_of(call.epilogue.conversion.output)),
        block_bytes(call.format.block_bytes()),
        zero(static_cast<std::uint32_t>(call.coding.zero + call.coding.flip() -
                                        (takes_signed ? 128 : 0))) {}

  /// Makes it the block that starts with channel `first`.
  WEFT_INLINE void move_to(const ByteDepthwiseCall& call, Index first) noexcept {
    weights = call.weights + first / block_size * block_bytes + 4 * block_size;
    channel = first;
    count = std::min(block_size, call.channels - first);
    const Conversion& conversion = epilogue->conversion;
    const float multiplier = size == 1 ? conversion.c_multiplier : 1;
    WEFT_UNROLL
    for (Index v = 0; v < block_vectors; ++v) {
      const auto words = [&](const void* all) __attribute__((always_inline)) {
        if (all == nullptr || count <= v * lanes) return WordVec{};
        return load_first<WordVec>(static_cast<const std::uint32_t*>(all) + first + v * lanes,
                                   count - v * lanes);
      };
      const auto sums = load_as<WordVec>(weights - 4 * (block_size - v * lanes));
      start[v] = IntVec(words(epilogue->bias) - sums * zero);
      scale[v] = (conversion.scales != nullptr ? Vec(words(conversion.scales)) : broadcast(1)) *
                 (conversion.scale * multiplier);
      shift[v] = Vec(words(conversion.float_bias)) * multiplier;
    }
  }

  /// Writes the results for one pixel's sums.
  WEFT_INLINE void finish(const IntVec* sums, std::byte* out) const {
    Vec reals[to_size(block_vectors)];
    WEFT_UNROLL
    for (Index v = 0; v < block_vectors; ++v) reals[v] = fma(to_float(sums[v]), scale[v], shift[v]);
    if (size == 1) return store_bytes(out, encode(reals), count);

    const Activation& activation = epilogue->activation;
    WEFT_UNROLL
    for (Index v = 0; v < block_vectors; ++v) {
      if (activation.kind == ActivationKind::clamp)
        reals[v] = clamp(reals[v], activation.alpha, activation.beta);
      if (epilogue->conversion.output != DataType::f32) reals[v] = as_float(sums[v]);
      store_partial(static_cast<float*>(static_cast<void*>(out)) + v * lanes, reals[v],
                    std::clamp<Index>(count - v * lanes, 0, lanes));
    }
  }

  IntVec start[to_size(block_vectors)];  ///< What the sums begin with.
  Vec scale[to_size(block_vectors)];
  Vec shift[to_size(block_vectors)];
  BlockEncoder encode;
  Bytes16 flip;     ///< Makes the input's bytes what the instruction takes.
  Bytes16 padding;  ///< The zero point, before that.
  const SumEpilogue* epilogue;
  const std::byte* weights = nullptr;
  Index channel = 0;
  Index count = 0;
  Index size;  ///< Of a result, in bytes.
  Index block_bytes;
  std::uint32_t zero;  ///< The input's zero point, as the instruction sees it.
};
