#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "src/dialect/file.hpp"

namespace nir::tflite {

namespace stored {
struct Model;
struct Tensor;
}  // namespace stored

Error bad_index(std::string_view what, std::int64_t index, std::size_t count);

// Its faults are in the result.
dialect::StoredTensor read_tensor(dialect::File& file, const stored::Model& model, const stored::Tensor& from);

}  // namespace nir::tflite
