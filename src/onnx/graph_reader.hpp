#pragma once

#include <cstddef>
#include <exception>
#include <limits>
#include <map>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_node_map.hpp>
#include <nir/builder.hpp>

#include "src/onnx/captures.hpp"
#include "src/onnx/external_data.hpp"
#include "src/onnx/findings.hpp"
#include "src/onnx/old_pool_sizes.hpp"
#include "src/onnx/opsets.hpp"
#include "src/onnx/order.hpp"
#include "src/onnx/proto.hpp"
#include "src/onnx/read.hpp"

namespace nir::onnx {

class GraphReader;

// What all the graphs of a model share while it is read.
struct Reading {
  using FunctionName = std::tuple<std::string, std::string, std::string>;  // domain, name and overload

  Findings findings;
  ExternalData external;
  Folder fold;
  std::map<FunctionName, const proto::FunctionProto*> functions;
  std::size_t nodes_left = 0;
  bool has_unknown_operators = false;
  bool has_input_defaults = false;            // whether a weight that is listed as an input may be replaced in a run
  std::optional<std::int64_t> channel_block;  // of the NCHWc operators, once it is known
  Overridable overridable;
  std::map<std::string, Tensor> input_defaults;

  // The function of the model's own that the node calls, or null.
  const proto::FunctionProto* function_of(const proto::NodeProto& node) const;
};

// Ends a reading that has no nodes left. It is no `Error`, which would count as the fault of one node.
struct ExpandsTooFar : std::exception {};

// An attribute, after a reference to one of the enclosing function's has been followed.
struct Argument {
  std::string_view name;
  const proto::AttributeProto* value;
  const GraphReader* origin;  // where the names in a graph that it holds are looked up
};

// The main graph, or one call of a function.
struct Frame {
  Opsets opsets;
  const Frame* caller = nullptr;
  const proto::FunctionProto* function = nullptr;
  std::vector<Argument> arguments;
  std::string label;  // of the calling node
  bool is_standard = false;
};

// Reads one graph or one function's body into a builder, and knows the names in it.
class GraphReader {
 public:
  GraphReader(Reading& reading, const Frame& frame, Builder& builder, const GraphReader* outer = nullptr)
      : reading_(&reading), frame_(&frame), builder_(&builder), outer_(outer) {}

  void read_main(const proto::GraphProto& graph);
  Values read_body(const proto::GraphProto& graph, const Values& inputs);
  // Reads the frame's function. `operands` may have omitted ones.
  Values read_function(const Values& operands, const proto::NodeProto& call);

  Reading& reading() const { return *reading_; }
  const Frame& frame() const { return *frame_; }
  Builder& builder() const { return *builder_; }

  // Nothing if no value has this name. An omitted operand is a value.
  std::optional<Value> find(std::string_view name) const;
  Type declared_type(std::string_view name) const;
  // What diagnostics call the node.
  std::string label(const proto::NodeProto& node) const;

 private:
  using Nodes = Repeated<proto::NodeProto>;

  struct Slot {
    static constexpr std::size_t given = std::numeric_limits<std::size_t>::max();
    std::size_t producer = given;  // a node's position, unless it is an input or a weight
    Value value;
  };

  void define(std::string_view name, Value value);
  void declare(const Repeated<proto::ValueInfoProto>& values);
  void read_input(const proto::ValueInfoProto& input);
  template <class Message>
  void read_weight(const std::string& name, const Message& message);
  void read_weights_and_nodes(const proto::GraphProto& graph);
  Value read_output(const std::string& name);
  void compare(const proto::ValueInfoProto& declaration, Value value, bool is_output);

  void read_nodes(const Nodes& nodes);
  bool is_ready(const proto::NodeProto& node) const;
  void reserve_results(const proto::NodeProto& node, std::size_t position);
  std::vector<Dependency> dependencies(const Nodes& nodes, std::size_t first) const;
  void read_in_any_order(const Nodes& nodes, std::size_t first);
  void warn_of_order(const Nodes& nodes, const std::vector<Dependency>& dependencies) const;
  void reject_cycle(const Nodes& nodes, std::span<const std::size_t> cycle);
  void store_results(const proto::NodeProto& node, std::size_t position, const Values& results);

  Reading* reading_;
  const Frame* frame_;
  Builder* builder_;
  const GraphReader* outer_;
  // The slots lie in the order of the file, and only a small table of pointers is reached at random.
  std::pmr::monotonic_buffer_resource slot_memory_;
  boost::unordered::pmr::unordered_node_map<std::string_view, Slot> slots_{&slot_memory_};
  boost::unordered_flat_map<std::string_view, const proto::TypeProto*> declared_;
  std::vector<bool> is_behind_unknown_;  // by value, once there is an unknown operator
  std::optional<OldPoolSizes> old_pool_sizes_;
  NameSet awaiting_default_;  // inputs whose initializer is yet to be read
  NameSet overridable_;       // inputs that are read as their initializers
};

}  // namespace nir::onnx
