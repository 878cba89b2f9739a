#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "src/verify/bounds/certificate.hpp"
#include "src/verify/bounds/problem.hpp"
#include "src/verify/optimizer/lp/solver.hpp"

namespace nir::verifier {

/// One case of a domain as a linear program, in which each unstable ReLU may lie anywhere in the triangle between its
/// two pieces and its chord. Domains differ only in bounds, so one program and its basis serve many of them.
/// The network must have nothing but ReLUs.
class RelaxedProgram {
 public:
  RelaxedProgram(const Problem& problem, std::stop_token stop);

  /// Returns false if the program would have more weights than this.
  bool pose(const Domain& domain, std::uint32_t case_index, std::size_t most_weights);

  /// Takes up tighter bounds of the domain that was posed.
  void set_ranges(const Domain& domain);

  /// Minimises the largest violation of a constraint or, given an objective, that subject to the constraints. The
  /// certificate is what the solver says of the minimum. If it finds no point at all, the certificate is a Farkas ray.
  SimplexSolver::Outcome minimise(std::optional<Certificate::Coefficient> objective, Certificate& certificate);

  /// At the last minimum.
  std::span<const double> inputs() const { return solver_->point().first(problem_.fused.input_size()); }

 private:
  enum class Form : std::uint8_t {
    absent,    ///< Its `h` is zero.
    above,     ///< One column, for `z = h`.
    below,     ///< One column, for `z = h / slope`.
    unstable,  ///< Two columns, for the parts of `z` above and below zero, and a second row for the chord.
  };

  struct Variable {
    Form form = Form::absent;
    std::size_t column = 0;
    std::size_t row = 0;
    double chord = 0.5;  // `upper / (upper - lower)`, as the solver's matrix has it.
  };

  bool widen_forms(const Domain& domain);
  bool build(std::size_t most_weights);
  void add_h(SparseMap& matrix, std::size_t layer, std::size_t neuron, double weight) const;
  void add_rows(SparseMap& matrix, const FusedLayer& layer, Neuron neuron);
  void end_row(SparseMap& matrix, double lower, double upper);
  void set_range(Variable& variable, double lower, double upper);

  const Problem& problem_;
  std::stop_token stop_;
  const Case* case_ = nullptr;
  std::vector<Variable> variables_;  // By `NeuronId`.
  std::vector<NeuronId> present_;
  Box columns_;  // The inputs, the neurons, and last the violation.
  Box rows_;     // The neurons, and last the constraints.
  std::vector<double> costs_;
  std::optional<SimplexSolver> solver_;
};

}  // namespace nir::verifier
