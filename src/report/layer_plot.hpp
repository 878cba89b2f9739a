#pragma once

#include <string>
#include <vector>

namespace nir::report {

/// Some magnitudes for each layer of a model, to be drawn on one logarithmic scale.
struct LayerPlot {
  struct Layer {
    std::string name;
    std::string detail;
    std::vector<double> values;  ///< One for each series.
    std::string note;
    bool warns = false;  ///< Whether the note should catch the eye.
  };

  std::string title;
  std::vector<std::string> paragraphs;
  std::vector<std::string> series;  ///< At most three.
  std::vector<Layer> layers;
};

/// A self-contained HTML page.
std::string page_of(const LayerPlot& plot);

}  // namespace nir::report
