#include "src/onnx/findings.hpp"

#include <utility>

namespace nir::onnx {

void Findings::fault(const Error& error) {
  for (const Diagnostic& diagnostic : error.diagnostics()) {
    if (has_authority_) {
      add(diagnostic);
      fail(error.failure() == Failure::unsupported ? Failure::unsupported : Failure::invalid);
    } else {
      unsupported(diagnostic);
    }
  }
}

void Findings::invalid(Diagnostic diagnostic) {
  add(std::move(diagnostic));
  fail(Failure::invalid);
}

void Findings::unsupported(Diagnostic diagnostic) {
  warn(std::move(diagnostic));
  fail(Failure::unsupported);
}

void Findings::warn(Diagnostic diagnostic) {
  diagnostic.severity = Severity::warning;
  add(std::move(diagnostic));
}

void Findings::add(Diagnostic diagnostic) {
  // These have one cause, however many nodes meet it.
  const bool is_shared = diagnostic.code == "unsupported-operator" || diagnostic.code == "missing-opset" ||
                         diagnostic.code == "no-such-operator" || diagnostic.code == "nonstandard-operator" ||
                         diagnostic.code == "external-data-unreadable";
  if (seen_.insert(is_shared ? diagnostic.message : to_string(diagnostic)).second) {
    diagnostics_.push_back(std::move(diagnostic));
  }
}

void Findings::fail(Failure failure) {
  if (failure_ != Failure::invalid) failure_ = failure;
}

}  // namespace nir::onnx
