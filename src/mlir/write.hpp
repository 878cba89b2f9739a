#pragma once

#include <string>
#include <vector>

#include <nir/model.hpp>

namespace nir::mlir {

// A module with one function, `main`, in the tosa dialect as MLIR 22 prints it.
// Throws `Error` with every node that TOSA cannot express.
std::string write(const Model& model);

// Where that function may give other codes than the model does.
std::vector<Diagnostic> rounding_warnings(const Graph& graph);

}  // namespace nir::mlir
