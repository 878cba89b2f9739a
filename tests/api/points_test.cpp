#include <mutex>
#include <vector>

#include <gmock/gmock.h>
#include <nir/load.hpp>
#include <nir/lower.hpp>
#include <nir/robustness.hpp>

namespace nir {
namespace {

using testing::ElementsAre;

TEST(Points, EachIsShownOnceItHasBeenRunAndOnceItIsDecided) {
  const Graph graph = load("models/classifier.onnx", {.shapes = {.dims = {{"N", 1}}}}).graph;
  // The model stops a hot machine, which is class 2.
  const std::vector<double> hot{0.95, 0.2, 0.3, 0.4};
  const std::vector<LabelledPoint> points{{.inputs = hot, .label = 2}, {.inputs = hot, .label = 0}};
  std::mutex mutex;
  std::vector<std::vector<Verdict>> shown(points.size());
  const auto note = [&](std::size_t index, const PointRobustness& point) {
    const std::scoped_lock lock(mutex);
    shown[index].push_back(point.verdict);
  };
  verify_points(graph, lower(graph), points, Number(0.001), {.on_point = note});
  EXPECT_THAT(shown, ElementsAre(ElementsAre(Verdict::timed_out, Verdict::unsat), ElementsAre(Verdict::sat)));
}

}  // namespace
}  // namespace nir
