#pragma once

#include <string>

#include <nir/load.hpp>

#include "src/dialect/program.hpp"

namespace nir::tflite {

inline constexpr std::string_view identifier = "TFL3";
// The only version that TFLite's interpreter takes.
inline constexpr unsigned schema_version = 3;

const dialect::Dialect& operators();

// `title` is what messages call the file. Throws if it is damaged; faults of single parts are in the result.
dialect::Program parse(const Buffer& bytes, const std::string& title);

// Throws `Error` with every node that TFLite cannot express.
std::string write(const Model& model);

}  // namespace nir::tflite
