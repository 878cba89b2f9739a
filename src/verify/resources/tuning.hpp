#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

// The numbers that steer the verifier's heuristics. They decide how soon a query is answered, or whether it is, and
// never whether an answer is right. Error bounds and tolerances stay beside their derivations.
namespace nir::verifier::tuning {

struct Range {
  double least = 0;
  double most = 0;
};

/// A run of gradient ascent, whose learning rate decays geometrically.
struct OptimizerSettings {
  int steps = 20;
  float first_learning_rate = 0.5F;
  float last_learning_rate = 0.1F;
  /// It ends early when every bound is above this.
  float enough = std::numeric_limits<float>::infinity();
};

/// How the threads' time is divided between the attack and the two kinds of branch and bound.
namespace schedule {

/// Input splitting starts with up to so many free inputs: its boxes are cheap, but their number is exponential.
inline constexpr std::size_t most_inputs_to_split = 20;
/// The same in a quantized model, whose inputs have few values each and whose boxes end in enumeration.
inline constexpr std::size_t most_quantized_inputs_to_split = 40;
/// Seconds that input splitting runs alone if it starts. Its rival has a dear set-up, so it is slow to join.
inline constexpr double input_splitting_head_start = 1;
/// The same for neuron splitting. Trying a few boxes costs little, so its rival joins soon.
inline constexpr double neuron_splitting_head_start = 0.02;
/// The second method's fraction of the time for proofs: insurance against a wrong first choice, at the first's cost.
inline constexpr double second_method_share = 0.1;
/// Its fraction while it has a decisive lead. The rest keeps the first method going in case the estimate is wrong.
inline constexpr double leading_method_share = 0.75;
/// How many times as soon it must promise to finish. Less reacts sooner, but also to noise.
inline constexpr double decisive_lead = 4;
/// The attack's fraction of all time in the long run: late counterexamples against the speed of proofs.
inline constexpr double attack_share = 0.1;
/// Its fraction of the time and of the threads during its head start, by which easy proofs are delayed.
inline constexpr double largest_attack_share = 0.5;
/// Seconds that it gets beyond its share, since most counterexamples are found early.
inline constexpr double attack_head_start = 0.5;
/// With up to so many free inputs proofs are often quick, so the head start begins short and grows.
inline constexpr std::size_t most_inputs_for_short_head_start = 20;
/// Seconds at which it then begins: easy counterexamples against easy proofs.
inline constexpr double short_attack_head_start = 0.004;
/// The fraction of the elapsed time by which it grows: harder counterexamples against harder proofs.
inline constexpr double attack_head_start_growth = 0.1;
/// Seconds after which it stops growing, so that long proofs pay only the usual share.
inline constexpr double most_attack_head_start_growth = 1;
/// The length of a worker's turn: following the shares closely against contention for the schedule's lock.
inline constexpr int turn_microseconds = 500;
/// How long a worker waits for a task before it does something else: idle time against a late start on the task.
inline constexpr int wait_microseconds = 500;
/// A method ends after giving up so many tasks: a prompt `unknown` against a late counterexample.
inline constexpr std::size_t most_tasks_given_up = 256;
/// A search that can prove no more ends at this multiple of its time so far: a better witness against waiting.
inline constexpr double winding_down_factor = 2;
/// Where precision is lost, the share of the time left for a proof with noise: that proof against one in float32.
inline constexpr double share_with_noise = 0.75;

}  // namespace schedule

/// Each divisor gives one use its part of the memory limit, at the cost of the others.
namespace memory {

/// For the threads' own buffers. With less, fewer threads run.
inline constexpr std::size_t buffers_divisor = 2;
/// For subnetworks, tightening and linear programs. With less, the largest are skipped.
inline constexpr std::size_t bounding_divisor = 2;
/// For open boxes, and again for open branches. With less, boxes are given up and branches go depth first sooner.
inline constexpr std::size_t open_domains_divisor = 4;
/// For the leaves of the split trees that tighten bounds. With less, they make fewer splits.
inline constexpr std::size_t leaves_divisor = 8;
/// A cap on the same, however much memory there is.
inline constexpr std::size_t most_bytes_for_leaves = 128 << 20;
/// A cap on one thread's open boxes: depth against memory.
inline constexpr std::size_t most_stack_bytes = std::size_t{256} << 20;
/// A cap on one of alpha-CROWN's subnetworks: optimised bounds for large networks against memory.
inline constexpr std::size_t most_subnetwork_bytes = std::size_t{256} << 20;
/// Weights in one task's linear bounds. More lets more cases use the same pre-activation bounds.
inline constexpr std::size_t most_weights_in_task = std::size_t{1} << 22;
/// Constraints in one task, with the same trade.
inline constexpr std::size_t most_constraints_in_task = 1024;

}  // namespace memory

/// Projected gradient descent (PGD). Step sizes are fractions of the width of the box.
namespace attack {

/// Steps of an ordinary descent: convergence against the number of restarts.
inline constexpr int steps = 30;
/// With more inputs, descents vary in length and initialisation. With fewer, more restarts do better.
inline constexpr std::size_t most_inputs_for_plain_descents = 16;
/// How often the longest descents double the steps. Every length gets the same time.
inline constexpr int most_doublings = 4;
/// With up to so many inputs, descents use no momentum and also try finer steps: precision against speed.
inline constexpr std::size_t most_inputs_without_momentum = 16;
/// With up to so many neurons, the widest batch stays in the L2 cache.
inline constexpr std::size_t most_neurons_for_wide_batch = 3000;
/// Starts in a batch for a larger network: the use of each loaded weight against cache misses.
inline constexpr std::size_t small_batch = 16;
/// Steps after a case is met: a wider margin against a prompt answer.
inline constexpr int steps_after_success = 30;
/// The fraction of a descent spent on output diversification, and not on its case.
inline constexpr double diversifying_share = 0.2;
/// A violation below this fraction of its terms is measured again in float64: missed points against time.
inline constexpr double float32_noise = 1e-4;
/// The first step of a random start: small ones search nearby, large ones cross the box.
inline constexpr Range log2_step_size{.least = -4, .most = -1};
/// The same with few inputs, where counterexamples can be tiny.
inline constexpr Range log2_step_size_without_momentum{.least = -7, .most = -1};
/// Random starts draw from these: momentum passes over kinks, and overshoots small valleys.
inline constexpr std::array momenta{0.0, 0.5, 0.9, 0.9};
/// Starts are drawn this far beyond the box and clamped: its faces, where extremes often lie, against its inside.
inline constexpr double overhang = 0.25;
/// The last step, relative to the first, of a short descent: precision against distance covered.
inline constexpr double largest_last_step = 0.05;
/// The same for a long descent is this over its number of steps.
inline constexpr double last_step_times_steps = 1.5;
/// The gradient that inactive neurons pass at first: turning them on against following the true gradient.
inline constexpr Range log2_leak{.least = -7, .most = -3};
/// The leak is gone after one over this of a descent, which leaves the rest to the true gradient.
inline constexpr double leak_decay = 1.5;
/// Without gradients, a random step is up to so many step sizes long: exploring against refining.
inline constexpr float random_step_factor = 4;
/// Of a jump's surrogate gradient, over the layer's mean `|z|`: neurons about to flip against those farther off.
inline constexpr std::array surrogate_widths{0.05, 0.1, 0.2, 0.4};
/// The first step from the centre of a box: reaching its faces against searching near the centre.
inline constexpr double centre_step_size = 0.25;
/// The momentum of that descent, with the trade of `momenta`.
inline constexpr double centre_momentum = 0.5;
/// A start takes the best of 2^k random cases, with k below this: promising cases against neglected ones.
inline constexpr std::size_t tournament_sizes = 6;
/// One start in so many of a plain batch is near the best point so far: exploiting against exploring.
inline constexpr std::size_t near_best_divisor = 4;
/// The fraction of that point's coordinates that are drawn anew: keeping its gains against leaving its valley.
inline constexpr Range log2_share_redrawn{.least = -6, .most = -1};
/// The first step from there, with the same trade.
inline constexpr Range log2_step_size_near_best{.least = -6, .most = -2};
/// Its momentum is either end of this, with the trade of `momenta`.
inline constexpr Range momentum_near_best{.least = 0.5, .most = 0.9};
/// First steps that widen a candidate's margin. A wider range fits more distances, with fewer starts for each.
inline constexpr Range log2_step_size_to_improve{.least = -20, .most = -2};

}  // namespace attack

/// Bound propagation.
namespace crown {

/// With up to so many inputs, a pass ends with a coefficient on each, which is cheaper than tracking which have one.
inline constexpr std::size_t most_inputs_for_dense_pass = 32;
/// With up to so many, the first layer also gets a pass. IBP is exact there, so it gains only what cuts say.
inline constexpr std::size_t most_inputs_for_first_layer_pass = 32;
/// With up to so many, a box keeps linear bounds as cuts, whose cost grows with the square of the inputs.
inline constexpr std::size_t most_inputs_for_cuts = 32;
/// Cuts that a box keeps: tighter clipping against time and memory for each box.
inline constexpr std::size_t most_cuts = 32;
/// How many of the latest also tighten pre-activation bounds: fewer boxes against dearer ones.
inline constexpr std::size_t most_cuts_used = 8;
/// A cap on cuts used times inputs squared, with the same trade.
inline constexpr std::size_t cut_work_per_neuron = 1024;
/// A pass from more than one in so many of a convolution's rows takes all columns, which saves listing them.
inline constexpr std::size_t dense_rows_divisor = 4;
/// Passes that justify one more thread: parallel work against the cost of starting it.
inline constexpr std::size_t passes_per_thread = 8;
/// A factor's range is tightened only if it is wider than this, relative to its size. Less is mostly rounding.
inline constexpr double least_relative_width = 1e-6;
/// If rounding may grow beyond this, a layer's terms are measured: one more product against a tighter bound.
inline constexpr double most_unmeasured_rounding = 1e-5;
/// Rounds that fit the first layer's convex hull: a tighter bound against three more products each.
inline constexpr int hull_rounds = 3;
/// The hull is used for a range that is at least this fraction of its IBP range. Below that the chord is better.
inline constexpr double least_width_for_hull = 0.98;

}  // namespace crown

/// The forward pass, which comes before any search in a large network.
namespace forward {

/// Neurons times the weights before them, from which it is tried: a quick proof against the delay of a search.
inline constexpr double least_backward_work = 4e10;
/// What the centre and its error cost, counted in generators.
inline constexpr double generators_per_centre = 8;
/// Forms get compensated sums where an error grows by more than this: three times the work against a tiny error.
inline constexpr double least_gain_to_compensate = 1e12;
/// It gives up at so many unstable neurons: a late proof against time.
inline constexpr std::uint32_t most_unstable = 2048;
/// But not before it has so many for each input that varies, with the same trade.
inline constexpr std::uint32_t unstable_per_input = 8;
/// Beyond `most_unstable`, it gives up if more than one neuron in so many of a layer is, with the same trade.
inline constexpr std::size_t unstable_divisor = 10;
/// It also gives up where the ranges of a layer are so many times as wide as its centres are large.
inline constexpr double widest = 1;
/// Unless they are narrower than this altogether, as in a layer whose centres are all zero.
inline constexpr double least_spread = 1;
/// Before rows with so many terms, the errors of curves get generators: cancellation against longer forms.
inline constexpr double least_mixed_terms = 4;
/// But only in a layer with up to so many neurons.
inline constexpr std::size_t most_errors_to_name = 1024;
/// It gives up at a layer of products with more coefficients, since their gaps grow with the forms: a proof against
/// time.
inline constexpr std::size_t most_coefficients_of_products = 1UZ << 24;
/// Corners of a box that are run as possible counterexamples.
inline constexpr std::size_t most_corners = 3;
/// Runs that measure the outputs' sizes, if their least ones leave no room for rounding.
inline constexpr std::size_t samples = 2;

}  // namespace forward

/// Branch and bound over the inputs.
namespace input_splitting {

/// With more free inputs, branching scores cost too much, and this method joins only if the other gives up.
inline constexpr std::size_t most_scored_inputs = 128;
/// The weight of a linear bound's own slope in a branching score, against that of the relaxations' gaps.
inline constexpr double slope_weight = 0.1;
/// The depth that a thread may always reach: useful work against the number of threads that fit the memory.
inline constexpr std::size_t least_depth = 16;
/// A bound within so many times the last layer's rounding of zero has stalled: exact arithmetic against splits.
inline constexpr double stall_factor = 256;

}  // namespace input_splitting

/// Gradient ascent on alpha and beta, and the choice of a neuron to split.
namespace optimizer {

/// For a tree's roots: a long run, since every branch starts from its result.
inline constexpr OptimizerSettings for_root{
    .steps = 60, .first_learning_rate = 0.4F, .last_learning_rate = 0.02F, .enough = 0};
/// For a branch, from its parent's values: fewer branches against dearer ones.
inline constexpr OptimizerSettings for_branch{
    .steps = 8, .first_learning_rate = 0.5F, .last_learning_rate = 0.08F, .enough = 0};
/// For the open cases, before and after tightening: better scores and bounds against time.
inline constexpr OptimizerSettings for_cases{.steps = 30, .first_learning_rate = 0.5F, .last_learning_rate = 0.05F};
/// For pre-activation bounds at the first stall: tightness against the delay of an easy proof.
inline constexpr OptimizerSettings for_first_tightening{.steps = 10};
/// The same at later stalls, when the proof is known to be hard.
inline constexpr OptimizerSettings for_later_tightening{.steps = 20};
/// For the many neurons that unstable steps depend on: deciding a step against time.
inline constexpr OptimizerSettings for_steps{.steps = 6};
/// For a branch of a pre-activation bound: the gain of each split against their number.
inline constexpr OptimizerSettings for_tightening_branch{
    .steps = 10, .first_learning_rate = 0.3F, .last_learning_rate = 0.05F};
/// For `BoundMethod::alpha`: tightness against time.
inline constexpr OptimizerSettings for_reported_bounds{
    .steps = 16, .first_learning_rate = 0.5F, .last_learning_rate = 0.1F};
/// How often a batch is optimised again with finer steps: recovering lost bounds against time.
inline constexpr int most_rounds = 5;
/// That happens if more than one bound in so many is below its parent's: wasted rounds against weak bounds.
inline constexpr std::size_t fallen_divisor = 4;
/// How much finer each round is: overshooting again against barely moving.
inline constexpr float learning_rate_divisor = 4;
/// Adamax's beta1: smoothing the gradient against following it in a run of few steps.
inline constexpr float momentum_decay = 0.5F;
/// Adamax's beta2: steady steps against recovering from one large gradient.
inline constexpr float peak_decay = 0.9F;
/// Beta's learning rate over alpha's: fast convergence against overshooting.
inline constexpr float beta_rate = 1.5F;
/// The same for the logarithm of a constraint's weight.
inline constexpr float weight_rate = 3;
/// A floor on a constraint's weight: its chance to come back against what it costs the bound.
inline constexpr float least_weight = 1e-5F;
/// A cap on a weight's fall, relative to the fastest rise: dropping a constraint soon against dropping it wrongly.
inline constexpr float steepest_weight_drop = 2;
/// Candidates of filtered strong branching: better splits against two passes for each.
inline constexpr std::size_t shortlist_length = 8;
/// With curves, what a candidate must score: a surprising gain against splitting what no longer matters.
inline constexpr float least_share_of_best_score = 0.03F;
/// Gain beyond what closes a half counts one in so many: closing one half amply against helping both.
inline constexpr double surplus_gain_divisor = 10;
/// Branches are checked with the first layer's hull while it adds this share of their gap: fewer against dearer ones.
inline constexpr float least_lift = 0.02F;
/// Batches of alpha-CROWN on one subnetwork: fewer extractions against larger subnetworks.
inline constexpr std::size_t batches_per_subnetwork = 4;
/// Branches taken lowest bound first. More finds counterexamples a little sooner, and falls out of the caches.
inline constexpr std::size_t most_best_first_branches = 1UZ << 13;

}  // namespace optimizer

/// Tightening pre-activation bounds when neuron splitting stalls. The effort is the number of stalls.
namespace tightening {

/// Neurons are split for at least so long first: easy proofs against hard ones.
inline constexpr int first_turn_milliseconds = 20;
/// Each turn of splitting is so many times as long as the last turn of either kind: lost trees against loose bounds.
inline constexpr int turn_growth = 2;
/// None is done while the open branches are below this fraction of their peak, since the tree may soon close.
inline constexpr double shrinking_frontier = 0.75;
/// A tree starts again if some layer's ranges shrink to this fraction: tighter bounds against the work lost.
inline constexpr double width_worth_a_restart = 0.98;
/// The last effort at which alpha-CROWN runs: its falling gains against time for splitting.
inline constexpr unsigned greatest_effort = 8;
/// Neurons that it optimises at the first effort: tightness against time.
inline constexpr std::size_t first_neuron_count = 1024;
/// How often each further effort doubles them, with the same trade.
inline constexpr unsigned neuron_count_doublings = 2;
/// From the second effort on, the bounds also get splits: this many, divided by the weights that each passes.
inline constexpr double first_splitting_work = 1e8;
/// The factor on that work at each further effort: tightness against time.
inline constexpr double splitting_growth = 3;
/// What a split costs apart from its weights, counted in weights. It keeps small networks from too many splits.
inline constexpr std::size_t split_overhead = 20'000;
/// The arguments of unstable steps are tightened before any split, if there are up to so many: a proof against delay.
inline constexpr std::size_t most_arguments_of_steps = 2048;

}  // namespace tightening

/// Branch and bound on one case, with its pre-activation bounds tightened under that case in every branch.
namespace one_case {

/// It is tried if a case's gap is within so many times what the inputs can move it by: a late start against a trial.
inline constexpr float widest_gap = 4;
/// The neurons that are tightened make up this share of what all cost the case: tightness against time.
inline constexpr double share_of_cost = 0.8;
/// A cap on their ends times the weights that each passes, with the same trade.
inline constexpr std::size_t most_work = 200'000'000;
/// A round that leaves more than this share of the gap is the last: another round against a split.
inline constexpr float least_progress = 0.9F;
/// The case's multiplier at first, over a range's width and times the case's room. Each step may double it.
inline constexpr double first_multiplier = 0.25;
/// For an end of a range. It starts from the case's own parameters, so more steps gain little.
inline constexpr OptimizerSettings for_neurons{.steps = 3, .first_learning_rate = 0.2F, .last_learning_rate = 0.04F};
/// For the case, after each round: its bound against time.
inline constexpr OptimizerSettings for_case{.steps = 8, .first_learning_rate = 0.3F, .last_learning_rate = 0.02F};
/// For the halves of the candidates for a split: a good choice against time.
inline constexpr OptimizerSettings for_halves{.steps = 10, .first_learning_rate = 0.4F, .last_learning_rate = 0.04F};
/// What a half is taken to gain at least, as a share of the gap: helping both halves against closing one.
inline constexpr float least_gain = 0.01F;
/// Plain splitting then gets this share of that time to close the branch: cheap branches against strong ones.
inline constexpr double share_of_plain_splitting = 0.5;

}  // namespace one_case

/// Linear programs, whose size is their number of weights.
namespace lp {

/// They tighten once, at this effort, since two for each neuron cost as much as thousands of splits.
inline constexpr unsigned tightening_effort = 6;
/// The largest that is solved twice for each neuron: tightness against time.
inline constexpr std::size_t weights_to_tighten = 10'000;
/// The largest that is solved once for each case after that.
inline constexpr std::size_t weights_after_tightening = 20'000;
/// The largest for a fully split branch: completeness against time and memory.
inline constexpr std::size_t weights_at_last_chance = 4'000'000;
/// Simplex iterations for each row and column: finishing a slow program against cycling.
inline constexpr int iterations_per_line = 20;

}  // namespace lp

/// Budgets of rational arithmetic, in operations. Running out of one leaves a question open.
namespace exact {

/// A thread's allowance at first: deciding a boundary at once against delaying the splits.
inline constexpr std::int64_t first_allowance = 100'000;
/// What each box adds to it, which sets the fraction of the time that exact arithmetic can take.
inline constexpr std::int64_t allowance_per_box = 2;
/// For a domain that would otherwise be given up: completeness against time.
inline constexpr std::int64_t last_chance = 2'000'000;
/// For checking that a counterexample holds over the reals, which delays `sat`.
inline constexpr std::int64_t to_confirm = 400'000;
/// For the cases of a region that contradict themselves: closing them at once against delaying the splits.
inline constexpr std::int64_t for_contradictions = 100'000;
/// For one point of an integer box: completeness against time.
inline constexpr std::int64_t for_lattice_point = 1'000'000;
/// For a point that bounds cannot prove in float32: giving up wrongly against giving up late.
inline constexpr std::int64_t for_margin_probe = 200'000;
/// Nested splits in one exact solution: completeness against the depth of the recursion.
inline constexpr std::size_t most_splits = 64;

}  // namespace exact

/// Running points in place of bounding boxes.
namespace enumeration {

/// A box with up to so many points for each neuron is run at once, since bounding it costs about as much.
inline constexpr double points_per_neuron_before_bounds = 1;
/// The same once bounds have failed: running the points against bounding more halves.
inline constexpr double points_per_neuron_after_bounds = 16;
/// Neurons run between two looks at the stop token: overhead against a prompt stop.
inline constexpr std::size_t neurons_per_batch = std::size_t{1} << 18;
/// Ties at which one run follows both codes. Each keeps the enclosure tight, and may double the runs.
inline constexpr std::size_t most_ties = 6;
/// Ties are followed in quantizers with fewer codes. One code of a 32-bit sum is not worth another run.
inline constexpr double most_codes_to_fork = 0x1p17;
/// Combinations of steps before an opaque layer. With more the box is halved, which also spreads the work.
inline constexpr double most_step_values = 300;
/// Halvings in search of an input that gives one combination: finding it against time.
inline constexpr int most_halvings = 200;
/// That input keeps one part in so many of a step's range from its jumps: a robust point against none.
inline constexpr double step_margin_divisor = 64;

}  // namespace enumeration

/// Looking for a point at which rounding alone prevents a proof.
namespace margin_probe {

/// Boxes between two probes: giving up early against slowing a proof.
inline constexpr std::size_t boxes_per_probe = 64;
/// Neurons evaluated in random runs once there is such a point: `sat` in place of `unknown` against time.
inline constexpr std::size_t neurons_to_run = 1 << 20;
/// A floor on those runs, for a large network.
inline constexpr std::size_t least_runs = 16;
/// A cap on them, for a small one.
inline constexpr std::size_t most_runs = 1024;
/// As `attack::overhang`.
inline constexpr double overhang = 1.0 / 3;

}  // namespace margin_probe

/// Bisection on a threshold, for the largest difference or a robust radius.
namespace bracket {

/// The factor between thresholds while an end is zero or infinite: fewer searches against a wider first bracket.
inline constexpr double threshold_growth = 4;
/// The time for each threshold at first: deciding it against moving on to an easier one.
inline constexpr double first_seconds = 0.05;
/// The factor on that time once the easy thresholds are used up: repeated work against overshooting.
inline constexpr double time_growth = 4;
/// Once undecided thresholds span this, in natural logarithms, more time does better than more thresholds.
inline constexpr double widest_open_span = 5;

}  // namespace bracket

/// Many points of a classifier.
namespace robustness {

/// Points in one joint attack: full batches against spreading the work over threads.
inline constexpr std::ptrdiff_t points_attacked_together = 32;
/// Groups of them, for each thread, that are taken through every stage together: full threads against early results.
inline constexpr std::size_t groups_per_round = 4;
/// Classes that it tries for each point: early counterexamples against time.
inline constexpr std::size_t rivals_attacked = 2;
/// Its steps, with the same trade.
inline constexpr int attack_steps = 20;
/// A point's first turn while others wait: deciding it against reaching the easy ones.
inline constexpr double first_seconds = 0.1;
/// The factor on each further turn: repeated work against fairness.
inline constexpr double time_growth = 4;
/// The first radius tried is a point's scale over this. A poor guess costs a few searches.
inline constexpr double first_radius_divisor = 64;

}  // namespace robustness

/// Running models at random points.
namespace sampling {

/// Runs of two models before a proof is tried: a good first threshold against delay.
inline constexpr std::size_t first_runs = 256;
/// A cap on their time.
inline constexpr double first_seconds = 0.25;
/// Runs where nothing can be proved: a larger observed difference against time.
inline constexpr std::size_t runs_without_a_proof = 20'000;
/// A cap on their time.
inline constexpr double seconds_without_a_proof = 5;
/// Fresh points before every second one is a move from the best: exploring against refining.
inline constexpr std::size_t first_fresh_runs = 8;
/// As `attack::overhang`.
inline constexpr double overhang = 0.25;
/// One run in so many is at a corner, where a nearly linear difference is largest. It must be even, and above two.
inline constexpr std::size_t corner_period = 4;
/// The overhang of those runs, which leaves almost no coordinate inside.
inline constexpr double corner_overhang = 1000;
/// The fraction of the way from the best point to a random one: refining against exploring.
inline constexpr Range log2_move{.least = -6, .most = 0};
/// Runs that look for a quantizer that saturates: seeing it happen against time.
inline constexpr int saturation_runs = 64;
/// As `attack::overhang`, for those runs.
inline constexpr double saturation_overhang = 0.5;
/// Descents on a dynamically quantized model's float graph: `sat` in place of `unknown` against time.
inline constexpr std::size_t surrogate_restarts_per_case = 256;
/// A floor on them, for a query with few cases.
inline constexpr std::size_t least_surrogate_restarts = 4096;
/// The steps of each, with the same trade.
inline constexpr int surrogate_steps = 60;

}  // namespace sampling

/// Changing variables to follow thin bands between inputs.
namespace bands {

/// A band must be so many times thinner than its input's box: a narrow variable against two more constraints.
inline constexpr double thinness = 8;
/// The most variables that one input may be the sum of, since each costs the graph a layer.
inline constexpr std::size_t most_terms = 64;

}  // namespace bands

/// Disjunctions that are not multiplied out.
namespace choices {

/// With up to so many regions, the last choices are multiplied out: fewer searches against pruning.
inline constexpr double most_regions = 256;
/// The time for a part that still has choices: a proof without branching against delay.
inline constexpr double least_seconds = 0.05;
/// It grows to this share of the time so far, with the same trade.
inline constexpr double share_of_time = 0.05;

}  // namespace choices

/// Bounds on derivatives.
namespace derivatives {

/// Unstable ReLUs whose phases are enumerated: tight bounds at kinks against two passes for each.
inline constexpr std::size_t most_phases = 5;
/// A range that exceeds what is reached by less than this share is good enough.
inline constexpr double tolerance = 0.01;
/// How long a Jacobian is tightened if no timeout says so.
inline constexpr double default_seconds = 1;
/// The same for a claim about two runs, before the ordinary search takes over.
inline constexpr double seconds_without_timeout = 30;
/// Open boxes from which a claim goes depth first: an early failure against memory.
inline constexpr std::size_t most_boxes_breadth_first = 4096;
/// Changes whose two signs are taken apart: each doubles the claims.
inline constexpr int most_signs = 3;

}  // namespace derivatives

/// The true least and greatest values of outputs.
namespace extremes {

/// An end is found once it is within this of a value, or in proportion for one above 10: precision against time.
inline constexpr double gap = 8e-5;
/// Descents for each end before any bound: a good first value against delay.
inline constexpr std::size_t restarts = 32;

}  // namespace extremes

/// Two models.
namespace compare {

/// As `Bracket::Settings::position`. A lower threshold gains more if it is proved, and is less likely to be.
inline constexpr double first_threshold_position = 0.25;
/// Cells times outputs that are enumerated: an exact answer against time and memory.
inline constexpr std::size_t most_table_entries = std::size_t{1} << 24;
/// Neurons evaluated in one batch of cells: overhead against a prompt stop.
inline constexpr std::size_t neurons_per_batch = std::size_t{1} << 20;
/// A cap on a batch, so that the threads all get work in a small network.
inline constexpr std::size_t most_cells_per_batch = 1024;
/// Blocks of cells bounded for each run of both models, which costs more but raises the observed difference.
inline constexpr std::size_t blocks_per_run = 16;
/// Open boxes times inputs when the region is halved: a tighter bound against memory.
inline constexpr std::size_t most_box_entries = std::size_t{1} << 22;
/// The smallest fraction of the region's side that is halved. Below it mostly noise is left, which does not shrink.
inline constexpr double least_side = 0x1p-16;
/// Samples from which the values of two models are matched: reliable matches against time.
inline constexpr std::size_t sketched_samples = 8;
/// Elements of each value in each sample, with the same trade.
inline constexpr std::size_t sketched_elements = 128;
/// Values at a like depth that each is tried against: finding its match against quadratic time.
inline constexpr std::size_t most_candidates = 256;
/// The fraction of the variance that a match may leave unexplained: missed matches against false ones.
inline constexpr double largest_misfit = 0.25;
/// The fewest elements that get a scale and an offset, which would fit almost any fewer.
inline constexpr std::size_t least_fitted = 8;

}  // namespace compare

}  // namespace nir::verifier::tuning
