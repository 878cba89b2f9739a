#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <nir/ops/ml.hpp>

#include "nir/rules/inference.hpp"

// What the operators of ai.onnx.ml share.
namespace nir {

// The one of several attributes that is given. `name` says what they list.
Tensor only_list(std::string_view name, const std::vector<float>& floats, const std::vector<std::int64_t>& integers,
                 const std::vector<std::string>& strings, const std::optional<Tensor>& tensor = {});

// What it gives for a key that it lacks, as a list of one.
Tensor fallback_of(const op::ml::LabelEncoder& encoder);

// The dimensions of the first operand, which must be one row of features or a matrix of them.
const Dims& feature_rows(const Inference& node);

}  // namespace nir
