#pragma once

#include <string>
#include <string_view>

namespace nir::report {

/// The <svg> element that Graphviz's `dot` makes of a graph.
/// It runs as a program of its own: no other command pays for loading it, and a layout that never ends can be stopped.
/// Throws `Error` if it is missing, fails or takes too long.
std::string lay_out_as_svg(std::string_view dot_text);

}  // namespace nir::report
