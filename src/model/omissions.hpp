#pragma once

#include <vector>

#include <nir/save.hpp>

namespace nir {

/// A warning, if a file of this format will lack something that the model's own file says.
std::vector<Diagnostic> omissions(const Metadata& metadata, Format format);

}  // namespace nir
