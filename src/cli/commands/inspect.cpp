#include <memory>
#include <string>

#include <nir/load.hpp>

#include "src/cli/command.hpp"
#include "src/cli/console.hpp"
#include "src/cli/options/drawn_ranges.hpp"
#include "src/cli/options/layers.hpp"
#include "src/cli/options/shapes.hpp"
#include "src/report/drawing.hpp"
#include "src/report/graph_page.hpp"
#include "src/report/inspection.hpp"

namespace nir::cli {
namespace {

class Inspect final : public Command {
 public:
  Usage usage() override {
    return {.name = "inspect",
            .purpose = "Summarise a model, list its nodes or draw it",
            .options = shapes_.after(ranges_.after(layers_.after({
                {.synopsis = "MODEL",
                 .target = &path_,
                 .help = "An ONNX, TFLite or TOSA file, which may be gzipped",
                 .required = true},
                {"--nodes", &nodes_, "Also list every node, with its types"},
                {"--dot FILE", &dot_, "Draw the graph for Graphviz"},
                {"--html FILE", &html_, "Draw the graph as a page with search, zoom and details"},
                shapes_.signature_option(),
            }))),
            .examples = {"nir-inspect model.onnx", "nir-inspect model.onnx --dim N=8 --nodes",
                         "nir-inspect model.onnx --html graph.html",
                         "nir-inspect model.onnx --layers --sort multiply-adds"}};
  }

  Exit execute() override {
    if (json && nodes_) reject_usage("--nodes is text, so it cannot go with --json, which lists the \"values\"");
    ranges_.check_usage(html_.is_given());
    const report::Inspection inspection =
        report::inspect(path_, load(path_, shapes_.load_options(/*keep_faulty=*/true)));
    const Model& model = inspection.model;

    if (dot_.is_given()) dot_.write(report::to_dot(report::draw(model)));
    if (html_.is_given()) html_.write(report::graph_page(inspection, ranges_.compute(model, threads)));
    if (nodes_) print(report::node_listing(model.graph, stdout_style()) + '\n');
    std::optional<report::LayerCosts> costs;
    if (layers_.is_wanted()) costs = report::layer_costs(model.graph, layers_.for_library());
    layers_.write(costs);
    if (json) {
      print_json(with_costs(describe(inspection), costs));
    } else {
      if (costs) print(summary(*costs, stdout_style()) + '\n');
      print(summary(inspection, stdout_style()));
      tell(model.diagnostics);
    }
    return model.failure == Failure::invalid ? Exit::failed : Exit::done;
  }

 private:
  std::string path_;
  OutputFile dot_{{".dot", ".gv"}};
  OutputFile html_ = OutputFile::html();
  bool nodes_ = false;
  DrawnRanges ranges_;
  LayerOptions layers_{"--layers", "Also show a table of each node's cost and memory", /*has_times=*/false};
  ShapeOptions shapes_;
};

}  // namespace

std::unique_ptr<Command> inspect_command() { return std::make_unique<Inspect>(); }

}  // namespace nir::cli
