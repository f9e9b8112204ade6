// Graphs written as text, for tests that need many small ones.
//
//     opset 13 ; in x f32[1,?] ; Add x #f32[]=2 > y ; Softmax y axis=0 > z
//
// A statement is `opset N`, `in NAME [TYPE]`, `let NAME CONSTANT`, `out NAME...` or a node, and all
// words are set apart by spaces. A node's input is a name, `_` for none, `TYPE[SIZES]` for a new
// input of the graph, or a constant: `#TYPE[SIZES]`, with `=VALUES` that repeat or else arbitrary
// ones. An attribute is `NAME=` and a number, `[NUMBERS]`, `'TEXT`, `['TEXT,...]`, a constant or a
// graph in braces. Without `out`, the outputs are the results that no node reads.
#pragma once

#include <algorithm>
#include <memory>
#include <set>
#include <sstream>
#include <string>

#include "weft/graph/graph.hpp"

namespace weft::test {

// NOLINTBEGIN(misc-no-recursion): as deep as the text's braces.
class GraphText {
 public:
  static Graph parse(const std::string& text) { return GraphText(text).graph(); }

 private:
  explicit GraphText(const std::string& text) : words_(text) {}

  /// False at the end of the statement.
  bool next() {
    if (!(words_ >> word_)) word_ = "}";
    return word_ != ";" && word_ != "}";
  }

  Graph graph() {
    Graph result;
    do {
      if (next()) statement(result);
    } while (word_ != "}");
    if (!result.outputs.empty()) return result;
    for (const Node& node : result.nodes) {
      for (const std::string& name : node.outputs) {
        if (!name.empty() && !read_.contains(name)) result.outputs.push_back({name});
      }
    }
    return result;
  }

  void statement(Graph& graph) {
    const std::string first = word_;
    if (first == "opset") {
      while (next()) opset_ = std::stoi(word_);
    } else if (first == "in") {
      next();
      graph.inputs.push_back({word_ == "_" ? "" : word_});
      while (next()) graph.inputs.back() = declared(graph.inputs.back().name, word_);
    } else if (first == "let") {
      next();
      const std::string name = word_;
      while (next()) graph.constants[name] = tensor(word_);
    } else if (first == "out") {
      while (next()) graph.outputs.push_back({argument(graph)});
    } else {
      graph.nodes.push_back(node(first, graph));
    }
  }

  Node node(const std::string& op, Graph& graph) {
    Node result{.op = op, .opset = opset_};
    while (next() && word_ != ">") {
      const std::size_t equals = word_.find('=');
      if (word_[0] == '#' || equals == std::string::npos) {
        result.inputs.push_back(argument(graph));
      } else {
        const std::string name = word_.substr(0, equals);
        result.attributes.set(name, attribute(word_.substr(equals + 1)));
      }
    }
    if (word_ != ">") {
      result.outputs.push_back(new_name());
      return result;
    }
    while (next()) result.outputs.push_back(word_ == "_" ? "" : word_);
    return result;
  }

  std::string new_name() { return "v" + std::to_string(serial_++); }

  std::string argument(Graph& graph) {
    if (word_[0] == '#') return graph.constants.emplace(new_name(), tensor(word_)).first->first;
    if (word_.back() == ']') return graph.inputs.emplace_back(declared(new_name(), word_)).name;
    return word_ == "_" ? "" : *read_.insert(word_).first;
  }

  Attribute::Value attribute(const std::string& text) {
    if (text == "{") return std::make_shared<const Graph>(graph());
    if (text[0] == '#') return tensor(text);
    if (text[0] == '\'') return text.substr(1);
    const bool is_real = text.find('.') != std::string::npos;
    if (text[0] != '[') {
      return is_real ? Attribute::Value(std::stof(text))
                     : Attribute::Value(Index{std::stoll(text)});
    }
    if (text[1] == '\'') return split(text.substr(2, text.size() - 3));
    Ints integers;
    Floats reals;
    for (const std::string& item : split(text.substr(1, text.size() - 2))) {
      is_real ? reals.push_back(std::stof(item)) : integers.push_back(std::stoll(item));
    }
    return is_real ? Attribute::Value(reals) : Attribute::Value(integers);
  }

  static Strings split(const std::string& list) {
    Strings items;
    std::istringstream stream(list);
    for (std::string item; std::getline(stream, item, ',');) items.push_back(item);
    return items;
  }

  static ValueInfo declared(const std::string& name, const std::string& text) {
    const Strings types = split("f32,f16,f64,s8,u8,s16,u16,s32,u32,s64,u64,bool");
    const std::size_t open = text.find('[');
    const auto type = std::find(types.begin(), types.end(), text.substr(0, open));
    detail::require(type != types.end(), "there is no type in ", text);
    ValueInfo info{name, static_cast<DataType>(type - types.begin())};
    if (open == std::string::npos) return info;
    Shape& shape = info.shape.emplace();
    for (const std::string& size : split(text.substr(open + 1, text.find(']') - open - 1))) {
      shape.push_back(size == "?" ? open_size : std::stoll(size));
    }
    return info;
  }

  static Tensor tensor(const std::string& text) {
    const ValueInfo info = declared("", text.substr(1));
    const std::size_t equals = text.find('=');
    const char* const arbitrary = is_floating(*info.type) ? "0.5,0.25,1,0.75,0.125" : "1,0,3,2,5";
    const Strings items = split(equals == std::string::npos ? arbitrary : text.substr(equals + 1));
    Tensor result(*info.type, *info.shape);
    visit_type(result.type(), [&]<class T>(std::type_identity<T>) {
      for (std::size_t i = 0; T & value : result.values<T>()) {
        const std::string& item = items[i++ % items.size()];
        if constexpr (std::is_integral_v<T>) {
          value = static_cast<T>(std::stoll(item));
        } else {
          value = static_cast<T>(std::stof(item));
        }
      }
    });
    return result;
  }

  std::istringstream words_;
  std::string word_;
  std::set<std::string> read_;
  int opset_ = newest_opset;
  int serial_ = 0;
};
// NOLINTEND(misc-no-recursion)

}  // namespace weft::test
