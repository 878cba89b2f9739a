#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <nir/data.hpp>

namespace nir::checking {

/// An element matches if `|computed - expected| <= absolute + relative * |expected|`. What is not stated is as in
/// ONNX's own test runner for floats, and zero for integers.
struct Tolerance {
  std::optional<double> relative;
  std::optional<double> absolute;
  std::optional<double> integer_steps;  ///< Takes the place of both for integers.
};

/// From the "rtol", "atol" and "integer_steps" of a data.json. Throws `Error`.
Tolerance parse_tolerance(std::string_view json);

/// How the data differs from what was expected, if it does. Without a tolerance, only types and shapes are compared.
std::optional<std::string> difference(const Data& computed, const Data& expected,
                                      const std::optional<Tolerance>& tolerance);

}  // namespace nir::checking
