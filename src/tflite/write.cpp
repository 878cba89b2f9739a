#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include <tflite_generated.h>

#include "nir/fault.hpp"
#include "src/tflite/tflite.hpp"

namespace nir::tflite {
namespace {

// What FlatBuffers' offsets reach, less a margin for the structure's bookkeeping.
constexpr std::size_t largest_file = (std::size_t{1} << 31) - (1 << 26);
// Kernels load weights in vectors.
constexpr std::size_t weight_alignment = 16;

stored::TensorType tensor_type(const dialect::StoredTensor& tensor) {
  const auto found = std::ranges::find(operators().types, tensor.type.element, &dialect::NamedType::type);
  const auto fits = [](const Dim& dim) { return std::in_range<std::int32_t>(dim.number().value_or(1)); };
  if (found == operators().types.end() || !tensor.type.is_tensor() || !tensor.type.shape ||
      !std::ranges::all_of(*tensor.type.shape, fits)) {
    throw Error(Failure::unsupported, "cannot-express",
                fmt::format("TFLite cannot express \"{}\", which is {}", tensor.name, tensor.type));
  }
  return static_cast<stored::TensorType>(operators().schema.value_of("TensorType", found->name));
}

class Writer {
 public:
  std::string write(const dialect::Program& program) {
    buffers_.push_back(stored::CreateBuffer(out_));
    std::vector<flatbuffers::Offset<stored::Tensor>> tensors;
    for (const dialect::StoredTensor& tensor : program.tensors) tensors.push_back(write_tensor(tensor));
    std::vector<flatbuffers::Offset<stored::Operator>> operations;
    for (const dialect::Operation& operation : program.operations) operations.push_back(write_operator(operation));
    const std::vector<std::int32_t> inputs(std::from_range, program.inputs);
    const std::vector<std::int32_t> outputs(std::from_range, program.outputs);
    const std::string& name = program.metadata.graph_name;
    const std::vector graphs{stored::CreateSubGraphDirect(out_, &tensors, &inputs, &outputs, &operations,
                                                          name.empty() ? "main" : name.c_str())};
    stored::FinishModelBuffer(out_, stored::CreateModelDirect(out_, schema_version, &codes_, &graphs,
                                                              program.metadata.description.c_str(), &buffers_));
    return {reinterpret_cast<const char*>(out_.GetBufferPointer()), out_.GetSize()};
  }

 private:
  std::uint32_t write_buffer(const Tensor& data) {
    const std::span<const std::byte> bytes = data.bytes();
    require(out_.GetSize() + bytes.size() <= largest_file, Fault::limit, "nir writes TFLite files of less than 2 GB");
    out_.ForceVectorAlignment(bytes.size(), 1, weight_alignment);
    const auto contents = out_.CreateVector(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
    buffers_.push_back(stored::CreateBuffer(out_, contents));
    return buffers_.size() - 1;
  }

  flatbuffers::Offset<stored::Tensor> write_tensor(const dialect::StoredTensor& tensor) {
    const stored::TensorType type = tensor_type(tensor);
    std::vector<std::int32_t> shape;
    std::vector<std::int32_t> signature;
    for (const Dim& dim : *tensor.type.shape) {
      shape.push_back(static_cast<std::int32_t>(dim.number().value_or(1)));
      signature.push_back(static_cast<std::int32_t>(dim.number().value_or(-1)));
    }
    flatbuffers::Offset<stored::QuantizationParameters> quantization;
    if (!tensor.quantization.empty()) {
      quantization = stored::CreateQuantizationParametersDirect(
          out_, nullptr, nullptr, &tensor.quantization.scales, &tensor.quantization.zero_points,
          stored::QuantizationDetails::NONE, 0, static_cast<std::int32_t>(tensor.quantization.axis));
    }
    const std::uint32_t buffer = tensor.data ? write_buffer(*tensor.data) : 0;
    return stored::CreateTensorDirect(out_, &shape, type, buffer, tensor.name.c_str(), quantization,
                                      /*is_variable=*/false,
                                      /*sparsity=*/0, signature == shape ? nullptr : &signature, /*has_rank=*/true);
  }

  std::uint32_t code_index(const dialect::Operation& operation) {
    const auto [entry, is_new] = code_indices_.try_emplace({operation.name, operation.version}, codes_.size());
    if (is_new) {
      const std::int64_t code = operators().schema.value_of("BuiltinOperator", operation.name);
      const auto short_code =
          std::min<std::int64_t>(code, std::to_underlying(stored::BuiltinOperator::PLACEHOLDER_FOR_GREATER_OP_CODES));
      codes_.push_back(stored::CreateOperatorCode(out_, static_cast<std::int8_t>(short_code), /*custom_code=*/0,
                                                  static_cast<std::int32_t>(operation.version),
                                                  static_cast<stored::BuiltinOperator>(code)));
    }
    return entry->second;
  }

  flatbuffers::Offset<stored::Operator> write_operator(const dialect::Operation& operation) {
    std::vector<std::int32_t> operands;
    for (const dialect::TensorIndex index : operation.operands) {
      operands.push_back(index ? static_cast<std::int32_t>(*index) : -1);
    }
    const std::vector<std::int32_t> results(std::from_range, operation.results);
    const std::uint32_t code = code_index(operation);
    const std::string_view table = operation.row->options;
    if (table.empty()) return stored::CreateOperatorDirect(out_, code, &operands, &results);
    const dialect::FlatSchema& schema = operators().schema;
    return stored::CreateOperatorDirect(out_, code, &operands, &results,
                                        static_cast<stored::BuiltinOptions>(schema.value_of("BuiltinOptions", table)),
                                        schema.write(out_, table, operation.options));
  }

  flatbuffers::FlatBufferBuilder out_;
  std::vector<flatbuffers::Offset<stored::Buffer>> buffers_;
  std::vector<flatbuffers::Offset<stored::OperatorCode>> codes_;
  std::map<std::pair<std::string, std::int64_t>, std::uint32_t> code_indices_;
};

}  // namespace

std::string write(const Model& model) { return Writer().write(dialect::to_program(model, operators())); }

}  // namespace nir::tflite
