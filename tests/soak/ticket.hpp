// One request: what is asked, what will be done to it, and whether it ended as it may.
#pragma once

#include <atomic>
#include <stop_token>

#include "soak/networks.hpp"
#include "soak/tally.hpp"
#include "weft/sched/request_options.hpp"

namespace weft::soak {

class Ticket {
 public:
  Ticket(const Network& network, Dice& dice);

  [[nodiscard]] const Tensor& input() const noexcept { return problem_.input; }

  /// A `weft::RequestOptions` or a `burst::RequestOptions`.
  template <class Options>
  [[nodiscard]] Options options() const {
    return {.priority = priority_, .deadline = deadline_, .stop = stop_.get_token(), .tag = tag_};
  }

  void expect_cancellation() noexcept { was_cancelled_ = true; }

  /// Does so if that is this request's lot: by its handle if it has one, or else by its token.
  template <class Handle>
  void perhaps_cancel(const Handle& request) {
    if (lot_ != Lot::cancellation) return;
    expect_cancellation();
    if (request) {
      request.cancel();
    } else {
      stop_.request_stop();
    }
  }

  /// Judges the request's end and counts it.
  void end(const auto& result, Endings& endings) {
    reporting_faults(
        [&] { judge(result, result.ok() ? result.outputs[0] : TensorView(), endings); });
    if (ends_++ != 0) report_fault("a request ended twice");
    ends_.notify_all();
  }

  void wait() const noexcept { ends_.wait(0); }
  [[nodiscard]] bool has_ended() const noexcept { return ends_ > 0; }

 private:
  enum class Lot : std::uint8_t { plain, cancellation, deadline, wrong_input };

  void judge(const Result& result, const TensorView& output, Endings& endings) const;

  const Network* network_;
  Problem problem_;
  Lot lot_ = Lot::plain;
  Priority priority_;
  TimePoint deadline_ = TimePoint::max();
  std::uint64_t tag_;
  std::stop_source stop_;
  std::atomic<bool> was_cancelled_{false};
  std::atomic<int> ends_{0};
};

}  // namespace weft::soak
