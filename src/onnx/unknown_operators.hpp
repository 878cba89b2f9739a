#pragma once

#include <cstdint>
#include <string>

#include "src/onnx/findings.hpp"

namespace nir::onnx {

// For a node whose operator came with the opset `since`, where `version` is imported.
Diagnostic too_new(Diagnostic diagnostic, std::int64_t since, std::int64_t version);

// Reports a node whose operator has no struct and no function. It is a fault if the standard owns the domain and lacks
// the name, and otherwise only beyond nir. `diagnostic` names the node and the operator.
void report_unknown_operator(Diagnostic diagnostic, const std::string& domain, std::int64_t version,
                             Findings& findings);

}  // namespace nir::onnx
