#pragma once

#include <optional>
#include <string>
#include <vector>

#include <boost/unordered/unordered_flat_set.hpp>
#include <nir/diagnostic.hpp>

namespace nir::onnx {

// What is wrong with a model. A body may be read several times, but each finding is kept once.
class Findings {
 public:
  // Of a node or a tensor.
  void fault(const Error& error);
  // Of the file's structure.
  void invalid(Diagnostic diagnostic);
  // The model can be shown, but not run.
  void unsupported(Diagnostic diagnostic);
  void warn(Diagnostic diagnostic);
  // From now on, what looks like a fault may be a feature that nir does not know.
  void lose_authority() { has_authority_ = false; }

  const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }
  std::optional<Failure> failure() const { return failure_; }

 private:
  void add(Diagnostic diagnostic);
  void fail(Failure failure);

  std::vector<Diagnostic> diagnostics_;
  boost::unordered_flat_set<std::string> seen_;
  std::optional<Failure> failure_;
  bool has_authority_ = true;
};

}  // namespace nir::onnx
