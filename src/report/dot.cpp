#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "src/report/drawing.hpp"
#include "src/report/text.hpp"

namespace nir::report {
namespace {

constexpr std::size_t longest_label = 48;

// Graphviz gives a meaning to backslashes, and to entities such as "&lt;".
std::string escaped(std::string_view text) {
  std::string safe;
  for (const char character : shortened(text, longest_label)) {
    if (character == '"' || character == '\\') safe += '\\';
    safe += character;
    if (character == '&') safe += "amp;";
  }
  return safe;
}

std::string box_statement(std::size_t position, const Drawing::Box& box) {
  constexpr std::array fills{"#dcf2e3", "#dcf2e3", "#e6eefb", "#fdf0cd", "#fbd5d5"};
  return fmt::format("n{0} [id=n{0}, label=\"{1}\\n{2}\", fillcolor=\"{3}\"];\n", position, escaped(box.title),
                     escaped(box.name), fills.at(std::to_underlying(box.kind)));
}

}  // namespace

std::string to_dot(const Drawing& drawing) {
  // What each frame holds, and last what lies outside all.
  std::vector<std::string> statements(drawing.frames.size() + 1);
  const std::size_t outside = drawing.frames.size();
  for (std::size_t position = 0; position < drawing.boxes.size(); ++position) {
    statements[drawing.boxes[position].frame.value_or(outside)] += box_statement(position, drawing.boxes[position]);
  }
  // A frame comes after its parent, so going backwards each is complete when it is nested.
  for (std::size_t position = drawing.frames.size(); position-- > 0;) {
    const Drawing::Frame& frame = drawing.frames[position];
    statements[frame.parent.value_or(outside)] +=
        fmt::format("subgraph cluster{} {{\nlabel=\"{}\";\n{}}}\n", position, escaped(frame.title),
                    std::exchange(statements[position], {}));
  }
  std::string text = R"(digraph model {
graph [fontname=Helvetica, fontsize=10, style=dashed, color=gray50, labeljust=l, ranksep=0.3];
node [fontname=Helvetica, fontsize=11, shape=box, style="rounded,filled", color=gray50];
edge [fontname=Helvetica, fontsize=9, color=gray40, fontcolor=gray30, arrowsize=0.7];
)" + statements[outside];
  for (std::size_t position = 0; position < drawing.arrows.size(); ++position) {
    const Drawing::Arrow& arrow = drawing.arrows[position];
    text += fmt::format("n{} -> n{} [id=e{}, label=\" {}\"];\n", arrow.from, arrow.to, position, escaped(arrow.label));
  }
  return text + "}\n";
}

}  // namespace nir::report
