// From a Graph to a Decoder.
#pragma once

#include "weft/generate/decoder.hpp"
#include "weft/generate/detail/cached_attention.hpp"
#include "weft/generate/detail/in_place.hpp"
#include "weft/generate/detail/tied_weights.hpp"

namespace weft {
namespace detail {

inline OperatorRegistry with_decoder_operators(OperatorRegistry registry,
                                               const ModelOptions& options) {
  const OperatorTraits traits{.inputs = {1, 17}, .outputs = {2}, .typed_like = {0, -1}};
  registry.add<FunctionOp>("weft.CachedAttention", traits, cached_attention_op);
  registry.add<FunctionOp>("weft.CachedGroupQueryAttention", traits, cached_group_query_op);
  add_half_weights(registry);
  add_tied_weights(registry, tokens_name, is_allowed(options, half_weights_pass));
  return registry;
}

/// Throws as loading would. The rewriting relies on these checks, as passes do.
inline void check_nodes(const Graph& graph, const OperatorRegistry& registry) {
  UnsupportedList unsupported;
  for (const Node& node : graph.nodes) {
    if (const OperatorTraits* traits = check_support(node, registry, unsupported))
      check_node(node, *traits);
  }
  unsupported.refuse();
}

/// Finds the source of each input. Those that have none become inputs of the context.
inline std::vector<Feed> feeds_of(const Graph& graph, const std::vector<ValueInfo>& derived,
                                  std::vector<ValueInfo>& context) {
  using Source = Feed::Source;
  const auto position = [](const std::vector<ValueInfo>& values, const std::string& name) {
    return to_size(std::ranges::find(values, name, &ValueInfo::name) - values.begin());
  };
  const auto feed_of = [&](const ValueInfo& input) -> Feed {
    const std::string& name = input.name;
    if (name == tokens_name) return {Source::tokens};
    if (name == positions_name) return {Source::positions};
    if (name == mask_name) return {Source::mask};
    if (name == length_name) return {Source::length};
    if (name.starts_with(cache_prefix))
      return {Source::cache, position(graph.outputs, name + ".size"), {DataType::f32, {0}}};
    if (is_growing_past(name))
      return {Source::past, position(graph.outputs, present_of(name)), empty_past(input)};
    if (name.starts_with(past_prefix) && !derived.empty())
      return {Source::derived, position(derived, present_of(name))};
    if (position(context, name) == context.size()) context.push_back(input);
    return {Source::context, position(context, name)};
  };
  std::vector<Feed> feeds;
  feeds.reserve(graph.inputs.size());
  for (const ValueInfo& input : graph.inputs) feeds.push_back(feed_of(input));
  return feeds;
}

/// The shapes of a first step of one token. An open size of the context counts as 1.
inline std::vector<Shape> first_shapes(const FedModel& fed,
                                       const std::vector<TensorType>& derived = {}) {
  std::vector<Shape> shapes;
  for (const ValueInfo& input : fed.model.inputs()) {
    const Feed& feed = fed.feeds[shapes.size()];
    Shape& shape = shapes.emplace_back(input.shape.value_or(Shape()));
    for (Index& size : shape) size = size < 0 ? 1 : size;
    if (feed.source == Feed::Source::cache || feed.source == Feed::Source::past)
      shape = feed.initial.shape;
    if (feed.source == Feed::Source::derived && !derived.empty())
      shape = derived[feed.number].shape;
  }
  return shapes;
}

/// Plans a step, to learn the sizes of the vocabulary and of the caches.
inline void measure(DecoderCore& core, Index declared_vocabulary) {
  const auto plan = [&] {
    return core.step.model.prepare(first_shapes(
        core.step, core.context ? core.context->model.prepare(first_shapes(*core.context)).outputs
                                : std::vector<TensorType>()));
  };
  const std::vector<TensorType> outputs = plan().outputs;
  core.vocabulary = outputs.empty() ? declared_vocabulary : outputs[0].shape.elements();
  require(core.vocabulary > 0 && core.vocabulary <= INT32_MAX,
          "the size of the vocabulary cannot be told from the logits");
  for (Feed& feed : core.step.feeds) {
    if (feed.source != Feed::Source::cache) continue;
    require(!outputs.empty(),
            "its shapes depend on the data; set DecoderOptions::cache_in_place to false");
    feed.initial.shape = {checked_product(core.capacity, outputs[feed.number].shape[1])};
    core.cache_bytes = checked_sum(core.cache_bytes, size_of(DataType::f32, feed.initial.shape));
  }
  if (core.cache_bytes > 0 && core.context_inputs.empty()) static_cast<void>(plan());
}

}  // namespace detail

/// Whether the graph has the inputs and the output by which `compile_decoder` knows a decoder.
inline bool is_decoder(const Graph& graph) {
  return detail::find_named(graph.inputs, detail::tokens_name) != nullptr &&
         detail::find_named(graph.outputs, "logits") != nullptr &&
         std::ranges::any_of(graph.inputs, detail::is_growing_past, &ValueInfo::name);
}

/// Makes a Decoder of a graph with the inputs `input_ids` and `past_key_values.N`, perhaps also
/// `attention_mask` and `position_ids`, and the outputs `logits` and `present.N`. Move the graph
/// in, and each weight is freed as soon as it is packed. Throws an Error as `compile` does.
inline Decoder compile_decoder(Graph graph, const OperatorRegistry& operators,
                               const DecoderOptions& options = {}) {
  using namespace detail;
  constexpr Index most_tokens = Index{1} << 24;
  require(options.capacity > 0 && options.capacity <= most_tokens && options.max_chunk > 0,
          "the capacity must be from 1 to ", most_tokens, " and max_chunk positive, but they are ",
          options.capacity, " and ", options.max_chunk);
  require(
      is_decoder(graph),
      R"(a decoder has the inputs "input_ids" and "past_key_values.*" and the output "logits", but this model has the inputs )",
      list_names(graph.inputs));
  const OperatorRegistry registry = with_decoder_operators(operators, options.model);
  const Shape tokens = find_named(graph.inputs, tokens_name)->shape.value_or(Shape());
  const Shape logits = find_named(graph.outputs, "logits")->shape.value_or(Shape());
  Index max_chunk = tokens.rank() == 2 && tokens[1] > 0 ? 1 : options.max_chunk;
  const bool is_merged = find_named(graph.inputs, "use_cache_branch") != nullptr;

  std::optional<Graph> first = split_merged(graph);
  check_nodes(graph, operators);
  normalize_integer_inputs(graph);
  graph.outputs = {{"logits"}};
  if (std::ranges::none_of(graph.nodes, has_subgraph)) sort_nodes(graph);  // It refuses cycles.
  graph.outputs = {{"weft.logits"}};
  rewrite(graph, [](Rewriter& rewriter) { keep_last_logits(rewriter, "weft.logits"); });
  for (const ValueInfo& input : graph.inputs) {
    if (is_growing_past(input.name)) graph.outputs.push_back({present_of(input.name), input.type});
  }

  std::string why_copied;
  try {
    require(options.cache_in_place, "DecoderOptions::cache_in_place is false");
    graph = with_cache_in_place(graph, operators, options.capacity, max_chunk);
  } catch (const Error& error) {
    why_copied = error.what();
    if (is_merged) max_chunk = 1;  // Its later steps may have been exported without a causal mask.
    prune(graph);
  }

  std::vector<ValueInfo> context_inputs;
  std::optional<FedModel> context;
  const std::vector<ValueInfo> derived = first ? first->outputs : std::vector<ValueInfo>();
  if (first) {
    normalize_integer_inputs(*first);
    prune(*first);
    std::vector<Feed> feeds = feeds_of(*first, {}, context_inputs);
    ModelOptions for_many_rows = options.model;
    for_many_rows.disabled.emplace_back(half_weights_pass);
    context = {compile(std::move(*first), registry, for_many_rows), std::move(feeds)};
  }
  std::vector<Feed> feeds = feeds_of(graph, derived, context_inputs);
  const auto core = std::make_shared<DecoderCore>(
      DecoderCore{{compile(std::move(graph), registry, options.model), std::move(feeds)},
                  std::move(context),
                  std::move(context_inputs),
                  std::move(why_copied),
                  options.capacity,
                  max_chunk});
  core->ones.assign(to_size(options.capacity), 1);
  core->positions.resize(to_size(options.capacity));
  std::iota(core->positions.begin(), core->positions.end(), 0);
  measure(*core, logits.rank() > 0 ? logits.back() : 0);
  return Access::make<Decoder>(core);
}

}  // namespace weft
