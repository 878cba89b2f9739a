#include "src/onnx/parse.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>

#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>
#include <nir/diagnostic.hpp>
#include <nir/limits.hpp>

#include "src/io/mapping.hpp"
#include "src/onnx/identify.hpp"
#include "src/onnx/tensors.hpp"

// Protobuf copies every byte that it parses. So the few paths from a model to its tensors are followed here, and
// protobuf is given all that lies between the weights.
namespace nir::onnx {
namespace {

using google::protobuf::io::CodedInputStream;
using proto::TensorProto;

// Smaller fields are not worth going around.
constexpr std::size_t large_field = 1024;
constexpr std::size_t resident_bytes = 32 << 20;
// A subgraph is three messages deep. The slack lets the builder name the limit for those somewhat past it.
constexpr int message_depth = 16 * limits::nesting;
constexpr std::size_t protobuf_bytes = std::numeric_limits<int>::max();

const std::uint8_t* unsigned_data(std::string_view bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes.data());
}

struct WireField {
  std::uint32_t number;
  std::size_t header;     // bytes of its tag and its length, or of all of a number
  std::uint64_t payload;  // bytes that follow

  bool fits(std::string_view bytes) const { return payload <= bytes.size() - header; }
};

std::optional<WireField> first_field(std::string_view bytes) {
  CodedInputStream stream(unsigned_data(bytes), static_cast<int>(std::min(bytes.size(), 2 * longest_varint)));
  const std::uint32_t tag = stream.ReadTag();
  const auto type = static_cast<WireType>(tag % (1U << wire_type_bits));
  std::uint64_t payload = 0;
  std::uint64_t number = 0;
  const bool is_whole = (type == WireType::varint && stream.ReadVarint64(&number)) ||
                        (type == WireType::delimited && stream.ReadVarint64(&payload)) ||
                        (type == WireType::fixed64 && stream.Skip(8)) || (type == WireType::fixed32 && stream.Skip(4));
  if (tag == 0 || !is_whole) return std::nullopt;
  return WireField{.number = tag >> wire_type_bits,
                   .header = static_cast<std::size_t>(stream.CurrentPosition()),
                   .payload = payload};
}

class Parser {
 public:
  explicit Parser(const Buffer& file) : file_(&file) {}

  bool is_intact() const { return is_intact_; }

  template <class Message>
  void merge(std::string_view bytes, Message& message) {
    ++depth_;
    merge_around(bytes, message,
                 [&](std::uint32_t field, std::string_view payload) { return descend(message, field, payload); });
    --depth_;
  }

  void merge(std::string_view bytes, TensorProto& tensor) {
    std::optional<std::pair<std::uint32_t, std::string_view>> weights;
    merge_around(bytes, tensor, [&](std::uint32_t field, std::string_view payload) {
      if (weights) return false;
      weights.emplace(field, payload);
      return true;
    });
    if (!weights) return;
    const auto offset = static_cast<std::size_t>(weights->second.data() - file_->text().data());
    if (!refer_to_model(tensor, weights->first, offset, weights->second.size())) {
      tensor.Clear();
      merge_plainly(bytes, tensor);
    }
    // The system maps the weights around each header that is read, which among small tensors is the whole file.
    if (offset >= released_ + resident_bytes) {
      io::release_pages(*file_);
      released_ = offset;
    }
  }

 private:
  void merge_plainly(std::string_view bytes, google::protobuf::MessageLite& message) {
    is_intact_ = is_intact_ && bytes.size() <= protobuf_bytes && depth_ < message_depth;
    if (!is_intact_ || bytes.empty()) return;
    CodedInputStream stream(unsigned_data(bytes), static_cast<int>(bytes.size()));
    stream.SetRecursionLimit(message_depth - depth_);
    is_intact_ = message.MergeFromCodedStream(&stream) && stream.ConsumedEntireMessage();
  }

  // Offers each large field to `take`, and has protobuf parse the others, in their order.
  template <class Take>
  void merge_around(std::string_view bytes, google::protobuf::MessageLite& message, const Take& take) {
    std::size_t position = 0;
    while (is_intact_) {
      const std::optional<WireField> field = first_field(bytes.substr(position));
      if (!field || !field->fits(bytes.substr(position))) break;
      const std::size_t size = field->header + field->payload;
      if (field->payload < large_field) {
        position += size;
        continue;
      }
      merge_plainly(bytes.substr(0, position), message);
      bytes.remove_prefix(position);
      const bool is_taken = is_intact_ && take(field->number, bytes.substr(field->header, field->payload));
      if (is_taken) bytes.remove_prefix(size);
      position = is_taken ? 0 : size;
    }
    merge_plainly(bytes, message);
  }

  template <class Message>
  bool into(Message* message, std::string_view bytes) {
    merge(bytes, *message);
    return true;
  }
  bool descend(proto::ModelProto& model, std::uint32_t field, std::string_view bytes) {
    return (field == proto::ModelProto::kGraphFieldNumber && into(model.mutable_graph(), bytes)) ||
           (field == proto::ModelProto::kFunctionsFieldNumber && into(model.add_functions(), bytes));
  }
  bool descend(proto::FunctionProto& function, std::uint32_t field, std::string_view bytes) {
    return field == proto::FunctionProto::kNodeFieldNumber && into(function.add_node(), bytes);
  }
  bool descend(proto::GraphProto& graph, std::uint32_t field, std::string_view bytes) {
    return (field == proto::GraphProto::kNodeFieldNumber && into(graph.add_node(), bytes)) ||
           (field == proto::GraphProto::kInitializerFieldNumber && into(graph.add_initializer(), bytes));
  }
  bool descend(proto::NodeProto& node, std::uint32_t field, std::string_view bytes) {
    return field == proto::NodeProto::kAttributeFieldNumber && into(node.add_attribute(), bytes);
  }
  bool descend(proto::AttributeProto& attribute, std::uint32_t field, std::string_view bytes) {
    return (field == proto::AttributeProto::kTFieldNumber && into(attribute.mutable_t(), bytes)) ||
           (field == proto::AttributeProto::kGFieldNumber && into(attribute.mutable_g(), bytes));
  }

  const Buffer* file_;
  std::size_t released_ = 0;  // the offset at which its pages were last given back
  int depth_ = 0;
  bool is_intact_ = true;
};

// How many bytes at least are missing from a file that begins as a model does.
std::uint64_t missing_bytes(std::string_view bytes) {
  std::optional<WireField> field = first_field(bytes);
  if (!field || field->number != proto::ModelProto::kIrVersionFieldNumber || field->payload > 0) return 0;
  for (; field; field = first_field(bytes)) {
    if (!field->fits(bytes)) return field->payload - (bytes.size() - field->header);
    bytes.remove_prefix(field->header + field->payload);
  }
  return 0;
}

}  // namespace

void parse_binary(const Buffer& file, std::string_view title, proto::ModelProto& model) {
  const std::string_view bytes = file.text();
  Parser parser(file);
  parser.merge(bytes, model);
  if (parser.is_intact() && model.has_graph()) return;

  const auto refusal = [&](std::string code, std::string_view cause) {
    return Error(Failure::unreadable, std::move(code), fmt::format("{} is no ONNX model: {}", title, cause));
  };
  if (const auto kind = identify(bytes)) throw refusal("not-a-model", fmt::format("it is {}", *kind));
  if (const std::uint64_t missing = missing_bytes(bytes); missing > 0) {
    throw refusal("cut-short",
                  fmt::format("it is cut short after {} bytes; at least {} more should follow", bytes.size(), missing));
  }
  if (parser.is_intact()) throw refusal("not-a-model", "it is a protobuf message without a graph");
  throw refusal(
      "not-a-model",
      fmt::format("it is damaged, of another format, or nested far past the limit of {} graphs", limits::nesting));
}

}  // namespace nir::onnx
