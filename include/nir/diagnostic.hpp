#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace nir {

enum class Severity : std::uint8_t { note, warning, error };

/// One finding about a model, a query or a file.
struct Diagnostic {
  Severity severity = Severity::error;
  std::string code;     ///< Stable across releases, such as "shape-mismatch".
  std::string node;     ///< The node's name; empty when the finding is about no node.
  std::string op;       ///< That node's operator.
  std::string message;  ///< The rule, and the actual values.

  bool operator==(const Diagnostic&) const = default;
};

/// Why an operation could not be done. The command line exits with 1 for `invalid`, and with 2 for the others.
enum class Failure : std::uint8_t {
  invalid,      ///< The model has faults.
  unsupported,  ///< Valid as far as can be told, but beyond nir or past one of its limits.
  unreadable,   ///< A file is missing, cannot be written, or is not what it should be.
  usage,        ///< The caller's arguments do not fit the model.
};

/// What the library throws. `what()` has a line for each diagnostic, and is safe to print on a terminal.
class Error : public std::runtime_error {
 public:
  Error(Failure failure, std::vector<Diagnostic> diagnostics);
  Error(Failure failure, std::string code, std::string message);

  Failure failure() const { return failure_; }
  const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }

  /// The same error, with the node filled in where a diagnostic has none yet.
  Error at(std::string_view node, std::string_view op) const;

 private:
  Failure failure_;
  std::vector<Diagnostic> diagnostics_;
};

std::string_view to_string(Severity severity);

/// Such as `node "fc2" (MatMul): inner dimensions differ: float32[1,50] and float32[64,10]`. Safe to print.
std::string to_string(const Diagnostic& diagnostic);

/// Valid UTF-8 that a terminal shows as text: controls, direction overrides and stray bytes become `\xNN`.
std::string printable(std::string_view text);

}  // namespace nir
