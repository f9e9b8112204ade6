#include "soak/ticket.hpp"

#include <algorithm>
#include <cmath>

#include "tools/support/text.hpp"

namespace weft::soak {
namespace {

bool is_right_output(const TensorView& got, const TensorView& expected) {
  return got.type() == DataType::f32 && got.shape() == expected.shape() &&
         std::ranges::equal(got.values<float>(), expected.values<float>(),
                            [](float a, float b) { return std::abs(a - b) < 0.01F; });
}

}  // namespace

Ticket::Ticket(const Network& network, Dice& dice)
    : network_(&network),
      problem_(network.pose(dice)),
      priority_(static_cast<Priority>(dice.between(0, 2))),
      tag_(static_cast<std::uint64_t>(dice.between(0, INT64_MAX))) {
  if (dice.one_in(6)) {
    lot_ = Lot::cancellation;
  } else if (dice.one_in(5)) {
    lot_ = Lot::deadline;
    // From 1 us to 16 ms, so that on any machine some pass before, during and after the run.
    deadline_ = Clock::now() + std::chrono::microseconds(Index{1} << dice.between(0, 14));
  } else if (dice.one_in(30)) {
    lot_ = Lot::wrong_input;
    problem_.input = Tensor(DataType::f32, {2, 2, 2});
  }
}

void Ticket::judge(const Result& result, const TensorView& output, Endings& endings) const {
  const auto expect = [&](bool holds, const char* fault) {
    if (holds) return;
    tools::refuse(network_->name(), " on ", tools::describe(problem_.input), " ended as \"",
                  to_string(result.status.code()), "\" (", result.status.message(), "), but ",
                  fault);
  };
  expect(result.tag == tag_, "with another's tag");
  switch (result.status.code()) {
    case StatusCode::ok:
      expect(lot_ != Lot::wrong_input, "its input was wrong");
      expect(is_right_output(output, problem_.expected), "its output is wrong");
      ++endings.ok;
      break;
    case StatusCode::cancelled:
      expect(was_cancelled_, "nobody cancelled it");
      ++endings.cancelled;
      break;
    case StatusCode::timed_out:
      expect(Clock::now() >= deadline_, "it has time left");
      ++endings.timed_out;
      break;
    default:
      expect(lot_ == Lot::wrong_input && result.status == StatusCode::invalid, "for no reason");
      ++endings.invalid;
  }
}

}  // namespace weft::soak
