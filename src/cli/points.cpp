#include "src/cli/points.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <span>

#include <fmt/format.h>
#include <nir/data_file.hpp>
#include <nir/robustness.hpp>

#include "src/cli/console.hpp"
#include "src/cli/instance_list.hpp"
#include "src/report/robustness.hpp"
#include "src/report/verdict.hpp"

namespace nir::cli {
namespace {

std::vector<std::size_t> read_labels(const std::string& path) {
  const Tensor tensor = read_data(path).tensor();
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

/// Zeros in the shape of one point.
Tensor blank_point(const Tensor& array, std::int64_t count) {
  Extents extents = array.extents();
  if (count > 1) extents.front() = 1;
  return Tensor::zeros(ElementType::float32, extents);
}

std::vector<LabelledPoint> split_points(const Tensor& array, std::int64_t count) {
  std::vector<LabelledPoint> points;
  const std::vector<double> elements = array.to_reals();
  for (const auto& point : elements | std::views::chunk(array.size() / count)) {
    points.push_back({.inputs = {std::from_range, point}});
  }
  return points;
}

}  // namespace

std::vector<Option> PointOptions::after(std::vector<Option> options) {
  options.push_back(
      {"--labels FILE", &labels_path_, "The class of each of a batch of points --around; gives accuracies"});
  options.push_back({"--largest-radius", &largest_radius_,
                     "Bracket each point's distance to a misclassified input, up to --radius if that is given"});
  return options;
}

void PointOptions::check_usage(const Context& context) const {
  if (context.model_path.empty() || !context.region.has_centre() ||
      (!largest_radius_ && !context.region.has_radius())) {
    reject_usage(largest_radius_ ? "--largest-radius needs MODEL --around FILE"
                                 : "--labels needs MODEL --around FILE --radius R");
  }
  if (context.label && !labels_path_.empty()) reject_usage("give --label K or --labels FILE, not both");
  if (largest_radius_ && !context.expected.empty()) reject_usage("--largest-radius gives no verdict to --expect");
}

Exit PointOptions::run(Context context) const {
  check_usage(context);
  const Stopwatch stopwatch;
  std::optional<Watchdog> watchdog(std::in_place, context.settings.timeout, [] {
    clear_progress();
    tell(Severity::error, "stopped before there was anything to report");
    return Exit::failed;
  });
  context.settings.stop = watchdog->stop();
  const Graph graph = context.shapes.load_as_function(context.model_path).graph;
  const Neighbourhood around = context.region.neighbourhood();
  if (around.centre.size() == 0) reject_usage(fmt::format("{} holds no point", around.name));
  const std::vector<std::size_t> labels = labels_path_.empty() ? std::vector<std::size_t>() : read_labels(labels_path_);
  const std::int64_t count = labels.empty() ? count_points(around.centre, graph) : std::ssize(labels);
  const bool fits = count == 1 ? count_points(around.centre, graph) == 1
                               : around.centre.rank() > 0 && around.centre.extents().front() == count;
  if (!fits) {
    reject_usage(fmt::format("{} has {}, but {} is {}, whose first dimension counts the points", labels_path_,
                             report::counted(count, "label"), around.name, to_string(around.centre.type())));
  }
  std::vector<LabelledPoint> points = split_points(around.centre, count);
  for (std::size_t i = 0; i < points.size(); ++i) {
    points[i].label = labels.empty() ? std::optional<std::size_t>(context.label) : labels[i];
  }
  const Problem problem =
      pose_robustness(graph, {.centre = blank_point(around.centre, count), .name = around.name}).problem;

  RobustnessOptions options{.clip = around.clip, .search = search_options(context.settings, stopwatch)};
  options.search.on_progress = [&](const Progress& progress) {
    show_progress(fmt::format("{:.0f} of {} points done, {} so far", progress.proved_share * static_cast<double>(count),
                              count, report::duration(progress.seconds)));
  };
  const std::optional<Number> limit = context.region.has_radius() ? std::optional(around.radius) : std::nullopt;
  const report::PointReport found{
      .points = largest_radius_ ? largest_radii(problem.graph, problem.network, points, limit, options)
                                : verify_points(problem.graph, problem.network, points, around.radius, options),
      .largest_radius = largest_radius_,
      .radius = limit.transform(&Number::rounded_down),
      .arithmetic = std::string(to_string(
          options.search.arithmetic == Arithmetic::float32 ? Arithmetic::float32 : problem.network.arithmetic())),
      .seconds = stopwatch.elapsed().count()};
  watchdog.reset();
  clear_progress();
  print(context.json ? to_string(describe(found)) + '\n' : summary(found, stdout_style()));
  return meets_expectation(found.verdict(), context.expected) ? Exit::done : Exit::failed;
}

}  // namespace nir::cli
