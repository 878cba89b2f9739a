#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <nir/model.hpp>

namespace nir::report {

/// A model as boxes and arrows. Weights get no boxes: they are listed where they are used. All text is `printable`.
struct Drawing {
  enum class Kind : std::uint8_t { input, output, operation, unknown, faulty };

  struct Box {
    Kind kind = Kind::operation;
    std::string title;  ///< The operator, or the name of an input or output.
    std::string name;   ///< The node's name, or the type of an input or output.
    /// Operands, attributes, results and diagnostics, each as a label and a text.
    std::vector<std::pair<std::string, std::string>> details;
    std::optional<std::size_t> frame;
  };

  struct Arrow {
    std::size_t from = 0;
    std::size_t to = 0;
    std::string label;  ///< The value's type.
  };

  /// Surrounds the boxes of a branch or of a loop's body.
  struct Frame {
    std::string title;
    std::optional<std::size_t> parent;
  };

  std::vector<Box> boxes;
  std::vector<Arrow> arrows;  ///< Each leads to a later box. They are in the order of the boxes that they lead to.
  std::vector<Frame> frames;
};

Drawing draw(const Model& model);

/// For Graphviz. Box 3 has the id "n3", and arrow 3 the id "e3".
std::string to_dot(const Drawing& drawing);

}  // namespace nir::report
