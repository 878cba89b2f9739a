#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <nir/model.hpp>
#include <nir/verify.hpp>

/// What people ask of a classifier, about many points at once. By default a distance is the largest change of any
/// element.
/// An input is misclassified if another class scores at least as high as its label.
namespace nir {

/// The first of the highest scores.
inline std::size_t top_class(std::span<const double> scores) {
  return static_cast<std::size_t>(std::ranges::max_element(scores) - scores.begin());
}

struct LabelledPoint {
  std::vector<double> inputs;        ///< Flat.
  std::optional<std::size_t> label;  ///< By default, the class that the model gives it.
};

/// What is known about the surroundings of one point.
struct PointRobustness {
  std::size_t label = 0;
  /// The model's top class at the point itself, the first of equals. Nothing if time ran out before it was run.
  std::optional<std::size_t> predicted;
  bool correct = false;  ///< Whether the point itself is not misclassified.
  /// No input within this distance is misclassified. Nothing if that is proved of no distance.
  std::optional<double> proved_radius;
  std::optional<Witness> witness;  ///< The nearest misclassified input that was found.
  double refuted_radius = 0;       ///< The witness's distance, rounded up.
  std::optional<double> step;      ///< If the inputs are integers: the distance from one to the next.
  /// `unsat` if the whole radius is proved, and else `sat` if there is a witness.
  Verdict verdict = Verdict::timed_out;
  bool finished = false;  ///< Whether more time would change nothing.
  std::string reason;     ///< Why the verdict is `unknown`.
};

struct RobustnessOptions {
  std::optional<InputRange> clip;  ///< Only inputs with every element in this range count.
  /// Its timeout is for all the points together, and the easy ones go first. `proved_share` is that of the points done.
  VerifyOptions search;
  /// Sees a point, with its position, whenever more is known of it, and from any thread. One step on a large model may
  /// run well past the timeout, and a caller that cannot wait for it has these.
  std::function<void(std::size_t, const PointRobustness&)> on_point;
  /// The quantized inputs that the points, the radius and the clip give in real units. Witnesses have their codes.
  CodeScales scales;
  Norm norm = Norm::infinity;  ///< As in a `Neighbourhood`.
};

/// Decides for each point whether an input within `radius` of it is misclassified. `network` must be `lower(graph)`,
/// for one point. Throws `Error` for a point or a label that does not fit.
std::vector<PointRobustness> verify_points(const Graph& graph, const Network& network,
                                           std::span<const LabelledPoint> points, const Number& radius,
                                           const RobustnessOptions& options = {});

/// Brackets each point's distance to the nearest misclassified input, to within 1% if time allows. It looks no further
/// than `limit`: by default the width of `clip`, or else 1,000 times the point's largest element, or 1,000. For
/// integer inputs it asks about whole steps, and by default about all that their type has.
std::vector<PointRobustness> largest_radii(const Graph& graph, const Network& network,
                                           std::span<const LabelledPoint> points, const std::optional<Number>& limit,
                                           const RobustnessOptions& options = {});

}  // namespace nir
