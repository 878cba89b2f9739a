#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <nir/cost.hpp>
#include <nir/model.hpp>

namespace nir::report {

/// A model as boxes and arrows. Weights get no boxes: they are listed where they are used. All text is `printable`.
struct Drawing {
  enum class Kind : std::uint8_t { input, output, operation, unknown, faulty };

  /// How a box or an arrow stands in a drawing of two models.
  enum class Change : std::uint8_t { none, added, removed, changed };

  /// Each is a label and a text.
  using Lines = std::vector<std::pair<std::string, std::string>>;

  struct Weight {
    std::string role;  ///< Such as "filter".
    std::string name;
    Tensor value;
  };

  struct Box {
    Kind kind = Kind::operation;
    std::string title;  ///< The operator, or the name of an input or output.
    std::string name;   ///< The node's name, or the type of an input or output.
    std::optional<std::size_t> frame;
    /// Its position in the model's `graph.nodes()`. An output, and a node of a body, has none.
    std::optional<std::size_t> node;
    const Node* source = nullptr;  ///< The node itself, also in a body.
    /// The modules and bodies that it lies in, from the outermost, such as {"layers.0", "mlp"}. The page folds them.
    std::vector<std::string> modules;
    std::string activation;  ///< The one that is fused into it, if any.
    Lines diagnostics;
    Lines attributes;
    Lines operands;
    Lines results;
    std::vector<Weight> weights;
    std::vector<std::string> values;  ///< Every name of its results, as the model has it, to find their ranges by.
    Cost cost;                        ///< That of a body counts for its node.
    Change change = Change::none;
    std::string note;  ///< What the panel says first, such as what changed. It may have several lines.
  };

  struct Arrow {
    std::size_t from = 0;
    std::size_t to = 0;
    std::string label;  ///< The value's type.
    Change change = Change::none;
  };

  /// Surrounds the boxes of a branch or of a loop's body.
  struct Frame {
    std::string title;
    std::optional<std::size_t> parent;
  };

  std::vector<Box> boxes;
  std::vector<Arrow> arrows;
  std::vector<Frame> frames;
};

/// The boxes are in the graph's order, and the outputs come last. Each arrow leads to a later box.
Drawing draw(const Model& model);

/// For Graphviz. Box 3 has the id "n3", and arrow 3 the id "e3".
std::string to_dot(const Drawing& drawing);

}  // namespace nir::report
