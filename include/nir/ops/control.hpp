#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <nir/op.hpp>

/// Branches and loops.
namespace nir::op {

/// Runs one of two bodies, which have no inputs.
struct If {
  static constexpr Schema schema{
      .name = "If", .signature = "cond:bool -> outputs+:any", .bodies = "then_branch else_branch"};
};

/// Runs its body at most `M` times, while a condition holds. The body takes the iteration's number, the condition and
/// the carried values. It returns the condition, the carried values, and then values that are stacked over the
/// iterations.
struct Loop {
  static constexpr Schema schema{
      .name = "Loop", .signature = "M?:int64 cond?:bool v_initial*:any -> outputs+:any", .bodies = "body"};
};

/// Runs its body on each slice of the last `num_scan_inputs` operands. The operands before them are carried.
struct Scan {
  static constexpr Schema schema{.name = "Scan",
                                 .signature = "inputs+:tensor -> outputs+:tensor",
                                 .since = 8,
                                 .required = "num_scan_inputs",
                                 .bodies = "body"};
  std::int64_t num_scan_inputs = 1;
  std::vector<std::int64_t> scan_input_axes;
  std::vector<std::int64_t> scan_input_directions;
  std::vector<std::int64_t> scan_output_axes;
  std::vector<std::int64_t> scan_output_directions;

  /// For one of the scanned operands or stacked results, with the defaults filled in.
  std::int64_t input_axis(std::size_t i) const { return scan_input_axes.empty() ? 0 : scan_input_axes.at(i); }
  std::int64_t output_axis(std::size_t i) const { return scan_output_axes.empty() ? 0 : scan_output_axes.at(i); }
  bool reverses_input(std::size_t i) const {
    return !scan_input_directions.empty() && scan_input_directions.at(i) != 0;
  }
  bool reverses_output(std::size_t i) const {
    return !scan_output_directions.empty() && scan_output_directions.at(i) != 0;
  }
};
BOOST_DESCRIBE_STRUCT(Scan, (),
                      (num_scan_inputs, scan_input_axes, scan_input_directions, scan_output_axes,
                       scan_output_directions))

}  // namespace nir::op
