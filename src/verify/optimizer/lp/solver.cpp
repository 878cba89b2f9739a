#include "src/verify/optimizer/lp/solver.hpp"

#include <utility>

#include <interfaces/highs_c_api.h>

#include "src/verify/resources/tuning.hpp"

namespace nir::verifier {
namespace {

void interrupt_if_stopped(int, const char*, const HighsCallbackDataOut*, HighsCallbackDataIn* reply, void* stop) {
  reply->user_interrupt = static_cast<int>(static_cast<const std::stop_token*>(stop)->stop_requested());
}

}  // namespace

SimplexSolver::SimplexSolver(const SparseMap& matrix, std::stop_token stop)
    : stop_(std::move(stop)),
      highs_(Highs_create(), Highs_destroy),
      point_(matrix.columns),
      duals_(matrix.row_starts.size() - 1) {
  void* highs = highs_.get();
  const auto columns = static_cast<HighsInt>(point_.size());
  const auto rows = static_cast<HighsInt>(duals_.size());
  Highs_setBoolOptionValue(highs, "output_flag", 0);
  Highs_setIntOptionValue(highs, "threads", 1);
  Highs_setStringOptionValue(highs, "solver", "simplex");
  Highs_setStringOptionValue(highs, "presolve", "off");  // It would lose the basis and the ray.
  Highs_setIntOptionValue(highs, "simplex_iteration_limit", tuning::lp::iterations_per_line * (columns + rows));
  Highs_setDoubleOptionValue(highs, "primal_feasibility_tolerance", 1e-9);
  Highs_setDoubleOptionValue(highs, "dual_feasibility_tolerance", 1e-9);
  Highs_setDoubleOptionValue(highs, "small_matrix_value", 1e-12);
  Highs_setCallback(highs, interrupt_if_stopped, &stop_);
  Highs_startCallback(highs, kHighsCallbackSimplexInterrupt);

  const std::vector<HighsInt> starts(matrix.row_starts.begin(), matrix.row_starts.end());
  std::vector<HighsInt> ids;
  std::vector<double> weights;
  for (const SparseMap::Entry& entry : matrix.entries) {
    ids.push_back(static_cast<HighsInt>(entry.column));
    weights.push_back(entry.weight);
  }
  loaded_ = Highs_passLp(highs, columns, rows, static_cast<HighsInt>(weights.size()), kHighsMatrixFormatRowwise,
                         kHighsObjSenseMinimize, 0, point_.data(), point_.data(), point_.data(), duals_.data(),
                         duals_.data(), starts.data(), ids.data(), weights.data()) != kHighsStatusError;
}

void SimplexSolver::set_weight(std::size_t row, std::size_t column, double weight) {
  Highs_changeCoeff(highs_.get(), static_cast<HighsInt>(row), static_cast<HighsInt>(column), weight);
}

SimplexSolver::Outcome SimplexSolver::minimise(std::span<const double> costs, const Box& columns, const Box& rows) {
  void* highs = highs_.get();
  const auto last_column = static_cast<HighsInt>(point_.size()) - 1;
  const auto last_row = static_cast<HighsInt>(duals_.size()) - 1;
  const auto fails = [](HighsInt status) { return status == kHighsStatusError; };
  if (!loaded_ || stop_.stop_requested() || fails(Highs_changeColsCostByRange(highs, 0, last_column, costs.data())) ||
      fails(Highs_changeColsBoundsByRange(highs, 0, last_column, columns.lower.data(), columns.upper.data())) ||
      fails(Highs_changeRowsBoundsByRange(highs, 0, last_row, rows.lower.data(), rows.upper.data())) ||
      fails(Highs_run(highs))) {
    return Outcome::failed;
  }
  const HighsInt status = Highs_getModelStatus(highs);
  if (status == kHighsModelStatusOptimal) {
    Highs_getSolution(highs, point_.data(), nullptr, nullptr, duals_.data());
    return Outcome::optimal;
  }
  HighsInt has_ray = 0;
  if (status == kHighsModelStatusInfeasible) Highs_getDualRay(highs, &has_ray, duals_.data());
  return has_ray != 0 ? Outcome::infeasible : Outcome::failed;
}

}  // namespace nir::verifier
