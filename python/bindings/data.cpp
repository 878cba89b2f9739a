#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <nir/data.hpp>
#include <nir/diagnostic.hpp>

#include "python/bindings/bindings.hpp"

namespace nir::python {
namespace {

Data of_bytes(const std::string& element_type, Extents extents, const Flat<std::uint8_t>& bytes) {
  const std::optional<ElementType> type = element_type_named(element_type);
  if (!type || type == ElementType::string) {
    throw Error(Failure::usage, "usage", "no tensor holds elements of type " + element_type);
  }
  Tensor tensor = Tensor::uninitialized(*type, std::move(extents));
  if (tensor.bytes().size() != bytes.size()) throw Error(Failure::usage, "usage", "the bytes do not fill the tensor");
  std::ranges::copy(std::as_bytes(span_of(bytes)), tensor.writable_bytes().begin());
  return tensor;
}

Data of_strings(Extents extents, const std::vector<nb::bytes>& items) {
  std::vector<std::string> strings;
  for (const nb::bytes& item : items) strings.emplace_back(item.c_str(), item.size());
  return Tensor::of_strings(std::move(extents), std::move(strings));
}

std::string_view kind_of(const Data& data) {
  if (data.is_tensor()) return "tensor";
  if (data.is_sequence()) return "sequence";
  return data.is_map() ? "map" : "nothing";
}

View<std::uint8_t> bytes_of(const Data& data) {
  const std::span<const std::byte> bytes = data.tensor().bytes();
  return {reinterpret_cast<const std::uint8_t*>(bytes.data()), {bytes.size()}};
}

std::vector<nb::bytes> strings_of(const Data& data) {
  if (data.tensor().element_type() != ElementType::string) throw Error(Failure::usage, "usage", "it holds no strings");
  std::vector<nb::bytes> strings;
  for (const std::string_view item : data.tensor().values<std::string_view>()) {
    strings.emplace_back(item.data(), item.size());
  }
  return strings;
}

}  // namespace

void bind_data(nb::module_& module) {
  nb::class_<Data>(module, "Data")
      .def(nb::init())
      .def_static("of_bytes", of_bytes)
      .def_static("of_strings", of_strings)
      .def_static("of_items", [](Data::Sequence items) { return Data(std::move(items)); })
      .def_static("of_map",
                  [](const Data& keys, const Data& values) { return Data(Map{keys.tensor(), values.tensor()}); })
      .def("kind", kind_of)
      .def("element_type", [](const Data& data) { return to_string(data.tensor().element_type()); })
      .def("shape", [](const Data& data) { return data.tensor().extents(); })
      .def("view", bytes_of, nb::rv_policy::reference_internal)
      .def("strings", strings_of)
      .def("items", [](const Data& data) {
        return data.is_map() ? Data::Sequence{data.map().keys, data.map().values} : data.sequence();
      });
}

}  // namespace nir::python
