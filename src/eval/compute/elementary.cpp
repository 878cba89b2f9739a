#include "src/eval/compute/elementary.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <Eigen/Core>
#include <unsupported/Eigen/SpecialFunctions>

namespace nir {
namespace {

using Block = Eigen::Array<float, 16, 1>;

// The last few elements are padded to a block, since Eigen's scalar code rounds otherwise than its vector code.
template <class Function>
[[gnu::flatten]] void in_blocks(const float* in, float* out, std::int64_t count, const Function& function) {
  constexpr std::int64_t size = Block::SizeAtCompileTime;
  std::int64_t done = 0;
  for (; done + size <= count; done += size) Block::Map(out + done) = function(Block::Map(in + done));
  if (done == count) return;
  Block rest = Block::Ones();
  std::copy(in + done, in + count, rest.data());
  rest = function(rest);
  std::copy_n(rest.data(), count - done, out + done);
}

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
  switch (function) {
    case Elementary::exp:
      in_blocks(in, out, count, [](const Block& x) -> Block { return x.exp(); });
      break;
    case Elementary::expm1:
      in_blocks(in, out, count, [](const Block& x) -> Block { return x.expm1(); });
      break;
    case Elementary::log:
      in_blocks(in, out, count, [](const Block& x) -> Block { return x.log(); });
      break;
    case Elementary::tanh:
      in_blocks(in, out, count, [](const Block& x) -> Block { return x.tanh(); });
      break;
    case Elementary::erf:
      in_blocks(in, out, count, [](const Block& x) -> Block { return x.erf(); });
      break;
    case Elementary::logistic:
      in_blocks(in, out, count, [](const Block& x) -> Block { return x.logistic(); });
      break;
    case Elementary::softplus:
      in_blocks(in, out, count, [](const Block& x) -> Block { return x.max(0.0F) + (-x.abs()).exp().log1p(); });
      break;
  }
}

void compute(Elementary function, const double* in, double* out, std::int64_t count) {
  std::transform(in, in + count, out, [function](double x) { return compute(function, x); });
}

}  // namespace nir
