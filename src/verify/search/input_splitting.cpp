#include "src/verify/search/input_splitting.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <ranges>
#include <utility>

#include "src/verify/network/rounding.hpp"
#include "src/verify/resources/tuning.hpp"
#include "src/verify/search/split_chooser.hpp"

namespace nir::verifier {
namespace {

std::size_t task_bytes(const FusedNetwork& network) {
  return sizeof(Task) + (2 * sizeof(double) * (network.neuron_count + (2 * network.input_size())));
}

/// Well below the spacing of float32, halving a range no longer helps.
bool can_split(const Box& box, std::size_t input) {
  if (box.lower.empty()) return false;
  const double size = std::max(-box.lower[input], box.upper[input]);
  return box.upper[input] - box.lower[input] > (0x1p-32 * size) + 0x1p-160;
}

/// It works depth first, so that memory grows only with the depth, and on a stack whose tasks keep their storage, so
/// that it soon stops allocating.
class InputSplitting final : public Strategy {
 public:
  explicit InputSplitting(WorkerContext& context)
      : context_(context),
        propagator_(context.prover.propagator()),
        chooser_(propagator_),
        max_depth_(std::max(tuning::input_splitting::least_depth,
                            std::min(tuning::memory::most_stack_bytes,
                                     context.memory / context.threads / tuning::memory::open_domains_divisor) /
                                task_bytes(context.problem.fused))) {}

  bool idle() const override { return depth_ == 0; }
  std::vector<const Domain*> open_domains() override {
    std::vector<const Domain*> domains;
    for (const Task& task : std::span(stack_).first(depth_)) {
      if (!task.subproblem.proved()) domains.push_back(&task.subproblem.domain());
    }
    return domains;
  }

  double lowest_estimate() const override {
    return std::ranges::fold_left(std::span(stack_).first(depth_) | std::views::transform(&Task::bound), infinity,
                                  std::ranges::min);
  }

  void report(OpenWork& open) const override {
    for (const Task& task : std::span(stack_).first(depth_)) open.add(task);
  }

  void start(Task& task) override {
    std::swap(stack_.front(), task);
    depth_ = 1;
  }

  double advance() override {
    if (const std::optional<Doubt> doubt = work_on(stack_[depth_ - 1])) {
      context_.coordinator.give_up(Method::input_splitting, doubt);
      --depth_;
    }
    double proved = 0;
    while (depth_ > 0 && context_.prover.settle(stack_[depth_ - 1].subproblem)) proved += stack_[--depth_].share;
    return proved;
  }

  // The bottom of the stack is the largest task.
  void share_work() override {
    if (depth_ < 2) return;
    context_.coordinator.pass_on(Method::input_splitting, std::exchange(stack_.front(), {}));
    const auto tasks = std::span(stack_).first(depth_--);
    std::ranges::rotate(tasks, tasks.begin() + 1);
  }

 private:
  /// There is a doubt if the task is to be given up.
  std::optional<Doubt> work_on(Task& task) {
    Subproblem& subproblem = task.subproblem;
    const Domain& domain = subproblem.domain();
    std::optional<Doubt> doubt = context_.consult(subproblem, &Tactic::before_box);
    if (doubt || domain.proved()) return doubt;

    chooser_.begin(domain);
    context_.propagate(task, chooser_);
    if (domain.proved() || context_.stop.stop_requested()) return {};
    const auto open_cases = propagator_.open_cases();
    const Propagator::OpenCase& open = open_cases[context_.statistics.domains % open_cases.size()];
    if (open.constraint_count > 0) context_.attack.probe(domain, open.index, propagator_.linear_bounds(open).back());
    const std::size_t input = chooser_.choose(context_.problem.query);
    doubt = context_.consult(subproblem, &Tactic::after_box);
    if (doubt || domain.proved()) return doubt;

    const std::optional<InputSplit> where = split_point(domain, input);
    const bool splittable = where && depth_ < max_depth_;
    const bool stalled = !splittable || within_rounding(domain);
    // Clipping may just have left a sliver, which one more propagation closes. A true boundary stalls again.
    if (stalled && task.stalls++ == 0) return {};
    // Once one box has met a boundary, its neighbours will too, so each is tried exactly while the allowance lasts.
    met_boundary_ = met_boundary_ || stalled;
    if (met_boundary_) doubt = context_.try_exactly(subproblem, !splittable);
    if (splittable && !domain.proved()) split(*where);
    return doubt;
  }

  std::optional<InputSplit> split_point(const Domain& domain, std::size_t input) const {
    for (const auto& tactic : context_.tactics) {
      if (const auto where = tactic->split_input(domain, input)) return where;
    }
    if (!can_split(domain.inputs, input)) return std::nullopt;
    return InputSplit{.input = input, .at = std::midpoint(domain.inputs.lower[input], domain.inputs.upper[input])};
  }

  bool within_rounding(const Domain& domain) const {
    const auto touches = [&](const LinearBound& linear_bound) {
      return linear_bound.minimum(domain.inputs) > -tuning::input_splitting::stall_factor * linear_bound.tolerance;
    };
    return std::ranges::any_of(propagator_.open_cases(), [&](const Propagator::OpenCase& open) {
      return open.constraint_count == 0 || touches(propagator_.linear_bounds(open).back());
    });
  }

  void split(const InputSplit& where) {
    if (depth_ == stack_.size()) stack_.emplace_back();
    Task& lower = stack_[depth_ - 1];
    Task& upper = stack_[depth_++];
    context_.prover.split(lower.subproblem, where, upper.subproblem);
    upper.share = lower.share /= 2;
    upper.stalls = lower.stalls = 0;
    upper.bound = lower.bound;
    if (lower.subproblem.proved()) std::swap(lower, upper);
  }

  WorkerContext& context_;
  const Propagator& propagator_;
  SplitChooser chooser_;
  std::vector<Task> stack_{1};
  std::size_t depth_ = 0;  // The tasks from here on are spare.
  std::size_t max_depth_;
  bool met_boundary_ = false;
};

}  // namespace

std::unique_ptr<Strategy> split_inputs(WorkerContext& context) { return std::make_unique<InputSplitting>(context); }

std::size_t least_stack_bytes(const FusedNetwork& network) {
  return tuning::input_splitting::least_depth * task_bytes(network);
}

}  // namespace nir::verifier
