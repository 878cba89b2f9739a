#pragma once

#include <optional>

#include <nir/ops/pooling.hpp>

#include "src/runtime/onnxruntime/survey.hpp"

namespace nir::runtime::ort {

// Whether `ceil_mode` may let the last window reach past the padding.
bool may_overhang(const op::AveragePool& pool, const Type& input);

// The pool that counts its overhang as padding. Nothing if that depends on sizes that are open.
std::optional<op::AveragePool> counting_overhang(op::AveragePool pool, const Type& input);

}  // namespace nir::runtime::ort
