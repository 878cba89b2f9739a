#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace nir::verifier::forward {

/// A variable from -1 to 1: an input that varies, or the error of one neuron's relaxation.
using Generator = std::uint32_t;

struct Run {
  Generator first = 0;
  Generator end = 0;
};

/// Some generators, in rising runs that do not touch. The neurons at one position of an image share theirs.
using Support = std::shared_ptr<const std::vector<Run>>;

/// A linear function of the generators in its support.
struct Form {
  Form(Support generators, std::vector<double> values);

  Support support;
  std::vector<double> coefficients;
  double radius;  ///< At least the sum of their magnitudes.
};

/// Null stands for zero.
using SharedForm = std::shared_ptr<const Form>;

inline double radius_of(const SharedForm& form) { return form ? form->radius : 0; }

std::size_t size_of(const Support& support);

/// Of at least one form.
Support joint_support(std::span<const Form* const> forms);

/// Where some coefficients of a form are in one with a larger support.
struct Piece {
  std::size_t from = 0;
  std::size_t to = 0;
  std::size_t count = 0;
};

void for_each_piece(const Support& part, const Support& whole, auto&& visit) {
  auto around = whole->begin();
  std::size_t before = 0;
  std::size_t from = 0;
  for (const Run& run : *part) {
    for (; around->end < run.end; ++around) before += around->end - around->first;
    visit(Piece{.from = from, .to = before + (run.first - around->first), .count = run.end - run.first});
    from += run.end - run.first;
  }
}

/// A form, and a bound on how far it is from the function that was asked for.
struct Approximation {
  SharedForm form;
  double error = 0;
};

struct Multiple {
  const SharedForm* form = nullptr;
  double factor = 0;
};

Approximation sum_of(std::span<const Multiple> multiples);

/// The generator must be above all that the form has.
SharedForm with_generator(const SharedForm& form, Generator generator, double coefficient);

/// Drops the oldest generators of each run, for as long as the error stays about within the allowance.
Approximation trimmed(const SharedForm& form, double allowance);

}  // namespace nir::verifier::forward
