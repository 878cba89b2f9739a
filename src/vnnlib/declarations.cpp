#include "src/vnnlib/declarations.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <optional>
#include <ranges>
#include <span>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nir/limits.hpp>

namespace nir::vnnlib {
namespace {

using namespace std::string_view_literals;

constexpr std::array element_types{"real"sv,   "float16"sv, "float32"sv, "float64"sv, "bfloat16"sv,
                                   "int8"sv,   "int16"sv,   "int32"sv,   "int64"sv,   "uint8"sv,
                                   "uint16"sv, "uint32"sv,  "uint64"sv,  "bool"sv};

constexpr std::size_t max_networks = 256;

/// The variable that `X_i` or `Y_j` names.
std::optional<Variable> parse_scalar(std::string_view name) {
  if (!(name.starts_with("X_") || name.starts_with("Y_")) || (name.size() > 3 && name[2] == '0')) return std::nullopt;
  Variable variable{.side = name.front() == 'X' ? Side::input : Side::output};
  const auto [end, error] = std::from_chars(name.begin() + 2, name.end(), variable.index);
  if (error != std::errc() || end != name.end()) return std::nullopt;
  return variable;
}

Token read_name(Lexer& lexer) {
  const Token name = lexer.next();
  if (name.empty() || std::isalpha(static_cast<unsigned char>(name.front())) == 0 ||
      !std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; })) {
    lexer.fail_expecting("a name", name);
  }
  return name;
}

/// A network's inputs or outputs, without its hidden values.
std::vector<QueryTensor> interface_of(std::span<const QueryTensor> tensors, std::size_t network) {
  const auto belongs = [&](const QueryTensor& tensor) { return tensor.network == network && tensor.hidden.empty(); };
  return {std::from_range, tensors | std::views::filter(belongs)};
}

}  // namespace

void Declarations::read(Token keyword) {
  const bool first_form = std::exchange(first_form_, false);
  if (keyword == "vnnlib-version" && first_form) {
    read_version();
  } else if (query_.version == 1 && (keyword == "declare-const" || keyword == "declare-fun")) {
    read_scalar(keyword == "declare-fun");
  } else if (keyword == "declare-network") {
    read_network(keyword);
  } else {
    lexer_.fail_expecting(query_.version == 1 ? "declare-const or assert" : "declare-network or assert", keyword);
  }
  lexer_.expect(")");
}

void Declarations::read_version() {
  const Token version = lexer_.next();
  if (!std::ranges::contains(std::array{"<2.0>"sv, "<2.1>"sv, "2.0"sv, "2.1"sv}, version)) {
    lexer_.fail_expecting("the version <2.0>", version);
  }
  query_.version = 2;
}

void Declarations::read_scalar(bool as_function) {
  const Token name = lexer_.next();
  const std::optional<Variable> variable = parse_scalar(name);
  if (!variable || variable->index >= limits::query_entries) {
    lexer_.fail_expecting(fmt::format("a name X_i or Y_i, with i below {}", limits::query_entries), name);
  }
  std::vector<bool>& declared = scalars_[std::to_underlying(variable->side)];
  declared.resize(std::max<std::size_t>(declared.size(), variable->index + 1));
  if (declared[variable->index]) lexer_.fail(name, fmt::format("{} is declared twice", name));
  declared[variable->index] = true;
  if (as_function) {
    lexer_.expect("(");
    lexer_.expect(")");
  }
  if (variable->side == Side::input && lexer_.accept("Int")) {
    query_.integers.push_back(variable->index);
  } else {
    lexer_.expect("Real");
  }
}

void Declarations::read_network(Token keyword) {
  if (query_.version == 1) lexer_.fail(keyword, "a query that declares a network begins with (vnnlib-version <2.0>)");
  if (query_.networks.size() == max_networks) {
    lexer_.fail(keyword, fmt::format("a query may declare at most {} networks", max_networks), "limit-exceeded",
                Failure::unsupported);
  }
  const Token name = read_name(lexer_);
  if (std::ranges::contains(query_.networks, name, &QueryNetwork::name)) {
    lexer_.fail(name, fmt::format("{} is declared twice", name));
  }
  QueryNetwork network{.name = std::string(name)};
  std::optional<std::size_t> original;
  for (bool first = true; lexer_.accept("("); first = false) {
    const Token part = lexer_.next();
    if (first && (part == "equal-to" || part == "isomorphic-to")) {
      original = read_original();
      if (part == "equal-to") network.equal_to = original;
    } else {
      read_tensor(part);
    }
    lexer_.expect(")");
  }
  const std::size_t position = query_.networks.size();
  if (interface_of(query_.inputs, position).empty() || interface_of(query_.outputs, position).empty()) {
    lexer_.fail(name, "a network must declare an input and an output");
  }
  if (original) require_alike(name, *original, network.equal_to.has_value());
  query_.networks.push_back(std::move(network));
  is_copy_.push_back(original.has_value());
}

std::size_t Declarations::read_original() {
  const Token name = lexer_.next();
  const auto position =
      static_cast<std::size_t>(std::ranges::find(query_.networks, name, &QueryNetwork::name) - query_.networks.begin());
  if (position == is_copy_.size() || is_copy_[position]) {
    lexer_.fail_expecting("an earlier network that is not itself equal or isomorphic to another", name);
  }
  return position;
}

void Declarations::require_alike(Token name, std::size_t original, bool same_types) const {
  const auto alike = [&](const QueryTensor& left, const QueryTensor& right) {
    return left.shape == right.shape && (!same_types || left.element_type == right.element_type);
  };
  for (const auto* tensors : {&query_.inputs, &query_.outputs}) {
    if (!std::ranges::equal(interface_of(*tensors, original), interface_of(*tensors, query_.networks.size()), alike)) {
      lexer_.fail(name, fmt::format("the inputs and outputs of {} must have the {} of those of {}", name,
                                    same_types ? "types and shapes" : "shapes", query_.networks[original].name));
    }
  }
}

void Declarations::read_tensor(Token keyword) {
  if (keyword != "declare-input" && keyword != "declare-hidden" && keyword != "declare-output") {
    lexer_.fail_expecting("declare-input, declare-hidden or declare-output", keyword);
  }
  const Side side = keyword == "declare-input" ? Side::input : Side::output;
  const Token name = read_name(lexer_);
  std::size_t& size = sizes_[std::to_underlying(side)];
  QueryTensor tensor{.name = std::string(name),
                     .element_type = read_element_type(),
                     .shape = read_shape(limits::query_entries - size),
                     .network = query_.networks.size(),
                     .hidden = keyword == "declare-hidden" ? lexer_.string("the name of a node's output") : ""};
  const Variable first{.side = side, .index = static_cast<std::uint32_t>(size)};
  if (!tensors_.emplace(name, Tensor{.first = first, .shape = tensor.shape}).second) {
    lexer_.fail(name, fmt::format("{} is declared twice", name));
  }
  has_floats_ = has_floats_ || tensor.element_type.contains("float");
  size += tensor.size();
  if (size > limits::query_entries) {
    lexer_.fail(name, fmt::format("a query may declare at most {} elements", limits::query_entries), "limit-exceeded",
                Failure::unsupported);
  }
  (side == Side::input ? query_.inputs : query_.outputs).push_back(std::move(tensor));
}

std::string Declarations::read_element_type() {
  const Token word = lexer_.next();
  const std::string_view type = word == "Real" ? "real" : word;  // As the standard's own benchmarks write it.
  if (!std::ranges::contains(element_types, type)) lexer_.fail_expecting("a type such as real or float32", word);
  return std::string(type);
}

std::vector<std::int64_t> Declarations::read_shape(std::size_t room) {
  std::vector<std::int64_t> shape;
  lexer_.expect("[");
  while (!lexer_.accept("]")) {
    if (!shape.empty()) lexer_.expect(",");
    const Token token = lexer_.peek();
    const std::uint32_t dimension = lexer_.natural(room + 1, "a dimension");
    if (dimension == 0) lexer_.fail(token, "a dimension must be at least 1");
    room /= dimension;
    shape.push_back(dimension);
  }
  return shape;
}

Variable Declarations::read_variable(Token name) {
  if (query_.version == 1) {
    if (const std::optional<Variable> variable = parse_scalar(name)) {
      const std::vector<bool>& declared = scalars_[std::to_underlying(variable->side)];
      if (variable->index < declared.size() && declared[variable->index]) return *variable;
    }
  } else if (const auto found = tensors_.find(name); found != tensors_.end()) {
    const Tensor& tensor = found->second;
    std::uint32_t offset = 0;
    std::string_view separator = "[";
    for (const std::int64_t dimension : tensor.shape) {
      lexer_.expect(std::exchange(separator, ","));
      const auto extent = static_cast<std::uint32_t>(dimension);
      offset = offset * extent + lexer_.natural(extent, "an index");
    }
    if (!tensor.shape.empty()) lexer_.expect("]");
    return {.side = tensor.first.side, .index = tensor.first.index + offset};
  }
  lexer_.fail_expecting("a number or a declared variable", name);
}

QueryTensor Declarations::flat_tensor(Side side) const {
  const std::string name = side == Side::input ? "X" : "Y";
  const std::vector<bool>& declared = scalars_[std::to_underlying(side)];
  const auto gap = std::ranges::find(declared, false);
  if (declared.empty() || gap != declared.end()) {
    lexer_.fail(lexer_.peek(), fmt::format("{}_{} is never declared", name, gap - declared.begin()));
  }
  return {.name = name, .shape = {std::ssize(declared)}};
}

Query Declarations::finish() && {
  if (first_form_) lexer_.fail(lexer_.peek(), "the query is empty");
  if (query_.version == 1) {
    query_.inputs = {flat_tensor(Side::input)};
    query_.outputs = {flat_tensor(Side::output)};
    std::ranges::sort(query_.integers);
  } else if (query_.networks.empty()) {
    lexer_.fail(lexer_.peek(), "a query must declare a network with an input and an output");
  }
  return std::move(query_);
}

std::string input_name(const Query& query, std::size_t index) {
  if (query.version == 1) return fmt::format("X_{}", index);
  auto tensor = query.inputs.begin();
  for (; index >= tensor->size(); ++tensor) index -= tensor->size();
  std::vector<std::size_t> position;
  for (const std::int64_t dimension : tensor->shape | std::views::reverse) {
    position.push_back(index % static_cast<std::size_t>(dimension));
    index /= static_cast<std::size_t>(dimension);
  }
  if (position.empty()) return tensor->name;
  return fmt::format("{}[{}]", tensor->name, fmt::join(position.rbegin(), position.rend(), ","));
}

}  // namespace nir::vnnlib
