#include <cstdint>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <nir/evaluator.hpp>
#include <nir/file_attributes.hpp>
#include <nir/graph.hpp>

#include "python/bindings/bindings.hpp"
#include "python/bindings/control.hpp"
#include "src/report/describe.hpp"

namespace nir::python {
namespace {

struct ToPython {
  nb::object operator()(const auto& numbers) const { return nb::cast(numbers); }
  nb::object operator()(const std::string& word) const { return text(word); }
  nb::object operator()(const Tensor& tensor) const { return nb::cast(Data(tensor)); }
  nb::object operator()(const Type& type) const { return text(to_string(type)); }
  nb::object operator()(const std::vector<std::string>& words) const {
    nb::list list;
    for (const std::string& word : words) list.append(text(word));
    return list;
  }
};

std::vector<std::optional<std::uint32_t>> indices(std::span<const ValueId> values) {
  std::vector<std::optional<std::uint32_t>> found;
  for (const ValueId value : values) found.push_back(value ? std::optional(value.index) : std::nullopt);
  return found;
}

Record describe_node(const Graph& graph, std::size_t position) {
  if (position >= graph.nodes().size()) throw nb::index_error();
  const Node& node = graph.nodes()[position];
  nb::dict attributes;
  for (const Attribute& attribute : file_attributes(node.op)) {
    attributes[text(attribute.name)] = std::visit(ToPython(), attribute.value);
  }
  nb::list bodies;
  for (const Body& body : node.bodies) bodies.append(Graph(*body.graph));
  Record record;
  record["name"] = text(graph.label(node));
  record["op"] = text(node.op.name());
  record["domain"] = text(node.op.domain());
  record["inputs"] = indices(node.inputs);
  record["outputs"] = indices(node.outputs);
  record["attributes"] = attributes;
  record["bodies"] = bodies;
  return record;
}

Record describe_value(const Graph& graph, std::uint32_t index) {
  const ValueInfo& value = graph[{index}];
  Record record;
  record["json"] = to_string(report::Json(report::describe(graph.name({index}), value.type)));
  record["type"] = text(to_string(value.type));
  record["constant"] = value.constant.transform([](const Tensor& tensor) { return Data(tensor); });
  return record;
}

/// An Evaluator that threads can share, and that can run again after a stop.
class Runner {
 public:
  Runner(Graph graph, const std::vector<std::uint32_t>& results, bool float64, std::uint64_t seed, int threads)
      : graph_(std::move(graph)),
        options_{.precision = float64 ? Precision::float64 : Precision::declared, .seed = seed, .threads = threads} {
    for (const std::uint32_t index : results) options_.results.push_back({index});
    plan();
  }

  std::vector<Data> run(const std::vector<Data>& inputs, const Control& control) {
    const std::scoped_lock lock(mutex_);
    if (stop_.stop_requested()) plan();
    const std::stop_callback pass_on(control.token(), [&] { stop_.request_stop(); });
    return evaluator_->run(inputs);
  }

 private:
  void plan() {
    const std::stop_source fresh;
    options_.stop = fresh.get_token();
    evaluator_ = Evaluator(graph_, options_);
    stop_ = fresh;
  }

  Graph graph_;
  EvaluatorOptions options_;
  std::mutex mutex_;
  std::stop_source stop_;
  std::optional<Evaluator> evaluator_;
};

}  // namespace

void bind_graph(nb::module_& module) {
  nb::class_<Graph>(module, "Graph")
      .def("node_count", [](const Graph& graph) { return graph.nodes().size(); })
      .def("node", describe_node)
      .def("value", describe_value)
      .def("find",
           [](const Graph& graph, const std::string& name) {
             return graph.find(name).transform([](ValueId value) { return value.index; });
           })
      .def("inputs",
           [](const Graph& graph) {
             std::vector<std::uint32_t> inputs;
             for (const ValueId value : graph.inputs()) inputs.push_back(value.index);
             return inputs;
           })
      .def("outputs", [](const Graph& graph) {
        std::vector<std::pair<nb::str, std::uint32_t>> outputs;
        for (const Output& output : graph.outputs()) outputs.emplace_back(text(output.name), output.value.index);
        return outputs;
      });

  nb::class_<Runner>(module, "Runner")
      .def(nb::init<Graph, const std::vector<std::uint32_t>&, bool, std::uint64_t, int>(), WithoutGil())
      .def("run", &Runner::run, WithoutGil());
}

}  // namespace nir::python
