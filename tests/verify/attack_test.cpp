#include "src/verify/attack/attack.hpp"

#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "tests/verify/networks.hpp"

namespace nir::verifier {
namespace {

Constraint output_at_least(double threshold) {
  return {.outputs = {{.index = 0, .coefficient = Number(-1)}}, .bound = Number(-threshold)};
}

/// One descent from the lower corner of each box, each being a region.
std::vector<Candidate> descend(const Network& network, const std::vector<Box>& boxes, double threshold,
                               Attack::Initialization initialization = Attack::Initialization::none) {
  Query query{.constraints = {output_at_least(threshold)}};
  for (const Box& box : boxes) query.regions.push_back(test::conjunction_over(box, query.constraints).regions.front());
  const FusedNetwork fused = fuse(network);
  Attack attack({.query = query, .network = network, .fused = fused}, 1, {});
  for (std::size_t region = 0; region < boxes.size(); ++region) {
    attack.add_start({.region = region, .box = &boxes[region]}, boxes[region].lower, 0.25);
  }
  return attack.run(30, initialization);
}

Network identity() {
  Network network(1);
  test::dense(network, Network::input, {{1}});
  return network;
}

TEST(Attack, GivesTheBestPointOfEachRegionThatHasOne) {
  const auto found = descend(identity(), {{{0}, {2}}, {{-3}, {0}}, {{0}, {5}}}, 1);
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(std::pair(found[0].region, found[0].inputs[0]), std::pair(2UZ, 5.0));
  EXPECT_EQ(std::pair(found[1].region, found[1].inputs[0]), std::pair(0UZ, 2.0));
}

TEST(Attack, JudgesInFloat64WhatFloat32CannotTellApart) {
  const std::vector<Box> box{{{0}, {1 + 2e-12}}};
  EXPECT_EQ(descend(identity(), box, 1 + 1e-12).size(), 1);
  EXPECT_EQ(descend(identity(), box, 1 + 3e-12).size(), 0);
}

TEST(Attack, ALeakTurnsOnANeuronThatIsOff) {
  Network network(1);
  test::dense(network, test::relu(network, test::dense(network, Network::input, {{1}}, {-0.5})), {{1}});
  const std::vector<Box> box{{{0}, {1}}};
  EXPECT_EQ(descend(network, box, 0.4).size(), 0);
  EXPECT_EQ(descend(network, box, 0.4, Attack::Initialization::leak).size(), 1);
}

}  // namespace
}  // namespace nir::verifier
