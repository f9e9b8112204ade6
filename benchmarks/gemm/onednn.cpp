#include <dnnl.hpp>
#include <vector>

#include "gemm/peers.hpp"

namespace bench {

std::function<void()> onednn_product(const Size& size, Operands operands, bool packs_b, void* a,
                                     void* b, void* c) {
  using Type = dnnl::memory::data_type;
  using Format = dnnl::memory::format_tag;
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  static dnnl::stream stream(engine);

  const bool is_integer = operands == Operands::u8_s8 || operands == Operands::u8_s7;
  const Type real = operands == Operands::bf16  ? Type::bf16
                    : operands == Operands::f16 ? Type::f16
                                                : Type::f32;
  const dnnl::memory::desc left({size.m, size.k}, is_integer ? Type::u8 : real, Format::ab);
  const dnnl::memory::desc right({size.k, size.n}, is_integer ? Type::s8 : real, Format::ab);
  const dnnl::memory::desc result({size.m, size.n}, is_integer ? Type::s32 : Type::f32, Format::ab);
  const dnnl::memory::desc any_right({size.k, size.n}, right.get_data_type(), Format::any);
  const dnnl::matmul::primitive_desc choice(engine, left, packs_b ? any_right : right, result, {},
                                            true);
  if (!choice || std::string_view(choice.impl_info_str()).starts_with("ref")) return {};

  dnnl::memory weights(right, engine, b);
  if (packs_b) {
    dnnl::memory packed(choice.weights_desc(), engine);
    dnnl::reorder(weights, packed).execute(stream, weights, packed);
    weights = packed;
  }
  const std::array memories = {dnnl::memory(left, engine, a), weights,
                               dnnl::memory(result, engine, c)};
  return [product = dnnl::matmul(choice), memories] {
    // The C call, which builds no map of arguments.
    const std::array<dnnl_exec_arg_t, 3> arguments = {{{DNNL_ARG_SRC, memories[0].get()},
                                                       {DNNL_ARG_WEIGHTS, memories[1].get()},
                                                       {DNNL_ARG_DST, memories[2].get()}}};
    dnnl_primitive_execute(product.get(), stream.get(), 3, arguments.data());
    stream.wait();
  };
}

}  // namespace bench
