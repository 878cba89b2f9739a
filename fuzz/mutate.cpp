#include "fuzz/mutate.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <tuple>
#include <vector>

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>
#include <nir/op.hpp>
#include <onnx/onnx_pb.h>

namespace nir::fuzz {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

constexpr std::int64_t highest = std::numeric_limits<std::int64_t>::max();
constexpr auto edge_integers = std::to_array<std::int64_t>(
    {0, 0, 1, 1, -1, 2, 3, -2, 7, 255, 65'536, INT32_MAX, INT32_MIN, 1LL << 32, 1LL << 62, highest, -highest - 1});
constexpr auto edge_floats = std::to_array<float>({0, -1, 0.5, 2, 1e-40F, 1e10F, 1e38F, INFINITY, -INFINITY, NAN});

class Mutator {
 public:
  Mutator(onnx::ModelProto& model, std::mt19937& random) : random_(random) { collect(model); }

  void mutate() {
    Message& message = *pick(messages_);
    if (auto* node = dynamic_cast<onnx::NodeProto*>(&message); node && one_in(4)) {
      retarget(*node);
    } else if (auto* tensor = dynamic_cast<onnx::TensorProto*>(&message); tensor && !one_in(3)) {
      overwrite(*tensor);
    } else if (one_in(30)) {
      change_everywhere();
    } else {
      change_a_field(message);
    }
  }

 private:
  int below(std::integral auto count) { return static_cast<int>(random_() % static_cast<std::size_t>(count)); }
  bool one_in(int count) { return below(count) == 0; }
  template <class Choices>
  Choices::value_type pick(const Choices& choices) {
    return choices[below(choices.size())];
  }
  std::int64_t integer() { return one_in(2) ? pick(edge_integers) : below(32) - 4; }

  void collect(Message& message) {
    messages_.push_back(&message);
    const auto& reflection = *message.GetReflection();
    std::vector<const FieldDescriptor*> fields;
    reflection.ListFields(message, &fields);
    for (const FieldDescriptor* field : fields) {
      const bool repeats = field->is_repeated();
      for (int i = 0; i < (repeats ? reflection.FieldSize(message, field) : 1); ++i) {
        if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE) {
          collect(repeats ? *reflection.MutableRepeatedMessage(&message, field, i)
                          : *reflection.MutableMessage(&message, field));
        } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
          strings_.push_back(repeats ? reflection.GetRepeatedString(message, field, i)
                                     : reflection.GetString(message, field));
        }
      }
    }
  }

  // Gives the node an attribute of its operator, or another operator.
  void retarget(onnx::NodeProto& node) {
    const Schema* schema = find_schema(node.domain(), node.op_type());
    if (!schema || one_in(3)) {
      schema = pick(all_schemas());
      node.set_domain(schema->domain);
      node.set_op_type(schema->name);
      return;
    }
    constexpr auto lists = std::to_array({"pads", "strides", "dilations", "kernel_shape", "output_padding", "axes"});
    onnx::AttributeProto& attribute = *node.add_attribute();
    if (one_in(2)) {
      attribute.set_name(pick(lists));
      attribute.set_type(onnx::AttributeProto::INTS);
      for (int count = 1 << below(3); count > 0; --count) attribute.add_ints(one_in(2) ? 1 : integer());
    } else {
      attribute.set_name(pick(std::to_array({"axis", "group", "ceil_mode", "keepdims", "block_size", "batch_dims"})));
      attribute.set_type(onnx::AttributeProto::INT);
      attribute.set_i(integer());
    }
  }

  // Puts an extreme value among a tensor's elements.
  void overwrite(onnx::TensorProto& tensor) {
    std::string& bytes = *tensor.mutable_raw_data();
    const auto put = [&](auto value) {
      if (bytes.size() >= sizeof(value)) {
        std::memcpy(&bytes[below(bytes.size() / sizeof(value)) * sizeof(value)], &value, sizeof(value));
      }
    };
    if (tensor.data_type() == onnx::TensorProto::FLOAT) {
      put(pick(edge_floats));
    } else {
      tensor.data_type() == onnx::TensorProto::INT64 ? put(integer()) : put(static_cast<std::int32_t>(integer()));
    }
  }

  // Changes one size or element type wherever the inputs have it, so that they still fit each other.
  void change_everywhere() {
    const int old_value = below(8);
    const std::int64_t new_value = integer();
    const bool changes_type = one_in(2);
    for (Message* message : messages_) {
      auto* dim = dynamic_cast<onnx::TensorShapeProto::Dimension*>(message);
      if (dim && !changes_type && dim->dim_value() == old_value) dim->set_dim_value(new_value);
      auto* type = dynamic_cast<onnx::TypeProto::Tensor*>(message);
      if (type && changes_type && type->elem_type() == onnx::TensorProto::FLOAT) {
        type->set_elem_type(static_cast<int>(new_value));
      }
    }
  }

  // As bytes, since making room for the copy may free the original.
  std::string some_message_for(const FieldDescriptor* field) {
    std::vector<const Message*> alike;
    std::ranges::copy_if(messages_, std::back_inserter(alike),
                         [&](const Message* other) { return other->GetDescriptor() == field->message_type(); });
    return alike.empty() ? "" : pick(alike)->SerializeAsString();
  }

  void change_a_field(Message& message) {
    std::vector<const FieldDescriptor*> present;
    message.GetReflection()->ListFields(message, &present);
    const auto& all = *message.GetDescriptor();
    const FieldDescriptor* field = present.empty() || one_in(8) ? all.field(below(all.field_count())) : pick(present);
    if (one_in(10)) {
      message.GetReflection()->ClearField(&message, field);
    } else {
      field->is_repeated() ? change_list(message, field) : change_single(message, field);
    }
  }

  void change_single(Message& message, const FieldDescriptor* field) {
    const auto& reflection = *message.GetReflection();
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_INT32:
        reflection.SetInt32(&message, field, static_cast<std::int32_t>(integer()));
        return;
      case FieldDescriptor::CPPTYPE_INT64:
        reflection.SetInt64(&message, field, integer());
        return;
      case FieldDescriptor::CPPTYPE_FLOAT:
        reflection.SetFloat(&message, field, pick(edge_floats));
        return;
      case FieldDescriptor::CPPTYPE_ENUM:
        reflection.SetEnum(&message, field, field->enum_type()->value(below(field->enum_type()->value_count())));
        return;
      case FieldDescriptor::CPPTYPE_STRING:
        reflection.SetString(&message, field, one_in(2) ? pick(strings_) : mutate_bytes(pick(strings_), random_));
        return;
      case FieldDescriptor::CPPTYPE_MESSAGE: {
        const std::string copy = some_message_for(field);
        std::ignore = reflection.MutableMessage(&message, field)->ParseFromString(copy);
        return;
      }
      default:
        return;
    }
  }

  // Appends an item, and then inserts it, or puts it in another's place, or removes another.
  void change_list(Message& message, const FieldDescriptor* field) {
    const auto& reflection = *message.GetReflection();
    const auto type = field->cpp_type();
    const bool appends = !one_in(4);
    if (appends && type == FieldDescriptor::CPPTYPE_INT64) reflection.AddInt64(&message, field, integer());
    if (appends && type == FieldDescriptor::CPPTYPE_FLOAT) reflection.AddFloat(&message, field, pick(edge_floats));
    if (appends && type == FieldDescriptor::CPPTYPE_STRING) reflection.AddString(&message, field, pick(strings_));
    if (appends && type == FieldDescriptor::CPPTYPE_MESSAGE) {
      const std::string copy = some_message_for(field);
      std::ignore = reflection.AddMessage(&message, field)->ParseFromString(copy);
    }
    const int size = reflection.FieldSize(message, field);
    if (size == 0) return;
    reflection.SwapElements(&message, field, below(size), size - 1);
    if (!appends || !one_in(3)) reflection.RemoveLast(&message, field);
  }

  std::mt19937& random_;
  std::vector<Message*> messages_;
  std::vector<std::string> strings_{""};
};

}  // namespace

std::optional<std::string> mutate_structure(std::string_view model, std::mt19937& random) {
  onnx::ModelProto proto;
  if (!proto.ParseFromString(model)) return std::nullopt;
  for (auto count = 1 + random() % 2; count > 0; --count) Mutator(proto, random).mutate();
  return proto.SerializeAsString();
}

std::string mutate_bytes(std::string bytes, std::mt19937& random) {
  for (auto count = 1 + random() % 3; count > 0 && !bytes.empty(); --count) {
    const std::size_t position = random() % bytes.size();
    const std::size_t length = 1 + random() % 16;
    switch (random() % 4) {
      case 0:
        bytes.erase(position, length);
        break;
      case 1:
        bytes.insert(random() % bytes.size(), bytes.substr(position, length));
        break;
      default:
        bytes[position] = static_cast<char>(bytes[position] ^ (1 << random() % 8));
    }
  }
  return bytes;
}

}  // namespace nir::fuzz
