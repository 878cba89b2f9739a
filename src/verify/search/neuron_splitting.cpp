#include "src/verify/search/neuron_splitting.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <mutex>
#include <optional>
#include <ranges>
#include <utility>

#include "src/verify/network/rounding.hpp"
#include "src/verify/resources/tuning.hpp"
#include "src/verify/search/branch_tree.hpp"
#include "src/verify/search/frontier.hpp"

namespace nir::verifier {
namespace {

/// How long neurons are split, at the least, before their ranges are tightened.
constexpr auto least_time_budget = std::chrono::milliseconds(tuning::tightening::first_turn_milliseconds);

class NeuronSplitting final : public Strategy {
 public:
  explicit NeuronSplitting(WorkerContext& context)
      : context_(context),
        frontier_(context.memory / context.threads / tuning::memory::open_domains_divisor),
        bounder_(context.stop),
        tightener_(bounder_, context.memory / context.threads / tuning::memory::bounding_divisor, context.stop) {}

  bool idle() const override { return waiting_.empty() && frontier_.size() == 0; }

  void start(Task& task) override {
    frontier_.clear();
    if (const std::shared_ptr<SharedBranches> shared = std::move(task.shared)) {
      tree_ = std::move(shared->tree);
      for (dual::Branch& branch : shared->branches) frontier_.push(std::move(branch));
    } else {
      waiting_.push_back(std::move(task));
    }
  }

  double advance() override {
    proved_share_ = 0;
    if (frontier_.size() == 0) {
      Task task = std::move(waiting_.back());
      waiting_.pop_back();
      task.optimum ? tighten_case(std::move(task)) : bound_root(std::move(task));
    } else if (tree_->replaced) {
      frontier_.clear();
    } else {
      bound_batch();
      if (frontier_.size() > 0 && !frontier_.is_shrinking()) tighten_if_due();
    }
    return proved_share_;
  }

  void share_work() override {
    if (waiting_.size() > (frontier_.size() == 0 ? 1 : 0)) {
      context_.coordinator.pass_on(Method::neuron_splitting, std::move(waiting_.front()));
      waiting_.pop_front();
    } else if (frontier_.size() > dual::block_lanes) {
      context_.coordinator.pass_on(Method::neuron_splitting,
                                   {.shared = std::make_shared<SharedBranches>(tree_, frontier_.take_half())});
    }
  }

  double lowest_estimate() const override {
    double lowest = frontier_.size() == 0 ? infinity : std::max(tree_->first_bound, frontier_.lowest_estimate());
    for (const Task& task : waiting_) lowest = std::min(lowest, task.bound);
    return lowest;
  }

  void report(OpenWork& open) const override {
    for (const Task& task : waiting_) open.add(task);
    for (const std::span<const dual::Branch> branches : frontier_.branches()) {
      if (!branches.empty()) tree_->report(branches, open);
    }
  }

  std::vector<const Domain*> open_domains() override {
    if (idle()) return {};
    if (frontier_.size() == 0) return {&waiting_.back().subproblem.domain()};
    if (closest_) context_.attack.improve(*std::exchange(closest_, std::nullopt));
    const Domain& whole = tree_->snapshot->domain();
    open_part_ = {.region = whole.region, .inputs = whole.inputs};
    for (const auto& [index, lemma] : std::views::zip(whole.cases, tree_->lemmas)) {
      if (!(lemma->bound() > 0)) open_part_.cases.push_back(index);
    }
    if (open_part_.proved()) return {};
    return {&open_part_};
  }

 private:
  void bound_root(Task task) {
    const Clock::time_point start = Clock::now();
    Subproblem& root = task.subproblem;
    if (const std::optional<Doubt> doubt = context_.consult(root, &Tactic::before_box)) {
      context_.coordinator.give_up(Method::neuron_splitting, doubt);
      return;
    }
    PassObserver unobserved;
    if (!root.proved()) context_.propagate(task, unobserved);
    if (!context_.stop.stop_requested() && std::ranges::any_of(context_.tactics, &Tactic::works_on_roots)) {
      const Schedule::Pause pause(context_.schedule);
      context_.consult(root, &Tactic::after_root);
    }
    start_tree(std::move(task), 0, std::max<Clock::duration>(Clock::now() - start, least_time_budget));
  }

  void tighten_case(Task task) {
    const Clock::time_point start = Clock::now();
    const double operations = bounder_.operations();
    CaseOptimum optimum = *task.optimum;
    tightener_.tighten(task.subproblem, optimum);
    // Splits that gain nothing here could go on for ever, so the tree takes over.
    if (!(optimum.bound > (1 - tuning::one_case::least_gain) * task.optimum->bound)) optimum.best_split.reset();
    task.bound = std::max(task.bound, optimum.proved);
    task.optimum = std::make_shared<CaseOptimum>(std::move(optimum));
    const Seconds time = Clock::now() - start;
    context_.statistics.add(1, bounder_.operations() - operations, time);
    start_tree(std::move(task), 0,
               std::chrono::ceil<Clock::duration>(tuning::one_case::share_of_plain_splitting * time));
  }

  /// Gives each case a task of its own, if tightening under the hardest one pays.
  bool separate_cases(Subproblem& subproblem, double share) {
    std::vector<CaseOptimum> optima = tightener_.optimise(subproblem);
    if (optima.empty()) return false;
    const CaseOptimum& hardest = *std::ranges::min_element(optima, {}, &CaseOptimum::bound);
    if (!tightener_.pays(context_.problem, subproblem.domain(), hardest)) return false;
    for (CaseOptimum& optimum : optima) {
      Task& task = waiting_.emplace_back(Task{.subproblem = std::exchange(subproblem, {}),
                                              .share = share / static_cast<double>(optima.size()),
                                              .bound = optimum.proved,
                                              .optimum = std::make_shared<CaseOptimum>(std::move(optimum))});
      if (task.subproblem.domain().cases.size() > 1) context_.prover.split_cases(task.subproblem, subproblem);
    }
    return true;
  }

  void split_in_two(Task lower) {
    Task upper{.share = lower.share /= 2, .bound = lower.bound, .optimum = lower.optimum};
    context_.prover.split(lower.subproblem, *lower.optimum->best_split, upper.subproblem);
    waiting_.push_back(std::move(lower));
    waiting_.push_back(std::move(upper));
  }

  /// Starts the branch tree of a subproblem that has been bounded, with one branch for each case.
  void start_tree(Task task, unsigned effort, Clock::duration time_budget) {
    Subproblem& subproblem = task.subproblem;
    const double share = task.share;
    frontier_.clear();
    tree_.reset();
    if (context_.prover.settle(subproblem)) {
      proved_share_ += share;
      return;
    }
    const std::size_t trees = std::clamp<std::size_t>(context_.problem.query.regions.size(), 1, context_.threads);
    std::shared_ptr<const Snapshot> snapshot = subproblem.snapshot();
    std::optional<LemmaSet> set =
        start_lemmas(snapshot, cases_of(snapshot->domain()), context_.memory / tuning::memory::bounding_divisor / trees,
                     context_.stop);
    if (!set && context_.stop.stop_requested()) {
      waiting_.push_back(std::move(task));
      return;
    }
    if (!set) {
      context_.coordinator.give_up(Method::neuron_splitting, std::nullopt);
      return;
    }
    tree_ = std::make_shared<BranchTree>();
    tree_->snapshot = std::move(snapshot);
    tree_->subnetwork = std::move(set->subnetwork);
    tree_->lemmas = std::move(set->lemmas);
    tree_->open_share = share;
    tree_->first_bound = task.bound;
    tree_->subproblem = std::move(subproblem);
    tree_->effort = effort;
    tree_->time_budget = time_budget;
    tree_->optimum = std::move(task.optimum);
    if (tree_->optimum) start_from(*tree_->optimum, tree_->subnetwork, set->roots.front());
    tree_->next_tightening = Clock::now() + tree_->time_budget;
    for (dual::Branch& branch : set->roots) {
      branch.share = share / static_cast<double>(set->roots.size());
      frontier_.push(std::move(branch));
    }
  }

  // Tightening and splitting take turns of growing length, so that neither can waste much more than the other needs.
  void tighten_if_due() {
    const Clock::time_point start = Clock::now();
    Clock::time_point due = tree_->next_tightening;
    if (start < due || !tree_->next_tightening.compare_exchange_strong(due, Clock::time_point::max())) return;
    std::unique_lock lock(tree_->mutex);
    Subproblem& subproblem = tree_->subproblem;
    if (tree_->optimum && tree_->optimum->best_split && !subproblem.proved()) {
      tree_->replaced = true;
      split_in_two({.subproblem = std::move(subproblem),
                    .share = tree_->open_share,
                    .bound = tree_->first_bound,
                    .optimum = tree_->optimum});
      return;
    }
    const std::size_t cases = subproblem.domain().cases.size();
    const unsigned effort = ++tree_->effort;
    const auto tighten = [&](Tactic& tactic, Findings& findings) {
      const Schedule::Pause pause(context_.schedule);
      tactic.tighten(subproblem, effort, findings);
    };
    const std::optional<Doubt> doubt = context_.consult([&] { return !subproblem.proved(); }, tighten);
    tree_->time_budget = tuning::tightening::turn_growth * std::max(tree_->time_budget, Clock::now() - start);
    if (doubt) {
      tree_->replaced = true;
      context_.coordinator.give_up(Method::neuron_splitting, doubt);
    } else if (!tree_->optimum && !subproblem.proved() && separate_cases(subproblem, tree_->open_share)) {
      tree_->replaced = true;
    } else if (subproblem.domain().cases.size() < cases || tree_->is_much_looser_than(subproblem.domain())) {
      tree_->replaced = true;
      Subproblem tighter = std::move(subproblem);
      lock.unlock();
      start_tree({.subproblem = std::move(tighter), .share = tree_->open_share, .bound = tree_->first_bound}, effort,
                 tree_->time_budget);
    } else {
      tree_->next_tightening = Clock::now() + tree_->time_budget;
    }
  }

  void bound_batch() {
    const Clock::time_point start = Clock::now();
    const double operations = bounder_.operations();
    frontier_.pop(dual::block_lanes, batch_);
    const bool is_first = !std::isfinite(batch_.front().parent_bound);
    const bool uses_hull = is_first || std::ranges::any_of(batch_, [](const dual::Branch& branch) {
                             return branch.lift > tuning::optimizer::least_lift * std::abs(branch.parent_bound);
                           });
    bounder_.bound(
        tree_->subnetwork, batch_,
        {.settings = is_first && !tree_->optimum ? tuning::optimizer::for_root : tuning::optimizer::for_branch,
         .rounds = tuning::optimizer::most_rounds,
         .only_positive = !uses_hull,
         .first_layer = uses_hull ? FirstLayer::hull : FirstLayer::chords});
    const auto open = std::span(open_).first(batch_.size());
    for (std::size_t lane = 0; lane < batch_.size(); ++lane) open[lane] = !(batch_[lane].leaf->bound() > 0);
    if (std::ranges::contains(open, true)) look_for_counterexamples(open);
    const dual::NeuronSplits splits = bounder_.choose_splits(tree_->subnetwork, batch_, open);
    context_.statistics.add(batch_.size(), bounder_.operations() - operations, Clock::now() - start);

    for (std::size_t lane = batch_.size(); lane-- > 0;) {
      dual::Branch& branch = batch_[lane];
      if (!open[lane]) {
        close(branch);
      } else if (splits[lane]) {
        dual::Branch upper = halve(branch, tree_->subnetwork, *splits[lane]);
        frontier_.push(std::move(branch));
        frontier_.push(std::move(upper));
      } else if (context_.stop.stop_requested()) {
        frontier_.push(std::move(branch));
      } else {
        decide(branch);
      }
    }
  }

  // The attack starts at once from a point that looks like a counterexample, and in its next turn from the nearest.
  void look_for_counterexamples(std::span<const bool> open) {
    const dual::Block violation = bounder_.solver().try_lowest_points();
    if (!closest_) closest_violation_ = infinity;
    for (std::size_t lane = 0; lane < batch_.size(); ++lane) {
      if (!open[lane] || !(violation[lane] < closest_violation_)) continue;
      closest_violation_ = violation[lane];
      closest_ = {.region = tree_->snapshot->domain().region,
                  .case_index = tree_->snapshot->domain().cases[batch_[lane].goal],
                  .inputs = bounder_.solver().lowest_point(lane)};
    }
    if (!closest_ || closest_violation_ > 0) return;
    context_.attack.improve(*closest_);
    context_.coordinator.propose(*std::exchange(closest_, std::nullopt), Origin::search);
  }

  void close(const dual::Branch& branch) {
    tree_->open_share -= branch.share;
    proved_share_ += branch.share;
    if (!branch.leaf->hand_in()) return;
    const std::scoped_lock lock(tree_->mutex);
    tree_->subproblem.apply({&tree_->lemmas[branch.goal], 1});
    context_.prover.settle(tree_->subproblem);
  }

  /// For a branch with nothing left to split.
  void decide(const dual::Branch& branch) {
    Leaf& leaf = *branch.leaf;
    const auto is_open = [&] { return !(leaf.bound() > 0); };
    std::optional<Doubt> doubt =
        context_.consult(is_open, [&](Tactic& tactic, Findings& findings) { tactic.decide(leaf, findings); });
    if (!doubt && is_open()) doubt = context_.try_exactly(leaf);
    if (doubt) {
      context_.coordinator.give_up(Method::neuron_splitting, doubt);
    } else {
      close(branch);
    }
  }

  WorkerContext& context_;
  std::deque<Task> waiting_;  // The newest comes next, and the oldest is passed on.
  std::shared_ptr<BranchTree> tree_;
  Frontier frontier_;
  BranchBounder bounder_;
  CaseTightener tightener_;
  std::vector<dual::Branch> batch_;
  std::array<bool, dual::block_lanes> open_{};
  Domain open_part_;
  std::optional<Candidate> closest_;  // The point nearest to a counterexample since the attack's last turn.
  double closest_violation_ = infinity;
  double proved_share_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> split_neurons(WorkerContext& context) { return std::make_unique<NeuronSplitting>(context); }

}  // namespace nir::verifier
