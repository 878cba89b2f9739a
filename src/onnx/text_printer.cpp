#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <utility>

#include <onnx/defs/parser.h>

#include "nir/fault.hpp"
#include "nir/qualified_name.hpp"
#include "src/onnx/opsets.hpp"
#include "src/onnx/tensors.hpp"
#include "src/onnx/text.hpp"

namespace nir::onnx {
namespace {

using proto::AttributeProto;

bool is_identifier(const std::string& name) {
  const auto is_part = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !name.empty() && std::ranges::all_of(name, is_part) && (name.front() < '0' || name.front() > '9');
}

class Printer {
 public:
  std::string run(const proto::ModelProto& model) {
    put("<\n  ir_version: {},\n  opset_import: ", model.ir_version());
    list("[", model.opset_import(), "]");
    entry("producer_name", model.producer_name());
    entry("producer_version", model.producer_version());
    entry("domain", model.domain());
    entry("doc_string", model.doc_string());
    if (model.model_version() != 0) put(",\n  model_version: {}", model.model_version());
    if (!model.metadata_props().empty()) list(",\n  metadata_props: [", model.metadata_props(), "]");
    put("\n>\n");
    print(model.graph());
    for (const proto::FunctionProto& function : model.functions()) print(function);
    put("\n");
    return std::move(text_);
  }

 private:
  template <class... Values>
  void put(fmt::format_string<const Values&...> format, const Values&... values) {
    fmt::vformat_to(std::back_inserter(text_), format.get(), fmt::make_format_args(values...));
  }

  void new_line() { put("\n{:{}}", "", 2 * depth_); }

  template <class Items, class Print>
  void list(std::string_view open, const Items& items, std::string_view close, const Print& print_item) {
    text_ += open;
    for (std::string_view separator; const auto& item : items) {
      text_ += std::exchange(separator, ", ");
      print_item(item);
    }
    text_ += close;
  }
  template <class Items>
  void list(std::string_view open, const Items& items, std::string_view close) {
    list(open, items, close, [&](const auto& item) { print(item); });
  }
  void names(std::string_view open, const Repeated<std::string>& items, std::string_view close) {
    list(open, items, close, [&](const std::string& item) { name(item); });
  }

  void print(std::string_view string) {
    require(!string.contains('\0'), Fault::unsupported, "the text form cannot hold a string with a zero byte in it");
    text_ += '"';
    for (const char c : string) {
      if (c == '"' || c == '\\') text_ += '\\';
      text_ += c;
    }
    text_ += '"';
  }

  void name(const std::string& text) {
    constexpr auto keywords = std::to_array<std::string_view>({"seq", "map", "optional", "sparse_tensor"});
    const bool is_reserved = proto::PrimitiveTypeNameMap::IsTypeName(text) || std::ranges::contains(keywords, text);
    if (is_identifier(text) && !is_reserved) {
      text_ += text;
    } else {
      print(text);
    }
  }

  void entry(std::string_view key, const std::string& value) {
    if (value.empty()) return;
    put(",\n  {}: ", key);
    print(value);
  }

  void print(std::integral auto number) { put("{}", number); }

  // The parser takes a subnormal number only if no rounding is needed, which these many digits ensure.
  template <std::floating_point Real>
  void print(Real number) {
    if (std::fpclassify(number) == FP_SUBNORMAL) {
      put("{:.{}e}", number, sizeof(Real) == sizeof(float) ? 112 : 767);
    } else {
      put("{}", number);
    }
  }

  void print(const proto::OperatorSetIdProto& import) {
    print(import.domain());
    put(" : {}", import.version());
  }

  void print(const proto::StringStringEntryProto& property) {
    print(property.key());
    put(" : ");
    print(property.value());
  }

  void print(const proto::TensorShapeProto::Dimension& dim) {
    if (dim.has_dim_value()) {
      print(dim.dim_value());
    } else if (dim.has_dim_param()) {
      name(dim.dim_param());
    } else {
      put("?");
    }
  }

  void print(const proto::TypeProto& type) {
    if (type.has_tensor_type()) {
      const proto::TypeProto::Tensor& tensor = type.tensor_type();
      text_ += proto::PrimitiveTypeNameMap::ToString(tensor.elem_type());
      if (!tensor.has_shape() || tensor.shape().dim_size() > 0) list("[", tensor.shape().dim(), "]");
      return;
    }
    if (type.has_sequence_type()) {
      put("seq(");
      print(type.sequence_type().elem_type());
    } else if (type.has_optional_type()) {
      put("optional(");
      print(type.optional_type().elem_type());
    } else {
      require(type.has_map_type(), Fault::unsupported, "the text form cannot hold a type that is unknown");
      put("map({}, ", proto::PrimitiveTypeNameMap::ToString(type.map_type().key_type()));
      print(type.map_type().value_type());
    }
    put(")");
  }

  void print(const proto::ValueInfoProto& value) {
    if (value.type().value_case() != proto::TypeProto::VALUE_NOT_SET) {
      print(value.type());
      put(" ");
    }
    name(value.name());
  }

  // Narrow floats and packed integers appear as their bits, just as in the field int32_data.
  void elements(const Tensor& tensor) {
    const ElementType type = tensor.element_type();
    if (type == ElementType::string) {
      list("{", tensor.values<std::string_view>(), "}");
      return;
    }
    const Buffer raw = raw_data(tensor);
    const auto seen_as = [&](ElementType unit) {
      return Tensor::view(unit, {static_cast<std::int64_t>(raw.data.size() / byte_width(unit))}, raw.data, raw.owner);
    };
    if (type == ElementType::float32 || type == ElementType::complex64) {
      list("{", seen_as(ElementType::float32).values<float>(), "}");
    } else if (type == ElementType::float64 || type == ElementType::complex128) {
      list("{", seen_as(ElementType::float64).values<double>(), "}");
    } else if (type == ElementType::uint64) {
      list("{", tensor.values<std::uint64_t>(), "}");
    } else if (is_integer(type) && bit_width(type) >= 8) {
      list("{", tensor.to_integers(), "}");
    } else {
      list("{", seen_as(bit_width(type) == 16 ? ElementType::uint16 : ElementType::uint8).to_integers(), "}");
    }
  }

  void print(const proto::TensorProto& message, bool is_initializer = false) {
    text_ += proto::PrimitiveTypeNameMap::ToString(message.data_type());
    if (message.dims_size() > 0) list("[", message.dims(), "]");
    put(" ");
    if (is_initializer) {
      name(message.name());
      put(" = ");
    }
    ExternalData none;
    elements(read_tensor(message, none));
  }

  void print(const AttributeProto& attribute) {
    require(is_identifier(attribute.name()), Fault::unsupported, "the text form cannot hold an attribute named \"{}\"",
            attribute.name());
    put("{}: {} = ", attribute.name(), proto::AttributeTypeNameMap::ToString(attribute.type()));
    switch (attribute.type()) {
      case AttributeProto::INT:
        print(attribute.i());
        break;
      case AttributeProto::FLOAT:
        print(attribute.f());
        break;
      case AttributeProto::STRING:
        print(attribute.s());
        break;
      case AttributeProto::TENSOR:
        print(attribute.t());
        break;
      case AttributeProto::GRAPH:
        print(attribute.g());
        break;
      case AttributeProto::TYPE_PROTO:
        print(attribute.tp());
        break;
      case AttributeProto::INTS:
        list("[", attribute.ints(), "]");
        break;
      case AttributeProto::FLOATS:
        list("[", attribute.floats(), "]");
        break;
      case AttributeProto::STRINGS:
        list("[", attribute.strings(), "]");
        break;
      default:
        reject(Fault::unsupported, "the text form cannot hold the attribute \"{}\" of type {}", attribute.name(),
               AttributeProto::AttributeType_Name(attribute.type()));
    }
  }

  void print(const proto::NodeProto& node) {
    if (!node.name().empty() && node.name() != node.output(0)) {
      put("[");
      name(node.name());
      put("] ");
    }
    names("", node.output(), " = ");
    text_ += qualified_name(node.domain(), node.op_type());
    if (!node.overload().empty()) put(":{}", node.overload());
    if (!node.attribute().empty()) list(" <", node.attribute(), ">");
    names(" (", node.input(), ")");
  }

  void block(const Repeated<proto::NodeProto>& nodes) {
    put(" {{");
    ++depth_;
    for (const proto::NodeProto& node : nodes) {
      new_line();
      print(node);
    }
    --depth_;
    new_line();
    put("}}");
  }

  void print(const proto::GraphProto& graph) {
    name(graph.name());
    list(" (", graph.input(), ")");
    list(" => (", graph.output(), ")");
    std::string_view separator = " <";
    const auto next_item = [&] {
      text_ += std::exchange(separator, ",");
      new_line();
      put("  ");
    };
    for (const proto::TensorProto& weight : graph.initializer()) {
      next_item();
      print(weight, true);
    }
    for (const proto::ValueInfoProto& value : graph.value_info()) {
      next_item();
      print(value);
    }
    if (separator == ",") put(">");
    block(graph.node());
  }

  void print(const proto::FunctionProto& function) {
    put("\n\n<domain: ");
    print(function.domain());
    list(", opset_import: [", function.opset_import(), "]>\n");
    name(function.name());
    names(" (", function.input(), ")");
    names(" => (", function.output(), ")");
    block(function.node());
  }

  std::string text_;
  std::size_t depth_ = 0;
};

}  // namespace

std::string print_text(const proto::ModelProto& model) { return Printer().run(model); }

}  // namespace nir::onnx
