#include "src/eval/compute/eigen_loops.hpp"

#include <algorithm>

#include <Eigen/Core>
#include <unsupported/Eigen/SpecialFunctions>

// All else that this file calls must be inlined, or the linker might choose its copy for a machine that cannot run it.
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

template <class T>
[[gnu::flatten]] void multiply_by_vector(const T* matrix, std::int64_t rows, std::int64_t depth, const T* vector,
                                         T* result) {
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using Column = Eigen::Matrix<T, Eigen::Dynamic, 1>;
  Column::Map(result, rows).noalias() = Matrix::Map(matrix, rows, depth) * Column::Map(vector, depth);
}

}  // namespace

template <std::size_t Bytes>
void EigenLoops<Bytes>::compute(Elementary function, const float* in, float* out, std::int64_t count) {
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

template <std::size_t Bytes>
void EigenLoops<Bytes>::multiply(const float* matrix, std::int64_t rows, std::int64_t depth, const float* vector,
                                 float* result) {
  multiply_by_vector(matrix, rows, depth, vector, result);
}

template <std::size_t Bytes>
void EigenLoops<Bytes>::multiply(const double* matrix, std::int64_t rows, std::int64_t depth, const double* vector,
                                 double* result) {
  multiply_by_vector(matrix, rows, depth, vector, result);
}

#ifdef NIR_EIGEN_BYTES
template struct EigenLoops<NIR_EIGEN_BYTES>;
#else
template struct EigenLoops<0>;
#endif

}  // namespace nir
