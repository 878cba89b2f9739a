#pragma once

#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "src/verify/certify/grid.hpp"
#include "src/verify/quantized/input_codes.hpp"

namespace nir::verifier {

/// For each input of a box, the rising runs of float32 values within which no model's code changes. Each model must
/// quantize every input that varies. Nothing after a stop.
std::optional<std::vector<std::vector<Grid::Run>>> code_runs(Box box, std::span<InputCodes* const> models,
                                                             const std::stop_token& stop);

}  // namespace nir::verifier
