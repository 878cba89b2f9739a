#include "src/onnx/serialize.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include <google/protobuf/io/coded_stream.h>

// Protobuf writes only what a message holds a copy of. So, as in parse.cpp, the few paths from a model to its tensors
// are followed here. Fields may come in any order: protobuf writes the others, and those on a path follow.
namespace nir::onnx {
namespace {

// Bytes, of which some are referred to and not copied.
class Rope {
 public:
  explicit Rope(std::string start = {}) : end_(std::move(start)), size_(end_.size()) {}
  explicit Rope(const Buffer& bytes) : pieces_{bytes}, size_(bytes.data.size()) {}

  void append(const Rope& other) {
    if (!other.pieces_.empty()) pieces_.push_back(Buffer::of(std::exchange(end_, {})));
    pieces_.append_range(other.pieces_);
    end_ += other.end_;
    size_ += other.size_;
  }

  void append_field(std::uint32_t number, const Rope& contents) {
    append_varint((number << wire_type_bits) | std::to_underlying(WireType::delimited));
    append_varint(contents.size_);
    append(contents);
  }

  std::vector<Buffer> pieces() && {
    pieces_.push_back(Buffer::of(std::move(end_)));
    return std::move(pieces_);
  }

 private:
  void append_varint(std::uint64_t number) {
    std::array<std::uint8_t, longest_varint> bytes{};
    std::uint8_t* const end = google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(number, bytes.data());
    end_.append(bytes.data(), end);
    size_ += static_cast<std::size_t>(end - bytes.data());
  }

  std::vector<Buffer> pieces_;
  std::string end_;  // follows the pieces
  std::size_t size_;
};

class Serializer {
 public:
  explicit Serializer(const RawData& raw_data) : raw_data_(&raw_data) {}

  template <class Message>
  Rope whole(Message& message) const {
    const Rope fields = take_paths(message);
    Rope bytes(message.SerializeAsString());
    bytes.append(fields);
    return bytes;
  }

 private:
  // Each writes the fields that lead to tensors, and clears them in the message.
  Rope take_paths(proto::ModelProto& model) const {
    Rope fields;
    fields.append_field(proto::ModelProto::kGraphFieldNumber, whole(*model.mutable_graph()));
    model.clear_graph();
    return fields;
  }
  Rope take_paths(proto::GraphProto& graph) const {
    Rope fields = take_all(proto::GraphProto::kNodeFieldNumber, *graph.mutable_node());
    fields.append(take_all(proto::GraphProto::kInitializerFieldNumber, *graph.mutable_initializer()));
    return fields;
  }
  Rope take_paths(proto::NodeProto& node) const {
    return take_all(proto::NodeProto::kAttributeFieldNumber, *node.mutable_attribute());
  }
  Rope take_paths(proto::AttributeProto& attribute) const {
    Rope fields;
    if (attribute.has_t()) fields.append_field(proto::AttributeProto::kTFieldNumber, whole(*attribute.mutable_t()));
    if (attribute.has_g()) fields.append_field(proto::AttributeProto::kGFieldNumber, whole(*attribute.mutable_g()));
    attribute.clear_t();
    attribute.clear_g();
    return fields;
  }
  Rope take_paths(const proto::TensorProto& tensor) const {
    Rope fields;
    if (const auto found = raw_data_->find(&tensor); found != raw_data_->end()) {
      fields.append_field(proto::TensorProto::kRawDataFieldNumber, Rope(found->second));
    }
    return fields;
  }

  template <class Message>
  Rope take_all(std::uint32_t number, Repeated<Message>& messages) const {
    Rope fields;
    for (Message& message : messages) fields.append_field(number, whole(message));
    messages.Clear();
    return fields;
  }

  const RawData* raw_data_;
};

}  // namespace

std::vector<Buffer> serialize(proto::ModelProto& model, const RawData& raw_data) {
  return Serializer(raw_data).whole(model).pieces();
}

}  // namespace nir::onnx
