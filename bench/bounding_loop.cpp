// Compares the arithmetic rate of the verifier's bounding loop with that of a plain matrix product, on one core. The
// product is timed in both precisions, since splitting inputs works in float64 and splitting neurons in float32.
// Usage: bench_bounding_loop MODEL QUERY [MODEL QUERY]...

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <filesystem>
#include <span>

#include <Eigen/Core>
#include <fmt/format.h>
#include <nir/load.hpp>
#include <nir/lower.hpp>
#include <nir/verify.hpp>
#include <nir/vnnlib.hpp>

namespace {

constexpr int repeats = 5;

template <class Matrix>
double eigen_gigaflops() {
  constexpr Eigen::Index size = 512;
  const Matrix left = Matrix::Random(size, size);
  const Matrix right = Matrix::Random(size, size);
  Matrix product(size, size);
  double best = 0;
  for (int repeat = 0; repeat < 10 * repeats; ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    product.noalias() = left * right;
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
    best = std::max(best, 2e-9 * size * size * size / spent.count());
  }
  return best;
}

void report(const std::filesystem::path& model, const std::filesystem::path& property) {
  const nir::Network network = nir::lower(nir::load(model).graph);
  const nir::Query query = nir::read_query(property);
  double rate = 0;
  double boxes_per_second = 0;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    const nir::VerifyResult result = nir::verify(network, query, {.timeout = std::chrono::seconds(1), .threads = 1});
    rate = std::max(rate, 1e-9 * result.operations / result.bounding_seconds);
    boxes_per_second =
        std::max(boxes_per_second, static_cast<double>(result.progress.domains) / result.bounding_seconds);
  }
  fmt::println("{} {}: {:.0f} boxes/s, {:.1f} GFLOP/s", model.filename().string(), property.filename().string(),
               boxes_per_second, rate);
}

}  // namespace

int main(int argc, char** argv) {
  const auto paths = std::span(argv, static_cast<std::size_t>(argc)).subspan(1);
  fmt::println("Eigen, 512 x 512 x 512, float64: {:.1f} GFLOP/s", eigen_gigaflops<Eigen::MatrixXd>());
  fmt::println("Eigen, 512 x 512 x 512, float32: {:.1f} GFLOP/s", eigen_gigaflops<Eigen::MatrixXf>());
  for (std::size_t i = 0; i + 1 < paths.size(); i += 2) report(paths[i], paths[i + 1]);
}
