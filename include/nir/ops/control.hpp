#pragma once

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
};
BOOST_DESCRIBE_STRUCT(Scan, (),
                      (num_scan_inputs, scan_input_axes, scan_input_directions, scan_output_axes,
                       scan_output_directions))

}  // namespace nir::op
