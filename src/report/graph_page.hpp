#pragma once

#include <string>

#include "src/report/inspection.hpp"

namespace nir::report {

/// A self-contained HTML page that shows the summary and draws the graph, with search, pan, zoom and details.
/// Throws `Error` if the graph is too large, or if Graphviz fails.
std::string graph_page(const Inspection& inspection);

}  // namespace nir::report
