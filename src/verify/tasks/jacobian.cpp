#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>
#include <nir/jacobian.hpp>

#include "src/verify/bounds/derivatives.hpp"
#include "src/verify/network/rounding.hpp"
#include "src/verify/resources/deadline.hpp"
#include "src/verify/resources/tuning.hpp"
#include "src/verify/search/search.hpp"

namespace nir {
namespace verifier {
namespace {

/// Splits the box whose ranges exceed what has been reached by most. The parts always cover the query's boxes.
class JacobianSearch {
 public:
  JacobianSearch(const Network& network, const BoundsOptions& options)
      : network_(network),
        fused_(fuse_for_gradients(network)),
        deadline_({.timeout = options.timeout, .stop = options.stop}),
        has_timeout_(options.timeout.has_value()),
        bounder_(network, fused_, deadline_.token()),
        result_{.outputs = network.output_size(),
                .inputs = network.input_size(),
                .ranges = nothing(),
                .reached = nothing()} {}

  Jacobian run(const Query& query) && {
    query_ = &query;
    const auto ball = rounded_ball(query, network_.input_size());
    for (const Region& region : query.regions) {
      Domain domain{.ball = ball};
      enclose(region, domain.inputs);
      add(std::move(domain), nullptr);
    }
    const std::size_t bytes =
        sizeof(Interval) * ((result_.outputs * result_.inputs) + fused_.neuron_count + result_.inputs);
    while (!parts_.empty() && parts_.size() * bytes < default_memory() / tuning::memory::open_domains_divisor &&
           !is_late()) {
      std::ranges::pop_heap(parts_, {}, &Part::excess);
      Part part = std::move(parts_.back());
      parts_.pop_back();
      // More may have been reached since it was ranked.
      if (const double now = excess_of(part.ranges); now < part.excess / 2) {
        part.excess = now;
        keep(std::move(part));
        continue;
      }
      Domain upper = part.domain;
      const double middle = std::midpoint(upper.inputs.lower[part.loosest], upper.inputs.upper[part.loosest]);
      upper.inputs.lower[part.loosest] = part.domain.inputs.upper[part.loosest] = middle;
      add(std::move(upper), &part.ranges);
      add(std::move(part.domain), &part.ranges);
    }
    for (const Part& part : parts_) settle(part.ranges);
    result_.lipschitz_l2 = lipschitz_l2_;
    result_.lipschitz_infinity = lipschitz_infinity_;
    return std::move(result_);
  }

 private:
  struct Part {
    Domain domain;
    std::vector<Interval> ranges;
    std::size_t loosest = 0;
    double excess = 0;
  };

  Box nothing() const {
    const std::size_t size = network_.output_size() * network_.input_size();
    return {.lower = std::vector(size, infinity), .upper = std::vector(size, -infinity)};
  }

  bool is_late() const {
    return deadline_.expired() || (!has_timeout_ && deadline_.elapsed().count() > tuning::derivatives::default_seconds);
  }

  std::vector<Interval> gradient_of(std::size_t output, std::size_t phases) {
    std::vector<Interval> weights(result_.outputs, {.lower = 0, .upper = 0});
    weights[output] = {.lower = 1, .upper = 1};
    if (deadline_.expired()) return std::vector<Interval>(result_.inputs);
    std::vector<Interval> hull(result_.inputs, {.lower = infinity, .upper = -infinity});
    bounder_.in_every_phase({&weights, 1}, phases, [&](const GradientBounder::Gradients& found, bool is_last) {
      for (auto [kept, own] : std::views::zip(hull, found.front())) {
        if (is_last) kept = {.lower = std::min(kept.lower, own.lower), .upper = std::max(kept.upper, own.upper)};
      }
      return is_last;
    });
    if (phases > 0) bounder_.gradients({&weights, 1});  // For the choice of an input.
    return hull;
  }

  void reach(const Domain& domain) {
    std::vector<double> point = centre_of(domain.inputs);
    if (domain.ball) {
      BallMinimiser in_ball;
      in_ball.set(*domain.ball, domain.inputs);
      in_ball.lowest_inner_point(std::vector<double>(point.size()), point);
      if (!query_->ball->contains(point)) return;
    }
    bounder_.set_point(point);
    for (std::size_t output = 0, at = 0; output < result_.outputs; ++output) {
      for (const Interval slope : gradient_of(output, 0)) {
        result_.reached.lower[at] = std::min(result_.reached.lower[at], slope.upper);
        result_.reached.upper[at] = std::max(result_.reached.upper[at], slope.lower);
        ++at;
      }
    }
  }

  void add(Domain domain, const std::vector<Interval>* parent) {
    if (domain.ball) {
      BallMinimiser in_ball;
      in_ball.set(*domain.ball, domain.inputs);
      if (in_ball.is_empty()) return;
    }
    reach(domain);
    Part part{.domain = std::move(domain)};
    bounder_.set_domain(part.domain);
    for (std::size_t output = 0; output < result_.outputs; ++output) {
      std::vector<Interval> row = gradient_of(output, tuning::derivatives::most_phases);
      for (std::size_t i = 0; parent != nullptr && i < row.size(); ++i) {
        const Interval known = (*parent)[(output * row.size()) + i];
        row[i] = {.lower = std::max(row[i].lower, known.lower), .upper = std::min(row[i].upper, known.upper)};
      }
      const double excess = excess_of(row, output * row.size());
      if (excess > part.excess) part.loosest = bounder_.loosest_input(part.domain.inputs);
      part.excess = std::max(part.excess, excess);
      part.ranges.append_range(row);
    }
    keep(std::move(part));
  }

  /// Relative to the largest slope that was reached. One that leaves a trend open counts far more.
  double excess_of(std::span<const Interval> ranges, std::size_t first = 0) const {
    double most = 0;
    for (const auto& [range, lower, upper] : std::views::zip(ranges, std::span(result_.reached.lower).subspan(first),
                                                             std::span(result_.reached.upper).subspan(first))) {
      const double size = std::max({std::abs(lower), std::abs(upper), 1e-30});
      const bool hides_trend = (range.lower < 0 && lower >= 0) || (range.upper > 0 && upper <= 0);
      const double excess = std::max(lower - range.lower, range.upper - upper) / size;
      most = std::max(most, (excess < 1e6 ? excess : 1e6) + (hides_trend ? 1 : 0));
    }
    return most;
  }

  void keep(Part part) {
    const Box& box = part.domain.inputs;
    const bool can_split = !box.lower.empty() && box.upper[part.loosest] - box.lower[part.loosest] >
                                                     0x1p-30 * (1e-20 + std::abs(box.upper[part.loosest]));
    if (part.excess <= tuning::derivatives::tolerance || !can_split) {
      settle(part.ranges);
      return;
    }
    parts_.push_back(std::move(part));
    std::ranges::push_heap(parts_, {}, &Part::excess);
  }

  // The spectral norm is at most the Frobenius norm, and at most the geometric mean of the largest row and column sums.
  void settle(std::span<const Interval> ranges) {
    std::vector<double> rows(result_.outputs + 1);
    std::vector<double> columns(result_.inputs + 1);
    double squares = 0;
    for (std::size_t at = 0; at < ranges.size(); ++at) {
      result_.ranges.lower[at] = std::min(result_.ranges.lower[at], ranges[at].lower);
      result_.ranges.upper[at] = std::max(result_.ranges.upper[at], ranges[at].upper);
      const double size = magnitude_of(ranges[at]);
      rows[at / result_.inputs] += size;
      columns[at % result_.inputs] += size;
      squares += size * size;
    }
    const double margin = 1 + sum_error(ranges.size());
    const double widest_row = std::ranges::max(rows);
    lipschitz_infinity_ = std::max(lipschitz_infinity_, margin * widest_row);
    lipschitz_l2_ =
        std::max(lipschitz_l2_, margin * std::sqrt(std::min(squares, widest_row * std::ranges::max(columns))));
  }

  const Network& network_;
  const Query* query_ = nullptr;
  FusedNetwork fused_;
  Deadline deadline_;
  bool has_timeout_;
  GradientBounder bounder_;
  Jacobian result_;
  std::vector<Part> parts_;  // A heap.
  double lipschitz_l2_ = 0;
  double lipschitz_infinity_ = 0;
};

}  // namespace
}  // namespace verifier

std::string_view to_string(Trend trend) {
  constexpr std::array<std::string_view, 5> names{"constant", "rises", "falls", "both", "unknown"};
  return names.at(std::to_underlying(trend));
}

Trend Jacobian::trend(std::size_t output, std::size_t input) const {
  const std::size_t at = (output * inputs) + input;
  if (ranges.lower.at(at) >= 0) return ranges.upper[at] <= 0 ? Trend::constant : Trend::rises;
  if (ranges.upper[at] <= 0) return Trend::falls;
  return reached.lower[at] < 0 && reached.upper[at] > 0 ? Trend::both : Trend::unknown;
}

Jacobian bound_jacobian(const Network& network, const Query& query, const BoundsOptions& options) {
  constexpr std::size_t most_entries = 1 << 24;
  if (network.arithmetic() != Arithmetic::real || options.arithmetic == Arithmetic::float32) {
    throw Error(Failure::unsupported, "unsupported-arithmetic",
                "rounding makes a model a staircase, so derivatives need a float model and real arithmetic");
  }
  if (network.input_size() > 0 && network.output_size() > most_entries / network.input_size()) {
    throw Error(Failure::unsupported, "limit-exceeded",
                fmt::format("the Jacobian is {} by {}, past the limit of {} entries", network.output_size(),
                            network.input_size(), most_entries));
  }
  verifier::check_fit(query, network);
  return verifier::JacobianSearch(network, options).run(verifier::without_empty_regions(query));
}

}  // namespace nir
