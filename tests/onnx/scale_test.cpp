#include <string>

#include <nir/save.hpp>

#include "tests/onnx/text_models.hpp"

namespace nir::test {
namespace {

Model through_bytes(const Model& model) { return load_from_memory(Buffer::of(to_onnx(model))); }

TEST(Scale, StackedDiamondsAreReadOnce) {
  std::string nodes;
  for (int i = 0; i < 200; ++i) {
    nodes += fmt::format("l{0} = Relu(v{0})  r{0} = Abs(v{0})  v{1} = Mean(l{0}, r{0})\n", i, i + 1);
  }
  const Model model = through_bytes(read_graph(fmt::format("g (float v0) => (float v200) {{ {} }}", nodes)));
  EXPECT_EQ(model.graph.nodes().size(), 601);
  EXPECT_EQ(first_output(model, {Tensor::scalar(3.0F)}), Tensor::scalar(3.0F));
}

// The nodes are in reverse, so that sorting them follows the whole chain too.
TEST(Scale, AMillionNodesInAChainAreSortedWrittenReadRunAndFreed) {
  constexpr int length = 1'000'000;
  std::string nodes;
  for (int i = length; i > 0; --i) nodes += fmt::format("v{}=Add(v{},v0)\n", i, i - 1);
  const Model model = through_bytes(read_graph(fmt::format("g (int64 v0) => (int64 v{}) {{ {} }}", length, nodes)));
  EXPECT_EQ(first_output(model, {Tensor::scalar<std::int64_t>(1)}), Tensor::scalar<std::int64_t>(length + 1));
}

}  // namespace
}  // namespace nir::test
