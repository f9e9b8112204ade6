// Finds the attention nodes that read a decoder's past keys and values, and checks that a cache in
// place would give their results.
//
// Exporters spell out the mask, and the repetition of shared heads, in many ways. So those parts
// are not matched against patterns. They are cut out of the graph and run once on known data, which
// is called *probing*. A mask must turn out to be causal, perhaps with a window, and the heads to
// be repeated in order.
//
// Whatever does not fit throws an Error, and the decoder then runs as it is written.
#pragma once

#include <numeric>

#include "weft/generate/detail/decoder_graph.hpp"
#include "weft/runtime/compile.hpp"
#include "weft/runtime/workspace.hpp"

namespace weft::detail {

/// The keys or the values of one attention node.
struct CachedOperand {
  std::string past{};
  std::string fresh{};  ///< Of the new tokens.
  // Only if the graph concatenates the two itself:
  std::string present{};  ///< The concatenation.
  std::string seen{};     ///< What the node reads: the same, with heads repeated or transposed.
};

struct AttentionSite {
  Node node;
  std::array<CachedOperand, 2> operands{};
  std::string factor{};  ///< A computed scalar that the keys are multiplied by.
  std::string mask{};
  std::optional<Index> window{};  ///< How many keys before its own the mask lets a query see.
};

/// Follows a value back, through operators that only move data, to a concatenation with a past.
inline std::optional<CachedOperand> concatenated_past(Rewriter& graph, const std::string& seen) {
  const Node* node = graph.producer(seen);
  while (node != nullptr &&
         is_one_of(node->op, {"Transpose", "Reshape", "Expand", "Unsqueeze", "Identity", "Tile"})) {
    node = graph.producer(node->inputs[0]);
  }
  if (node == nullptr || node->op != "Concat" || node->inputs.size() != 2 ||
      !is_growing_past(node->inputs[0]))
    return {};
  const auto axis = node->attributes.get<Index>("axis", 0);
  require(axis == 2 || axis == -2, *node, " does not concatenate along the length");
  return CachedOperand{node->inputs[0], node->inputs[1], node->outputs[0], seen};
}

inline std::optional<AttentionSite> attention_site(Rewriter& graph, const Node& node) {
  struct Form {
    std::string_view op;
    std::size_t past;
    std::size_t mask;
  };
  constexpr std::size_t none = SIZE_MAX - 1;
  constexpr std::array forms = {Form{"weft.Attention", none, 3}, Form{"Attention", 4, 3},
                                Form{"com.microsoft.MultiHeadAttention", 6, 5},
                                Form{"com.microsoft.GroupQueryAttention", 3, 10}};
  const auto* form = std::ranges::find(forms, node.op, &Form::op);
  if (form == forms.end()) return std::nullopt;

  AttentionSite site{node};
  site.mask = input_name(node, form->mask);
  std::array seen = {input_name(node, 1), input_name(node, 2)};
  if (const Node* scaled = graph.producer(seen[0], "Mul")) {
    seen[0] = scaled->inputs[0];
    site.factor = scaled->inputs[1];
  }
  if (is_growing_past(input_name(node, form->past))) {
    site.factor.clear();
    for (const std::size_t i : {0U, 1U})
      site.operands[i] = {input_name(node, form->past + i), input_name(node, 1 + i)};
    return site;
  }
  for (const std::size_t i : {0U, 1U}) {
    const std::optional<CachedOperand> operand = concatenated_past(graph, seen[i]);
    if (!operand) return std::nullopt;
    site.operands[i] = *operand;
  }
  return site;
}

/// Runs the part of a decoder that makes `outputs`, for `count` new tokens after `cached` ones. The
/// concatenations of the past are inputs of that part, and hold 0, 1, 2 and so on if `numbers`.
inline std::vector<Tensor> probe(Graph graph, const OperatorRegistry& registry,
                                 const std::vector<AttentionSite>& sites, const Strings& outputs,
                                 Index cached, Index count, bool numbers) {
  std::unordered_map<std::string, Tensor> given;
  Tensor zeros;  // Large tensors share it, since only their shapes are read.
  const auto keys_like = [&](const std::string& past, Index length) {
    TensorType like = empty_past(*find_named(graph.inputs, past));
    like.shape[2] = length;
    if (!numbers && zeros.type() == like.type && zeros.shape() == like.shape) return zeros;
    zeros = Tensor(like.type, like.shape);
    for (Index i = 0; numbers && i < like.shape.elements(); ++i) {
      constexpr Index exact_in_half = 2039;  // It is prime, so the numbers do not repeat by rows.
      if (like.type == DataType::f32)
        zeros.values<float>()[to_size(i)] = static_cast<float>(i % exact_in_half);
      if (like.type == DataType::f16)
        zeros.values<Float16>()[to_size(i)] = Float16(static_cast<float>(i % exact_in_half));
    }
    return zeros;
  };
  for (const bool is_present : {false, true}) {
    for (const AttentionSite& site : sites) {
      for (const CachedOperand& x : site.operands) {
        if (site.node.op.ends_with("GroupQueryAttention") || (is_present && x.present.empty()))
          continue;
        given[is_present ? x.present : x.past] =
            keys_like(x.past, cached + (is_present ? count : 0));
      }
    }
  }
  std::vector<Index> positions(to_size(count));
  std::iota(positions.begin(), positions.end(), cached);
  given[tokens_name] = Tensor(DataType::s64, {1, count});
  given[positions_name] = Tensor({1, count}, positions);
  given[mask_name] = Tensor({1, cached + count}, std::vector<Index>(to_size(cached + count), 1));

  std::erase_if(graph.nodes, [&](const Node& node) { return given.contains(node.outputs[0]); });
  std::erase_if(graph.inputs, [&](const ValueInfo& input) { return given.contains(input.name); });
  for (const auto& [name, value] : given)
    graph.inputs.push_back({name, value.type(), value.shape()});
  graph.outputs.clear();
  for (const std::string& name : outputs) {
    graph.outputs.push_back({cat("weft.probe.", graph.outputs.size())});
    graph.nodes.push_back({"Identity", {name}, {graph.outputs.back().name}});
  }
  prune(graph);

  std::vector<Tensor> inputs;
  for (const ValueInfo& input : graph.inputs) {
    require(given.contains(input.name), "the mask or the keys of its attention depend on ",
            quote(input.name));
    inputs.push_back(given[input.name]);
  }
  Workspace workspace(compile(std::move(graph), registry));
  const Status status = workspace.run(inputs);
  require(status.ok(), status.message());
  std::vector<Tensor> results;
  results.reserve(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) results.emplace_back(workspace.outputs()[i]);
  return results;
}

/// Throws unless each site sees the heads of its keys and values repeated in order.
inline void check_heads(const Graph& graph, const OperatorRegistry& registry,
                        const std::vector<AttentionSite>& sites) {
  constexpr Index cached = 2;
  Strings names;
  for (const AttentionSite& site : sites) {
    for (const CachedOperand& x : site.operands) {
      if (!x.present.empty()) names.insert(names.end(), {x.present, x.seen});
    }
  }
  if (names.empty()) return;
  const std::vector<Tensor> results = probe(graph, registry, sites, names, cached, 1, true);
  auto next = results.begin();
  for (const AttentionSite& site : sites) {
    for (const CachedOperand& x : site.operands) {
      if (x.present.empty()) continue;
      const Operand present(*next++);
      Operand seen(*next++);
      const Shape& shape = present.shape();
      if (seen.rank() == 4 && site.node.op == "weft.Attention" && &x == site.operands.data())
        seen = seen.transposed({0, 1, 3, 2});
      const bool fits = seen.rank() == 4 && seen.shape()[0] == 1 &&
                        seen.shape()[1] % shape[1] == 0 &&
                        seen.shape().slice(2, 4) == shape.slice(2, 4);
      require(fits && seen.doubles() == present.unsqueezed(2)
                                            .broadcast_to({1, shape[1], seen.shape()[1] / shape[1],
                                                           shape[2], shape[3]})
                                            .doubles(),
              site.node, " rearranges ", quote(x.present), " in an unusual way");
    }
  }
}

/// How far back a mask lets the last `count` of `total` tokens see, or nothing if without limit.
/// Throws unless it is causal.
inline std::optional<Index> window_of(const Node& node, const Tensor& mask, Index count,
                                      Index total) {
  constexpr double hiding = -1e4;  // The smallest number that exporters use for minus infinity.
  const Shape& shape = mask.shape();
  require(shape.rank() >= 2 && shape.back() == total && shape[shape.rank() - 2] == count, node,
          " has a mask of the unusual shape ", shape);
  const std::vector<double> values = Operand(mask).doubles();
  const bool is_boolean = mask.type() == DataType::boolean;
  const auto sees = [&](double value) { return is_boolean ? value != 0 : value == 0; };
  const Index first = std::find_if(values.begin() + (count - 1) * total, values.end(), sees) -
                      values.begin() - (count - 1) * total;
  const Index reach = total - 1 - first;
  for (Index i = 0; const double value : values) {
    const Index behind = total - count + i / total % count - i % total;
    const bool is_right = behind >= 0 && behind <= reach ? sees(value)
                          : is_boolean                   ? value == 0
                                                         : value <= hiding;
    require(is_right && reach >= 0, node, " has a mask or a bias that is not causal");
    ++i;
  }
  return first > 0 ? std::optional(reach) : std::nullopt;
}

/// The most tokens, up to `capacity`, for which `make_masks(tokens)` does not throw. GPT-2 cuts its
/// masks from a table, which may be shorter than the cache.
template <class MakeMasks>
Index longest_masked(Index capacity, const MakeMasks& make_masks) {
  // No table is this short, so a failure here has another cause, which the caller will then meet.
  constexpr Index shortest_table = 32;
  Index good = std::min(capacity, shortest_table);
  Index bad = capacity + 1;
  for (Index tried = capacity; bad - good > 1; tried = std::midpoint(good, bad)) {
    try {
      make_masks(tried);
      good = tried;
    } catch (const Error&) {
      bad = tried;
    }
  }
  return good;
}

/// All the attention nodes with a past, in a graph whose spelled-out attention has been recognized.
inline std::vector<AttentionSite> find_attention_sites(Graph& graph,
                                                       const OperatorRegistry& registry,
                                                       Index capacity, Index max_chunk) {
  std::vector<AttentionSite> sites;
  std::unordered_map<std::string, Index> uses;
  Rewriter index(graph);
  for (const Node& node : graph.nodes) {
    std::optional<AttentionSite> site = attention_site(index, node);
    if (!site) continue;
    for (const CachedOperand& x : site->operands) {
      require(find_named(graph.inputs, x.past) != nullptr && ++uses[x.past] == 1, node,
              " has no keys and values of its own");
    }
    sites.push_back(std::move(*site));
  }
  for (const ValueInfo& input : graph.inputs) {
    require(!is_growing_past(input.name) || uses.contains(input.name),
            "no attention that Weft knows reads ", quote(input.name));
  }
  check_heads(graph, registry, sites);

  Strings masks;
  for (const AttentionSite& site : sites) {
    if (!site.mask.empty()) masks.push_back(site.mask);
  }
  if (masks.empty()) return sites;
  const auto queries = [&](Index total) { return std::min({max_chunk, total, Index{2}}); };
  const auto make_masks = [&](Index total) {
    return probe(graph, registry, sites, masks, total - queries(total), queries(total), false);
  };
  const Index longest = longest_masked(capacity, make_masks);
  // The end of a full cache shows any window that could matter. Its middle shows whether the window
  // moves with the query, or the keys are in fixed blocks.
  for (const Index total : {longest, longest / 2 + 1}) {
    const std::vector<Tensor> results = make_masks(total);
    auto next = results.begin();
    for (AttentionSite& site : sites) {
      if (site.mask.empty()) continue;
      const std::optional<Index> window = window_of(site.node, *next++, queries(total), total);
      if (total == longest) site.window = window;
      require(window.value_or(total - 1) == std::min(site.window.value_or(total), total - 1),
              site.node, " has a window that does not slide");
    }
  }
  return sites;
}

}  // namespace weft::detail
