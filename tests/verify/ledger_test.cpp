#include <cmath>

#include <gtest/gtest.h>

#include "src/verify/optimizer/exact_solver.hpp"
#include "src/verify/proof/lemma_checker.hpp"
#include "src/verify/proof/prover.hpp"
#include "tests/verify/networks.hpp"

namespace nir::test {

// Each test plays a search that is broken on purpose, on a query that has a counterexample.
namespace {

using namespace verifier;

/// A tent over x from -1 to 1, with its peak of one at a half. The query asks for `y >= threshold`.
class Books {
 public:
  explicit Books(double threshold, ElementType type = ElementType::float64, double reach = 1) : types_{type} {
    dense(network_, relu(network_, dense(network_, Network::input, {{1}, {-1}}, {-0.5, 0.5})), {{-1, -1}}, {1});
    fused_ = fuse(network_);
    query_ = conjunction_over({.lower = {-reach}, .upper = {reach}},
                              {{.outputs = {{.index = 0, .coefficient = Number(-1)}}, .bound = Number(-threshold)}});
    ledger.emplace(Problem{query_, network_, fused_, types_}, options_);
    prover.emplace(*ledger, std::stop_token());
    ledger->take_root(0, 1, root);
  }

  NeuronId neuron() const { return static_cast<NeuronId>(fused_.layers[1].offset); }

  /// Tries all that an honest search could do for a part.
  bool settle(Subproblem& part) {
    if (PassObserver nobody; !part.proved()) prover->propagate(part, nobody);
    WorkBudget budget{.operations = 10'000};
    if (!part.proved()) decide_exactly(part, budget);
    return prover->settle(part);
  }

  Verdict verdict() {
    prover.reset();
    return ledger->conclude({}).verdict;
  }

 private:
  Network network_{1};
  FusedNetwork fused_;
  Query query_;
  std::vector<ElementType> types_;
  VerifyOptions options_;

 public:
  std::optional<Ledger> ledger;
  std::optional<Prover> prover;
  Subproblem root;
};

/// True, but only just: no bound in floats can show it.
const double above_the_peak = std::nextafter(1.0, 2.0);

TEST(Ledger, SaysUnsatOnceEveryPartIsSettled) {
  Books books(above_the_peak);
  Subproblem upper;
  books.prover->split(books.root, InputSplit{.at = 0.5}, upper);
  EXPECT_TRUE(books.settle(books.root) && books.settle(upper));
  EXPECT_EQ(books.ledger->conclude({}).verdict, Verdict::unknown) << "a prover still has counts of its own";
  EXPECT_EQ(books.verdict(), Verdict::unsat);
}

TEST(Ledger, MissesABoxThatIsLost) {
  for (int fault = 0; fault < 5; ++fault) {
    Books books(1);
    Subproblem upper;
    books.prover->split(books.root, InputSplit{.at = 0}, upper);
    ASSERT_TRUE(books.settle(books.root));
    if (fault == 0) upper = Subproblem();
    if (fault == 1) books.settle(books.root);
    if (fault == 2) std::exchange(upper, {}).round_inwards();
    if (fault == 3) upper = Subproblem(books.ledger->problem(), {});
    if (Subproblem& same = upper; fault == 4) upper = std::move(same);
    books.prover->settle(upper);
    EXPECT_EQ(books.verdict(), Verdict::unknown) << fault;
  }
}

TEST(Ledger, TakesNoVerdictFromTheSearch) {
  Books books(1);
  books.prover.reset();
  EXPECT_EQ(books.ledger->conclude({.verdict = Verdict::unsat}).verdict, Verdict::unknown);
}

TEST(Ledger, MissesALeafThatIsLost) {
  Books books(0.9);
  books.root.tighten({});
  Leaf off = Lemma::start(books.root.snapshot(), {.case_index = 0});
  const Lemmas lemmas{off.lemma()};
  const Leaf lost = off.split(books.neuron(), -0.25);
  // Up to x = 0.25, y is at most 0.75.
  Certificate certificate{.constraints = {{.weight = 1}},
                          .multipliers = {{.id = books.neuron(), .value = 1}, {.id = books.neuron() + 1, .value = 1}}};
  LemmaChecker().raise(std::array{&off}, {&certificate, 1});
  ASSERT_NEAR(off.bound(), 0.15, 1e-9);
  EXPECT_FALSE(off.hand_in());
  EXPECT_THROW(off.hand_in(), std::logic_error);
  books.root.apply(lemmas);
  EXPECT_FALSE(books.prover->settle(books.root));
  EXPECT_EQ(books.verdict(), Verdict::unknown);
}

// A search names one point, so it cannot ask for a gap. These are the points at which one could still arise.
TEST(Ledger, LeavesNoGapBetweenHalves) {
  for (const double at : {0.5, std::nextafter(0.5, 0.0), std::nextafter(0.5, 1.0), -7.0, 7.0}) {
    Books books(1);
    Subproblem upper;
    books.prover->split(books.root, InputSplit{.at = at}, upper);
    const bool lower_is_settled = books.settle(books.root);
    EXPECT_FALSE(books.settle(upper) && lower_is_settled) << at;
    EXPECT_EQ(books.verdict(), Verdict::unknown) << at;
  }
  Books books(1);
  Subproblem upper;
  EXPECT_THROW(books.prover->split(books.root, InputSplit{.at = std::nan("")}, upper), std::logic_error);
}

TEST(Ledger, SplitsAnIntegerInputBetweenNeighbours) {
  Books books(-100, ElementType::int32, 10);
  Subproblem upper;
  books.prover->split(books.root, InputSplit{.at = 2.5}, upper);
  EXPECT_EQ(books.root.domain().inputs.upper[0], 2);
  EXPECT_EQ(upper.domain().inputs.lower[0], 3);
}

// The search gives multipliers, and never a bound. It may also lie about what they are multipliers of.
TEST(Ledger, TakesNoOverstatedBound) {
  Random random = seeded(31);
  const Constraint impossible{.outputs = {{.index = 0, .coefficient = Number(1)}}, .bound = Number(-1000)};
  for (int trial = 0; trial < 200; ++trial) {
    Books books(1);
    books.root.tighten({});
    Lemma::Goal goal{.case_index = 0};
    if (trial % 2 == 0) goal.objective = {.id = books.neuron(), .negated = trial % 4 == 0};
    Leaf leaf = Lemma::start(books.root.snapshot(), goal);
    const Lemmas lemmas{leaf.lemma()};
    Certificate lies{.constraints = {{.constraint = &impossible, .weight = uniform(random, -1, 100)}},
                     .objective = {{.id = books.neuron() + 1, .value = 1000}},
                     .multipliers = {{.id = books.neuron(), .value = uniform(random, -100, 100)}},
                     .ranges = {{.id = books.neuron(), .z = {.lower = 0.4, .upper = 0.5}}}};
    LemmaChecker().raise(std::array{&leaf}, {&lies, 1});
    WorkBudget budget{.operations = 1000};
    EXPECT_FALSE(leaf.refute({.constraints = {Number(uniform(random, -9, 9))}}, budget));
    leaf.hand_in();
    books.root.apply(lemmas);
    // At the counterexample, the neuron is zero.
    const Box& z = books.root.domain().pre_activations;
    EXPECT_TRUE(z.lower[books.neuron()] <= 0 && z.upper[books.neuron()] >= 0);
    EXPECT_FALSE(books.settle(books.root));
    EXPECT_EQ(books.verdict(), Verdict::unknown);
  }
}

TEST(Ledger, TakesNoBoundFromAPassWithANeuronTwice) {
  Network network(1);
  relu(network, dense(network, relu(network, Network::input), {{1}}, {-0.5}));
  const FusedNetwork fused = fuse(network);
  const Query query = conjunction_over(cube(1), {});
  const Problem problem{query, network, fused};
  Subproblem whole(problem, {.cases = {0}, .inputs = cube(1)});
  EXPECT_THROW(whole.tighten({.by_crown = [](auto...) { return std::vector<Neuron>{0, 0}; }}), std::logic_error);
}

TEST(Ledger, VoidsWhatAnObserverMeddlesWith) {
  struct Meddler final : PassObserver {
    std::function<void()> meddle;
    void implied(const Crown& /*pass*/, std::span<const std::size_t> /*positions*/) override { meddle(); }
  } meddler;
  Books books(1);
  Subproblem upper;
  books.prover->split(books.root, InputSplit{.at = 0}, upper);
  meddler.meddle = [&] { books.prover->split(upper, InputSplit{.at = 0.75}, books.root); };
  EXPECT_THROW(books.prover->propagate(upper, meddler), std::logic_error);
  EXPECT_THROW(books.settle(upper), std::logic_error);
  EXPECT_EQ(books.verdict(), Verdict::unknown);
}

TEST(Ledger, NarrowsARangeUnderACaseOnlyIfNoOtherIsOpen) {
  Network network(1);
  dense(network, Network::input, {{1}});
  const FusedNetwork fused = fuse(network);
  const auto beyond_a_half = [](int sign) {
    return Constraint{.outputs = {{.index = 0, .coefficient = Number(-sign)}}, .bound = Number(-0.5)};
  };
  Query query = conjunction_over(cube(1), {beyond_a_half(1), beyond_a_half(-1)});
  query.regions.front().cases = {{0}, {1}};
  const Problem problem{query, network, fused};
  const auto y = static_cast<NeuronId>(fused.output().offset);
  for (const std::vector<std::uint32_t>& cases : {std::vector{0U}, std::vector{0U, 1U}}) {
    Subproblem subproblem(problem, {.cases = cases, .inputs = cube(1)});
    subproblem.tighten({});
    Leaf leaf = Lemma::start(subproblem.snapshot(), {.case_index = 0, .objective = Lemma::Objective{.id = y}});
    const Lemmas lemmas{leaf.lemma()};
    Certificate certificate{.constraints = {{.weight = 1}}};
    LemmaChecker().raise(std::array{&leaf}, {&certificate, 1});
    leaf.hand_in();
    subproblem.apply(lemmas);
    EXPECT_NEAR(subproblem.domain().pre_activations.lower[y], cases.size() == 1 ? 0.5 : -1, 1e-9);
  }
}

TEST(Ledger, AppliesALemmaOnlyToItsOwnSubproblem) {
  Books books(above_the_peak);
  books.root.tighten({});
  Leaf leaf = Lemma::start(books.root.snapshot(), {.case_index = 0});
  const Lemmas lemmas{leaf.lemma()};
  WorkBudget budget{.operations = 10'000};
  decide_exactly(leaf, budget);
  ASSERT_TRUE(leaf.hand_in() && lemmas.front()->bound() > 0);

  Books other(1);
  other.root.snapshot();
  other.root.apply(lemmas);
  EXPECT_FALSE(other.root.proved());
  EXPECT_THROW(books.prover->split(other.root, InputSplit{}, books.root), std::logic_error);
  books.root.apply(lemmas);
  EXPECT_TRUE(books.root.proved());
}

}  // namespace

}  // namespace nir::test
