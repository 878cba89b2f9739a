#pragma once

#include <optional>
#include <string>
#include <vector>

#include <nir/data.hpp>
#include <nir/type.hpp>

#include "src/report/json.hpp"
#include "src/report/text.hpp"

/// What `nir run` says of a run.
namespace nir::report {

struct Result {
  std::string name;
  Data data;
  /// Beside data that was computed in float64: the same in the model's own types.
  std::optional<Data> rounded;
  /// Where it was written, if it was.
  std::string file;
};

struct Results {
  std::vector<Result> outputs;
  /// How long each timed run took, if there were any. The outputs' elements are then left out.
  std::vector<double> milliseconds;
};

std::string summary(const Results& results, const Style& style);
Json describe(const Results& results);

}  // namespace nir::report
