#include "src/cli/commands/verify_points.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <ranges>
#include <span>
#include <utility>

#include <fmt/format.h>
#include <nir/points.hpp>
#include <nir/robustness.hpp>

#include "src/cli/console.hpp"
#include "src/report/robustness.hpp"

namespace nir::cli {
namespace {

std::vector<std::size_t> read_labels(const std::string& path) {
  const Tensor tensor = read_points(path, {}).values;
  if (tensor.size() == 0 || std::ranges::count_if(tensor.extents(), [](std::int64_t size) { return size > 1; }) > 1) {
    reject_usage(
        fmt::format("{} must list one class number for each point, but is {}", path, to_string(tensor.type())));
  }
  std::vector<std::size_t> labels;
  for (const double label : tensor.to_reals()) {
    if (label != std::floor(label) || label < 0 || label > UINT32_MAX) {
      reject_usage(fmt::format("label {} of {} is {}, which is no class number", labels.size(), path, label));
    }
    labels.push_back(static_cast<std::size_t>(label));
  }
  return labels;
}

/// An array is one point if it has the size of the model's input, with open dimensions taken as 1.
std::int64_t count_points(const Tensor& array, const Graph& graph) {
  std::int64_t size = 0;
  for (const ValueId input : graph.inputs()) {
    Extents extents;
    for (const Dim& dim : graph.type(input).shape.value_or(Dims())) extents.push_back(dim.number().value_or(1));
    size += std::min(element_count(extents), array.size() + 1);
  }
  return array.rank() < 2 || array.size() == size ? 1 : array.extents().front();
}

/// The first point, in the array's type. The others are checked when their turn comes.
Neighbourhood first_of(Neighbourhood around, std::span<const LabelledPoint> points) {
  Extents extents = around.centre.extents();
  if (points.size() > 1) extents.front() = 1;
  around.centre = Tensor::of(extents, points.front().inputs).as(around.centre.element_type());
  around.clip.reset();
  around.norm = Norm::infinity;
  return around;
}

/// With the labels in a file if one is named, and else all with `label`.
std::vector<LabelledPoint> labelled_points(const Neighbourhood& around, const Graph& graph,
                                           const std::string& labels_path, std::optional<std::size_t> label) {
  const Tensor& array = around.centre;
  if (array.size() == 0) reject_usage(fmt::format("{} holds no point", around.name));
  const std::vector<std::size_t> labels = labels_path.empty() ? std::vector<std::size_t>() : read_labels(labels_path);
  const std::int64_t count = labels.empty() ? count_points(array, graph) : std::ssize(labels);
  if (count == 1 ? count_points(array, graph) != 1 : array.rank() == 0 || array.extents().front() != count) {
    reject_usage(fmt::format("{} has {}, but {} is {}, whose first dimension counts the points", labels_path,
                             report::counted(count, "label"), around.name, to_string(array.type())));
  }
  std::vector<LabelledPoint> points;
  const std::vector<double> elements = array.to_reals();
  for (const auto& point : elements | std::views::chunk(array.size() / count)) {
    points.push_back({.inputs = {std::from_range, point}, .label = labels.empty() ? label : labels[points.size()]});
  }
  return points;
}

}  // namespace

std::vector<Option> VerifyPoints::after(std::vector<Option> options) {
  options.push_back(
      {"--labels FILE", &labels_path_, "The class of each of a batch of points --around; gives accuracies"});
  options.push_back({"--largest-radius", &largest_radius_,
                     "Bracket each point's distance to a misclassified input, up to --radius if that is given"});
  return options;
}

void VerifyPoints::check_usage(const Context& context) const {
  if (context.model_path.empty() || !context.region.has_centre() ||
      (!largest_radius_ && !context.region.has_radius())) {
    reject_usage(largest_radius_ ? "--largest-radius needs MODEL --around FILE"
                                 : "--labels needs MODEL --around FILE --radius R");
  }
  if (context.label && !labels_path_.empty()) reject_usage("give --label K or --labels FILE, not both");
  if (largest_radius_ && !context.expected.empty()) reject_usage("--largest-radius gives no verdict to --expect");
}

Exit VerifyPoints::run(Context context) const {
  check_usage(context);
  const Stopwatch stopwatch;
  std::mutex mutex;  // The watchdog may announce what has been found so far.
  report::PointReport found{.largest_radius = largest_radius_};
  const auto keep = [&](const auto& change) {
    const std::scoped_lock lock(mutex);
    change();
  };
  const auto announce = [&] {
    const std::scoped_lock lock(mutex);
    clear_progress();
    if (found.points.empty()) {
      tell(Severity::error, "stopped before there was anything to report");
      return was_interrupted() ? end_unfinished() : Exit::failed;
    }
    found.seconds = stopwatch.elapsed().count();
    print(context.json ? to_string(describe(found)) + '\n' : summary(found, stdout_style()));
    if (was_interrupted() && !std::ranges::all_of(found.points, &PointRobustness::finished)) return end_unfinished();
    return meets_expectation(found.verdict(), context.expected) ? Exit::done : Exit::failed;
  };
  std::optional<Watchdog> watchdog(std::in_place, context.search.timeout, announce);
  context.search.stop = watchdog->stop();
  const Model model = context.shapes.load_as_function(context.model_path);
  const Neighbourhood around = context.region.neighbourhood(model.graph);
  if (around.radii) reject_usage("--labels and --largest-radius take one number as --radius");
  const std::vector<LabelledPoint> points = labelled_points(around, model.graph, labels_path_, context.label);
  const std::int64_t count = std::ssize(points);
  const std::optional<Number> limit = context.region.has_radius() ? std::optional(around.radius) : std::nullopt;
  keep([&] {
    found.points.resize(points.size());
    found.radius = limit.transform(&Number::rounded_down);
  });
  const Robustness posed = pose_robustness(model, first_of(around, points));
  const Problem& problem = posed.problem;
  tell_units(model, around);

  RobustnessOptions options{.clip = around.clip,
                            .search = context.search.for_library(stopwatch),
                            .scales = posed.scales,
                            .norm = around.norm};
  options.search.on_progress = [&](const Progress& progress) {
    show_progress(fmt::format("{:.0f} of {} points done, {} so far", progress.proved_share * static_cast<double>(count),
                              count, report::duration(progress.seconds)));
  };
  options.on_point = [&](std::size_t index, const PointRobustness& point) {
    keep([&] { found.points[index] = point; });
  };
  keep([&] {
    found.runtimes = options.search.runtime ? std::vector{*options.search.runtime} : runtimes_for(problem.graph);
    found.arithmetic = to_string(options.search.arithmetic == Arithmetic::float32 ? Arithmetic::float32
                                                                                  : problem.network.arithmetic());
  });
  std::vector<PointRobustness> results =
      largest_radius_ ? largest_radii(problem.graph, problem.network, points, limit, options)
                      : verify_points(problem.graph, problem.network, points, around.radius, options);
  watchdog.reset();
  found.points = std::move(results);
  return announce();
}

}  // namespace nir::cli
