#include "src/verify/search/neuron_splitting.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "src/verify/certify/certificate.hpp"
#include "src/verify/dual/brancher.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/search/frontier.hpp"
#include "src/verify/search/trunk.hpp"

namespace nir::verifier {
namespace {

constexpr Method method = Method::neuron_splitting;

constexpr dual::Ascent first_ascent{.steps = 60, .first_rate = 0.4F, .last_rate = 0.02F, .enough = 0};
constexpr dual::Ascent later_ascent{.steps = 8, .first_rate = 0.5F, .last_rate = 0.08F, .enough = 0};

constexpr int most_rounds = 5;

constexpr auto least_patience = std::chrono::milliseconds(20);

class Unobserved final : public PassObserver {
 public:
  void narrowed(const BackSubstitution& /*pass*/, std::size_t /*stage*/, std::span<const Neuron> /*neurons*/) override {
  }
  void implied(const BackSubstitution& /*pass*/, std::span<const std::size_t> /*planes*/) override {}
};

std::vector<dual::Goal> goals_of(const Query& query, const Domain& domain) {
  std::vector<dual::Goal> goals;
  for (const std::uint32_t index : domain.cases) {
    dual::Goal& goal = goals.emplace_back();
    for (const std::uint32_t constraint : query.regions[domain.region].cases[index]) {
      goal.constraints.push_back(&query.constraints[constraint]);
    }
  }
  return goals;
}

class NeuronSplitting final : public Strategy {
 public:
  explicit NeuronSplitting(Workshop& workshop)
      : shop_(workshop), frontier_(workshop.memory / workshop.threads / 4), solver_(workshop.stop) {}

  bool idle() const override { return !has_root_ && frontier_.size() == 0; }

  void start(Task& task) override {
    frontier_.clear();
    if (const std::shared_ptr<Bough> bough = std::move(task.bough)) {
      adopt(std::move(bough->trunk));
      for (dual::Branch& branch : bough->branches) frontier_.push(std::move(branch));
    } else {
      std::swap(root_, task);
      has_root_ = true;
    }
  }

  double advance() override {
    proved_share_ = 0;
    if (std::exchange(has_root_, false)) {
      examine_root();
    } else if (trunk_->replaced) {
      frontier_.clear();
    } else {
      bound_batch();
      if (frontier_.size() > 0 && !frontier_.is_shrinking()) tighten_if_due();
    }
    return proved_share_;
  }

  void share_work() override {
    if (frontier_.size() <= dual::block_lanes) return;
    shop_.coordinator.pass_on(method, {.bough = std::make_shared<Bough>(trunk_, frontier_.take_half())});
  }

  std::span<const Task> open_tasks() override {
    if (has_root_) return {&root_, 1};
    if (frontier_.size() == 0) return {};
    if (lead_) shop_.hunter.improve(*std::exchange(lead_, std::nullopt));
    const Domain open = trunk_->open_part();
    root_.domain = {.region = open.region, .cases = open.cases, .inputs = open.inputs};
    return {&root_, open.proved() ? 0UZ : 1UZ};
  }

 private:
  void adopt(std::shared_ptr<Trunk> trunk) {
    if (trunk == trunk_) return;
    trunk_ = std::move(trunk);
    if (!certificate_) certificate_.emplace(shop_.problem.fused);
    certificate_->set_ranges(trunk_->domain.inputs, trunk_->domain.neurons);
  }

  void examine_root() {
    const Clock::time_point start = Clock::now();
    Domain& domain = root_.domain;
    const std::string_view reason =
        shop_.consult(domain, [&](Tactic& tactic, Findings& findings) { tactic.before_box(domain, findings); });
    if (!reason.empty()) {
      shop_.coordinator.give_up(method, reason);
      return;
    }
    Unobserved nobody;
    if (!domain.proved()) shop_.examine(domain, nobody);
    plant(std::move(domain), root_.share, 0, Clock::now() - start);
  }

  /// Makes a trunk of an examined domain, with one branch for each case.
  void plant(Domain domain, double share, unsigned effort, Clock::duration patience) {
    frontier_.clear();
    trunk_.reset();
    if (domain.proved()) {
      proved_share_ += share;
      return;
    }
    const std::size_t trunks = std::clamp<std::size_t>(shop_.problem.query.regions.size(), 1, shop_.threads);
    std::optional<dual::Subnetwork> subnetwork = dual::extract(
        shop_.problem.fused, domain, goals_of(shop_.problem.query, domain), shop_.memory / 2 / trunks, shop_.stop);
    if (!subnetwork) {
      shop_.coordinator.give_up(method, {});
      return;
    }
    const std::size_t goals = domain.cases.size();
    patience = std::max<Clock::duration>(patience, least_patience);
    adopt(std::make_shared<Trunk>(std::move(domain), std::move(*subnetwork),
                                  std::vector<std::atomic<std::size_t>>(goals), share, false, Clock::now() + patience,
                                  effort, patience));
    for (std::size_t goal = 0; goal < goals; ++goal) {
      dual::Branch branch = dual::whole_domain(trunk_->subnetwork, goal);
      branch.share = share / static_cast<double>(goals);
      trunk_->open_branches[goal] = 1;
      frontier_.push(std::move(branch));
    }
  }

  // Tightening and splitting take turns of growing length, so that neither can waste much more than the other needs.
  void tighten_if_due() {
    const Clock::time_point start = Clock::now();
    Clock::time_point due = trunk_->next_tightening;
    if (start < due || !trunk_->next_tightening.compare_exchange_strong(due, Clock::time_point::max())) return;
    Domain domain = trunk_->open_part();
    const std::size_t cases = domain.cases.size();
    const unsigned effort = ++trunk_->effort;
    {
      const Schedule::Loan loan(shop_.schedule);
      shop_.consult(domain, [&](Tactic& tactic, Findings& findings) { tactic.tighten(domain, effort, findings); });
    }
    trunk_->patience = 2 * std::max(trunk_->patience, Clock::now() - start);
    if (domain.cases.size() < cases || trunk_->is_much_looser_than(domain)) {
      trunk_->replaced = true;
      plant(std::move(domain), trunk_->open_share, effort, trunk_->patience);
    } else {
      trunk_->next_tightening = Clock::now() + trunk_->patience;
    }
  }

  void bound_batch() {
    const Clock::time_point start = Clock::now();
    const double operations = solver_.operations() + certificate_->operations();
    frontier_.pop(dual::block_lanes, batch_);
    solver_.load(trunk_->subnetwork, batch_);
    climb();
    const auto open = std::span(open_).first(batch_.size());
    certify(open);
    dual::Forks forks;
    if (std::ranges::contains(open, true)) {
      follow_leads(open);
      forks = dual::choose_forks(solver_, trunk_->subnetwork, batch_, open, shop_.stop);
    }
    shop_.tally.add(batch_.size(), solver_.operations() + certificate_->operations() - operations,
                    Clock::now() - start);
    for (std::size_t lane = batch_.size(); lane-- > 0;) {
      if (!open[lane]) {
        close(batch_[lane]);
      } else if (forks[lane]) {
        split(std::move(batch_[lane]), *forks[lane]);
      } else {
        decide(batch_[lane]);
      }
    }
  }

  // A half cannot have a lower optimum than the whole. Where many seem to, the steps were too coarse.
  void climb() {
    dual::Ascent ascent = std::isfinite(batch_.front().parent_bound) ? later_ascent : first_ascent;
    for (int round = 0; round < most_rounds; ++round) {
      solver_.climb(ascent);
      std::size_t fallen = 0;
      for (std::size_t lane = 0; lane < batch_.size(); ++lane) {
        if (solver_.bound(lane) < std::min(0.0F, batch_[lane].parent_bound)) ++fallen;
      }
      if (4 * fallen <= batch_.size()) return;
      ascent.first_rate /= 4;
      ascent.last_rate /= 4;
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
      solver_.claim(lane, batch_[lane], claims_[count]);
      lanes[count++] = lane;
    }
    const std::span<const double> bounds = certificate_->prove(std::span(claims_).first(count));
    for (std::size_t i = 0; i < count; ++i) open[lanes[i]] = !(bounds[i] > 0);
  }

  // The attack starts at once from a point that looks like a counterexample, and in its next turn from the nearest.
  void follow_leads(std::span<const bool> open) {
    const dual::Block excess = solver_.try_lowest_points();
    if (!lead_) lead_excess_ = infinity;
    for (std::size_t lane = 0; lane < batch_.size(); ++lane) {
      if (!open[lane] || !(dual::get(excess, lane) < lead_excess_)) continue;
      lead_excess_ = dual::get(excess, lane);
      lead_ = {.region = trunk_->domain.region,
               .case_index = trunk_->domain.cases[batch_[lane].goal],
               .inputs = solver_.lowest_point(lane)};
    }
    if (!lead_ || lead_excess_ > 0) return;
    shop_.hunter.improve(*lead_);
    shop_.coordinator.propose(*std::exchange(lead_, std::nullopt), Origin::search);
  }

  void close(const dual::Branch& branch) {
    --trunk_->open_branches[branch.goal];
    trunk_->open_share -= branch.share;
    proved_share_ += branch.share;
  }

  void split(dual::Branch branch, const dual::Fork& fork) {
    ++trunk_->open_branches[branch.goal];
    branch.share /= 2;
    branch.parent_bound = branch.bound;
    std::array halves{branch, std::move(branch)};
    for (const std::size_t half : {0UZ, 1UZ}) {
      halves[half].narrow(fork.slot, fork.halves[half]);
      halves[half].bound += fork.gains[half];
      frontier_.push(std::move(halves[half]));
    }
  }

  /// For a branch with nothing left to split.
  void decide(const dual::Branch& branch) {
    Domain domain = trunk_->domain_of(branch);
    std::string_view reason =
        shop_.consult(domain, [&](Tactic& tactic, Findings& findings) { tactic.decide(domain, true, findings); });
    if (reason.empty() && !domain.proved()) reason = shop_.settle(method, domain, true);
    if (reason.empty()) {
      close(branch);
    } else {
      shop_.coordinator.give_up(method, reason);
    }
  }

  Workshop& shop_;
  Task root_;
  bool has_root_ = false;
  std::shared_ptr<Trunk> trunk_;
  Frontier frontier_;
  dual::Solver solver_;
  std::optional<Certificate> certificate_;
  std::vector<dual::Branch> batch_;
  std::array<bool, dual::block_lanes> open_{};
  std::array<Claim, dual::block_lanes> claims_;
  std::optional<Candidate> lead_;  // The point nearest to a counterexample since the attack's last turn.
  double lead_excess_ = infinity;
  double proved_share_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> split_neurons(Workshop& workshop) { return std::make_unique<NeuronSplitting>(workshop); }

}  // namespace nir::verifier
