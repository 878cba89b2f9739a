#include "src/mlir/write.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <ranges>

#include <fmt/ranges.h>

#include "nir/fault.hpp"
#include "src/tosa/tosa.hpp"

namespace nir::mlir {
namespace {

using dialect::NamedType;
using dialect::Operation;
using dialect::StoredTensor;

// Longer constants are written as their bytes.
constexpr std::int64_t longest_list = 16;

std::string element_text(ElementType type) {
  if (type == ElementType::boolean) return "i1";
  if (type == ElementType::bfloat16) return "bf16";
  return fmt::format("{}{}", is_float(type) ? 'f' : 'i', bit_width(type));
}

std::string tensor_text(const StoredTensor& tensor) {
  if (!tensor.type.is_tensor() || !tensor.type.shape || tensor.type.size() == 0 ||
      !std::ranges::contains(tosa::operators().types, tensor.type.element, &NamedType::type)) {
    throw Error(Failure::unsupported, "cannot-express",
                fmt::format("TOSA cannot express \"{}\", which is {}", tensor.name, tensor.type));
  }
  std::string text = "tensor<";
  for (const Dim& dim : *tensor.type.shape) text += (dim.is_number() ? to_string(dim) : "?") + 'x';
  return text + element_text(tensor.type.element) + '>';
}

std::string string_literal(std::string_view text) {
  std::string escaped = "\"";
  for (const unsigned char c : text) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '"' && c != '\\';
    escaped += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("\\{:02X}", c);
  }
  return escaped + '"';
}

std::string hexadecimal(std::ranges::range auto&& bytes) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string text = "0x";
  for (const std::byte byte : bytes) {
    text += digits[std::to_integer<std::size_t>(byte) / 16];
    text += digits[std::to_integer<std::size_t>(byte) % 16];
  }
  return text;
}

std::vector<std::string> number_texts(const Tensor& tensor) {
  if (is_integer(tensor.element_type())) {
    return {std::from_range,
            std::views::transform(tensor.to_integers(), [](std::int64_t n) { return fmt::to_string(n); })};
  }
  std::vector<std::string> texts;
  const std::size_t width = byte_width(tensor.element_type());
  for (const auto [i, number] : std::views::enumerate(tensor.to_reals())) {
    if (tensor.element_type() == ElementType::boolean) {
      texts.emplace_back(number != 0 ? "true" : "false");
    } else if (std::isfinite(number)) {
      // MLIR wants a point in every float, and nine digits tell any two apart.
      texts.push_back(fmt::format("{:#.9g}", number));
    } else {
      texts.push_back(hexadecimal(std::views::reverse(tensor.bytes().subspan(i * width, width))));
    }
  }
  return texts;
}

std::string nested(std::span<const std::string> elements, std::span<const std::int64_t> extents) {
  if (extents.empty()) return elements.front();
  std::vector<std::string> parts;
  for (const auto part : std::views::chunk(elements, std::ssize(elements) / extents.front())) {
    parts.push_back(nested({part.begin(), part.end()}, extents.subspan(1)));
  }
  return fmt::format("[{}]", fmt::join(parts, ", "));
}

std::string dense(const Tensor& tensor) {
  // MLIR packs the bytes of booleans in a way of its own.
  const bool as_bytes = tensor.size() > longest_list && tensor.element_type() != ElementType::boolean;
  if (as_bytes) return fmt::format("dense<\"{}\">", hexadecimal(tensor.bytes()));
  return fmt::format("dense<{}>", nested(number_texts(tensor), tensor.extents()));
}

// Nothing for one that MLIR leaves to its default.
std::string attribute_text(const std::string& name, const dialect::Options& options, ElementType operand) {
  const dialect::Options::Entry& entry = options.entries.at(name);
  if (name == "min_val" || name == "max_val") {
    return fmt::format("{} : {}", number_texts(tosa::scalar_from_bytes(options.list(name), operand)).front(),
                       element_text(operand));
  }
  if (name == "acc_type") {
    const std::span<const NamedType> types = tosa::operators().types;
    const auto found = std::ranges::find(types, options.text(name), &NamedType::name);
    if (found != types.end()) return element_text(found->type);
    return is_float(operand) ? "f32" : "i32";
  }
  if (const auto* list = std::get_if<Extents>(&entry)) {
    return fmt::format("array<{}{}{}>", name == "perms" ? "i32" : "i64", list->empty() ? "" : ": ",
                       fmt::join(*list, ", "));
  }
  if (const auto* number = std::get_if<std::int64_t>(&entry)) return fmt::format("{} : i32", *number);
  if (const auto* flag = std::get_if<bool>(&entry)) return name == "local_bound" && !*flag ? "" : fmt::to_string(*flag);
  if (options.text(name) == "NEAREST") return "NEAREST_NEIGHBOR";
  return name == "nan_mode" && options.text(name) != "IGNORE" ? "" : options.text(name);
}

class Printer {
 public:
  explicit Printer(const dialect::Program& program)
      : program_(program), names_(program.tensors.size()), types_(program.tensors.size()) {}

  std::string print() {
    std::vector<std::string> arguments;
    for (const auto [position, index] : std::views::enumerate(program_.inputs)) {
      names_[index] = fmt::format("%arg{}", position);
      types_[index] = tensor_text(program_.tensors[index]);
      arguments.push_back(fmt::format("{}: {}", names_[index], labelled(index)));
    }
    for (const Operation& operation : program_.operations) print(operation);
    std::vector<std::string> results;
    for (const std::size_t index : program_.outputs) {
      if (names_[index].empty()) print_constant(index);
      results.push_back(labelled(index));
    }
    const std::string returned =
        results.empty() ? ""
                        : fmt::format(" {} : {}", listed(names_, program_.outputs), listed(types_, program_.outputs));
    return fmt::format("module {{\n  func.func @main({}) -> ({}) {{\n{}    return{}\n  }}\n}}\n",
                       fmt::join(arguments, ", "), fmt::join(results, ", "), body_, returned);
  }

 private:
  static std::string listed(const std::vector<std::string>& texts, const std::vector<std::size_t>& indices) {
    return fmt::to_string(fmt::join(std::views::transform(indices, [&](std::size_t i) { return texts[i]; }), ", "));
  }

  std::string labelled(std::size_t index) const {
    const std::string& name = program_.tensors[index].name;
    std::string attributes = "nir.name = " + string_literal(name);
    if (const auto found = program_.metadata.code_scales.find(name); found != program_.metadata.code_scales.end()) {
      attributes += fmt::format(", nir.scale = {:#.9g} : f32, nir.zero_point = {} : i64", found->second.scale,
                                found->second.zero_point);
    }
    return fmt::format("{} {{{}}}", types_[index], attributes);
  }

  void define(std::size_t index, std::string type) {
    names_[index] = fmt::format("%{}", count_++);
    types_[index] = std::move(type);
  }

  void print_constant(std::size_t index) {
    define(index, tensor_text(program_.tensors[index]));
    body_ += fmt::format("    {0} = \"tosa.const\"() <{{values = {1} : {2}}}> : () -> {2}\n", names_[index],
                         dense(*program_.tensors[index].data), types_[index]);
  }

  void print_shape(std::size_t index) {
    const Extents sizes = program_.tensors[index].data->to_integers();
    define(index, fmt::format("!tosa.shape<{}>", sizes.size()));
    body_ +=
        fmt::format("    {} = tosa.const_shape {{values = dense<{}> : tensor<{}xindex>}} : () -> {}\n", names_[index],
                    sizes.empty() ? "" : fmt::format("[{}]", fmt::join(sizes, ", ")), sizes.size(), types_[index]);
  }

  void print(const Operation& operation) {
    std::vector<std::size_t> operands;
    for (const dialect::TensorIndex operand : operation.operands) {
      operands.push_back(*operand);
      if (!names_[*operand].empty()) continue;
      program_.tensors[*operand].type.element == ElementType::int64 ? print_shape(*operand) : print_constant(*operand);
    }
    std::vector<std::string> attributes;
    for (const std::string& name : std::views::keys(operation.options.entries)) {
      const std::string text = attribute_text(name, operation.options, program_.tensors[operands.front()].type.element);
      if (!text.empty()) attributes.push_back(fmt::format("{} = {}", name, text));
    }
    std::string name = operation.name;
    for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    const std::size_t result = operation.results.front();
    define(result, tensor_text(program_.tensors[result]));
    body_ += fmt::format("    {} = tosa.{} {}{} : ({}) -> {}\n", names_[result], name, listed(names_, operands),
                         attributes.empty() ? "" : fmt::format(" {{{}}}", fmt::join(attributes, ", ")),
                         listed(types_, operands), types_[result]);
  }

  const dialect::Program& program_;
  std::vector<std::string> names_;
  std::vector<std::string> types_;
  std::size_t count_ = 0;
  std::string body_;
};

}  // namespace

std::string write(const Model& model) { return Printer(dialect::to_program(model, tosa::operators())).print(); }

}  // namespace nir::mlir
