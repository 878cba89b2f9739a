#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <nir/diagnostic.hpp>
#include <nir/graph.hpp>
#include <nir/model.hpp>

/// What changed between two models.
namespace nir {

/// How far apart two tensors of one shape are.
struct WeightDelta {
  std::int64_t elements = 0;
  std::int64_t changed = 0;
  double largest = 0;   ///< The largest absolute difference. Infinite where only one of the two is NaN.
  double relative = 0;  ///< The Euclidean norm of the differences, over that of the first tensor.
};

struct Change {
  enum class Subject : std::uint8_t { input, output, opset, metadata, node, weight };
  enum class Kind : std::uint8_t { added, removed, changed };

  /// Such as an attribute, an operand or a type. A side that lacks it is empty.
  struct Detail {
    std::string what;
    std::string first;
    std::string second;
  };

  Subject subject = Subject::node;
  Kind kind = Kind::changed;
  std::string first;  ///< Its name in the first model, unless it was added.
  std::string second;
  std::string op;  ///< Of a node, or of a weight's first reader. The second model's, unless it was removed.
  std::vector<Detail> details;
  std::vector<std::string> readers;  ///< Of a weight: the nodes of the second model that it changed for.
  std::optional<WeightDelta> delta;  ///< Of a weight that kept its shape, and still holds floats or integers.
  /// False for names, opsets and metadata, and for nodes that no output depends on.
  bool affects_results = false;
};

/// A node in both models, or in one. It points into their graphs or bodies.
struct NodePair {
  const Node* first = nullptr;
  const Node* second = nullptr;
  std::vector<std::size_t> changes;  ///< Positions in `Diff::changes`, those of its weights included.
};

struct Diff {
  std::vector<Change> changes;
  std::vector<NodePair> nodes;       ///< All but the constants.
  std::vector<Diagnostic> warnings;  ///< What could not be compared.

  bool affects_results() const;
};

/// Inputs, and outputs, are paired by name, and the rest of them by position. Nodes and weights are paired by structure
/// and content, so their names and order play no part. If no change affects results, both models apply the same
/// operators to the same weights. It takes time in proportion to their sizes.
/// Unknown operators are compared like any others. Throws `Error` if a model has a node that was rejected.
Diff diff(const Model& first, const Model& second);

std::string_view to_string(Change::Subject subject);
std::string_view to_string(Change::Kind kind);

}  // namespace nir
