#include <array>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nir/alignment.hpp>
#include <nir/compare.hpp>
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
            {"--at-most D", &at_most_,
             "Exit with 1 unless they differ by at most this: proved over a region, or else tested"},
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
                     "nir compare model.onnx model.tflite --at-most 1e-4",
                     "nir compare float.onnx int8.onnx property.vnnlib --timeout 60",
                     "nir compare float.onnx int8.onnx --around image.npy --radius 2/255 --same-class"}};
  }

  Exit execute() override {
    check_usage();
    if (!at_most_.empty()) limit_ = parse_number(at_most_, "--at-most");
    if (!has_claim()) search_.timeout = search_.timeout.value_or(default_timeout);
    search_.threads = threads;
    std::optional<Watchdog> watchdog(std::in_place, search_.timeout, [this] { return announce(); });
    search_.stop = watchdog->stop();
    const auto [first, second] = shapes_.load_pair(first_path_, second_path_);
    if (has_region()) {
      compare_over_region(first, second);
    } else {
      compare_on_samples(first, second);
    }
    watchdog.reset();
    return announce();
  }

 private:
  bool has_region() const { return region_.count(query_path_) > 0; }
  bool has_claim() const { return same_class_ || !at_most_.empty(); }

  void check_usage() const {
    if (region_.count(query_path_) > 1 || (same_class_ && !has_region())) {
      reject_usage("give the inputs in one way: QUERY, --around FILE --radius R, or --range LOW:HIGH");
    }
    if (has_region() && !inputs_.files.empty()) reject_usage("give --input or a region, not both");
    if (samples_ && !inputs_.files.empty()) tell(Severity::note, "--samples does nothing beside --input");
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
      if (limit_ && !has_region()) found.passed = stays_within(drift, *limit_);
      found.drift = std::move(drift);
      found.sampled_on = std::move(on);
    });
  }

  void note_layouts(const std::vector<std::string>& transposed) {
    if (transposed.empty()) return;
    tell(Severity::note,
         fmt::format("one model has its channels first and the other last, so nir transposes \"{}\" of {}",
                     fmt::join(transposed, "\", \""), second_path_));
    keep([&](report::Compared& found) { found.transposed = transposed; });
  }

  void compare_on_samples(const Model& first, const Model& second) {
    const auto convert = [&](std::size_t position, const Tensor& data, const std::filesystem::path& path) {
      return at_real_values(first, position, data, path.string());
    };
    const auto [models, sampler, source] = pose_sampling(first, second, inputs_.read(at_real_values(first), convert));
    note_layouts(models.transposed);
    constexpr std::array origins{"", "from the range of the input codes", "of random inputs from -1 to 1"};
    measure(models.first, models.second, sampler,
            source == Sampling::Source::given ? 1 : samples_.value_or(default_samples),
            origins.at(std::to_underlying(source)));
  }

  void compare_over_region(const Model& model, const Model& other) {
    const auto [first, second, region] = query_path_.empty() ? region_.pose_comparison(model, other)
                                                             : pose_comparison(model, other, read_query(query_path_));
    note_layouts(align(first, second).transposed);
    if (html_.is_given()) {
      measure(first, second, sample_region(first, region), samples_.value_or(default_samples), "from the region");
    }
    CompareOptions options{.at_most = limit_, .same_class = same_class_, .search = search_.for_library(stopwatch_)};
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
    if (found_.passed) return *found_.passed ? Exit::done : Exit::failed;
    return !has_claim() || found_.comparison->verdict == Verdict::unsat ? Exit::done : Exit::failed;
  }

  std::string first_path_;
  std::string second_path_;
  std::string query_path_;
  std::string at_most_;
  std::optional<Number> limit_;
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
