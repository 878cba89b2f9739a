#include "src/vnnlib/declarations.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <optional>
#include <ranges>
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
  lexer_.expect("Real");
}

void Declarations::read_network(Token keyword) {
  if (query_.version == 1) lexer_.fail(keyword, "a query that declares a network begins with (vnnlib-version <2.0>)");
  if (!query_.network.empty()) {
    lexer_.fail(keyword, "queries over several networks are not supported", "unsupported-query", Failure::unsupported);
  }
  query_.network = read_name(lexer_);
  while (lexer_.accept("(")) {
    const Token part = lexer_.next();
    if (part == "declare-hidden") {
      lexer_.fail(part, "hidden values are not supported", "unsupported-query", Failure::unsupported);
    }
    if (part != "declare-input" && part != "declare-output") {
      lexer_.fail_expecting("declare-input or declare-output", part);
    }
    read_tensor(part == "declare-input" ? Side::input : Side::output);
    lexer_.expect(")");
  }
}

void Declarations::read_tensor(Side side) {
  const Token name = read_name(lexer_);
  std::size_t& size = sizes_[std::to_underlying(side)];
  QueryTensor tensor{.name = std::string(name),
                     .element_type = read_element_type(),
                     .shape = read_shape(limits::query_entries - size)};
  const Variable first{.side = side, .index = static_cast<std::uint32_t>(size)};
  if (!tensors_.emplace(name, Tensor{.first = first, .shape = tensor.shape}).second) {
    lexer_.fail(name, fmt::format("{} is declared twice", name));
  }
  size += tensor.size();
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
  if (query_.version == 1) {
    query_.inputs = {flat_tensor(Side::input)};
    query_.outputs = {flat_tensor(Side::output)};
  } else if (query_.inputs.empty() || query_.outputs.empty()) {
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
