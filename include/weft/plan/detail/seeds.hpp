// Where the seed of a random operator comes from. It has two parts, one from the node and one from
// the run, and `Tile::seed` mixes them:
//
//                              The request has a seed      It has none
//     With a seed attribute    both seeds                  the attribute alone
//     Without one              the request's, the node     new for each run
#pragma once

#include <cstdint>
#include <optional>

#include "weft/core/random.hpp"

namespace weft::detail {

struct NodeSeed {
  std::uint64_t key = 0;  ///< From the node's seed attribute, or else from its place in the model.
  bool is_attribute = false;
};

class RunSeed {
 public:
  RunSeed() = default;

  /// `noise` differs from run to run, and is used only if the request has no seed.
  RunSeed(std::optional<std::uint64_t> requested, std::uint64_t noise) noexcept
      : repeatable_(requested ? random_bits(*requested, 0) : 0),
        varying_(requested ? repeatable_ : noise) {}

  /// The seed for one iteration of a loop, or one run of a periodic request.
  [[nodiscard]] RunSeed for_repetition(std::uint64_t number) const noexcept {
    RunSeed derived;
    derived.repeatable_ = random_bits(repeatable_, number);
    derived.varying_ = random_bits(varying_, number);
    return derived;
  }

  [[nodiscard]] std::uint64_t mixed_with(const NodeSeed& node) const noexcept {
    return random_bits(node.is_attribute ? repeatable_ : varying_, node.key);
  }

 private:
  std::uint64_t repeatable_ = 0;
  std::uint64_t varying_ = 0;
};

}  // namespace weft::detail
