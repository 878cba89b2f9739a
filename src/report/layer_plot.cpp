#include "src/report/layer_plot.hpp"

#include <string_view>

#include <nir/diagnostic.hpp>

#include "src/report/page.hpp"

namespace nir::embedded {
extern const std::string_view layers_html;
extern const std::string_view layers_css;
extern const std::string_view layers_js;
}  // namespace nir::embedded

namespace nir::report {

std::string page_of(const LayerPlot& plot) {
  const auto describe_layer = [](const LayerPlot::Layer& layer) {
    return Json::Object{{"name", printable(layer.name)},
                        {"detail", printable(layer.detail)},
                        {"values", layer.values},
                        {"note", printable(layer.note)},
                        {"warns", layer.warns}};
  };
  const Json data = Json::Object{{"title", printable(plot.title)},
                                 {"paragraphs", Json::array_of(plot.paragraphs, printable)},
                                 {"series", plot.series},
                                 {"layers", Json::array_of(plot.layers, describe_layer)}};
  return html_page({embedded::layers_css, embedded::layers_html, embedded::layers_js}, data);
}

}  // namespace nir::report
