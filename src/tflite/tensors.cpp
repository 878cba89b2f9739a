#include "src/tflite/tensors.hpp"

#include <cstring>
#include <utility>

#include <tflite_generated.h>

#include "nir/fault.hpp"
#include "src/dialect/formulas.hpp"
#include "src/tflite/sparse.hpp"
#include "src/tflite/variables.hpp"

namespace nir::tflite {
namespace {

using dialect::Quantization;

std::span<const std::byte> buffer(const dialect::File& file, const stored::Model& model, std::uint32_t index) {
  if (index == 0) return {};
  const std::size_t count = model.buffers() ? model.buffers()->size() : 0;
  if (index >= count) throw bad_index("buffer", index, count);
  const stored::Buffer& found = *model.buffers()->Get(index);
  return file.data(found.data(), found.offset(), found.size());
}

Quantization read_quantization(dialect::File& file, const stored::QuantizationParameters& from, const Type& type) {
  require(from.details_type() == stored::QuantizationDetails::NONE, Fault::unsupported,
          "it is quantized in blocks, or in a way of its own");
  const auto& scales = file.list(from.scale());
  if (!is_integer(type.element) || scales.empty()) return {};
  Quantization quantization{.scales = {scales.begin(), scales.end()}, .axis = from.quantized_dimension()};
  // The file need not have aligned these.
  const auto& zero_points = file.list(from.zero_point());
  quantization.zero_points.resize(zero_points.size());
  if (!zero_points.empty()) {
    std::memcpy(quantization.zero_points.data(), zero_points.Data(), zero_points.size() * sizeof(std::int64_t));
  }
  if (zero_points.size() == 1) {
    quantization.zero_points.resize(scales.size(), std::int64_t{quantization.zero_points.front()});
  }
  require(quantization.zero_points.size() == scales.size(), Fault::shape, "it has {} scales, but {} zero points",
          scales.size(), zero_points.size());
  if (bit_width(type.element) <= 16) {
    const auto [lowest, highest] = dialect::range_of(type.element);
    for (const std::int64_t zero_point : quantization.zero_points) {
      require(zero_point >= lowest && zero_point <= highest, Fault::value, "{} cannot hold its zero point, {}",
              type.element, zero_point);
    }
  }
  return quantization;
}

}  // namespace

Error bad_index(std::string_view what, std::int64_t index, std::size_t count) {
  return {Failure::invalid, "bad-index", fmt::format("{} {} is out of range: the file has {}", what, index, count)};
}

dialect::StoredTensor read_tensor(dialect::File& file, const stored::Model& model, const stored::Tensor& from) {
  file.charge(sizeof(dialect::StoredTensor));
  dialect::StoredTensor tensor{.name = file.text(from.name())};
  try {
    const std::span<const std::byte> data = buffer(file, model, from.buffer());
    // A variable keeps its size when the inputs get theirs.
    const bool has_signature = data.empty() && !from.is_variable() && !file.list(from.shape_signature()).empty();
    tensor.type =
        Type::tensor(file.element_type("TensorType", std::to_underlying(from.type())),
                     dialect::declared_dims(file.list(has_signature ? from.shape_signature() : from.shape())));
    require(from.external_buffer() == 0, Fault::unsupported, "its data is in another file");
    if (from.quantization() != nullptr) {
      tensor.quantization = read_quantization(file, *from.quantization(), tensor.type);
    }
    if (from.is_variable()) {
      require(data.empty() || file.tensor(tensor.type, data, 0) == reset_value(file, tensor), Fault::unsupported,
              "it is a variable with data of its own, which TFLite's runtimes refuse or ignore");
      tensor.is_variable = true;
    } else if (from.sparsity() != nullptr) {
      tensor.data = densified(file, *from.sparsity(), tensor.type, data);
      tensor.is_sparse = true;
    } else if (!data.empty() || (tensor.type.extents() && tensor.type.size() == 0)) {
      tensor.data = file.tensor(tensor.type, data, 0);
    }
  } catch (const Error& error) {
    tensor.fault = dialect::of_tensor(error, tensor.name);
  }
  return tensor;
}

}  // namespace nir::tflite
