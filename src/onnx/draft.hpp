#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <nir/builder.hpp>

#include "nir/fault.hpp"

namespace nir::onnx {

// A node as the file has it, on its way to the newest opset.
struct Draft {
  Builder* builder;
  std::string domain;
  std::string op_type;
  std::int64_t version;
  std::vector<Attribute> attributes;
  Values inputs;
  NodeOptions options;
  // Turns the results of the upgraded node into those of the file's.
  std::function<void(Values&)> adapt_results;

  // Removes an attribute, and returns it if it was there.
  std::optional<AttributeValue> take(std::string_view name);
  template <class T>
  std::optional<T> take(std::string_view name) {
    std::optional<AttributeValue> value = take(name);
    if (!value) return std::nullopt;
    require(std::holds_alternative<T>(*value), Fault::attribute,
            "the attribute \"{}\" is of the wrong type for opset {}: {}", name, version, to_string(*value));
    return std::get<T>(std::move(*value));
  }
  void set(std::string name, AttributeValue value);
  void set_default(const std::string& name, AttributeValue value);

  // Throws if the operand is omitted.
  Value input(std::size_t position) const;
  void set_input(std::size_t position, Value value);

  // Adds a node of the default domain that helps to express the old meaning.
  Value add(std::string_view helper, const Values& operands, const std::vector<Attribute>& settings = {}) const;
  Value integers(const std::vector<std::int64_t>& values) const;

  // Adds the node itself.
  Values finish();
};

}  // namespace nir::onnx
