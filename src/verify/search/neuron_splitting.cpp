#include "src/verify/search/neuron_splitting.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "src/verify/bounds/certificate.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/optimizer/dual/branching.hpp"
#include "src/verify/search/branch_tree.hpp"
#include "src/verify/search/frontier.hpp"

namespace nir::verifier {
namespace {

constexpr Method method = Method::neuron_splitting;

constexpr dual::OptimizerSettings first_ascent{
    .steps = 60, .first_learning_rate = 0.4F, .last_learning_rate = 0.02F, .enough = 0};
constexpr dual::OptimizerSettings later_ascent{
    .steps = 8, .first_learning_rate = 0.5F, .last_learning_rate = 0.08F, .enough = 0};

/// How often the steps of an ascent may be made finer.
constexpr int most_rounds = 5;

/// How long neurons are split, at the least, before their ranges are tightened.
constexpr auto least_time_budget = std::chrono::milliseconds(20);

class NeuronSplitting final : public Strategy {
 public:
  explicit NeuronSplitting(WorkerContext& context)
      : context_(context), frontier_(context.memory / context.threads / 4), solver_(context.stop) {}

  bool idle() const override { return !has_root_ && frontier_.size() == 0; }

  void start(Task& task) override {
    frontier_.clear();
    if (const std::shared_ptr<SharedBranches> shared = std::move(task.shared)) {
      adopt(std::move(shared->tree));
      for (dual::Branch& branch : shared->branches) frontier_.push(std::move(branch));
    } else {
      std::swap(root_, task);
      has_root_ = true;
    }
  }

  double advance() override {
    proved_share_ = 0;
    if (std::exchange(has_root_, false)) {
      examine_root();
    } else if (tree_->replaced) {
      frontier_.clear();
    } else {
      bound_batch();
      if (frontier_.size() > 0 && !frontier_.is_shrinking()) tighten_if_due();
    }
    return proved_share_;
  }

  void share_work() override {
    if (frontier_.size() <= dual::block_lanes) return;
    context_.coordinator.pass_on(method, {.shared = std::make_shared<SharedBranches>(tree_, frontier_.take_half())});
  }

  std::span<const Task> open_tasks() override {
    if (has_root_) return {&root_, 1};
    if (frontier_.size() == 0) return {};
    if (closest_) context_.attack.improve(*std::exchange(closest_, std::nullopt));
    const Domain open = tree_->open_part();
    root_.domain = {.region = open.region, .cases = open.cases, .inputs = open.inputs};
    return {&root_, open.proved() ? 0UZ : 1UZ};
  }

 private:
  void adopt(std::shared_ptr<BranchTree> tree) {
    if (tree == tree_) return;
    tree_ = std::move(tree);
    if (!checker_) checker_.emplace(context_.problem.fused);
    checker_->set_ranges(tree_->domain.inputs, tree_->domain.pre_activations);
  }

  void examine_root() {
    const Clock::time_point start = Clock::now();
    Domain& domain = root_.domain;
    const std::string_view reason =
        context_.consult(domain, [&](Tactic& tactic, Findings& findings) { tactic.before_box(domain, findings); });
    if (!reason.empty()) {
      context_.coordinator.give_up(method, reason);
      return;
    }
    PassObserver nobody;
    if (!domain.proved()) context_.propagate(domain, nobody);
    start_tree(std::move(domain), root_.share, 0, Clock::now() - start);
  }

  /// Starts the branch tree of an examined domain, with one branch for each case.
  void start_tree(Domain domain, double share, unsigned effort, Clock::duration time_budget) {
    frontier_.clear();
    tree_.reset();
    if (domain.proved()) {
      proved_share_ += share;
      return;
    }
    const std::size_t trees = std::clamp<std::size_t>(context_.problem.query.regions.size(), 1, context_.threads);
    std::optional<dual::Subnetwork> subnetwork =
        dual::extract(context_.problem.fused, domain, dual::goals_of(context_.problem.query, domain),
                      context_.memory / 2 / trees, context_.stop);
    if (!subnetwork) {
      context_.coordinator.give_up(method, {});
      return;
    }
    const std::size_t goals = domain.cases.size();
    time_budget = std::max<Clock::duration>(time_budget, least_time_budget);
    adopt(std::make_shared<BranchTree>(std::move(domain), std::move(*subnetwork),
                                       std::vector<std::atomic<std::size_t>>(goals), share, false,
                                       Clock::now() + time_budget, effort, time_budget));
    for (std::size_t goal = 0; goal < goals; ++goal) {
      dual::Branch branch = dual::whole_domain(tree_->subnetwork, goal);
      branch.share = share / static_cast<double>(goals);
      tree_->open_branches[goal] = 1;
      frontier_.push(std::move(branch));
    }
  }

  // Tightening and splitting take turns of growing length, so that neither can waste much more than the other needs.
  void tighten_if_due() {
    const Clock::time_point start = Clock::now();
    Clock::time_point due = tree_->next_tightening;
    if (start < due || !tree_->next_tightening.compare_exchange_strong(due, Clock::time_point::max())) return;
    Domain domain = tree_->open_part();
    const std::size_t cases = domain.cases.size();
    const unsigned effort = ++tree_->effort;
    const std::string_view reason = context_.consult(domain, [&](Tactic& tactic, Findings& findings) {
      const Schedule::Pause pause(context_.schedule);
      tactic.tighten(domain, effort, findings);
    });
    tree_->time_budget = 2 * std::max(tree_->time_budget, Clock::now() - start);
    if (!reason.empty()) {
      tree_->replaced = true;
      context_.coordinator.give_up(method, reason);
    } else if (domain.cases.size() < cases || tree_->is_much_looser_than(domain)) {
      tree_->replaced = true;
      start_tree(std::move(domain), tree_->open_share, effort, tree_->time_budget);
    } else {
      tree_->next_tightening = Clock::now() + tree_->time_budget;
    }
  }

  void bound_batch() {
    const Clock::time_point start = Clock::now();
    const double operations = solver_.operations() + checker_->operations();
    frontier_.pop(dual::block_lanes, batch_);
    solver_.load(tree_->subnetwork, batch_);
    optimise();
    const auto open = std::span(open_).first(batch_.size());
    certify(open);
    dual::NeuronSplits splits;
    if (std::ranges::contains(open, true)) {
      look_for_counterexamples(open);
      splits = dual::choose_splits(solver_, tree_->subnetwork, batch_, open, context_.stop);
    }
    context_.statistics.add(batch_.size(), solver_.operations() + checker_->operations() - operations,
                            Clock::now() - start);
    for (std::size_t lane = batch_.size(); lane-- > 0;) {
      if (!open[lane]) {
        close(batch_[lane]);
      } else if (splits[lane]) {
        halve(std::move(batch_[lane]), *splits[lane]);
      } else {
        decide(batch_[lane]);
      }
    }
  }

  // A half cannot have a lower optimum than the whole. Where many seem to, the steps were too coarse.
  void optimise() {
    dual::OptimizerSettings settings = std::isfinite(batch_.front().parent_bound) ? later_ascent : first_ascent;
    for (int round = 0; round < most_rounds; ++round) {
      solver_.optimise(settings);
      std::size_t fallen = 0;
      for (std::size_t lane = 0; lane < batch_.size(); ++lane) {
        if (solver_.bound(lane) < std::min(0.0F, batch_[lane].parent_bound)) ++fallen;
      }
      if (4 * fallen <= batch_.size()) return;
      settings.first_learning_rate /= 4;
      settings.last_learning_rate /= 4;
    }
  }

  /// Finds which branches stay open.
  void certify(std::span<bool> open) {
    std::array<std::size_t, dual::block_lanes> lanes{};
    std::size_t count = 0;
    for (std::size_t lane = 0; lane < batch_.size(); ++lane) {
      solver_.save(lane, batch_[lane]);
      open[lane] = true;
      if (!(batch_[lane].bound > 0)) continue;
      solver_.certificate(lane, batch_[lane], certificates_[count]);
      lanes[count++] = lane;
    }
    const std::span<const double> bounds = checker_->prove(std::span(certificates_).first(count));
    for (std::size_t i = 0; i < count; ++i) open[lanes[i]] = !(bounds[i] > 0);
  }

  // The attack starts at once from a point that looks like a counterexample, and in its next turn from the nearest.
  void look_for_counterexamples(std::span<const bool> open) {
    const dual::Block violation = solver_.try_lowest_points();
    if (!closest_) closest_violation_ = infinity;
    for (std::size_t lane = 0; lane < batch_.size(); ++lane) {
      if (!open[lane] || !(violation[lane] < closest_violation_)) continue;
      closest_violation_ = violation[lane];
      closest_ = {.region = tree_->domain.region,
                  .case_index = tree_->domain.cases[batch_[lane].goal],
                  .inputs = solver_.lowest_point(lane)};
    }
    if (!closest_ || closest_violation_ > 0) return;
    context_.attack.improve(*closest_);
    context_.coordinator.propose(*std::exchange(closest_, std::nullopt), Origin::search);
  }

  void close(const dual::Branch& branch) {
    --tree_->open_branches[branch.goal];
    tree_->open_share -= branch.share;
    proved_share_ += branch.share;
  }

  void halve(dual::Branch branch, const dual::NeuronSplit& split) {
    ++tree_->open_branches[branch.goal];
    branch.share /= 2;
    branch.parent_bound = branch.bound;
    std::array halves{branch, std::move(branch)};
    for (const std::size_t half : {0UZ, 1UZ}) {
      halves[half].narrow(split.unstable_id, split.halves[half]);
      halves[half].bound += split.gains[half];
      frontier_.push(std::move(halves[half]));
    }
  }

  /// For a branch with nothing left to split.
  void decide(const dual::Branch& branch) {
    Domain domain = tree_->domain_of(branch);
    std::string_view reason =
        context_.consult(domain, [&](Tactic& tactic, Findings& findings) { tactic.decide(domain, findings); });
    if (reason.empty() && !domain.proved()) reason = context_.try_exactly(method, domain, true);
    if (reason.empty()) {
      close(branch);
    } else {
      context_.coordinator.give_up(method, reason);
    }
  }

  WorkerContext& context_;
  Task root_;
  bool has_root_ = false;
  std::shared_ptr<BranchTree> tree_;
  Frontier frontier_;
  dual::Solver solver_;
  std::optional<CertificateChecker> checker_;
  std::vector<dual::Branch> batch_;
  std::array<bool, dual::block_lanes> open_{};
  std::array<Certificate, dual::block_lanes> certificates_;
  std::optional<Candidate> closest_;  // The point nearest to a counterexample since the attack's last turn.
  double closest_violation_ = infinity;
  double proved_share_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> split_neurons(WorkerContext& context) { return std::make_unique<NeuronSplitting>(context); }

}  // namespace nir::verifier
