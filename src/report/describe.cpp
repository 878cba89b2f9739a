#include "src/report/describe.hpp"

#include <algorithm>
#include <cstdint>
#include <ranges>
#include <string>

namespace nir::report {
namespace {

Json::Object type_members(const Type& type) {
  if (type.kind == Type::Kind::unknown) return {{"dtype", nullptr}, {"shape", nullptr}};
  if (!type.is_tensor()) return {{"dtype", to_string(type)}, {"shape", nullptr}};
  return {{"dtype", type.element == ElementType::unknown ? Json() : to_string(type.element)},
          {"shape", type.shape ? Json::array_of(*type.shape, [](const Dim& dim) { return describe(dim); }) : Json()}};
}

template <class T>
Json stored_elements(const Tensor& tensor) {
  return Json::Array(tensor.values<T>().begin(), tensor.values<T>().end());
}

template <class Part>
Json complex_elements(const Tensor& tensor) {
  struct Pair {
    Part real;
    Part imaginary;
  };
  return Json::array_of(tensor.values<Pair>(), [](Pair pair) { return Json::Array{pair.real, pair.imaginary}; });
}

Json elements(const Tensor& tensor) {
  switch (tensor.element_type()) {
    case ElementType::string:
      return stored_elements<std::string_view>(tensor);
    case ElementType::boolean:
      return stored_elements<bool>(tensor);
    case ElementType::uint64:
      return stored_elements<std::uint64_t>(tensor);
    case ElementType::complex64:
      return complex_elements<float>(tensor);
    case ElementType::complex128:
      return complex_elements<double>(tensor);
    default:
      return is_integer(tensor.element_type()) ? Json(tensor.to_integers()) : Json(tensor.to_reals());
  }
}

}  // namespace

Json describe(const Dim& dim) { return dim.is_number() || dim.is_unknown() ? Json(dim.number()) : to_string(dim); }

Json describe(const Diagnostic& diagnostic) {
  return Json::Object{{"severity", to_string(diagnostic.severity)},
                      {"code", diagnostic.code},
                      {"node", text_or_null(diagnostic.node)},
                      {"op", text_or_null(diagnostic.op)},
                      {"message", diagnostic.message}};
}

Json describe(const std::vector<Diagnostic>& diagnostics) {
  return Json::array_of(diagnostics, [](const Diagnostic& diagnostic) { return describe(diagnostic); });
}

Json::Object describe(std::string_view name, const Type& type) {
  Json::Object members = type_members(type);
  members.emplace(members.begin(), "name", name);
  return members;
}

Json contents(const Data& data) {
  if (data.is_tensor()) return elements(data.tensor());
  if (data.is_map()) return Json::Object{{"keys", elements(data.map().keys)}, {"values", elements(data.map().values)}};
  if (data.is_nothing()) return nullptr;
  return Json::array_of(data.sequence(), [](const Data& item) {
    Json::Object members = type_members(item.type());
    members.emplace_back("values", contents(item));
    return members;
  });
}

std::vector<Output> named_inputs(const Graph& graph) {
  std::vector<Output> inputs;
  for (const ValueId input : graph.inputs()) inputs.push_back({.name = graph.name(input), .value = input});
  return inputs;
}

std::vector<std::size_t> sizes_of(const Graph& graph, std::span<const Output> tensors) {
  std::vector<std::size_t> sizes;
  for (const Output& tensor : tensors) sizes.push_back(graph.type(tensor.value).size().number().value_or(0));
  return sizes;
}

Json by_name(std::span<const Output> tensors, std::span<const std::size_t> sizes, std::span<const double> values) {
  Json::Object members;
  for (const auto& [tensor, size] : std::views::zip(tensors, sizes)) {
    const std::span<const double> own = values.first(std::min(size, values.size()));
    members.emplace_back(tensor.name, std::vector(std::from_range, own));
    values = values.subspan(own.size());
  }
  return members;
}

Json by_name(const Graph& graph, std::span<const Output> tensors, std::span<const double> values) {
  return by_name(tensors, sizes_of(graph, tensors), values);
}

}  // namespace nir::report
