// Makes an element-wise kernel, for any element types and strides, out of a function of single
// elements. Booleans are bytes here.
//
// These kernels are compiled once, for the baseline instruction set, because there are so many of
// them and few matter to a model's speed.
#pragma once

#include <cstring>
#include <utility>

#include "weft/kernels/map_call.hpp"

namespace weft::detail {

/// The elements of a chunk. As bytes, they fill one baseline vector.
inline constexpr Index map_chunk = 16;

/// A local copy of consecutive elements of a source. A loop over such copies has a constant length
/// and no aliasing, so compilers vectorize it even at -O2.
template <class T>
struct MapChunk {
  MapChunk(const T* first, Index stride) noexcept {
    if (stride == 1) {
      std::memcpy(values, first, sizeof values);
    } else if (stride == 0) {
      for (T& value : values) value = *first;
    } else {
      for (Index i = 0; i < map_chunk; ++i) values[i] = first[i * stride];
    }
  }
  T values[map_chunk];
};

template <class Function, bool chunked, class Positions, class... In>
struct GenericMap;

template <class Function, bool chunked, std::size_t... position, class... In>
struct GenericMap<Function, chunked, std::index_sequence<position...>, In...> {
  using Out = decltype(Function{}(In{}...));

  static void run_chunk(Out* out, const MapChunk<In>&... in) noexcept {
    Out results[map_chunk];
    for (Index i = 0; i < map_chunk; ++i) results[i] = Function{}(in.values[i]...);
    std::memcpy(out, results, sizeof results);
  }

  static void run_row(const MapCall& call, Out* out, const In*... in) noexcept {
    const Index columns = call.columns;
    const Index strides[] = {call.in[position].column_stride...};
    Index i = 0;
    if constexpr (chunked) {
      for (; i + map_chunk <= columns; i += map_chunk) {
        run_chunk(out + i, MapChunk<In>(in + i * strides[position], strides[position])...);
      }
    }
    for (; i < columns; ++i) out[i] = Function{}(in[i * strides[position]]...);
  }

  static const char* run(const MapCall& call) noexcept {
    for (Index row = 0; row < call.rows; ++row) {
      run_row(call, static_cast<Out*>(call.out) + row * call.columns,
              call.in[position].template row<In>(row)...);
    }
    return nullptr;
  }
};

/// Applies `Function{}` to one element of each source.
template <class Function, class... In>
inline constexpr MapKernel scalar_map =
    GenericMap<Function, false, std::index_sequence_for<In...>, In...>::run;

/// The same in chunks, which the compiler vectorizes. It takes longer to compile, so it is kept for
/// the types that are common in large tensors.
template <class Function, class... In>
inline constexpr MapKernel chunked_map =
    GenericMap<Function, true, std::index_sequence_for<In...>, In...>::run;

}  // namespace weft::detail
