#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/typing.h>

/// The module `nir_onnx._core`. It only carries values across: names, defaults and documentation are the Python
/// package's. What a command prints with `--json` goes across as that text, so that both always say the same.
namespace nir::python {

namespace nb = nanobind;

/// For a function that touches no Python object.
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

using Record = nb::typed<nb::dict, nb::str, nb::any>;

template <class T>
using Flat = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <class T>
using View = nb::ndarray<nb::numpy, const T, nb::ndim<1>>;

template <class T>
std::span<const T> span_of(const Flat<T>& array) {
  return {array.data(), array.size()};
}

/// A NumPy array with its own copy of the values.
template <class T>
nb::object array_of(std::span<const T> values) {
  return nb::ndarray<nb::numpy, T, nb::ndim<1>>(const_cast<T*>(values.data()), {values.size()})
      .cast(nb::rv_policy::copy);
}

/// Names in a model need not be UTF-8. What is not becomes U+FFFD.
nb::str text(std::string_view bytes);

void bind_data(nb::module_& module);
void bind_graph(nb::module_& module);
void bind_model(nb::module_& module);
void bind_network(nb::module_& module);
void bind_query(nb::module_& module);
void bind_problem(nb::module_& module);
void bind_builder(nb::module_& module);
void bind_bounding(nb::module_& module);
void bind_verifier(nb::module_& module);
void bind_compare(nb::module_& module);
void bind_review(nb::module_& module);

}  // namespace nir::python
