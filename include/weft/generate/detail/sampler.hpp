// Chooses the next token from the logits, in pieces that each fit a tile.
//
// A first pass finds the greatest logit, which is all that greedy decoding needs. A second lists
// the *candidates* with their weights, exp((logit - greatest) / temperature). For top-k and top-p
// the list is a heap, from which the likeliest are taken until there are enough, so the vocabulary
// is never sorted. A last pass walks the chosen ones until their weights reach a random number.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "weft/core/random.hpp"
#include "weft/generate/options.hpp"
#include "weft/kernels/cost_model.hpp"

namespace weft::detail {

class Sampler {
 public:
  explicit Sampler(Index vocabulary) { candidates_.reserve(to_size(vocabulary)); }

  /// Throws unless the numbers make sense.
  static void check(const Sampling& sampling) {
    require(sampling.temperature >= 0 && std::isfinite(sampling.temperature), "the temperature is ",
            sampling.temperature, ", but must be 0 or more");
    require(sampling.top_k >= 0, "top_k is ", sampling.top_k, ", but cannot be negative");
    require(sampling.top_p > 0 && sampling.top_p <= 1, "top_p is ", sampling.top_p,
            ", but must be above 0 and at most 1");
  }

  /// `bits` are random. The logits must last until `advance` has returned a token.
  void start(std::span<const float> logits, const Sampling& sampling, std::uint64_t bits) noexcept {
    logits_ = logits;
    sampling_ = sampling;
    draw_ = static_cast<double>(bits >> 11U) * 0x1p-53;
    candidates_.clear();
    peak_ = -std::numeric_limits<float>::infinity();
    total_ = taken_ = 0;
    begin(Pass::peak, logits.size());
  }

  /// Does one piece, and returns the token if that was the last. Throws if there is none to choose.
  std::optional<Token> advance() {
    const std::size_t stop = std::min(end_, next_ + (pass_ == Pass::peak ? 16 : 1) * piece_);
    switch (pass_) {
      case Pass::peak: return find_peak(stop);
      case Pass::list: list_candidates(stop); break;
      case Pass::top_k:
      case Pass::top_p: take_likeliest(stop); break;
      case Pass::draw: return draw(stop);
    }
    return std::nullopt;
  }

 private:
  enum class Pass : std::uint8_t { peak, list, top_k, top_p, draw };

  struct Candidate {
    float weight;
    std::int32_t token;

    /// Of two that are equally likely, the lower token counts as the likelier.
    bool operator<(const Candidate& other) const noexcept {
      return weight < other.weight || (weight == other.weight && token > other.token);
    }
  };

  /// Each pass counts `next_` up to `end`.
  void begin(Pass pass, std::size_t end) noexcept {
    pass_ = pass;
    next_ = 0;
    end_ = end;
  }

  /// The chosen candidates lie at the end of the list, with the likeliest last.
  [[nodiscard]] const Candidate& from_back(std::size_t number) const noexcept {
    return candidates_[candidates_.size() - 1 - number];
  }

  std::optional<Token> find_peak(std::size_t stop) {
    float peak = peak_;
    for (std::size_t i = std::exchange(next_, stop); i < stop; ++i) {
      if (logits_[i] > peak) [[unlikely]] {
        peak = logits_[i];
        likeliest_ = static_cast<Token>(i);
      }
    }
    peak_ = peak;
    if (stop < end_) return std::nullopt;
    require(peak > -std::numeric_limits<float>::infinity(),
            "the model's logits are all NaN or minus infinity");
    if (sampling_.temperature == 0 || sampling_.top_k == 1 || std::isinf(peak)) return likeliest_;
    begin(Pass::list, logits_.size());
    return std::nullopt;
  }

  void list_candidates(std::size_t stop) {
    constexpr float negligible = -32;  // A million such weights are less than 1e-7 of the greatest.
    const bool cuts = sampling_.top_k > 0 || sampling_.top_p < 1;
    for (; next_ < stop; ++next_) {
      const float exponent = (logits_[next_] - peak_) / sampling_.temperature;
      if (!(exponent > negligible)) continue;
      candidates_.push_back({std::exp(exponent), static_cast<std::int32_t>(next_)});
      total_ += candidates_.back().weight;
      if (cuts) std::push_heap(candidates_.begin(), candidates_.end());
    }
    if (next_ < end_) return;
    const std::size_t count = candidates_.size();
    if (sampling_.top_k > 0) return begin(Pass::top_k, std::min(count, to_size(sampling_.top_k)));
    begin(cuts ? Pass::top_p : Pass::draw, count);
  }

  void take_likeliest(std::size_t stop) {
    const bool is_sorted = pass_ == Pass::top_p && sampling_.top_k > 0;
    for (; next_ < stop; ++next_) {
      if (pass_ == Pass::top_p && taken_ >= sampling_.top_p * total_) break;
      if (!is_sorted)
        std::pop_heap(candidates_.begin(), candidates_.end() - static_cast<Index>(next_));
      taken_ += from_back(next_).weight;
    }
    if (next_ == stop && stop < end_) return;
    total_ = std::exchange(taken_, 0);
    begin(pass_ == Pass::top_k && sampling_.top_p < 1 ? Pass::top_p : Pass::draw, next_);
  }

  std::optional<Token> draw(std::size_t stop) noexcept {
    for (; next_ < stop; ++next_) {
      taken_ += from_back(next_).weight;
      if (taken_ > draw_ * total_ || next_ + 1 == end_) return from_back(next_).token;
    }
    return std::nullopt;
  }

  std::span<const float> logits_;
  Sampling sampling_;
  std::vector<Candidate> candidates_;
  std::size_t piece_ = to_size(count_in_tile({.scalars = 64}));
  Pass pass_ = Pass::peak;
  std::size_t next_ = 0;
  std::size_t end_ = 0;
  float peak_ = 0;
  Token likeliest_ = 0;
  double draw_ = 0;   ///< From 0 up to 1.
  double total_ = 0;  ///< The weight of all that can still be chosen.
  double taken_ = 0;  ///< The weight of those that this pass has come to.
};

}  // namespace weft::detail
