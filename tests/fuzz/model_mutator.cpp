// Changes a graph at random: its operators, attributes, shapes, types, wiring, constants, layouts,
// subgraphs and opset.
#include <array>
#include <limits>
#include <numeric>
#include <random>

#include "fuzz/model_parts.hpp"

namespace weft::test {
namespace {

// NOLINTBEGIN(misc-no-recursion): as deep as the subgraphs.
class Mutator {
 public:
  Mutator(Graph& graph, std::minstd_rand& random) : graph_(graph), random_(random) {}

  void mutate() {
    if (graph_.nodes.empty()) return splice_example();
    using M = Mutator;
    // The more often, the likelier.
    static constexpr std::array changes = {&M::change_operator,
                                           &M::change_attribute,
                                           &M::change_attribute,
                                           &M::change_attribute,
                                           &M::borrow_attribute,
                                           &M::borrow_attribute,
                                           &M::change_one_shape,
                                           &M::change_equal_sizes,
                                           &M::change_equal_sizes,
                                           &M::change_equal_sizes,
                                           &M::change_equal_sizes,
                                           &M::change_types,
                                           &M::change_constant,
                                           &M::change_constant,
                                           &M::change_constant,
                                           &M::toggle_constant,
                                           &M::toggle_constant,
                                           &M::change_layout,
                                           &M::change_layout,
                                           &M::change_layout,
                                           &M::rewire,
                                           &M::change_outputs,
                                           &M::remove_node,
                                           &M::splice_example,
                                           &M::splice_example,
                                           &M::nest,
                                           &M::change_opset};
    (this->*pick(changes))();
  }

 private:
  static constexpr Index largest_constant = 8192;

  std::size_t below(std::size_t count) { return (random_() >> 4) % count; }
  bool one_in(std::size_t count) { return below(count) == 0; }

  template <class Range>
  auto pick(Range& range) -> decltype(*range.begin()) {
    return *std::next(range.begin(), static_cast<std::ptrdiff_t>(below(range.size())));
  }

  Index any_size() {
    static constexpr std::array<Index, 12> edges = {15, 16, 17, 31,  32,  33,
                                                    48, 64, 65, 129, 300, 1200};
    if (one_in(8)) return (Index{1} << (10 + below(30))) - static_cast<Index>(below(2));
    return one_in(3) ? pick(edges) : static_cast<Index>(below(10));
  }

  Index any_integer() {
    static constexpr std::array<Index, 7> edges = {
        INT64_MAX, INT64_MIN, INT64_MAX - 1, INT64_MIN + 1, INT32_MAX, INT32_MIN, Index{1} << 24};
    if (one_in(10)) return pick(edges);
    return one_in(2) ? static_cast<Index>(below(8)) - 3 : one_in(6) ? -any_size() : any_size();
  }

  float any_real() {
    using Limits = std::numeric_limits<float>;
    static constexpr std::array<float, 8> edges = {0,
                                                   Limits::quiet_NaN(),
                                                   Limits::infinity(),
                                                   Limits::max(),
                                                   Limits::denorm_min(),
                                                   1e-20F,
                                                   1e9F,
                                                   1e-3F};
    const float size = one_in(3) ? pick(edges) : static_cast<float>(below(40)) / 8;
    return one_in(4) ? -size : size;
  }

  DataType any_type() { return static_cast<DataType>(below(detail::data_type_names.size())); }
  std::string new_name() { return "m" + std::to_string(below(100'000)); }
  const Graph& any_example() { return pick(example_graphs()); }

  std::string any_name() {
    if (one_in(12)) return "";
    if (one_in(3) && !graph_.constants.empty()) return pick(graph_.constants).first;
    if (one_in(2) && !graph_.inputs.empty()) return pick(graph_.inputs).name;
    const Node& node = pick(graph_.nodes);
    return node.outputs.empty() ? "" : pick(node.outputs);
  }

  static void set_element(Tensor& tensor, std::size_t at, Index integer, float real) {
    visit_type(tensor.type(), [&]<class T>(std::type_identity<T>) {
      if constexpr (std::is_integral_v<T>) {
        tensor.values<T>()[at] = static_cast<T>(integer);
      } else {
        tensor.values<T>()[at] = static_cast<T>(real);
      }
    });
  }

  /// Keeps the old values if it can. A large one is a single number, expanded.
  void define(const std::string& name, DataType type, const Shape& shape) {
    double elements = 1;
    for (const Index size : shape) elements *= static_cast<double>(std::max<Index>(size, 1));
    if (elements > largest_constant) {
      const std::string number = new_name();
      define(number, type, {});
      graph_.constants.erase(name);
      return add_node({"Expand", {number, list(Ints(shape.begin(), shape.end()))}, {name}});
    }
    Tensor tensor(type, shape);
    const Tensor old = graph_.constants[name];
    const std::span<std::byte> bytes = tensor.bytes();
    if (old.type() == type && !old.bytes().empty()) {
      const std::span<const std::byte> source = old.bytes();
      for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = source[i % source.size()];
    } else {
      for (Index i = 0, count = shape.elements(); i < count; ++i) {
        set_element(tensor, detail::to_size(i), (i + 1) % 3, static_cast<float>(i % 7 + 1) / 4);
      }
    }
    graph_.constants[name] = tensor;
  }

  std::string list(const Ints& values) {
    std::string name = new_name();
    graph_.constants[name] = Tensor({std::ssize(values)}, values);
    return name;
  }

  void add_node(Node node) {
    if (!graph_.nodes.empty()) node.opset = graph_.nodes.front().opset;
    graph_.nodes.push_back(std::move(node));
  }

  /// Calls `change(type, shape)` for every input and constant.
  template <class Change>
  void change_tensors(Change change) {
    for (ValueInfo& input : graph_.inputs) {
      if (input.type && input.shape) change(*input.type, *input.shape);
    }
    for (const auto& [name, constant] : std::unordered_map(graph_.constants)) {
      DataType type = constant.type();
      Shape shape = constant.shape();
      change(type, shape);
      for (Index& size : shape) size = std::max<Index>(size, 0);
      if (type != constant.type() || shape != constant.shape()) define(name, type, shape);
    }
  }

  template <class Change>
  void change_one_tensor(Change change) {
    std::size_t left = below(graph_.inputs.size() + graph_.constants.size() + 1);
    change_tensors([&](DataType& type, Shape& shape) {
      if (left-- == 0) change(type, shape);
    });
  }

  void change_one_shape() {
    change_one_tensor([&](DataType&, Shape& shape) {
      const auto axis = static_cast<Index>(below(detail::to_size(shape.rank() + 1)));
      if (axis < shape.rank() && !one_in(3)) {
        shape[axis] = one_in(8) ? open_size : any_size();
      } else if (axis < shape.rank() && one_in(2)) {
        shape.erase(axis);
      } else if (shape.rank() < Shape::max_rank) {
        shape.insert(axis, one_in(2) ? 1 : any_size());
      }
    });
  }

  /// Sizes that are equal mostly have to be.
  void change_equal_sizes() {
    Index from = 1;
    change_one_tensor([&](DataType&, Shape& shape) {
      if (shape.rank() > 0) from = shape[static_cast<Index>(below(detail::to_size(shape.rank())))];
    });
    const Index to = any_size();
    change_tensors([&](DataType& type, Shape& shape) {
      const bool is_argument = type == DataType::s64 && shape.rank() == 1;
      if (!is_argument) std::replace(shape.begin(), shape.end(), from, to);
    });
    for (Node& node : graph_.nodes) {
      for (const auto& [name, value] : Attributes(node.attributes)) {
        const auto* number = std::get_if<Index>(&value);
        if (number != nullptr && *number == from && from > 1) node.attributes.set(name, to);
      }
    }
  }

  void change_types() {
    DataType from{};
    const DataType to = any_type();
    change_one_tensor([&](DataType& type, Shape&) { from = std::exchange(type, to); });
    if (one_in(4)) return;
    change_tensors([&](DataType& type, Shape&) { type = type == from ? to : type; });
  }

  void change_values(Tensor& tensor) {
    tensor = Tensor(tensor.view());
    const std::size_t count = detail::to_size(tensor.shape().elements());
    if (count == 0) return;
    const Index integer = any_integer();
    const float real = any_real();
    const bool all = one_in(4);
    const std::size_t first = all ? 0 : below(count);
    for (std::size_t i = first; i < (all ? count : first + 1); ++i) {
      set_element(tensor, i, integer, real);
    }
  }

  void change_constant() {
    if (!graph_.constants.empty()) change_values(pick(graph_.constants).second);
  }

  /// With constants alone a node is folded, and there each of its results has its own allocation,
  /// whose ends the sanitizer guards.
  void toggle_constant() {
    if (one_in(3) && !graph_.constants.empty()) {
      const auto [name, constant] = pick(graph_.constants);
      graph_.inputs.push_back({name, constant.type(), constant.shape()});
      graph_.constants.erase(name);
      return;
    }
    const bool all = one_in(2);
    for (const ValueInfo& input : std::exchange(graph_.inputs, {})) {
      if (!input.type || !input.shape || (!all && one_in(2))) {
        graph_.inputs.push_back(input);
        continue;
      }
      Shape shape = *input.shape;
      std::replace(shape.begin(), shape.end(), open_size, Index{2});
      define(input.name, *input.type, shape);
    }
  }

  /// Makes an input a view of the same shape with other strides: swapped, zero, wide or negative.
  void change_layout() {
    if (graph_.inputs.empty()) return;
    ValueInfo& input = pick(graph_.inputs);
    if (!input.shape || input.shape->rank() == 0) return;
    Shape& shape = *input.shape;
    const std::string name = std::exchange(input.name, new_name());
    const std::size_t rank = detail::to_size(shape.rank());
    const auto axis = static_cast<Index>(below(rank));
    if (one_in(2)) {
      Ints order(rank);
      std::iota(order.begin(), order.end(), 0);
      const auto other = static_cast<Index>(one_in(2) ? rank - 1 : below(rank));
      std::swap(order[detail::to_size(axis)], order[detail::to_size(other)]);
      std::swap(shape[axis], shape[other]);
      add_node({"Transpose", {input.name}, {name}, {{"perm", order}}});
    } else if (one_in(2)) {
      const std::string sizes = list(Ints(shape.begin(), shape.end()));
      const bool all = one_in(2);
      for (Index i = 0; i < shape.rank(); ++i) shape[i] = all || i == axis ? 1 : shape[i];
      add_node({"Expand", {input.name, sizes}, {name}});
    } else {
      const bool is_backward = one_in(2);
      if (!is_backward && shape[axis] > 0 && shape[axis] < INT32_MAX) shape[axis] *= 2;
      add_node(
          {"Slice",
           {input.name, list({is_backward ? -1 : 1}), list({is_backward ? INT64_MIN : INT64_MAX}),
            list({axis}), list({is_backward ? -1 : 2})},
           {name}});
    }
  }

  void change_operator() {
    Node& node = pick(graph_.nodes);
    const Node& other = pick(any_example().nodes);
    node.op = other.op;
    if (one_in(2)) node.attributes = other.attributes;
  }

  template <class T, class Make>
  void change_list(std::vector<T>& values, Make make) {
    if (values.empty() || one_in(10)) return values.push_back(make());
    if (one_in(10)) return values.pop_back();
    const T value = make();
    if (one_in(4)) return std::fill(values.begin(), values.end(), value);
    pick(values) = value;
  }

  void change_attribute() {
    Attributes& attributes = pick(graph_.nodes).attributes;
    std::vector<Attribute> all(attributes.begin(), attributes.end());
    if (all.empty()) return borrow_attribute();
    Attribute::Value& value = pick(all).value;
    if (auto* x = std::get_if<Index>(&value)) *x = any_integer();
    if (auto* x = std::get_if<float>(&value)) *x = any_real();
    if (auto* x = std::get_if<Ints>(&value)) change_list(*x, [&] { return any_integer(); });
    if (auto* x = std::get_if<Floats>(&value)) change_list(*x, [&] { return any_real(); });
    if (auto* x = std::get_if<Tensor>(&value)) change_values(*x);
    if (auto* x = std::get_if<std::string>(&value); x != nullptr && !x->empty()) {
      const std::string letters = "ijkb,." + *x;
      const char letter = pick(letters);
      pick(*x) = letter;
    }
    if (auto* x = std::get_if<Subgraph>(&value)) {
      Graph inner = **x;
      Mutator(inner, random_).mutate();
      *x = std::make_shared<const Graph>(std::move(inner));
    }
    if (one_in(12)) all.erase(all.begin() + static_cast<std::ptrdiff_t>(below(all.size())));
    attributes = {};
    for (const Attribute& each : all) attributes.set(each.name, each.value);
  }

  /// From an example of the same operator, mostly.
  void borrow_attribute() {
    Node& node = pick(graph_.nodes);
    const bool from_any = one_in(6);
    std::vector<const Attribute*> found;
    for (const Graph& example : example_graphs()) {
      for (const Node& other : example.nodes) {
        if (!from_any && other.op != node.op) continue;
        for (const Attribute& each : other.attributes) found.push_back(&each);
      }
    }
    if (found.empty()) return;
    const Attribute& chosen = *pick(found);
    node.attributes.set(chosen.name, chosen.value);
  }

  void rewire() {
    change_list(pick(graph_.nodes).inputs, [&] { return any_name(); });
  }

  void change_outputs() {
    if (one_in(2)) return change_list(graph_.outputs, [&] { return ValueInfo{any_name()}; });
    const std::string name = one_in(4) ? "" : new_name();
    Strings& outputs = pick(graph_.nodes).outputs;
    outputs.insert(one_in(4) ? outputs.begin() : outputs.end(), name);
    if (!name.empty()) graph_.outputs.push_back({name});
  }

  void remove_node() {
    Node& node = pick(graph_.nodes);
    if (node.inputs.empty() || node.outputs.empty()) return;
    node = {"Identity", {node.inputs[0]}, {node.outputs[0]}, {}, {}, node.opset};
  }

  /// Adds an example, whose first input is a value of this graph.
  void splice_example() {
    const Graph& example = any_example();
    const std::string suffix = new_name();
    const std::string source = graph_.outputs.empty()               ? ""
                               : one_in(3) && !graph_.nodes.empty() ? any_name()
                                                                    : graph_.outputs.back().name;
    const std::string joint =
        example.inputs.empty() || source.empty() ? "" : example.inputs[0].name;
    const auto renamed = [&](const std::string& name) {
      return name.empty() ? name : name == joint ? source : name + suffix;
    };
    for (ValueInfo input : example.inputs) {
      if (input.name == joint) continue;
      input.name = renamed(input.name);
      graph_.inputs.push_back(input);
    }
    for (const auto& [name, value] : example.constants) graph_.constants[renamed(name)] = value;
    for (Node node : example.nodes) {
      for (std::string& name : node.inputs) name = renamed(name);
      for (std::string& name : node.outputs) name = renamed(name);
      add_node(node);
    }
    if (!graph_.outputs.empty() && !one_in(4)) graph_.outputs.pop_back();
    for (const ValueInfo& output : example.outputs)
      graph_.outputs.push_back({renamed(output.name)});
  }

  /// Moves a node into both branches of an If, or into a Loop that scans its results.
  void nest() {
    Node& node = pick(graph_.nodes);
    Graph inner{.nodes = {node}};
    for (std::string& name : inner.nodes[0].outputs) inner.outputs.push_back({name = new_name()});
    const std::string control = new_name();
    if (one_in(2)) {
      const auto branch = std::make_shared<const Graph>(std::move(inner));
      graph_.inputs.push_back({control, DataType::boolean, Shape{}});
      node = {"If", {control}, node.outputs, {{"then_branch", branch}, {"else_branch", branch}},
              {},   node.opset};
      return;
    }
    inner.inputs = {{new_name()}, {new_name()}};
    inner.outputs.insert(inner.outputs.begin(), inner.inputs[1]);
    graph_.constants[control] = Tensor::scalar<Index>(2);
    node = {"Loop",       {control},
            node.outputs, {{"body", std::make_shared<const Graph>(std::move(inner))}},
            {},           node.opset};
  }

  void change_opset() { graph_.nodes.front().opset = static_cast<int>(below(newest_opset + 2)); }

  Graph& graph_;
  std::minstd_rand& random_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

void mutate_graph(Graph& graph, unsigned seed) {
  std::minstd_rand random(seed);
  do {
    Mutator(graph, random).mutate();
  } while (random() % 3 == 0);
}

}  // namespace weft::test
