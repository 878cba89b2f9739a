#include "src/verify/bounds/forward/form.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <numeric>
#include <utility>

#include "src/verify/network/rounding.hpp"

namespace nir::verifier::forward {
namespace {

Support share(std::vector<Run> runs) { return std::make_shared<const std::vector<Run>>(std::move(runs)); }

void append(std::vector<Run>& runs, Run run) {
  if (runs.empty() || runs.back().end < run.first) {
    runs.push_back(run);
  } else {
    runs.back().end = std::max(runs.back().end, run.end);
  }
}

/// In runs of a fixed length, which are vectorised.
void add_multiple(std::span<const double> from, double factor, double* __restrict to) {
  constexpr std::size_t step = 8;
  std::size_t first = 0;
  for (; first + step <= from.size(); first += step) {
    for (std::size_t i = first; i < first + step; ++i) to[i] += factor * from[i];
  }
  for (; first < from.size(); ++first) to[first] += factor * from[first];
}

}  // namespace

Form::Form(Support generators, std::vector<double> values)
    : support(std::move(generators)),
      coefficients(std::move(values)),
      radius((1 + sum_error(coefficients.size())) *
             std::transform_reduce(coefficients.begin(), coefficients.end(), 0.0, std::plus(),
                                   [](double value) { return std::abs(value); })) {}

std::size_t size_of(const Support& support) {
  std::size_t size = 0;
  for (const Run& run : *support) size += run.end - run.first;
  return size;
}

Support joint_support(std::span<const Form* const> forms) {
  const Form* largest =
      *std::ranges::max_element(forms, {}, [](const Form* form) { return form->coefficients.size(); });
  std::vector<const std::vector<Run>*> others;
  for (const Form* form : forms) {
    if (form->support != largest->support) others.push_back(form->support.get());
  }
  if (others.empty()) return largest->support;
  std::ranges::sort(others);
  others.erase(std::ranges::unique(others).begin(), others.end());
  std::vector<Run> runs = *largest->support;
  std::vector<Run> merged;
  for (const std::vector<Run>* other : others) {
    merged.clear();
    std::ranges::merge(runs, *other, std::back_inserter(merged), {}, &Run::first, &Run::first);
    runs.clear();
    for (const Run& run : merged) append(runs, run);
  }
  Support joint = share(std::move(runs));
  return size_of(joint) == largest->coefficients.size() ? largest->support : joint;
}

Approximation sum_of(std::span<const Multiple> multiples) {
  const auto counts = [](const Multiple& multiple) { return *multiple.form != nullptr && multiple.factor != 0; };
  const auto first = std::ranges::find_if(multiples, counts);
  if (first == multiples.end()) return {};
  if (first->factor == 1 && std::none_of(first + 1, multiples.end(), counts)) return {.form = *first->form};
  std::vector<const Form*> forms;
  for (const Multiple& multiple : multiples) {
    if (counts(multiple)) forms.push_back(multiple.form->get());
  }
  Support support = joint_support(forms);
  std::vector<double> sums(size_of(support));
  double size = 0;
  for (const Multiple& multiple : multiples) {
    if (!counts(multiple)) continue;
    const Form& form = **multiple.form;
    for_each_piece(form.support, support, [&](Piece piece) {
      add_multiple(std::span(form.coefficients).subspan(piece.from, piece.count), multiple.factor, &sums[piece.to]);
    });
    size += std::abs(multiple.factor) * form.radius;
  }
  const bool is_exact = forms.size() == 1 && first->factor == -1;
  return {.form = std::make_shared<const Form>(std::move(support), std::move(sums)),
          .error = is_exact ? 0 : (sum_error(forms.size()) * size) + underflow_error};
}

SharedForm with_generator(const SharedForm& form, Generator generator, double coefficient) {
  std::vector<Run> runs = form ? *form->support : std::vector<Run>();
  append(runs, {.first = generator, .end = generator + 1});
  std::vector<double> coefficients;
  if (form) {
    coefficients.reserve(form->coefficients.size() + 1);
    coefficients.append_range(form->coefficients);
  }
  coefficients.push_back(coefficient);
  return std::make_shared<const Form>(share(std::move(runs)), std::move(coefficients));
}

Approximation trimmed(const SharedForm& form, double allowance) {
  if (!form) return {};
  std::vector<Run> runs;
  std::vector<double> kept;
  double dropped = 0;
  const double* next = form->coefficients.data();
  for (Run run : *form->support) {
    const double limit = dropped + (allowance / static_cast<double>(form->support->size()));
    for (; run.first < run.end && dropped + std::abs(*next) <= limit; ++run.first) dropped += std::abs(*next++);
    if (run.first == run.end) continue;
    runs.push_back(run);
    kept.append_range(std::span(next, run.end - run.first));
    next += run.end - run.first;
  }
  if (kept.size() == form->coefficients.size()) return {.form = form};
  return {.form = kept.empty() ? nullptr : std::make_shared<const Form>(share(std::move(runs)), std::move(kept)),
          .error = (1 + sum_error(form->coefficients.size())) * dropped};
}

}  // namespace nir::verifier::forward
