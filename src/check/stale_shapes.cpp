#include <algorithm>

#include <nir/declarations.hpp>

namespace nir {

Model with_stale_shapes_as_faults(Model model) {
  // In a newer opset, it may be nir's inference that is out of date.
  const bool is_certain = !std::ranges::contains(model.diagnostics, "newer-opset", &Diagnostic::code);
  for (Diagnostic& diagnostic : model.diagnostics) {
    if (diagnostic.code != "stale-output-shape") continue;
    diagnostic.code = "declared-type-mismatch";
    if (!is_certain) continue;
    diagnostic.severity = Severity::error;
    model.failure = Failure::invalid;
  }
  return model;
}

}  // namespace nir
