#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <nir/bounds.hpp>
#include <nir/evaluator.hpp>
#include <nir/network.hpp>

namespace nir::verifier {

/// Finds all that a quantized model may give at single inputs. As far as its kernels are known to the bit, it runs
/// them. From the first float kernel or noise on, it follows each value in intervals. Each thread needs its own.
class PointRunner {
 public:
  /// Sees ranges of the outputs. Whatever the model can give is within those of one call. Equal ends are exact.
  using Visit = std::function<void(std::span<const double> lower, std::span<const double> upper)>;

  /// The graph has fixed shapes and no functions.
  explicit PointRunner(const Graph& graph, Arithmetic arithmetic = Arithmetic::quantized);
  ~PointRunner();
  PointRunner(PointRunner&&) noexcept;

  /// Whether the evaluator's outputs are the only ones.
  bool is_exact() const { return !has_rest_; }

  /// Whether it runs a kernel that rounds, and so leaves out noise that bounds would have.
  bool runs_kernels() const { return runs_kernels_; }

  void run(std::span<const double> point, const Visit& visit);

  /// The smallest box around all that `run` sees.
  Box hull(std::span<const double> point);

 private:
  class Rest;

  Graph graph_;
  Arithmetic arithmetic_;
  std::vector<ValueId> known_;  // What is run: the outputs, or the values that the rest reads.
  bool has_rest_ = false;
  bool runs_kernels_ = false;
  std::optional<Evaluator> evaluator_;
  std::unique_ptr<Rest> rest_;
};

}  // namespace nir::verifier
