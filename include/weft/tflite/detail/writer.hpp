// Writes a Graph as formulas, so that the translation of an operator reads like its definition:
//
//     const Wire difference = a - b;
//     return op("Mul", {difference, difference});
//
// A Wire is a value of the graph that is being written. Nothing here checks types or shapes: the
// compiler does that, and its errors name the TFLite operator from which a node came.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weft/graph/graph.hpp"
#include "weft/tflite/detail/table.hpp"

namespace weft::detail::tflite {

class GraphWriter;

/// The default is an optional input that is left out.
struct Wire {
  GraphWriter* writer = nullptr;
  std::size_t number = 0;

  explicit operator bool() const noexcept { return writer != nullptr; }
  friend bool operator==(const Wire&, const Wire&) = default;
};

using Wires = std::vector<Wire>;

class GraphWriter {
 public:
  /// The names that it makes up begin with `prefix`, as no input or output does.
  GraphWriter(Source& source, Index max_nodes, std::string prefix)
      : source_(&source), max_nodes_(max_nodes), prefix_(std::move(prefix)) {}

  GraphWriter(const GraphWriter&) = delete;
  GraphWriter& operator=(const GraphWriter&) = delete;
  ~GraphWriter() = default;

  /// A value that the caller defines. It gets a name of its own if `name` is empty.
  Wire declare(std::string name = {}) {
    constexpr Index value_bytes = 128;
    source_->charge(value_bytes);
    names_.push_back(name.empty() ? cat(prefix_, names_.size()) : std::move(name));
    return {this, names_.size() - 1};
  }

  /// Adds an input to the graph or subgraph that is being written.
  Wire input(ValueInfo info = {}) {
    const Wire wire = declare(info.name);
    info.name = name_of(wire);
    current_->inputs.push_back(std::move(info));
    return wire;
  }

  /// Constants belong to the outermost graph, from which subgraphs capture them.
  [[gnu::noinline]] Wire constant(Tensor value) {
    const Wire wire = declare();
    graph.constants.emplace(name_of(wire), std::move(value));
    return wire;
  }

  [[gnu::noinline]] Wire real(float value) { return constant(Tensor::scalar(value)); }
  [[gnu::noinline]] Wire integer(Index value) { return constant(Tensor::scalar(value)); }
  [[gnu::noinline]] Wire list(const Ints& values) {
    return constant(Tensor({std::ssize(values)}, values));
  }

  /// Null unless the wire is a constant of the file or of this writer.
  [[nodiscard]] const Tensor* value_of(Wire wire) const {
    const auto found = graph.constants.find(name_of(wire));
    return found != graph.constants.end() ? &found->second : nullptr;
  }

  [[nodiscard]] const std::string& name_of(Wire wire) const noexcept {
    return names_[wire ? wire.number : 0];
  }

  [[gnu::noinline]] void add(const char* op, const Wires& inputs, const Wires& outputs,
                             Attributes attributes = {}) {
    if (++nodes_ > max_nodes_) {
      fail(ErrorKind::limit, "the model has more than ", max_nodes_,
           " nodes; TfliteOptions::max_nodes sets this limit");
    }
    constexpr Index node_bytes = 256;
    source_->charge(node_bytes);
    current_->nodes.push_back(
        {op, names_of(inputs), names_of(outputs), std::move(attributes), label});
  }

  /// Adds a node with that many new outputs.
  [[gnu::noinline]] Wires add(const char* op, const Wires& inputs, Index outputs,
                              Attributes attributes = {}) {
    Wires results;
    while (std::ssize(results) < outputs) results.push_back(declare());
    add(op, inputs, results, std::move(attributes));
    return results;
  }

  /// Collects the inputs and nodes that `write` adds. It returns the outputs.
  Subgraph subgraph(const std::function<Wires()>& write) {
    auto inner = std::make_shared<Graph>();
    Graph* const outer = std::exchange(current_, inner.get());
    const std::string outer_label = label;
    try {
      // A subgraph's output must be its own value, and not one that it captures.
      for (const Wire result : write()) {
        inner->outputs.push_back({name_of(add("Identity", {result}, 1).front())});
      }
    } catch (...) {
      current_ = outer;
      throw;
    }
    current_ = outer;
    label = outer_label;
    return inner;
  }

  Graph graph;
  std::string label;  ///< The name of the nodes that are added from now on.

 private:
  Strings names_of(const Wires& wires) {
    Strings names;
    for (const Wire wire : wires) {
      source_->charge(Index{sizeof(std::string)} + std::ssize(name_of(wire)));
      names.push_back(name_of(wire));
    }
    return names;
  }

  Source* source_;
  Index max_nodes_;
  std::string prefix_;
  Graph* current_ = &graph;
  Strings names_{""};
  Index nodes_ = 0;
};

/// Adds a node with one output. Its first input cannot be left out.
[[gnu::noinline]] inline Wire op(const char* name, const Wires& inputs, Attributes attributes) {
  require(!inputs.empty() && inputs.front(), "it has no input");
  return inputs.front().writer->add(name, inputs, 1, std::move(attributes)).front();
}

[[gnu::noinline]] inline Wire op(const char* name, std::initializer_list<Wire> inputs) {
  return op(name, inputs, {});
}

inline Wire operator+(Wire a, Wire b) { return op("Add", {a, b}); }
inline Wire operator-(Wire a, Wire b) { return op("Sub", {a, b}); }
inline Wire operator*(Wire a, Wire b) { return op("Mul", {a, b}); }
inline Wire operator/(Wire a, Wire b) { return op("Div", {a, b}); }
inline Wire operator+(Wire a, float b) { return a + a.writer->real(b); }
inline Wire operator*(Wire a, float b) { return a * a.writer->real(b); }

[[gnu::noinline]] inline Wire cast(Wire x, DataType type) {
  return op("Cast", {x}, {{"to", onnx_type_number(type)}});
}

[[gnu::noinline]] inline Wire transposed(Wire x, const Ints& axes) {
  return op("Transpose", {x}, {{"perm", axes}});
}

/// A size of 0 keeps that of the same axis, and one of -1 takes the rest.
[[gnu::noinline]] inline Wire reshaped(Wire x, const Ints& sizes) {
  return op("Reshape", {x, x.writer->list(sizes)});
}

[[gnu::noinline]] inline Wire joined(const Wires& parts, Index axis) {
  return op("Concat", parts, {{"axis", axis}});
}

[[gnu::noinline]] inline Wire unsqueezed(Wire x, Index axis) {
  return op("Unsqueeze", {x, x.writer->list({axis})});
}

[[gnu::noinline]] inline Wire sliced(Wire x, Index axis, Index first, Index end, Index step = 1) {
  GraphWriter& w = *x.writer;
  return op("Slice", {x, w.list({first}), w.list({end}), w.list({axis}), w.list({step})});
}

/// One position along `axis`, without that axis. It is a view.
[[gnu::noinline]] inline Wire selected(Wire x, Index axis, Index position) {
  return op("Squeeze", {sliced(x, axis, position, position + 1), x.writer->list({axis})});
}

/// The sizes of the axes from `first` up to `end`, as a list. Planning folds it.
[[gnu::noinline]] inline Wire sizes_of(Wire x, Index first, Index end) {
  return op("Shape", {x}, {{"start", first}, {"end", end}});
}

[[gnu::noinline]] inline Wire reduced(const char* name, Wire x, Index axis, bool keeps_axis) {
  return op(name, {x, x.writer->list({axis})}, {{"keepdims", Index{keeps_axis ? 1 : 0}}});
}

inline Wire clamped(Wire x, float low, float high) {
  return op("Clip", {x, x.writer->real(low), x.writer->real(high)});
}

}  // namespace weft::detail::tflite
