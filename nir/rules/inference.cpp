#include "nir/rules/inference.hpp"

#include <algorithm>
#include <utility>

#include <nir/limits.hpp>

#include "nir/rules/definition.hpp"

namespace nir {
namespace {

bool is_integral(ElementType element) { return is_integer(element) || element == ElementType::boolean; }

void check_shape(const Type& type) {
  if (!type.shape) return;
  require(type.shape->size() <= limits::rank, Fault::limit, "a result of rank {} is past the limit of {} on rank",
          type.shape->size(), limits::rank);
  for (const Dim& dim : *type.shape) {
    require(!certainly_less(dim, 0), Fault::shape, "the result {} would have a negative dimension", type);
  }
  check_element_count(type);
}

}  // namespace

void check_element_count(const Type& type) {
  if (!type.shape) return;
  Extents numbers;
  for (const Dim& dim : *type.shape) numbers.push_back(dim.number().value_or(1));
  element_count(numbers);
}

Inference::Inference(Stage stage, std::span<const Facts* const> inputs, std::size_t outputs,
                     std::span<const Body> bodies)
    : stage_(stage), inputs_(inputs), bodies_(bodies), results_(outputs) {}

void Inference::apply(const Op& op) {
  const Definition& definition = Definition::of(op);
  definition.signature.check_counts(*this);
  const bool stands_in = op.schema().domain == structural_domain;
  if (!stands_in) {
    if (std::ranges::any_of(inputs_, [](const Facts* input) { return input && !input->type.is_known(); })) return;
    definition.signature.bind_types(*this);
  }
  try {
    definition.infer(Definition::struct_of(op), *this);
  } catch (const UnknownRank&) {  // NOLINT(bugprone-empty-catch): the rule has said all that it can.
  }
  if (!stands_in && bodies_.empty()) definition.signature.check_results(*this);
  for (const Facts& result : results_) check_shape(result.type);
}

const Facts& Inference::facts(std::size_t input) const {
  require(has(input), Fault::operands, "operand {} is missing", input);
  return *inputs_[input];
}

const Dims& Inference::dims(std::size_t input) const {
  const Shape& known = shape(input);
  if (!known) throw UnknownRank();
  return *known;
}

const Tensor* Inference::constant(std::size_t input) {
  if (!has(input)) return nullptr;
  if (!std::ranges::contains(consulted_, input)) consulted_.push_back(input);
  const std::optional<Tensor>& known = facts(input).constant;
  return known ? &*known : nullptr;
}

std::optional<std::vector<std::int64_t>> Inference::integers(std::size_t input) {
  if (const Tensor* known = constant(input)) return known->to_integers();
  if (has(input) && type(input).size() == 0) return std::vector<std::int64_t>{};
  return std::nullopt;
}

std::optional<std::int64_t> Inference::integer(std::size_t input) {
  if (!has(input)) return std::nullopt;
  require(!certainly_different(type(input).size(), 1), Fault::shape, "operand {} must have one element, but is {}",
          input, type(input));
  return integers(input).transform([](const std::vector<std::int64_t>& values) { return values.front(); });
}

std::optional<Dims> Inference::contents(std::size_t input) {
  if (const auto known = integers(input)) return to_dims(*known);
  return tracked(input);
}

std::optional<Dims> Inference::tracked(std::size_t input) const {
  if (stage_ == Stage::running || !has(input) || !is_integral(element(input))) return std::nullopt;
  const Facts& known = facts(input);
  const std::optional<std::int64_t> size = known.type.size().number();
  if (!size || *size > limits::folded_elements) return std::nullopt;
  if (known.contents) return *known.contents;
  // A Dim cannot hold the upper half of uint64.
  if (known.constant && element(input) != ElementType::uint64) return to_dims(known.constant->to_integers());
  return Dims(static_cast<std::size_t>(*size));
}

void Inference::set_shape(std::size_t output, Shape shape) {
  if (output >= results_.size()) return;
  results_[output].type.kind = Type::Kind::tensor;
  results_[output].type.shape = std::move(shape);
}

void Inference::set_element(std::size_t output, ElementType element) {
  if (output >= results_.size()) return;
  results_[output].type.kind = Type::Kind::tensor;
  results_[output].type.element = element;
}

void Inference::set_type(std::size_t output, Type type) { set_facts(output, {.type = std::move(type)}); }

void Inference::set_facts(std::size_t output, Facts facts) {
  if (output < results_.size()) results_[output] = std::move(facts);
}

void Inference::set_contents(Dims contents) {
  if (stage_ == Stage::building) note_contents(results_.front(), std::move(contents));
}

void note_contents(Facts& facts, Dims contents) {
  const std::optional<Extents> extents = facts.type.extents();
  const bool fits = extents && facts.type.size() == std::ssize(contents) && is_integral(facts.type.element);
  if (!fits || std::ssize(contents) > limits::folded_elements) return;
  if (const std::optional<Extents> numbers = to_extents(contents)) {
    facts.constant = Tensor::of(*extents, *numbers).as(facts.type.element);
    return;
  }
  // Symbolic arithmetic does not wrap, so it stands only for types that hold any size.
  const ElementType element = facts.type.element;
  const bool holds_sizes = element == ElementType::int64 || element == ElementType::int32;
  if ((holds_sizes || element == ElementType::boolean) && !std::ranges::all_of(contents, &Dim::is_unknown)) {
    facts.contents = std::make_shared<const Dims>(std::move(contents));
  }
}

}  // namespace nir
