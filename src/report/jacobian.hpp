#pragma once

#include <string>
#include <vector>

#include <nir/jacobian.hpp>

#include "src/report/json.hpp"
#include "src/report/text.hpp"

namespace nir::report {

/// What `nir bounds --jacobian` adds.
struct NamedJacobian {
  Jacobian jacobian;
  std::vector<std::string> outputs;
  std::vector<std::string> inputs;
};

std::string summary(const NamedJacobian& named, const Style& style);
Json describe(const NamedJacobian& named);

}  // namespace nir::report
