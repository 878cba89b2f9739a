#pragma once

#include <cmath>
#include <cstddef>

#include "src/verify/network/gathered_gemm.hpp"
#include "src/verify/network/rounding.hpp"

// Sums of products in about twice the precision of float64. A sum starts at an offset that is far above its terms, so
// what each addition loses can be found exactly, and is added up on its own.
namespace nir::verifier {

/// `high + low`, where `|low|` is at most a rounding of `high`.
struct DoubleDouble {
  double high = 0;
  double low = 0;
};

/// Knuth's two-sum, which is exact.
inline DoubleDouble exact_sum(double a, double b) {
  const double sum = a + b;
  const double of_b = sum - a;
  return {.high = sum, .low = (a - (sum - of_b)) + (b - of_b)};
}

/// For terms whose magnitudes add up to about `size`. All partial sums then lie within a factor of two.
inline double offset_for(double size) { return (4 * size) + underflow_error; }

/// Adds `weight * (high + low)`. The difference of two partial sums is exact (Sterbenz), so `lost` is what the new one
/// lacks, up to a rounding of that.
inline void add_compensated(double& sum, double& correction, double weight, double high, double low) {
  const double next = std::fma(weight, high, sum);
  const double lost = std::fma(weight, high, sum - next);
  correction += std::fma(weight, low, lost);
  sum = next;
}

/// Of `(sum - offset) + correction`. Each of the `n` corrections is below `2 u offset`, and is rounded `n + 2` times.
inline double compensated_error(std::size_t terms, double offset) {
  return (sum_error(terms) * sum_error(terms) * offset) + underflow_error;
}

/// `add_compensated` for each term of a product, whose `from` and `to` are the high parts. `from_low` may be null.
void multiply_compensated(const GatheredGemm<double>& gemm, const double* from_low, double* to_low);

}  // namespace nir::verifier
