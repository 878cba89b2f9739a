#pragma once

#include <string_view>

#include <nir/ops/ml_models.hpp>

// What onnxruntime 1.26 may get wrong about a valid tree ensemble, in words that follow its name, or nothing.
// This is here, and not with the runtime, since a classifier's expansion has to carry it along.
namespace nir {

std::string_view misreading_of(const op::ml::TreeEnsembleRegressor& ensemble);
std::string_view misreading_of(const op::ml::TreeEnsembleClassifier& ensemble);
std::string_view misreading_of(const op::ml::TreeEnsemble& ensemble);

}  // namespace nir
