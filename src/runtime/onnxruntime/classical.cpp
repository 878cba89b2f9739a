#include "src/runtime/onnxruntime/classical.hpp"

#include <algorithm>

#include <nir/ops/ml_features.hpp>

#include "nir/expansions/forest.hpp"
#include "nir/expansions/misreadings.hpp"
#include "src/eval/compute/keys.hpp"

namespace nir::runtime::ort {
namespace {

namespace ml = op::ml;

template <Operator Ensemble>
Patch check_ensemble(const Site& site) {
  const std::string_view misreading = misreading_of(*site.node.op.as<Ensemble>());
  return misreading.empty() ? Patch() : site.refuse_defect(misreading);
}

Patch check_forest(const Site& site) {
  const std::string& misreading = site.node.op.as<op::Forest>()->misreading;
  return misreading.empty() ? Patch() : site.refuse_defect(misreading);
}

Patch check_label_encoder(const Site& site) {
  const auto& encoder = *site.node.op.as<ml::LabelEncoder>();
  std::vector<std::string> keys = keys_of(encoder.keys());
  std::ranges::sort(keys);
  if (std::ranges::adjacent_find(keys) != keys.end()) return site.refuse_defect("takes the first of equal keys");
  const bool gives_float64 = site.graph.type(site.result()).element == ElementType::float64;
  if (!gives_float64 || encoder.default_tensor || encoder.default_float == 0) return {};
  return site.refuse_defect("ignores default_float for values of float64");
}

Patch check_imputer(const Site& site) {
  if (site.survey.rank(site.operand(0)).value_or(3) <= 2 || site.node.op.as<ml::Imputer>()->imputed().size() == 1) {
    return {};
  }
  return site.refuse("takes the second axis for that of the features");
}

}  // namespace

Rules classical_departures() {
  static constexpr auto rules = std::to_array<Rule>({
      {&ml::TreeEnsembleRegressor::schema, check_ensemble<ml::TreeEnsembleRegressor>},
      {&ml::TreeEnsembleClassifier::schema, check_ensemble<ml::TreeEnsembleClassifier>},
      {&ml::TreeEnsemble::schema, check_ensemble<ml::TreeEnsemble>},
      {&op::Forest::schema, check_forest},
      {&ml::LabelEncoder::schema, check_label_encoder},
      {&ml::Imputer::schema, check_imputer},
  });
  return rules;
}

}  // namespace nir::runtime::ort
