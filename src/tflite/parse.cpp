#include <algorithm>
#include <cstring>
#include <utility>

#include <tflite_generated.h>

#include "nir/fault.hpp"
#include "src/dialect/file.hpp"
#include "src/dialect/formulas.hpp"
#include "src/tflite/tflite.hpp"

namespace nir::tflite {
namespace {

using dialect::Operation;
using dialect::Quantization;
using dialect::StoredTensor;

Error bad_index(std::string_view what, std::int64_t index, std::size_t count) {
  return {Failure::invalid, "bad-index", fmt::format("{} {} is out of range: the file has {}", what, index, count)};
}

class Parser {
 public:
  Parser(const Buffer& bytes, const std::string& title)
      : file_(bytes, title, operators()), model_(file_.root<stored::Model>()) {}

  dialect::Program parse() {
    require(model_.version() == schema_version, Fault::unsupported, "nir reads version {} of TFLite's schema, not {}",
            schema_version, model_.version());
    if (file_.list(model_.subgraphs()).empty()) throw file_.damaged("it has no graph");
    const stored::SubGraph& graph = default_graph();
    program_.metadata = {
        .format = "TFLite", .graph_name = file_.text(graph.name()), .description = file_.text(model_.description())};
    for (const stored::Tensor* tensor : file_.list(graph.tensors())) program_.tensors.push_back(read_tensor(*tensor));
    for (const std::int32_t input : file_.list(graph.inputs())) program_.inputs.push_back(tensor_index(input));
    for (const std::int32_t output : file_.list(graph.outputs())) program_.outputs.push_back(tensor_index(output));
    for (const stored::Operator* op : file_.list(graph.operators())) program_.operations.push_back(read_operator(*op));
    if (!file_.list(model_.signature_defs()).empty()) program_.metadata.not_kept.emplace_back("TFLite's signatures");
    if (!file_.list(model_.metadata()).empty()) program_.metadata.not_kept.emplace_back("TFLite's metadata");
    // The shape of a result is only a hint, and an empty one is none.
    for (const Operation& operation : program_.operations) {
      for (const std::size_t result : operation.results) {
        Shape& shape = program_.tensors[result].type.shape;
        if (shape && shape->empty()) shape.reset();
      }
    }
    program_.make_names_unique();
    dialect::name_open_dimensions(program_);
    return std::move(program_);
  }

 private:
  // The one that runs when no signature is named.
  const stored::SignatureDef* default_signature() {
    const auto& signatures = file_.list(model_.signature_defs());
    for (const stored::SignatureDef* signature : signatures) {
      if (signatures.size() == 1 || file_.text(signature->signature_key()) == "serving_default") return signature;
    }
    return nullptr;
  }

  const stored::SubGraph& default_graph() {
    const stored::SignatureDef* signature = default_signature();
    const std::size_t index = signature != nullptr ? signature->subgraph_index() : 0;
    const std::size_t count = model_.subgraphs()->size();
    if (index >= count) throw bad_index("subgraph", index, count);
    if (count > 1) {
      const std::string which =
          signature != nullptr ? fmt::format("that of the signature \"{}\"", file_.text(signature->signature_key()))
                               : "the first";
      program_.warnings.push_back(
          {.severity = Severity::warning,
           .code = "further-subgraphs",
           .message = fmt::format("the file has {} subgraphs, and nir reads only {}", count, which)});
    }
    return *model_.subgraphs()->Get(index);
  }

  std::size_t tensor_index(std::int32_t index) const {
    const std::size_t count = program_.tensors.size();
    if (index < 0 || std::cmp_greater_equal(index, count)) throw bad_index("tensor", index, count);
    return index;
  }

  StoredTensor read_tensor(const stored::Tensor& from) {
    file_.charge(sizeof(StoredTensor));
    StoredTensor tensor{.name = file_.text(from.name())};
    try {
      const std::span<const std::byte> data = buffer(from.buffer());
      const bool has_signature = data.empty() && !file_.list(from.shape_signature()).empty();
      tensor.type =
          Type::tensor(file_.element_type("TensorType", std::to_underlying(from.type())),
                       dialect::declared_dims(file_.list(has_signature ? from.shape_signature() : from.shape())));
      require(!from.is_variable(), Fault::unsupported, "it keeps its value from one run to the next");
      require(from.sparsity() == nullptr, Fault::unsupported, "it is stored sparsely");
      require(from.external_buffer() == 0, Fault::unsupported, "its data is in another file");
      if (from.quantization() != nullptr) tensor.quantization = read_quantization(*from.quantization(), tensor.type);
      const bool needs_no_data = tensor.type.extents() && tensor.type.size() == 0;
      if (!data.empty() || needs_no_data) tensor.data = file_.tensor(tensor.type, data, 0);
    } catch (const Error& error) {
      tensor.fault = dialect::of_tensor(error, tensor.name);
    }
    return tensor;
  }

  std::span<const std::byte> buffer(std::uint32_t index) const {
    if (index == 0) return {};
    const std::size_t count = model_.buffers() ? model_.buffers()->size() : 0;
    if (index >= count) throw bad_index("buffer", index, count);
    const stored::Buffer& found = *model_.buffers()->Get(index);
    return file_.data(found.data(), found.offset(), found.size());
  }

  Quantization read_quantization(const stored::QuantizationParameters& from, const Type& type) {
    require(from.details_type() == stored::QuantizationDetails::NONE, Fault::unsupported,
            "it is quantized in blocks, or in a way of its own");
    const auto& scales = file_.list(from.scale());
    if (!is_integer(type.element) || scales.empty()) return {};
    Quantization quantization{.scales = {scales.begin(), scales.end()}, .axis = from.quantized_dimension()};
    // The file need not have aligned these.
    const auto& zero_points = file_.list(from.zero_point());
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

  Operation read_operator(const stored::Operator& from) {
    file_.charge(sizeof(Operation));
    Operation operation{.name = "?"};
    const auto attempt = [&](const auto& step) {
      try {
        step();
      } catch (const Error& error) {
        if (!operation.fault) operation.fault = error;
      }
    };
    attempt([&] { identify(from.opcode_index(), operation); });
    for (const std::int32_t result : file_.list(from.outputs())) {
      attempt([&] { operation.results.push_back(used(result)); });
    }
    for (const std::int32_t operand : file_.list(from.inputs())) {
      attempt([&] { operation.operands.push_back(operand == -1 ? dialect::TensorIndex() : used(operand)); });
    }
    if (operation.row == nullptr) return operation;
    attempt([&] {
      operation.options = file_.options(*operation.row, "BuiltinOptions",
                                        std::to_underlying(from.builtin_options_type()), from.builtin_options());
    });
    return operation;
  }

  // Each use copies the tensor's name and scales.
  std::size_t used(std::int32_t index) {
    const StoredTensor& tensor = program_.tensors[tensor_index(index)];
    file_.charge(tensor.name.size() + (tensor.quantization.scales.size() * sizeof(std::int64_t)));
    return index;
  }

  void identify(std::uint32_t index, Operation& operation) {
    const std::size_t count = model_.operator_codes() ? model_.operator_codes()->size() : 0;
    if (index >= count) throw bad_index("operator code", index, count);
    const stored::OperatorCode& code = *model_.operator_codes()->Get(index);
    const std::int32_t number =
        std::max<std::int32_t>(code.deprecated_builtin_code(), std::to_underlying(code.builtin_code()));
    const std::optional<std::string_view> name = operators().schema.name_of("BuiltinOperator", number);
    operation.version = code.version();
    if (name == "CUSTOM") {
      operation.name = file_.text(code.custom_code());
    } else {
      operation.name = name ? std::string(*name) : fmt::format("BUILTIN_{}", number);
      operation.row = operators().find(operation.name);
    }
  }

  dialect::File file_;
  const stored::Model& model_;
  dialect::Program program_{.dialect = &operators()};
};

}  // namespace

dialect::Program parse(const Buffer& bytes, const std::string& title) { return Parser(bytes, title).parse(); }

}  // namespace nir::tflite
