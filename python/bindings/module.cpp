#include <exception>
#include <utility>

#include <nir/diagnostic.hpp>

#include "python/bindings/bindings.hpp"
#include "python/bindings/control.hpp"
#include "src/report/describe.hpp"

namespace nir::python {
namespace {

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object raised = nb::module_::import_("nir_onnx.errors")
                                  .attr("error_from_core")(static_cast<int>(error.failure()), text(error.what()),
                                                           text(to_string(report::describe(error.diagnostics()))));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

}  // namespace

nb::str text(std::string_view bytes) {
  PyObject* decoded = PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "replace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

}  // namespace nir::python

NB_MODULE(_core, module) {
  using namespace nir::python;
  // It would blame nir for whatever a program still holds at exit.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.def("version", [] { return NIR_VERSION; });

  nb::class_<Control>(module, "Control")
      .def(nb::init())
      .def("stop", &Control::stop)
      .def("progress", [](const Control& control) {
        const nir::Progress progress = control.progress();
        return nb::typed<nb::tuple, double, int, double>(
            nb::make_tuple(progress.proved_share, progress.domains, progress.seconds));
      });

  bind_data(module);
  bind_graph(module);
  bind_model(module);
  bind_network(module);
  bind_query(module);
  bind_problem(module);
  bind_builder(module);
  bind_bounding(module);
  bind_verifier(module);
  bind_compare(module);
  bind_review(module);
}
