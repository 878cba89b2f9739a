#include <memory>
#include <string>

#include <nir/bounds.hpp>
#include <nir/vnnlib.hpp>

#include "src/cli/command.hpp"
#include "src/cli/console.hpp"
#include "src/cli/problem.hpp"
#include "src/cli/shape_options.hpp"
#include "src/cli/watchdog.hpp"
#include "src/report/ranges.hpp"

namespace nir::cli {
namespace {

class BoundsCommand final : public Command {
 public:
  Usage usage() override {
    return {.name = "bounds",
            .purpose = "Prove ranges for a model's outputs over a region of inputs",
            .options = shapes_.after(region_.after({
                {.synopsis = "MODEL",
                 .target = &model_path_,
                 .help = "An ONNX file, which may be gzipped",
                 .required = true},
                {"QUERY", &query_path_, "A VNN-LIB file, whose bounds on the inputs are the region"},
                {.synopsis = "--method",
                 .target = &method_,
                 .help = "crown, the default, is never looser than interval",
                 .choices = {"interval", "crown"}},
                {"--all", &all_, "Also bound every intermediate value"},
                region_.range_option(),
            })),
            .examples = {"nir bounds model.onnx --range 0:1", "nir bounds model.onnx property.vnnlib --all --json"}};
  }

  Exit execute() override {
    if (region_.count() + (query_path_.empty() ? 0 : 1) != 1) {
      reject_usage("give the inputs in one way: QUERY, --around FILE --radius R, or --range LOW:HIGH");
    }
    const Graph graph = shapes_.load_as_function(model_path_).graph;
    const LowerOptions lowering{.name_every_value = all_};
    const Problem problem =
        query_path_.empty() ? region_.pose_box(graph, lowering) : pose(graph, read_query(query_path_), lowering);

    const Stopwatch stopwatch;
    const Watchdog watchdog;
    const Bounds bounds = compute_bounds(problem.network, problem.query,
                                         {.method = method_ == "interval" ? BoundMethod::interval : BoundMethod::crown,
                                          .all_layers = all_,
                                          .threads = static_cast<unsigned>(threads),
                                          .stop = watchdog.stop()});
    const report::Ranges ranges = report::name_ranges(problem.network, bounds, stopwatch.elapsed().count());
    if (json) {
      print_json(describe(ranges));
    } else {
      print(summary(ranges, stdout_style()));
    }
    if (Watchdog::interrupted()) {
      tell(Severity::warning, "interrupted: the ranges hold, but are looser than they could be");
    }
    return Exit::done;
  }

 private:
  std::string model_path_;
  std::string query_path_;
  std::string method_;
  bool all_ = false;
  RegionOptions region_;
  ShapeOptions shapes_;
};

}  // namespace

std::unique_ptr<Command> bounds_command() { return std::make_unique<BoundsCommand>(); }

}  // namespace nir::cli
