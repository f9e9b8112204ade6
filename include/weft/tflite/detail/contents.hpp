// The contents of a TFLite file as plain structures, in which every index has been checked.
//
// A file has one or more subgraphs. Each has a list of tensors, and a list of operators that name
// those by index and run in the order given. A tensor is a constant if its buffer has data. The
// numbers in calls such as `table.text(3)` are those of the fields in TFLite's schema, version 3.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weft/graph/attributes.hpp"
#include "weft/graph/description.hpp"
#include "weft/tflite/detail/table.hpp"

namespace weft::detail::tflite {

/// The element types that are not simply a DataType. The values are the file's.
enum class SpecialType : std::uint8_t { complex64 = 8, resource = 13, int4 = 17, bfloat16 = 18 };

struct TensorEntry {
  std::string name;
  int stored_type = 0;
  Shape shape;
  Shape open_shape;  ///< With `open_size` wherever the model allows any size.
  std::span<const std::byte> data;
  TensorQuantization quantization;  ///< It has no scales unless the tensor is quantized.
  bool is_variable = false;
  Table sparsity;
  std::string lack;  ///< What Weft does not support of it, if anything.

  [[nodiscard]] bool is(SpecialType special) const noexcept {
    return stored_type == static_cast<int>(special);
  }

  [[nodiscard]] bool is_quantized() const noexcept { return !quantization.scales.empty(); }

  /// The type in which the graph holds it. A complex number is two floats along a further axis.
  [[nodiscard]] std::optional<DataType> graph_type() const noexcept {
    using enum DataType;
    constexpr std::optional<DataType> none;
    constexpr std::array<std::optional<DataType>, 19> types = {
        f32, f16,  s32, u8,   s64,  none, boolean, s16, f32, s8,
        f64, none, u64, none, none, u32,  u16,     s8,  f32};
    return stored_type < std::ssize(types) ? types[to_size(stored_type)] : none;
  }

  /// Throws if it has none.
  [[nodiscard]] DataType type() const {
    const std::optional<DataType> known = graph_type();
    if (!known) fail_invalid("tensor ", quote(name), " holds no numbers");
    return *known;
  }
};

/// The number of the builtin operator that stands for all custom ones.
inline constexpr Index custom_code = 32;

struct OperatorKind {
  Index code = 0;
  std::string custom_name;
};

struct OperatorCall {
  const OperatorKind* kind = nullptr;
  Ints inputs;  ///< -1 for one that is left out.
  Ints outputs;
  int options_type = 0;
  Table options;
  std::span<const std::byte> custom_options;
};

struct SubgraphEntry {
  std::string name;
  std::vector<TensorEntry> tensors;
  Ints inputs;
  Ints outputs;
  std::vector<OperatorCall> operators;
};

struct SignatureEntry {
  using Names = std::vector<std::pair<std::string, Index>>;  ///< Each with its tensor.

  std::string key;
  Index subgraph = 0;
  Names inputs;
  Names outputs;
};

/// `items[index]`. Throws unless there is such an item.
template <class Item>
const Item& item_at(const std::vector<Item>& items, Index index, const char* kind) {
  require(index >= 0 && index < std::ssize(items), "there is no ", kind, " ", index, ", only ",
          items.size());
  return items[to_size(index)];
}

/// It refers to the bytes of its source.
class Contents {
 public:
  explicit Contents(Source& source) : source_(&source) {
    const Table model(source, 0, "the model");
    description.format_version = model.number<std::uint32_t>(0);
    if (description.format_version != 3) {
      fail_unsupported("the file has schema version ", description.format_version, ", not 3");
    }
    description.producer = model.text(3);

    for (const Table& code : model.tables(1, "an operator code")) {
      // The first field was too narrow for later operators, and older files lack the other.
      kinds_.push_back({std::max<Index>(code.choice(0), code.integer(3)), code.text(1)});
    }
    for (const Table& buffer : model.tables(4, "a buffer"))
      buffers_.push_back(data_of(buffer, 0, 1));
    each(model.tables(2, "a subgraph"), "subgraph",
         [&](const Table& table) { subgraphs.push_back(read_subgraph(table)); });
    require(!subgraphs.empty(), "the file has no subgraph");
    each(model.tables(7, "a signature"), "signature",
         [&](const Table& table) { signatures.push_back(read_signature(table)); });
    each(model.tables(6, "metadata"), "metadata", [&](const Table& table) { add_metadata(table); });
  }

  std::vector<SubgraphEntry> subgraphs;
  std::vector<SignatureEntry> signatures;
  ModelDescription description;

 private:
  template <class Read>
  static void each(const std::vector<Table>& tables, const char* kind, const Read& read) {
    for (std::size_t i = 0; i < tables.size(); ++i) {
      try {
        read(tables[i]);
      } catch (const Error& error) {
        throw error.within(cat(kind, " ", i));
      }
    }
  }

  /// The bytes in `list_field`. A large model has its weights and custom options after the
  /// FlatBuffer instead, and says where in `offset_field` and the field after it.
  [[nodiscard]] std::span<const std::byte> data_of(const Table& table, int list_field,
                                                   int offset_field) const {
    const auto offset = table.number<std::uint64_t>(offset_field);
    const auto size = table.number<std::uint64_t>(offset_field + 1);
    if (offset <= 1) return table.bytes(list_field);
    const std::span<const std::byte> file = source_->bytes();
    require(offset <= file.size() && size <= file.size() - offset,
            "the file is truncated or damaged: a buffer lies beyond its end");
    return file.subspan(static_cast<std::size_t>(offset), static_cast<std::size_t>(size));
  }

  [[nodiscard]] std::span<const std::byte> buffer_at(Index index) const {
    return index == 0 ? std::span<const std::byte>() : item_at(buffers_, index, "buffer");
  }

  void add_metadata(const Table& table) {
    const std::span<const std::byte> data = buffer_at(table.number<std::uint32_t>(1));
    source_->charge(std::ssize(data));
    std::string value(static_cast<const char*>(static_cast<const void*>(data.data())), data.size());
    const std::string key = table.text(0);
    if (key == "min_runtime_version") value.resize(std::min(value.find('\0'), value.size()));
    description.metadata[key] = std::move(value);
  }

  [[nodiscard]] TensorEntry read_tensor(const Table& table) const {
    TensorEntry tensor{.name = table.text(3),
                       .stored_type = table.choice(1),
                       .shape = Shape(table.numbers<std::int32_t>(0)),
                       .open_shape = Shape(table.numbers<std::int32_t>(7)),
                       .data = buffer_at(table.number<std::uint32_t>(2)),
                       .quantization = {},
                       .is_variable = table.flag(5),
                       .sparsity = table.table(6, "sparsity"),
                       .lack = {}};
    if (tensor.open_shape.rank() != tensor.shape.rank()) tensor.open_shape = tensor.shape;
    // Some converters write an open size into the shape itself.
    std::ranges::replace(tensor.shape, open_size, 1);
    check_extent(tensor.shape);
    for (Index axis = 0; axis < tensor.shape.rank(); ++axis) {
      if (tensor.open_shape[axis] != open_size) tensor.open_shape[axis] = tensor.shape[axis];
    }

    if (!tensor.graph_type() && !tensor.is(SpecialType::resource)) {
      const int type = tensor.stored_type;
      tensor.lack = type == 5    ? "strings are"
                    : type == 14 ? "variants (tensor lists) are"
                                 : cat("element type ", type, " is");
    } else if (table.number<std::uint32_t>(10) != 0) {
      tensor.lack = "data in another file is";
    } else {
      read_quantization(table.table(4, "quantization"), tensor);
    }
    return tensor;
  }

  static void read_quantization(const Table& table, TensorEntry& tensor) {
    if (table.choice(4) != 0) tensor.lack = "custom or block-wise quantization is";
    TensorQuantization found{table.numbers<float, float>(2), table.numbers<std::int64_t>(3),
                             table.integer(6)};
    // Converters also leave these fields on tensors that are not quantized.
    const DataType type = tensor.graph_type().value_or(DataType::f32);
    if (found.scales.empty() || found.scales == Floats{0} || is_floating(type)) return;

    const Index count = std::ssize(found.scales);
    if (found.zero_points.size() <= 1) {
      found.zero_points.resize(to_size(count),
                               found.zero_points.empty() ? 0 : found.zero_points[0]);
    }
    require(std::ssize(found.zero_points) == count, "it has ", count, " scales, but ",
            found.zero_points.size(), " zero points");
    // The bias of a depthwise convolution may name the axis of its weights.
    if (count == 1 || tensor.shape.rank() == 1) found.axis = 0;
    require(count == 1 || (found.axis >= 0 && found.axis < tensor.shape.rank() &&
                           tensor.shape[found.axis] == count),
            "it has ", count, " scales for axis ", found.axis, " of shape ", tensor.shape);
    for (const float scale : found.scales) {
      require(scale >= 0 && scale <= std::numeric_limits<float>::max(), "it has the scale ", scale);
    }
    tensor.quantization = std::move(found);
  }

  static Ints tensor_list(const Table& table, int field, const SubgraphEntry& subgraph,
                          bool may_leave_out = false) {
    Ints indices = table.numbers<std::int32_t>(field);
    for (const Index index : indices) {
      if (index != -1 || !may_leave_out) item_at(subgraph.tensors, index, "tensor");
    }
    return indices;
  }

  [[nodiscard]] SubgraphEntry read_subgraph(const Table& table) const {
    SubgraphEntry subgraph;
    subgraph.name = table.text(4);
    each(table.tables(0, "a tensor"), "tensor",
         [&](const Table& tensor) { subgraph.tensors.push_back(read_tensor(tensor)); });
    subgraph.inputs = tensor_list(table, 1, subgraph);
    subgraph.outputs = tensor_list(table, 2, subgraph);
    each(table.tables(3, "an operator"), "operator", [&](const Table& call) {
      // The tags of one union ran out, so the options of newer operators are in a second one.
      const bool is_newer = call.choice(11) != 0;
      subgraph.operators.push_back(
          {&item_at(kinds_, call.number<std::uint32_t>(0), "operator code"),
           tensor_list(call, 1, subgraph, true), tensor_list(call, 2, subgraph),
           is_newer ? 0 : call.choice(3), call.table(is_newer ? 12 : 4, "options"),
           data_of(call, 5, 9)});
    });
    return subgraph;
  }

  [[nodiscard]] SignatureEntry read_signature(const Table& table) const {
    SignatureEntry signature{table.text(2), table.number<std::uint32_t>(4), {}, {}};
    const SubgraphEntry& subgraph = item_at(subgraphs, signature.subgraph, "subgraph");
    for (const int field : {0, 1}) {
      for (const Table& entry : table.tables(field, "a signature's tensor")) {
        const Index tensor = entry.number<std::uint32_t>(1);
        source_->charge(std::ssize(item_at(subgraph.tensors, tensor, "tensor").name));
        (field == 0 ? signature.inputs : signature.outputs).emplace_back(entry.text(0), tensor);
      }
    }
    return signature;
  }

  Source* source_;
  std::vector<OperatorKind> kinds_;
  std::vector<std::span<const std::byte>> buffers_;
};

}  // namespace weft::detail::tflite
