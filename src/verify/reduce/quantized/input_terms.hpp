#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include <nir/query.hpp>

#include "src/verify/bounds/grid.hpp"
#include "src/verify/reduce/quantized/input_codes.hpp"

namespace nir::verifier {

struct Realisation {
  std::optional<std::vector<double>> inputs;
  bool is_doubtful = false;  ///< None was found, but there may be one.
};

/// Carries the terms that constraints have in quantized inputs over to their codes, and back.
class InputTerms {
 public:
  /// For these inputs, within one or more boxes of values of their types.
  InputTerms(InputCodes& front, std::span<const std::size_t> inputs, std::span<const Box> boxes);

  /// Makes it a constraint on codes, which those of every input that met it do meet.
  void restate(Constraint& constraint) const;

  /// Moves a point within its box, and without changing its codes, to where it meets a case with these outputs.
  Realisation realise(const Query& query, const Case& conjunction, std::vector<double> point, const Box& box,
                      std::span<const double> outputs) const;

 private:
  /// An input is `slope * code`, plus something from `least` to `most`.
  struct Coded {
    std::size_t place = 0;
    std::vector<Grid::Run> runs;
    double slope = 0;
    double least = 0;
    double most = 0;
  };

  /// The points of the box that have this one's codes, where only the constrained inputs move.
  Box cell_of(const std::vector<double>& point, const Box& box) const;

  std::map<std::size_t, Coded> inputs_;
};

}  // namespace nir::verifier
