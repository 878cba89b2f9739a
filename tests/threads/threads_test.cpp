// Several threads call the library at once, on shared objects. The preset `threads` runs this under the thread
// sanitizer. TBB is not built with it, so the evaluator gets one thread here. The verifier's threads are its own.
#include <barrier>
#include <thread>
#include <vector>

#include <gmock/gmock.h>
#include <nir/nir.hpp>

namespace nir {
namespace {

/// The threads go first, so that they also race for whatever is set up on first use.
template <class Work>
auto expect_same_in_every_thread(const Work& work) {
  constexpr std::size_t count = 4;
  std::vector<decltype(work())> results(count);
  {
    std::barrier start(count);
    std::vector<std::jthread> threads;
    for (auto& result : results) {
      threads.emplace_back([&] {
        start.arrive_and_wait();
        result = work();
      });
    }
  }
  EXPECT_THAT(results, testing::Each(work()));
  return results.front();
}

void expect_verdict_in_every_thread(const Problem& problem, Verdict expected) {
  const auto decide = [&] { return verify(problem.graph, problem.network, problem.query, {.threads = 3}).verdict; };
  EXPECT_EQ(expect_same_in_every_thread(decide), expected);
}

TEST(Threads, ReadSimplifyAndWrite) {
  expect_same_in_every_thread([] {
    Model model = load("models/convnet.onnx");
    model.graph = simplify(model.graph);
    return to_onnx(model) + to_onnx_text(model);
  });
}

TEST(Threads, Check) {
  for (const char* file : {"models/broken.onnx", "models/classifier_int8.onnx"}) {
    expect_same_in_every_thread([&] { return to_json(check(file, {.run = true, .threads = 1}).front()); });
  }
}

TEST(Threads, RunOneGraph) {
  for (const char* file : {"models/convnet.onnx", "models/classifier_int8.onnx"}) {
    const Graph graph = load(file).graph;
    const std::vector<Data> inputs = random_inputs(graph, 1);
    expect_same_in_every_thread(
        [&] { return Evaluator(graph, {.threads = 1}).run(inputs).front().tensor().to_reals(); });
  }
}

TEST(Threads, LowerOneGraph) {
  const Graph graph = fit_to_inputs(load("models/convnet.onnx").graph, {}, "the test");
  expect_same_in_every_thread([&] {
    const Network network = lower(graph);
    return gradient(network, std::vector(network.input_size(), 0.5), std::vector(network.output_size(), 1.0));
  });
}

TEST(Threads, BoundOneNetwork) {
  const Problem problem = pose_within(load("models/convnet.onnx").graph, {Number(0), Number(1)});
  expect_same_in_every_thread(
      [&] { return compute_bounds(problem.network, problem.query, {.threads = 2}).output.upper; });
}

TEST(Threads, SplitInputs) {
  for (const char* file : {"models/classifier.onnx", "models/classifier_int8.onnx"}) {
    const Graph graph = load(file).graph;
    expect_verdict_in_every_thread(pose(graph, read_query("models/stops_when_hot.vnnlib")), Verdict::unsat);
    expect_verdict_in_every_thread(pose(graph, read_query("models/stops_at_the_limit.vnnlib")), Verdict::sat);
  }
}

TEST(Threads, SplitNeurons) {
  const Neighbourhood around{.centre = read_npy("models/vertical_stroke.npy"), .radius = Number(0.04)};
  expect_verdict_in_every_thread(pose_robustness(load("models/convnet.onnx").graph, around).problem, Verdict::unsat);
}

}  // namespace
}  // namespace nir
