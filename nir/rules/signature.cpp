#include "nir/rules/signature.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <stdexcept>
#include <utility>

#include <fmt/ranges.h>

#include "nir/rules/definition.hpp"
#include "nir/rules/inference.hpp"

namespace nir {
namespace {

using Count = Signature::Count;
using Parameter = Signature::Parameter;

constexpr std::uint32_t sequence_bit = 1U << 29;
constexpr std::uint32_t optional_bit = 1U << 30;
constexpr std::uint32_t map_bit = 1U << 31;
constexpr std::uint32_t tensor_bits = sequence_bit - 2;

template <class... Elements>
constexpr std::uint32_t bits(Elements... elements) {
  return ((1U << std::to_underlying(elements)) | ...);
}

std::uint32_t bits_of_group(std::string_view name) {
  using enum ElementType;
  constexpr std::uint32_t floats = bits(float16, bfloat16, float32, float64);
  constexpr std::uint32_t signeds = bits(int8, int16, int32, int64);
  constexpr std::uint32_t unsigneds = bits(uint8, uint16, uint32, uint64);
  static constexpr auto groups = std::to_array<std::pair<std::string_view, std::uint32_t>>({
      {"float", floats},
      {"tensor", tensor_bits},
      {"number", floats | signeds | unsigneds},
      {"float8", bits(float8e4m3fn, float8e4m3fnuz, float8e5m2, float8e5m2fnuz)},
      {"signed", signeds},
      {"unsigned", unsigneds},
      {"integer", signeds | unsigneds},
      {"index", bits(int32, int64)},
      {"byte", bits(int8, uint8)},
      {"sequence", sequence_bit},
      {"optional", optional_bit},
      {"map", map_bit},
      {"any", tensor_bits | sequence_bit | optional_bit | map_bit},
  });
  for (const auto& [group, members] : groups) {
    if (group == name) return members;
  }
  if (const std::optional<ElementType> element = element_type_named(name)) return bits(*element);
  throw std::logic_error(fmt::format("a schema names the unknown type \"{}\"", name));
}

Parameter parse_parameter(std::string_view text, const Schema& schema) {
  const std::size_t colon = text.find(':');
  Parameter parameter{.name = text.substr(0, colon), .allowed_text = text.substr(colon + 1)};
  if (const std::size_t mark = std::string_view("?+*").find(parameter.name.back()); mark != std::string_view::npos) {
    parameter.count = std::array{Count::optional, Count::one_or_more, Count::any}.at(mark);
    parameter.name.remove_suffix(1);
  }
  for (const std::string_view binding : words(schema.where)) {
    const std::size_t equals = binding.find('=');
    if (binding.substr(0, equals) != text.substr(colon + 1)) continue;
    parameter.variable = parameter.allowed_text;
    parameter.allowed_text = binding.substr(equals + 1);
  }
  for (const std::string_view group : words(parameter.allowed_text, '|')) parameter.allowed |= bits_of_group(group);
  parameter.is_moved = std::ranges::contains(words(schema.moves), parameter.name);
  return parameter;
}

const Parameter* parameter_at(const std::vector<Parameter>& parameters, std::size_t position) {
  if (position < parameters.size()) return &parameters[position];
  const bool repeats = !parameters.empty() && parameters.back().count >= Count::one_or_more;
  return repeats ? &parameters.back() : nullptr;
}

bool is_needed(const Parameter& parameter) {
  return parameter.count == Count::one || parameter.count == Count::one_or_more;
}

// The first operand before `end` that has this type variable.
std::optional<std::size_t> binder_of(std::string_view variable, const Signature& signature, const Inference& node,
                                     std::size_t end) {
  for (std::size_t i = 0; i < end && !variable.empty(); ++i) {
    if (node.has(i) && signature.input_at(i)->variable == variable) return i;
  }
  return std::nullopt;
}

std::string in_words(const Parameter& parameter) {
  return fmt::to_string(fmt::join(words(parameter.allowed_text, '|'), " or "));
}

}  // namespace

bool Parameter::accepts(const Type& type) const {
  if (type.kind == Type::Kind::sequence) return (allowed & sequence_bit) != 0;
  if (type.kind == Type::Kind::optional) return (allowed & optional_bit) != 0;
  return (allowed & (type.kind == Type::Kind::map ? map_bit : bits(type.element))) != 0;
}

Signature Signature::parse(const Schema& schema) {
  Signature signature;
  std::vector<Parameter>* side = &signature.inputs;
  for (const std::string_view word : words(schema.signature)) {
    if (word == "->") {
      side = &signature.outputs;
    } else {
      side->push_back(parse_parameter(word, schema));
    }
  }
  return signature;
}

const Parameter* Signature::input_at(std::size_t position) const { return parameter_at(inputs, position); }

void Signature::check_counts(const Inference& node) const {
  for (std::size_t i = 0; i < std::max(inputs.size(), node.input_count()); ++i) {
    const Parameter* parameter = input_at(i);
    if (!parameter) {
      reject(Fault::operands, "it takes at most {} operands, but has {}", inputs.size(), node.input_count());
    }
    require(node.has(i) || !is_needed(*parameter), Fault::operands, "operand {} ({}) is missing", i, parameter->name);
  }
  const std::size_t count = node.output_count();
  require(count == 0 || parameter_at(outputs, count - 1) != nullptr, Fault::operands,
          "it gives at most {} results, but has {}", outputs.size(), count);
  if (count < outputs.size() && is_needed(outputs[count])) {
    reject(Fault::operands, "result {} ({}) is missing", count, outputs[count].name);
  }
}

void Signature::bind_types(Inference& node) const {
  for (std::size_t i = 0; i < node.input_count(); ++i) {
    if (!node.has(i)) continue;
    const Parameter& parameter = *input_at(i);
    const Type& type = node.type(i);
    if (!parameter.accepts(type)) {
      reject(Fault::type, "operand {} ({}) must be {}, but is {}", i, parameter.name, in_words(parameter), type);
    }
    if (const std::optional<std::size_t> binder = binder_of(parameter.variable, *this, node, i)) {
      require(without_shapes(node.type(*binder)) == without_shapes(type), Fault::type,
              "operands {} and {} must have one element type: {} and {}", *binder, i, node.type(*binder), type);
    }
  }
  for (std::size_t i = 0; i < node.output_count(); ++i) {
    const Parameter& parameter = *parameter_at(outputs, i);
    if (const std::optional<std::size_t> binder = binder_of(parameter.variable, *this, node, node.input_count())) {
      node.set_type(i, without_shapes(node.type(*binder)));
    } else if (std::has_single_bit(parameter.allowed) && (parameter.allowed & tensor_bits) != 0) {
      node.set_element(i, static_cast<ElementType>(std::countr_zero(parameter.allowed)));
    }
  }
}

void Signature::check_results(Inference& node) const {
  for (std::size_t i = 0; i < node.output_count(); ++i) {
    const Parameter& parameter = *parameter_at(outputs, i);
    const Type& type = node.results()[i].type;
    if (type.is_tensor() && !parameter.accepts(type)) {
      reject(Fault::type, "result {} ({}) must be {}, but would be {}", i, parameter.name, in_words(parameter), type);
    }
  }
}

}  // namespace nir
