// The operators that spread the contents of windows back over an image: MaxUnpool and Col2Im. Both
// are a scatter into zeros.
#pragma once

#include "weft/lowering/movement/scatter.hpp"
#include "weft/lowering/window.hpp"

namespace weft::detail {

/// The indices count the elements of the whole result in row-major order, as MaxPool gives them.
inline Lowering max_unpool_op(const Setup& setup) {
  const Shape kernel(WindowAttributes::list(setup.attributes(), "kernel_shape", 1));
  const Index rank = kernel.rank();
  Ints strides = WindowAttributes::list(setup.attributes(), "strides", 1);
  Ints pads = WindowAttributes::list(setup.attributes(), "pads", 0);
  if (strides.empty()) strides.assign(to_size(rank), 1);
  if (pads.empty()) pads.assign(to_size(2 * rank), 0);
  require(rank > 0 && std::ssize(strides) == rank && std::ssize(pads) == 2 * rank,
          "kernel_shape and strides need an entry for each spatial axis, and pads two");
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Operand& x = in[0];
    require(x.rank() == kernel.rank() + 2, "the kernel ", kernel, " needs an input of rank ",
            kernel.rank() + 2, ", but it is ", x);
    require(in[1].type() == DataType::s64 && in[1].shape() == x.shape(),
            "the indices must be int64 ", x.shape(), ", but they are ", in[1]);
    Shape shape = in[2] ? shape_from(in[2], "output_shape") : x.shape();
    for (Index i = 0; !in[2] && i < kernel.rank(); ++i) {
      const Index padding = pads[to_size(i)] + pads[to_size(rank + i)];
      shape[2 + i] = (shape[2 + i] - 1) * strides[to_size(i)] + kernel[i] - padding;
    }
    require(shape.rank() == x.rank() && shape.slice(0, 2) == x.shape().slice(0, 2), "output_shape ",
            shape, " does not fit the input ", x.shape());
    const Operand zeros = Operand(Tensor(x.type(), {})).broadcast_to({shape.elements()});
    const Operand flat = scattered(planner, ScatterRule::none, zeros, x, [&](const Operand& to) {
      return slices_at(to, locate(planner, in[1].unsqueezed(x.rank()), to, 0), 0, 1, 0);
    });
    return reshape(planner, flat, shape);
  };
}

/// The blocks are added into the padded image, through a view in which their windows overlap.
inline Lowering col2im_op(const Setup& setup) {
  const WindowAttributes attributes(setup.attributes());
  return [=](Planner& planner, const Operands& in) -> Lowered {
    const Shape sizes = shape_from(in[1], "image_shape");
    const Shape block = shape_from(in[2], "block_shape");
    const Index rank = block.rank();
    if (rank > 3) fail_unsupported("more than three spatial axes are not supported");
    const Shape& given = in[0].shape();
    require(given.rank() == 3 && block.elements() > 0 && given[1] % block.elements() == 0,
            "the input must be [batch, channels * ", block.elements(), ", blocks], but it is ",
            in[0]);
    const Shape planes{given[0], given[1] / block.elements()};
    const Shape shape = spliced(planes, 2, 2, sizes);
    check_extent(shape);
    const Window window = attributes.over(shape, block);
    const auto axis = [&](Index i) -> const WindowAxis& { return window[to_size(3 - rank + i)]; };
    require(window.pixels() == given[2], "the image has ", window.pixels(),
            " blocks, but the input has ", given[2]);

    Shape padded = shape;
    for (Index i = 0; i < rank; ++i) padded[2 + i] += axis(i).pad + axis(i).pad_end;
    Shape split = spliced(planes, 2, 2, block);
    for (Index i = 0; i < rank; ++i) split.push_back(axis(i).output);
    const auto windows_of = [&](const Operand& image) {
      Shape strides = image.strides();
      for (Index i = 0; i < rank; ++i) {
        strides.push_back(strides[2 + i] * axis(i).stride);
        strides[2 + i] *= axis(i).dilation;
      }
      const Operand none = Operand(Tensor::scalar(Index{0})).broadcast_to(split);
      return IndexedViews{{}, image.restrided(split, strides), none, 0, span_bytes(image)};
    };
    Operand image =
        scattered(planner, ScatterRule::add, Operand(Tensor(in[0].type(), {})).broadcast_to(padded),
                  reshape(planner, in[0], split), windows_of);
    for (Index i = 0; i < rank; ++i) image = image.sliced(2 + i, axis(i).pad, sizes[i]);
    return image;
  };
}

}  // namespace weft::detail
