#pragma once

#include <nir/tensor.hpp>

#include "src/report/json.hpp"

namespace nir::report {

/// The "type", "size" and "first" elements, as text. Of real numbers also the counts of "zeros" and of those
/// "notFinite", and of the finite ones the "least", "greatest" and "mean", and a "histogram" whose bins, each
/// "binWidth" wide, start at the least. It reads every element.
Json::Object summarize_weight(const Tensor& tensor);

}  // namespace nir::report
