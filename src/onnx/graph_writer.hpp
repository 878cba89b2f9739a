#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <nir/graph.hpp>
#include <nir/ops/structure.hpp>

#include "src/onnx/downgrades.hpp"
#include "src/onnx/opsets.hpp"
#include "src/onnx/proto.hpp"

namespace nir::onnx {

class UniqueNames {
 public:
  // The wish, with a number after it if it has been given out before.
  std::string claim(const std::string& wish);
  void reserve(std::size_t count) { hashes_.reserve(count); }

 private:
  // Hashes make a far smaller table than names, and a clash between two costs no more than a needless number.
  boost::unordered_flat_set<std::size_t> hashes_;
  boost::unordered_flat_map<std::string, std::size_t> last_numbers_;  // by wish
};

// One attempt to write a model, with these opsets.
struct Writing {
  Opsets opsets;
  // Whether a node may be written in a form that has a caveat, and the warnings for those that are.
  bool takes_caveats = false;
  std::vector<Diagnostic> caveats;
  // For each node that they cannot express: why, and the versions that could.
  std::vector<Diagnostic> misfits;
  Opsets needed;
  // Tensors whose elements are yet to be stored, in their message or in another file.
  std::vector<std::pair<proto::TensorProto*, Tensor>> weights;
  // The model's own functions, each under the bytes of its message as it was before it got a unique name.
  std::map<std::string, proto::FunctionProto> functions;
  UniqueNames function_names;
};

// The names of the main graph and all within it, or of one function.
struct Namespace {
  UniqueNames values;
  UniqueNames nodes;
  bool is_function = false;
};

// Writes one graph of nir's into a graph's message, which it may share with others that are inlined.
class GraphWriter {
 public:
  using Names = std::vector<std::string>;

  // `prefix` is left off the names of nodes.
  GraphWriter(Writing& writing, Namespace& names, const Graph& graph, proto::GraphProto& message,
              std::string_view prefix = {});

  void write_main(const std::map<std::string, Tensor>& input_defaults);

 private:
  void bind(std::span<const ValueId> values, const Names& names);
  Names claim_names(std::span<const ValueId> values);
  const std::string& name_of(ValueId value);
  Names names_of(const std::vector<ValueId>& values);
  Names present_operands(const Node& node);
  std::string add_weight(const Tensor& tensor, const std::string& wish);
  void add_initializer(const Tensor& tensor, const std::string& name);

  // Writes the nodes, so that the graph's outputs have these names.
  void write_nodes(const Names& outputs);
  void write_node(const Node& node);
  void write_identity(ValueId value, const std::string& name);
  std::optional<Form> form_of(const Node& node);
  void write_struct(const Node& node, const Form& form);
  void write_body(const Body& body, proto::GraphProto& message);
  void write_call(const Node& node, const op::Call& call);
  void write_inline(const Node& node);
  std::string write_function(const Node& node, const op::Call& call);
  void write_encoded(const Node& node, proto::NodeProto encoded);
  proto::NodeProto& append(const Node& node, const Names& inputs);

  Writing* writing_;
  Namespace* namespace_;
  const Graph* graph_;
  proto::GraphProto* message_;
  std::string_view prefix_;
  Names names_;  // by value; empty while it has none
};

}  // namespace nir::onnx
