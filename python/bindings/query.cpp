#include <cstddef>
#include <string>
#include <vector>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <nir/diagnostic.hpp>
#include <nir/vnnlib.hpp>

#include "python/bindings/bindings.hpp"

namespace nir::python {
namespace {

nb::list describe_terms(const std::vector<Term>& terms) {
  nb::list list;
  for (const Term& term : terms) list.append(nb::make_tuple(term.index, term.coefficient.rounded_down()));
  return list;
}

Record describe_region(const Query& query, std::size_t position) {
  if (!query.products.empty()) {
    throw Error(Failure::unsupported, "unsupported-feature", "the query multiplies variables, so it is not linear");
  }
  if (query.ball || !query.integers.empty() || !query.choices.empty()) {
    throw Error(Failure::unsupported, "unsupported-query",
                "this query has a ball, whole numbers or choices, which its regions cannot show");
  }
  const Region& region = query.regions.at(position);
  std::vector<double> lower;
  std::vector<double> upper;
  for (const InputRange& range : region.box) {
    lower.push_back(range.lower.rounded_down());
    upper.push_back(range.upper.rounded_up());
  }
  nb::list cases;
  for (const Case& conjunction : region.cases) {
    nb::list rows;
    for (const std::uint32_t index : conjunction) {
      const Constraint& row = query.constraints[index];
      rows.append(
          nb::make_tuple(describe_terms(row.inputs), describe_terms(row.outputs), row.bound.rounded_up(), row.strict));
    }
    cases.append(rows);
  }
  Record record;
  record["lower"] = array_of<double>(lower);
  record["upper"] = array_of<double>(upper);
  record["cases"] = cases;
  return record;
}

QueryForm form_of(bool compact) { return compact ? QueryForm::compact : QueryForm::multiplied_out; }

/// For each of the query's networks, the one among `given` whose model it runs.
std::vector<std::string> model_order(const Query& query, const std::vector<std::string>& given) {
  std::vector<NamedModel> models;
  for (const std::string& name : given) models.push_back({.network = name, .path = name});
  return model_paths(query, models);
}

}  // namespace

void bind_query(nb::module_& module) {
  nb::class_<Number>(module, "Number")
      .def("__init__", [](Number* number, const std::string& numerator, const std::string& denominator) {
        new (number) Number(Number::parse(numerator).value() / Number::parse(denominator).value());
      });

  nb::class_<Query>(module, "Query")
      .def_static(
          "read", [](const std::filesystem::path& path, bool compact) { return read_query(path, form_of(compact)); },
          WithoutGil())
      .def_static(
          "parse",
          [](const std::string& source, bool compact) { return parse_query(source, "query", form_of(compact)); },
          WithoutGil())
      .def("input_size", &Query::input_size)
      .def("output_size", &Query::output_size)
      .def("sole_model_uses", [](const Query& query) { return model_paths(query, std::string_view("model")).size(); })
      .def("region_count", [](const Query& query) { return query.regions.size(); })
      .def("region", describe_region)
      .def("model_order", model_order);
}

}  // namespace nir::python
