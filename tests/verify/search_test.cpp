#include <cmath>
#include <vector>

#include <gmock/gmock.h>
#include <nir/verify.hpp>

#include "src/verify/search/frontier.hpp"
#include "src/verify/search/split_chooser.hpp"
#include "tests/verify/networks.hpp"

namespace nir::test {
namespace {

using namespace verifier;

TEST(Frontier, AWholeTreePassesThroughLittleMemory) {
  constexpr std::size_t depth = 14;
  const dual::Branch root{.bound = 0, .tilts = std::vector<std::uint8_t>(100)};
  const std::size_t limit = 100 * root.bytes();
  Frontier frontier(limit);
  frontier.push(root);
  std::size_t leaves = 0;
  std::size_t peak = 0;
  std::vector<dual::Branch> batch;
  while (frontier.size() > 0) {
    frontier.pop(dual::block_lanes, batch);
    // The bound counts the depth, so that taking the lowest first would hold every leaf at once.
    for (dual::Branch& branch : batch) {
      if (branch.bound++ == depth) {
        ++leaves;
      } else {
        frontier.push(branch);
        frontier.push(branch);
      }
    }
    peak = std::max(peak, frontier.bytes());
  }
  EXPECT_EQ(leaves, 1UZ << depth);
  EXPECT_LE(peak, limit + ((dual::block_lanes + depth) * root.bytes()));
}

TEST(SplitChooser, DoesNotFollowAConstraintOnTheInputs) {
  Network network(2);
  dense(network, relu(network, dense(network, Network::input, {{0, 1}})), {{1}, {1}});
  const FusedNetwork fused = fuse(network);
  const Box box{.lower = {-1, -1}, .upper = {1, 1}};
  const Query query = conjunction_over(
      box, {{.inputs = {{.index = 0, .coefficient = Number(1)}, {.index = 1, .coefficient = Number(0.001)}},
             .bound = Number(-0.99)},
            {.outputs = {{.index = 0, .coefficient = Number(-1)}}, .bound = Number(1000)}});
  Certifier certifier(fused, query, {});
  SplitChooser chooser(certifier);
  Domain domain{.cases = {0}, .inputs = box};
  chooser.begin(domain);
  certifier.examine(domain, chooser);
  EXPECT_EQ(chooser.choose(query), 1);
}

}  // namespace
}  // namespace nir::test
