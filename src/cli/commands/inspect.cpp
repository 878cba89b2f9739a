#include <filesystem>
#include <memory>
#include <string>
#include <system_error>

#include <nir/file.hpp>
#include <nir/load.hpp>
#include <nir/zoo.hpp>

#include "src/cli/command.hpp"
#include "src/cli/console.hpp"
#include "src/cli/shape_options.hpp"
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
            .options = shapes_.after({
                {.synopsis = "MODEL",
                 .target = &path_,
                 .help = "An ONNX, TFLite or TOSA file, which may be gzipped",
                 .required = true},
                {"--nodes", &nodes_, "Also list every node, with its types"},
                {"--dot FILE", &dot_path_, "Draw the graph for Graphviz"},
                {"--html FILE", &html_path_, "Draw the graph as a page with search, zoom and details"},
            }),
            .examples = {"nir-inspect model.onnx", "nir-inspect model.onnx --dim N=8 --nodes",
                         "nir-inspect model.onnx --html graph.html"}};
  }

  Exit execute() override {
    if (json && nodes_) reject_usage("--nodes is text, so it cannot go with --json, which lists the \"values\"");
    refuse_to_overwrite_model(dot_path_);
    refuse_to_overwrite_model(html_path_);

    const report::Inspection inspection =
        report::inspect(path_, load(path_, {.shapes = shapes_.choices(), .keep_faulty = true, .map_files = true}));
    const Model& model = inspection.model;

    if (!dot_path_.empty()) io::write_file(dot_path_, report::to_dot(report::draw(model)));
    if (!html_path_.empty()) io::write_file(html_path_, report::graph_page(inspection));
    if (nodes_) print(report::node_listing(model.graph, stdout_style()) + '\n');
    if (json) {
      print_json(describe(inspection));
    } else {
      print(summary(inspection, stdout_style()));
      tell(model.diagnostics);
    }
    return model.failure == Failure::invalid ? Exit::failed : Exit::done;
  }

 private:
  void refuse_to_overwrite_model(const std::string& drawing) const {
    if (std::error_code missing; std::filesystem::equivalent(drawing, path_, missing)) {
      reject_usage("the drawing would replace the model " + path_);
    }
    // As after `--html *.onnx`.
    if (has_model_name(drawing)) reject_usage('"' + drawing + "\" is a model's name, and no place for a drawing");
  }

  std::string path_;
  std::string dot_path_;
  std::string html_path_;
  bool nodes_ = false;
  ShapeOptions shapes_;
};

}  // namespace

std::unique_ptr<Command> inspect_command() { return std::make_unique<Inspect>(); }

}  // namespace nir::cli
