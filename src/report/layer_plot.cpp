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
  const std::string data = script_safe(Json::Object{{"title", printable(plot.title)},
                                                    {"paragraphs", Json::array_of(plot.paragraphs, printable)},
                                                    {"series", plot.series},
                                                    {"layers", Json::array_of(plot.layers, describe_layer)}});
  return fill_page(embedded::layers_html,
                   {{"style", embedded::layers_css}, {"data", data}, {"script", embedded::layers_js}});
}

}  // namespace nir::report
