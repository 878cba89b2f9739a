#include <memory>
#include <string>

#include <nir/activity.hpp>
#include <nir/bounds.hpp>
#include <nir/vnnlib.hpp>

#include "src/cli/command.hpp"
#include "src/cli/console.hpp"
#include "src/cli/options/region.hpp"
#include "src/cli/options/search.hpp"
#include "src/cli/options/shapes.hpp"
#include "src/cli/watchdog.hpp"
#include "src/report/question.hpp"
#include "src/report/ranges.hpp"

namespace nir::cli {
namespace {

class BoundsCommand final : public Command {
 public:
  Usage usage() override {
    return {
        .name = "bounds",
        .purpose = "Prove ranges for a model's outputs over a region of inputs",
        .options = shapes_.after(region_.after({
            {.synopsis = "MODEL",
             .target = &model_path_,
             .help = "An ONNX, TFLite or TOSA file, which may be gzipped",
             .required = true},
            {"QUERY", &query_path_, "A VNN-LIB file, whose bounds on the inputs are the region"},
            {.synopsis = "--method",
             .target = &method_,
             .help =
                 "interval, crown (the default), alpha or exact: each is slower, and the last finds the true extremes",
             .choices = {"interval", "crown", "alpha", "exact"}},
            {"--timeout SECONDS", &search_.timeout, "Stop after this long, with the ranges proved so far"},
            {"--jacobian", &jacobian_,
             "Also bound the derivatives, say where outputs are monotone, and give a Lipschitz constant"},
            region_.norm_option(),
            search_.arithmetic_option(),
            search_.runtime_option(),
            {"--all", &all_,
             "Also bound every intermediate value, and say which neurons are idle and which codes saturate"},
            {"--html FILE", &html_, "Plot the width of the bounds by layer, as a self-contained page"},
            region_.range_option(),
        })),
        .examples = {"nir bounds model.onnx --range 0:1", "nir bounds model.onnx property.vnnlib --all --json"}};
  }

  Exit execute() override {
    if (region_.count(query_path_) != 1) {
      reject_usage("give the inputs in one way: QUERY, --around FILE --radius R, or --range LOW:HIGH");
    }
    const bool every_layer = all_ || html_.is_given();
    const Model model = shapes_.load_as_function(model_path_);
    const LowerOptions lowering{.name_every_value = every_layer};
    const Problem problem = query_path_.empty()
                                ? region_.pose_box(model, lowering)
                                : pose(model.graph, read_query(query_path_, QueryForm::compact), lowering);

    const Stopwatch stopwatch;
    const Watchdog watchdog;
    const VerifyOptions covered = search_.for_library(stopwatch);
    BoundsOptions options{.method = method(),
                          .all_layers = every_layer,
                          .threads = static_cast<unsigned>(threads),
                          .stop = watchdog.stop(),
                          .arithmetic = covered.arithmetic,
                          .runtime = covered.runtime,
                          .timeout = covered.timeout};
    if (options.timeout && jacobian_) *options.timeout /= 2;
    const Bounds bounds = compute_bounds(problem.graph, problem.network, problem.query, options);
    report::Ranges ranges = report::name_ranges(problem.network, bounds, stopwatch.elapsed().count());
    if (every_layer) ranges.activity = find_activity(problem.network, problem.query, bounds, watchdog.stop());
    ranges.timed_out = options.timeout && stopwatch.elapsed() >= *options.timeout;
    if (jacobian_) {
      options.timeout = search_.for_library(stopwatch).timeout;
      ranges.jacobian = {.jacobian = bound_jacobian(problem.network, problem.query, options),
                         .outputs = report::output_names(problem),
                         .inputs = report::input_names(problem, region_.points().value_or(Points()).feature_names)};
      ranges.seconds = stopwatch.elapsed().count();
    }
    ranges.interrupted = was_interrupted();
    std::string page = html_.is_given() ? page_of(plot_of(ranges, model_path_)) : "";
    if (!all_) {
      ranges.values.clear();
      ranges.activity.reset();
    }
    if (!bounds.reason.empty()) tell(Severity::note, bounds.reason);
    deliver(json ? to_string(describe(ranges)) + '\n' : summary(ranges, stdout_style()),
            {{html_, [&] { return std::move(page); }}});
    return ranges.interrupted ? end_unfinished() : Exit::done;
  }

 private:
  BoundMethod method() const {
    if (method_ == "interval") return BoundMethod::interval;
    if (method_ == "exact") return BoundMethod::exact;
    return method_ == "alpha" ? BoundMethod::alpha : BoundMethod::crown;
  }

  std::string model_path_;
  std::string query_path_;
  std::string method_;
  OutputFile html_ = OutputFile::html();
  bool all_ = false;
  bool jacobian_ = false;
  SearchOptions search_;
  RegionOptions region_;
  ShapeOptions shapes_;
};

}  // namespace

std::unique_ptr<Command> bounds_command() { return std::make_unique<BoundsCommand>(); }

}  // namespace nir::cli
