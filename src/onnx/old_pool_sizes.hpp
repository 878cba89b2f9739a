#pragma once

#include <map>
#include <string>

#include <nir/builder.hpp>

namespace nir::onnx {

// Before opset 22, ONNX's shape inference gave a pool with `ceil_mode` a last window even if it starts in the padding.
// No runtime computes that window, but files declare the sizes that follow from it.
class OldPoolSizes {
 public:
  OldPoolSizes(const Graph& graph, const Folder& fold);

  // Whether the value may have the declared type by that rule.
  bool explain(const std::string& name, const Type& declared) const;

 private:
  std::map<std::string, Type> types_;
};

}  // namespace nir::onnx
