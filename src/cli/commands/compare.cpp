#include <algorithm>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nir/compare.hpp>
#include <nir/file.hpp>
#include <nir/fit.hpp>
#include <nir/vnnlib.hpp>

#include "src/cli/console.hpp"
#include "src/cli/input_options.hpp"
#include "src/cli/page_path.hpp"
#include "src/cli/search.hpp"
#include "src/cli/shape_options.hpp"
#include "src/report/comparison.hpp"

namespace nir::cli {
namespace {

constexpr double default_timeout = 30;
constexpr std::int64_t default_samples = 32;

bool may_quantize(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const Node& node) { return node.op.name().starts_with("Quantize"); });
}

Graph fitted_like(const Graph& first, const Graph& second) {
  std::vector<QueryTensor> tensors;
  for (const ValueId input : first.inputs()) {
    tensors.push_back({.name = first.name(input), .shape = first.type(input).extents().value_or(Extents())});
  }
  if (tensors.size() != second.inputs().size()) return second;  // The comparison refuses that.
  try {
    return fit_to_inputs(second, tensors, "A");
  } catch (const Error& error) {
    if (error.failure() != Failure::usage) throw;
    reject_usage("B must take the same inputs as A: " + error.diagnostics().front().message);
  }
}

class Compare final : public Command {
 public:
  Usage usage() override {
    return {
        .name = "compare",
        .purpose = "Bound how far two models' outputs differ, or show where they drift apart",
        .options = shapes_.after(region_.after({
            {.synopsis = "A", .target = &first_path_, .help = "A model, such as the float one", .required = true},
            {.synopsis = "B", .target = &second_path_, .help = "The model to compare it with", .required = true},
            {"QUERY", &query_path_, "A VNN-LIB file, whose bounds on the inputs are the region"},
            {"--at-most D", &at_most_, "Decide whether they differ by at most this; exit with 1 unless proved"},
            {"--same-class", &same_class_, "Decide whether their top classes agree; exit with 1 unless proved"},
            {"--timeout SECONDS", &settings_.timeout, "Stop after this long; by default 30, unless there is a claim"},
            {"--html FILE", &html_path_, "Plot where they drift apart, as a self-contained page"},
            {.synopsis = "--samples N", .target = &samples_, .help = "How many to draw; by default 32", .minimum = 1},
            {"--input NAME=FILE", &inputs_.files,
             "Without a region: measure on this .npy or .pb, which may be a batch"},
            region_.range_option(),
        })),
        .examples = {"nir compare float.onnx int8.onnx --html drift.html",
                     "nir compare float.onnx int8.onnx property.vnnlib --timeout 60",
                     "nir compare float.onnx int8.onnx --around image.npy --radius 2/255 --same-class"}};
  }

  Exit execute() override {
    check_usage();
    if (!has_claim()) settings_.timeout = settings_.timeout.value_or(default_timeout);
    settings_.threads = threads;
    std::optional<Watchdog> watchdog(std::in_place, settings_.timeout, [this] { return announce(); });
    settings_.stop = watchdog->stop();
    const Graph first = at_real_values(shapes_.load_as_function(first_path_));
    const Graph second = at_real_values(shapes_.load_as_function(second_path_));
    if (has_region()) {
      compare_over_region(first, second);
    } else {
      compare_on_samples(first, second);
    }
    watchdog.reset();
    return announce();
  }

 private:
  bool has_region() const { return region_.count() > 0 || !query_path_.empty(); }
  bool has_claim() const { return same_class_ || !at_most_.empty(); }

  void check_usage() const {
    if (region_.count() + (query_path_.empty() ? 0 : 1) > 1 || (has_claim() && !has_region())) {
      reject_usage("give the inputs in one way: QUERY, --around FILE --radius R, or --range LOW:HIGH");
    }
    if (has_region() && !inputs_.files.empty()) reject_usage("give --input or a region, not both");
    check_page_path(html_path_);
  }

  void keep(auto&& change) {
    const std::scoped_lock lock(mutex_);
    change(found_);
  }

  void measure(const Graph& first, const Graph& second, const Sampler& sampler, std::int64_t samples, std::string on) {
    const auto timeout = settings_.timeout.transform(
        [&](double seconds) { return (Seconds(seconds) - stopwatch_.elapsed()) * (has_region() ? 0.25 : 1); });
    DriftReport drift = measure_drift(first, second, sampler, static_cast<std::size_t>(samples),
                                      {.timeout = timeout, .stop = settings_.stop});
    keep([&](report::Compared& found) {
      found.graph = first;
      found.drift = std::move(drift);
      found.sampled_on = std::move(on);
    });
  }

  // Outside that range, saturation of the inputs would hide all else.
  bool sample_calibrated_range(const Graph& model, const Graph& other) {
    if (!may_quantize(model) && !may_quantize(other)) return false;
    const Graph first = fit_to_inputs(model, {}, "the samples");
    const Graph second = fitted_like(first, other);
    std::optional<Query> region = calibrated_region(second);
    if (!region) region = calibrated_region(first);
    if (!region) return false;
    measure(first, second, sample_region(first, *region), samples_.value_or(default_samples),
            "from the range of the input codes");
    return true;
  }

  void compare_on_samples(const Graph& first, const Graph& second) {
    const bool given = !inputs_.files.empty();
    if (!given && sample_calibrated_range(first, second)) return;
    const Sampler sampler = [&](std::size_t sample) {
      InputOptions inputs = inputs_;
      inputs.seed = sample;
      return inputs.gather(first);
    };
    const bool all_given = inputs_.files.size() == first.inputs().size();
    measure(first, second, sampler, all_given ? 1 : samples_.value_or(default_samples),
            all_given ? "" : "of random inputs from -1 to 1");
  }

  void compare_over_region(const Graph& model, const Graph& other) {
    const Query region = query_path_.empty() ? region_.box_for(model) : read_query(query_path_);
    const Graph first = fit_to_inputs(model, region.inputs, "the region");
    const Graph second = fitted_like(first, other);
    if (!html_path_.empty()) {
      measure(first, second, sample_region(first, region), samples_.value_or(default_samples), "from the region");
    }
    CompareOptions options{.same_class = same_class_, .search = search_options(settings_, stopwatch_)};
    if (!at_most_.empty()) options.at_most = parse_number(at_most_, "--at-most");
    const auto record = [&](const Comparison& comparison) {
      keep([&](report::Compared& found) {
        found.graph = first;
        found.comparison = comparison;
      });
    };
    options.on_progress = [&](const Comparison& comparison) {
      record(comparison);
      show_progress(report::progress_line(comparison));
    };
    record(compare(first, second, region, options));
  }

  std::string claim() const {
    std::vector<std::string> parts;
    if (!at_most_.empty()) parts.push_back("the outputs differ by at most " + at_most_);
    if (same_class_) parts.emplace_back("the top classes agree");
    return fmt::to_string(fmt::join(parts, " and "));
  }

  Exit announce() {
    const std::scoped_lock lock(mutex_);
    clear_progress();
    if (has_region() ? !found_.comparison : !found_.drift) {
      tell(Severity::error, "stopped before there was anything to report");
      return Exit::failed;
    }
    found_.first_path = first_path_;
    found_.second_path = second_path_;
    found_.claim = claim();
    found_.seconds = stopwatch_.elapsed().count();
    if (!html_path_.empty()) io::write_file(html_path_, page_of(plot_of(found_)));
    print(json ? to_string(describe(found_)) + '\n' : summary(found_, stdout_style()));
    return !has_claim() || found_.comparison->verdict == Verdict::unsat ? Exit::done : Exit::failed;
  }

  std::string first_path_;
  std::string second_path_;
  std::string query_path_;
  std::string at_most_;
  bool same_class_ = false;
  std::string html_path_;
  std::optional<std::int64_t> samples_;
  InputOptions inputs_;
  SearchSettings settings_;
  RegionOptions region_;
  ShapeOptions shapes_;

  Stopwatch stopwatch_;
  std::mutex mutex_;  // The watchdog may announce what has been found so far.
  report::Compared found_;
};

}  // namespace

std::unique_ptr<Command> compare_command() { return std::make_unique<Compare>(); }

}  // namespace nir::cli
