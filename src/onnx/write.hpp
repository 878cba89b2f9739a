#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <nir/buffer.hpp>
#include <nir/save.hpp>

namespace nir::onnx {

// Files come piece by piece, so that weights are not copied.
struct Written {
  std::vector<Buffer> contents;
  std::int64_t opset;
  std::vector<Buffer> weights;  // the file of external data, if there is one
};

// Replaces what it can of the nodes that do not fit an opset.
using TakeApart = Graph (*)(const Graph&, const std::function<bool(const Graph&, const Node&)>& fits);

// Without the name of a file for weights, a model that needs one is refused.
Written write_binary(const Model& model, const SaveOptions& options, const std::optional<std::string>& weights_file,
                     TakeApart take_apart);
Written write_text(const Model& model, const SaveOptions& options, TakeApart take_apart);

}  // namespace nir::onnx
