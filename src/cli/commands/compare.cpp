#include <algorithm>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nir/compare.hpp>
#include <nir/fit.hpp>
#include <nir/vnnlib.hpp>

#include "src/cli/console.hpp"
#include "src/cli/options/inputs.hpp"
#include "src/cli/options/region.hpp"
#include "src/cli/options/search.hpp"
#include "src/cli/options/shapes.hpp"
#include "src/report/comparison.hpp"

namespace nir::cli {
namespace {

constexpr double default_timeout = 30;
constexpr std::int64_t default_samples = 32;

bool may_quantize(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(),
                             [](const Node& node) { return node.op.schema().quantization != QuantizationStyle::none; });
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
            {"--timeout SECONDS", &search_.timeout, "Give up after this long (default: 30, or none for a claim)"},
            search_.memory_option(),
            search_.arithmetic_option(),
            search_.runtime_option(),
            {"--html FILE", &html_, "Plot where they drift apart, as a self-contained page"},
            {.synopsis = "--samples N", .target = &samples_, .help = "How many to draw (default: 32)", .minimum = 1},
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
    if (!has_claim()) search_.timeout = search_.timeout.value_or(default_timeout);
    search_.threads = threads;
    std::optional<Watchdog> watchdog(std::in_place, search_.timeout, [this] { return announce(); });
    search_.stop = watchdog->stop();
    const Model first = shapes_.load_as_function(first_path_);
    const Model second = shapes_.load_as_function(second_path_);
    if (has_region()) {
      compare_over_region(first, second);
    } else {
      compare_on_samples(first, at_real_values(second));
    }
    watchdog.reset();
    return announce();
  }

 private:
  bool has_region() const { return region_.count(query_path_) > 0; }
  bool has_claim() const { return same_class_ || !at_most_.empty(); }

  void check_usage() const {
    if (region_.count(query_path_) > 1 || (has_claim() && !has_region())) {
      reject_usage("give the inputs in one way: QUERY, --around FILE --radius R, or --range LOW:HIGH");
    }
    if (has_region() && !inputs_.files.empty()) reject_usage("give --input or a region, not both");
  }

  void keep(auto&& change) {
    const std::scoped_lock lock(mutex_);
    change(found_);
  }

  void measure(const Graph& first, const Graph& second, const Sampler& sampler, std::int64_t samples, std::string on) {
    const auto timeout = search_.timeout.transform(
        [&](double seconds) { return (Seconds(seconds) - stopwatch_.elapsed()) * (has_region() ? 0.25 : 1); });
    DriftReport drift = measure_drift(first, second, sampler, static_cast<std::size_t>(samples),
                                      {.timeout = timeout, .stop = search_.stop});
    keep([&](report::Compared& found) {
      found.graph = first;
      found.drift = std::move(drift);
      found.sampled_on = std::move(on);
    });
  }

  // Outside that range, saturation of the inputs would hide all else.
  bool sample_calibrated_range(const Graph& open_first, const Graph& open_second) {
    if (!may_quantize(open_first) && !may_quantize(open_second)) return false;
    const Graph first = fit_to_inputs(open_first, {}, "the samples");
    const Graph second = fit_to_inputs_of(open_second, first, "the first model");
    std::optional<Query> region = calibrated_region(second);
    if (!region) region = calibrated_region(first);
    if (!region) return false;
    measure(first, second, sample_region(first, *region), samples_.value_or(default_samples),
            "from the range of the input codes");
    return true;
  }

  void compare_on_samples(const Model& model, const Graph& second) {
    const Graph first = at_real_values(model);
    const bool given = !inputs_.files.empty();
    if (!given && sample_calibrated_range(first, second)) return;
    const Sampler sampler = [&](std::size_t sample) {
      InputOptions inputs = inputs_;
      inputs.seed = sample;
      return inputs.gather(first, [&](std::size_t position, const Tensor& data, const std::filesystem::path& path) {
        return at_real_values(model, position, data, path.string());
      });
    };
    const bool all_given = inputs_.files.size() == first.inputs().size();
    measure(first, second, sampler, all_given ? 1 : samples_.value_or(default_samples),
            all_given ? "" : "of random inputs from -1 to 1");
  }

  void compare_over_region(const Model& model, const Model& other) {
    const auto [first, second, region] = query_path_.empty() ? region_.pose_comparison(model, other)
                                                             : pose_comparison(model, other, read_query(query_path_));
    if (html_.is_given()) {
      measure(first, second, sample_region(first, region), samples_.value_or(default_samples), "from the region");
    }
    CompareOptions options{.same_class = same_class_, .search = search_.for_library(stopwatch_)};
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
      return was_interrupted() ? end_unfinished() : Exit::failed;
    }
    found_.interrupted = was_interrupted() && !(found_.comparison && found_.comparison->finished);
    found_.first_path = first_path_;
    found_.second_path = second_path_;
    found_.claim = claim();
    found_.seconds = stopwatch_.elapsed().count();
    deliver(json ? to_string(describe(found_)) + '\n' : summary(found_, stdout_style()),
            {{html_, [&] { return page_of(plot_of(found_)); }}});
    if (found_.interrupted) return end_unfinished();
    return !has_claim() || found_.comparison->verdict == Verdict::unsat ? Exit::done : Exit::failed;
  }

  std::string first_path_;
  std::string second_path_;
  std::string query_path_;
  std::string at_most_;
  bool same_class_ = false;
  OutputFile html_ = OutputFile::html();
  std::optional<std::int64_t> samples_;
  InputOptions inputs_;
  SearchOptions search_;
  RegionOptions region_;
  ShapeOptions shapes_;

  Stopwatch stopwatch_;
  std::mutex mutex_;  // The watchdog may announce what has been found so far.
  report::Compared found_;
};

}  // namespace

std::unique_ptr<Command> compare_command() { return std::make_unique<Compare>(); }

}  // namespace nir::cli
