#include "src/eval/compute/elementary.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "src/eval/compute/eigen_loops.hpp"

namespace nir {
namespace {

double compute(Elementary function, double x) {
  switch (function) {
    case Elementary::exp:
      return std::exp(x);
    case Elementary::expm1:
      return std::expm1(x);
    case Elementary::log:
      return std::log(x);
    case Elementary::tanh:
      return std::tanh(x);
    case Elementary::erf:
      return std::erf(x);
    case Elementary::logistic:
      return std::exp(std::min(x, 0.0)) / (1 + std::exp(-std::abs(x)));
    case Elementary::softplus:
      return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
  }
  std::unreachable();
}

}  // namespace

void compute(Elementary function, const float* in, float* out, std::int64_t count) {
  with_widest_bytes([&]<std::size_t Bytes> { EigenLoopsFor<Bytes>::compute(function, in, out, count); });
}

void compute(Elementary function, const double* in, double* out, std::int64_t count) {
  std::transform(in, in + count, out, [function](double x) { return compute(function, x); });
}

}  // namespace nir
