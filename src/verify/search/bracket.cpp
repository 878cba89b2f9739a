#include "src/verify/search/bracket.hpp"

#include <algorithm>
#include <cmath>

#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {

bool Bracket::met() const { return high_ <= low_ + std::max(settings_.tolerance * low_, settings_.resolution); }

double Bracket::between(double low, double high, double position) const {
  if (std::isinf(high)) {
    return low > 0 ? std::min(tuning::bracket::threshold_growth * low, std::numeric_limits<double>::max())
                   : settings_.first_guess;
  }
  return low > 0 ? std::pow(low, 1 - position) * std::pow(high, position) : high / tuning::bracket::threshold_growth;
}

double Bracket::span(double low, double high) const {
  const double floor = std::max(settings_.resolution, std::numeric_limits<double>::min());
  return std::log(std::min(high, std::numeric_limits<double>::max())) - std::log(std::max(low, floor));
}

std::optional<double> Bracket::next() {
  if (met()) return {};
  if (!open_) return between(low_, high_, settings_.position);
  const auto [least, greatest] = *open_;
  const double below = std::min(span(low_, least), tuning::bracket::widest_open_span);
  const double above = std::min(span(greatest, high_), tuning::bracket::widest_open_span);
  const double open = span(least, greatest);
  // A gap beside the undecided thresholds is worth a search only if it is not much smaller than their span.
  if (open < tuning::bracket::widest_open_span &&
      std::max(below, above) > std::max(std::min(open, 1.0), settings_.tolerance) / 2) {
    return below >= above ? between(low_, least) : between(greatest, high_);
  }
  if (!std::exchange(time_would_help_, false)) return {};
  time_budget_ *= tuning::bracket::time_growth;
  open_.reset();
  return between(low_, high_);
}

void Bracket::forget_what_is_outside() {
  if (!open_) return;
  open_ = {std::max(open_->first, low_), std::min(open_->second, high_)};
  if (open_->first > open_->second) open_.reset();
}

void Bracket::raise(double low) {
  low_ = std::max(low_, low);
  forget_what_is_outside();
}

void Bracket::lower(double high) {
  high_ = std::min(high_, high);
  forget_what_is_outside();
}

void Bracket::leave_open(double threshold, Verdict verdict) {
  time_would_help_ = time_would_help_ || verdict == Verdict::timed_out;
  const auto [least, greatest] = open_.value_or(std::pair(threshold, threshold));
  open_ = {std::min(least, threshold), std::max(greatest, threshold)};
}

}  // namespace nir::verifier
