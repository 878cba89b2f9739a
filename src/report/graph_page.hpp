#pragma once

#include <map>
#include <string>
#include <vector>

#include <nir/diagnostic.hpp>

#include "src/report/drawing.hpp"
#include "src/report/inspection.hpp"

namespace nir::report {

/// What is proved of one value over a region of inputs.
struct ValueRange {
  double lower = 0;   ///< Of all its elements.
  double upper = 0;   ///< Of all its elements.
  double widest = 0;  ///< The greatest width of one element's range.
};

/// By the value's name.
using ValueRanges = std::map<std::string, ValueRange>;

/// What a page says beside its drawing.
struct GraphCaption {
  std::string title;
  std::string summary;  ///< Lines of `printable` text, which the panel shows while nothing is selected.
  std::vector<Diagnostic> diagnostics;
  ValueRanges ranges;  ///< If there are any, the nodes open coloured by their widths.
};

/// A self-contained HTML page that lays out the drawing, with folding, search, pan, zoom and details.
/// The boxes and the arrows may be in any order. It reads every weight. Throws `Error` if there are too many boxes.
std::string graph_page(const Drawing& drawing, const GraphCaption& caption);

/// The page of one model, with its summary.
std::string graph_page(const Inspection& inspection, ValueRanges ranges = {});

}  // namespace nir::report
