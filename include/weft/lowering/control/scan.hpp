// Scan, which runs its body once for each slice of its "scan inputs".
//
// The job that it shares with Loop takes slices along the first axis, forwards, and collects its
// scan outputs in the same way. Other axes and directions are views on both sides of it.
//
// In opset 8 every input and output has a batch axis in front, and each element of the batch is a
// scan of its own, perhaps with a length of its own.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "weft/lowering/control/iteration.hpp"
#include "weft/lowering/movement/assemble.hpp"

namespace weft::detail {

/// The axis and the direction of each scan input, or of each scan output.
class ScanOrder {
 public:
  ScanOrder(const Setup& setup, const char* axes, const char* directions, Index count)
      : axes_(list(setup, axes, count)), directions_(list(setup, directions, count)) {
    for (const Index direction : directions_) {
      require(direction == 0 || direction == 1, "attribute ", quote(directions),
              " may hold only 0 and 1, not ", direction);
    }
  }

  /// A view of that scan input whose slices lie along the first axis, in the order of iteration.
  [[nodiscard]] Operand to_iterations(const Operand& input, Index number) const {
    return directed(input.transposed(with_axis_first(input, number)), number);
  }

  /// The reverse, for a scan output.
  [[nodiscard]] Operand from_iterations(const Operand& output, Index number) const {
    return directed(output, number).transposed(inverse(with_axis_first(output, number)));
  }

 private:
  static Ints list(const Setup& setup, const char* name, Index count) {
    Ints values = setup.attributes().get<Ints>(name, Ints(to_size(count)));
    require(std::ssize(values) == count, "attribute ", quote(name), " has ", values.size(),
            " entries, but needs ", count);
    return values;
  }

  [[nodiscard]] Shape with_axis_first(const Operand& operand, Index number) const {
    const Index axis = resolve_axis(axes_[to_size(number)], operand.rank());
    Shape order = natural_order(operand.rank());
    order.erase(axis);
    order.insert(0, axis);
    return order;
  }

  [[nodiscard]] Operand directed(const Operand& operand, Index number) const {
    const Index length = operand.shape()[0];
    return directions_[to_size(number)] == 0 ? operand : operand.sliced(0, length - 1, length, -1);
  }

  Ints axes_;
  Ints directions_;
};

class Scan {
 public:
  /// A batch is planned in one piece, so this bounds how long that keeps urgent work waiting.
  static constexpr Index largest_batch = 128;

  explicit Scan(Setup& setup)
      : has_batch_(setup.opset() < 9),
        task_(make_task(setup, has_batch_ ? 1 : 0)),
        input_order_(setup, "scan_input_axes", has_batch_ ? "directions" : "scan_input_directions",
                     task_.sliced),
        output_order_(setup, "scan_output_axes", "scan_output_directions",
                      std::ssize(task_.empty_scans)) {
    for (const auto& [name, value] : setup.attributes()) {
      require(has_batch_ ? !name.starts_with("scan_") : name != "directions", "attribute ",
              quote(name), " does not exist in opset ", setup.opset());
    }
  }

  [[nodiscard]] Lowered plan(Planner& planner, const Operands& in) const {
    if (!has_batch_) return plan_single(planner, in);
    if (!in[0]) return plan_batch(planner, in, {});
    return Lowered::when_known(in[0], [this, in](Planner& later, const Operand& lengths) {
      return plan_batch(later, in, lengths);
    });
  }

 private:
  /// `skipped` inputs of the node come before those that the body takes.
  static LoopTask make_task(Setup& setup, Index skipped) {
    const Graph& body = *setup.attributes().get<Subgraph>("body");
    const Index inputs = std::ssize(setup.node().inputs) - skipped;
    const auto sliced = setup.attributes().get<Index>("num_scan_inputs");
    require(sliced >= 1 && sliced <= inputs, "num_scan_inputs is ", sliced,
            ", but must be from 1 to ", inputs);
    require(std::ssize(body.inputs) == inputs, "the body has ", body.inputs.size(),
            " inputs, but needs ", inputs);
    const Index carried = inputs - sliced;
    const Index needed = std::max<Index>(carried, std::ssize(setup.node().outputs));
    require(std::ssize(body.outputs) >= needed, "the body has ", body.outputs.size(),
            " outputs, but needs ", needed);
    for (Index i = skipped; i < skipped + inputs; ++i) {
      require(setup.has_input(i), "input ", i, " cannot be left out");
    }
    return {compile_subgraph(setup, "body"), carried, empty_scans_of(body, carried), sliced};
  }

  [[nodiscard]] Index results() const noexcept {
    return task_.carried + std::ssize(task_.empty_scans);
  }

  /// Adds one scan, and returns its initial values. `inputs` are those of the body, with the scan
  /// inputs whole.
  std::vector<Operand> add_scan(Planner& planner, std::vector<Operand> inputs,
                                const LoopReport& report, Index first_row) const {
    for (Index i = 0; i < task_.carried + task_.sliced; ++i) {
      Operand& input = inputs[to_size(i)];
      if (i >= task_.carried) {
        input = input_order_.to_iterations(input, i - task_.carried);
        const Index length = inputs[to_size(task_.carried)].shape()[0];
        require(input.shape()[0] == length, "scan input ", i - task_.carried, " has ",
                input.shape()[0], " slices, but the first has ", length);
      }
      input = body_input(planner, input);
    }
    add_iteration(planner, task_, inputs, report, first_row);
    inputs.resize(to_size(task_.carried));
    return inputs;
  }

  [[nodiscard]] Lowered plan_single(Planner& planner, const Operands& in) const {
    std::vector<Operand> inputs(in.begin(), in.begin() + task_.carried + task_.sliced);
    add_captures(planner, *task_.body, in, inputs);
    const LoopReport report(planner, results());
    const Operands initial(add_scan(planner, std::move(inputs), report, 0));
    const auto rest = [this, report, initial](Planner& later, const Operand& known) {
      std::vector<Operand> outputs;
      for (Index i = 0; i < results(); ++i) {
        const Operand result = fetch_loop_result(later, report, known, i, initial[i]);
        const Index scan = i - task_.carried;
        outputs.push_back(scan < 0 ? result : output_order_.from_iterations(result, scan));
      }
      return Lowered(std::move(outputs));
    };
    return Lowered::when_known(report.descriptions, rest);
  }

  /// Returns the size of the batch and the greatest length, once all inputs agree on them.
  [[nodiscard]] std::pair<Index, Index> batch_and_length(const Operands& in) const {
    const Operand& first = in[1 + task_.carried];
    require(first.rank() >= 2, "a scan input needs a batch and a sequence axis, but it is ", first);
    const Index batch = first.shape()[0];
    const Index longest = first.shape()[1];
    for (Index i = 1; i <= task_.carried + task_.sliced; ++i) {
      const Shape& shape = in[i].shape();
      const bool has_length = i <= task_.carried || (shape.rank() > 1 && shape[1] == longest);
      require(shape.rank() > 0 && shape[0] == batch && has_length, "input ", i, " is ", in[i],
              ", but the batch has ", batch, " sequences of length ", longest);
    }
    if (batch < 1 || batch > largest_batch) {
      fail_unsupported("in opset 8, a batch must have from 1 to ", largest_batch,
                       " sequences, not ", batch);
    }
    return {batch, longest};
  }

  [[nodiscard]] Lowered plan_batch(Planner& planner, const Operands& in,
                                   const Operand& given_lengths) const {
    const auto [batch, longest] = batch_and_length(in);
    const Ints lengths = given_lengths ? ListArgument::list_from(given_lengths, "sequence_lens")
                                       : Ints(to_size(batch), longest);
    require(std::ssize(lengths) == batch, "sequence_lens has ", lengths.size(),
            " entries for a batch of ", batch);
    std::vector<Operand> inputs(to_size(task_.carried + task_.sliced));
    add_captures(planner, *task_.body, in, inputs);
    const LoopReport report(planner, batch * results());
    std::vector<Operands> initial;
    for (Index element = 0; element < batch; ++element) {
      const Index length = lengths[to_size(element)];
      require(length >= 1 && length <= longest, "sequence ", element, " has the length ", length,
              ", which must be from 1 to ", longest);
      for (Index i = 0; i < task_.carried + task_.sliced; ++i) {
        const Operand whole = in[1 + i].selected(0, element);
        inputs[to_size(i)] = i < task_.carried ? whole : whole.sliced(0, 0, length);
      }
      initial.emplace_back(add_scan(planner, inputs, report, element * results()));
    }
    const auto rest = [this, report, initial, length = longest](Planner& later,
                                                                const Operand& known) {
      std::vector<Operand> outputs;
      for (Index i = 0; i < results(); ++i) {
        std::vector<Operand> parts;
        for (Index row = i; const Operands& values : initial) {
          parts.push_back(fetch_loop_result(later, report, known, row, values[i]));
          if (i >= task_.carried) parts.back() = padded(later, parts.back(), length);
          row += results();
        }
        outputs.push_back(stacked(later, std::move(parts)));
      }
      return Lowered(std::move(outputs));
    };
    return Lowered::when_known(report.descriptions, rest);
  }

  /// A scan output with zeros behind it, up to `length` slices.
  static Operand padded(Planner& planner, const Operand& scan, Index length) {
    Shape shape = scan.shape();
    shape[0] = length;
    const Operand zero(Tensor(scan.type(), {}));
    return framed(planner, scan, zero, Shape::filled(shape.rank(), 0), shape);
  }

  static Operand stacked(Planner& planner, std::vector<Operand> parts) {
    const Operand first = parts.front();
    for (Operand& part : parts) {
      require(part.type() == first.type() && part.shape() == first.shape(),
              "a result changes from ", first, " to ", part, " within the batch");
      part = part.unsqueezed(0);
    }
    return concatenate(planner, parts, 0);
  }

  bool has_batch_;
  LoopTask task_;
  ScanOrder input_order_;
  ScanOrder output_order_;
};

}  // namespace weft::detail
