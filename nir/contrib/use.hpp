#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "nir/contrib/contrib.hpp"
#include "nir/contrib/formulas.hpp"
#include "nir/rules/inference.hpp"
#include "nir/rules/reflection.hpp"

namespace nir::contrib {

// What a function sees of one node while it builds the body. The operands already fit its signature.
// It may look at ranks, but reads sizes through `extent`, since a body is typed again when a user fixes shapes.
// A float result is converted to the type that the signature gives it.
class Use {
 public:
  Use(const Signature& signature, const Inference& node, Request request)
      : signature_(signature), node_(node), request_(std::move(request)) {}

  bool has(std::size_t operand) const { return node_.has(operand); }
  bool wants(std::size_t result) const { return result < request_.is_wanted.size() && request_.is_wanted[result]; }
  const Type& type(std::size_t operand) const { return node_.type(operand); }
  // `usual` if it is omitted, or its rank is not known.
  std::size_t rank(std::size_t operand, std::size_t usual) const;
  // Unknown if it is omitted, or has no such axis.
  Dim dim(std::size_t operand, std::size_t axis) const;
  std::int64_t channel_block() const { return request_.channel_block; }

  // An operand as it is, or no value if it is omitted.
  Value operator[](std::size_t operand) const { return has(operand) ? request_.operands[operand] : Value(); }
  // The same, which must have these dimensions. An unknown one stands for any.
  Value shaped(std::size_t operand, const Dims& dims) const;
  // The same two, with 16-bit floats as float32.
  Value real(std::size_t operand) const { return widened((*this)[operand]); }
  Value real(std::size_t operand, const Dims& dims) const { return widened(shaped(operand, dims)); }

  // Removes an attribute, and returns it if it was there.
  template <class T>
  std::optional<T> take(std::string_view name) {
    const auto found = std::ranges::find(request_.attributes, name, &Attribute::name);
    if (found == request_.attributes.end()) return std::nullopt;
    T value{};
    reflection::decode(*found, value);
    request_.attributes.erase(found);
    return value;
  }
  std::int64_t integer(std::string_view name, std::int64_t usual) { return take<std::int64_t>(name).value_or(usual); }
  float number(std::string_view name, float usual) { return take<float>(name).value_or(usual); }
  bool flag(std::string_view name) { return integer(name, 0) == 1; }
  // A positive integer, which is required if it has no usual value.
  std::int64_t count(std::string_view name, std::optional<std::int64_t> usual = {});
  // The operator of that schema, with all attributes that are left.
  Op with_other_attributes(const Schema& schema) { return Op::make(schema, std::exchange(request_.attributes, {})); }

  void expect_both_or_neither(std::size_t first, std::size_t second) const;
  void expect_no_other_attribute() const;
  // Rejects the node as unsupported if it has this operand.
  void refuse(std::size_t operand) const;

 private:
  std::string_view role(std::size_t operand) const { return signature_.inputs.at(operand).name; }

  const Signature& signature_;
  const Inference& node_;
  Request request_;
};

constexpr Function microsoft(std::string_view name, std::string_view signature, std::string_view where,
                             Values (*build)(Use&)) {
  return {.schema = {.name = name, .signature = signature, .where = where, .domain = microsoft_domain}, .build = build};
}

std::span<const Function> attention_functions();
std::span<const Function> block_functions();
std::span<const Function> convolution_functions();
std::span<const Function> decoder_functions();
std::span<const Function> normalization_functions();
std::span<const Function> quantized_functions();

}  // namespace nir::contrib
