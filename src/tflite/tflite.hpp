#pragma once

#include <string>

#include <nir/load.hpp>

#include "src/dialect/program.hpp"

namespace nir::tflite {

inline constexpr std::string_view identifier = "TFL3";
// The only version that TFLite's interpreter takes.
inline constexpr unsigned schema_version = 3;

// An operator has this among its options if the file stores an operand of it sparsely.
inline constexpr std::string_view sparse_option = "is_sparse";

const dialect::Dialect& operators();

// `title` is what messages call the file. Throws if it is damaged; faults of single parts are in the result.
dialect::Program parse(const Buffer& bytes, const std::string& title);
// The function of that signature, or the default one for the empty name.
dialect::Program parse_signature(const Buffer& bytes, const std::string& title, const std::string& signature);

// Throws `Error` with every node that TFLite cannot express.
std::string write(const Model& model);

}  // namespace nir::tflite
