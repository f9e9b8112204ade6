// The requests that the server's own process makes, and its loading and dropping of models.
#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "soak/networks.hpp"
#include "soak/tally.hpp"
#include "weft/runtime/model.hpp"
#include "weft/sched/executor_base.hpp"

namespace weft::soak {

struct Loaded {
  const Network* network;
  Model model;
};

Loaded load_network(const Network& network);

class LocalLoad {
 public:
  /// `lasting` stay loaded. As many others come and go, drawn from `networks`.
  LocalLoad(ExecutorBase& executor, std::span<const Network> networks,
            const std::vector<Loaded>& lasting);

  /// Keeps several requests in flight until the soak is over. Any number of threads may.
  void drive(Dice dice, Count& progress);

 private:
  Loaded choose(Dice& dice);
  void replace_one(Dice& dice);

  ExecutorBase* executor_;
  std::span<const Network> networks_;
  std::vector<Loaded> lasting_;
  std::mutex mutex_;
  std::vector<Loaded> passing_;
};

}  // namespace weft::soak
