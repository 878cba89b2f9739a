#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <source_location>
#include <span>
#include <string>
#include <vector>

#include <nir/diagnostic.hpp>
#include <nir/graph.hpp>
#include <nir/op.hpp>

namespace nir {

class Builder;

/// A value under construction, valid while its builder lives. The default is an omitted operand.
/// A nested scope may use the values of the scopes around it, and so captures them.
struct Value {
  Builder* builder = nullptr;
  ValueId id;

  explicit operator bool() const { return builder != nullptr; }
  /// The reference lasts until the next node is added.
  const ValueInfo& info() const;
  Type type() const { return info().type; }
  bool operator==(const Value&) const = default;
};

using Values = std::vector<Value>;

/// Builds a body in `scope` from the body's inputs, and returns its outputs.
/// A loop's is called again, in a fresh scope, if the shapes that it carries change between iterations.
using BodyRecipe = std::function<Values(Builder& scope, const Values& inputs)>;

struct NodeOptions {
  std::string name;
  std::size_t outputs = 1;         ///< How many results the node has.
  std::vector<BodyRecipe> bodies;  ///< In the order of `Schema::bodies`.
  Provenance provenance;
};

/// Computes one node's results from small constant operands; an omitted operand is empty.
using Folder = std::function<std::vector<Tensor>(const Op&, std::span<const std::optional<Tensor>>, std::size_t)>;

struct BuilderOptions {
  /// Without one, shapes that depend on computed values stay unknown.
  Folder fold;
  /// If set, a rejected node is reported here and becomes an `op::Invalid`; otherwise `add` throws.
  std::function<void(const Error&)> on_fault;
  /// A shape that a branch or a loop's body rejects is no fault, but its `Body::failure`.
  /// For shapes that are narrower than those the graph was made for.
  bool bodies_may_fail = false;
};

/// Offers replacements for a node's results while a graph is copied, or nothing to keep the node.
/// `copies` has, by value index, the copy of each value that came before.
using Rewrite = std::function<std::optional<Values>(Builder&, const Graph&, const Node&, const Values& copies)>;

struct SpliceOptions {
  bool keep_names = true;
  bool drop_unused = false;  ///< Leaves out the nodes that no output depends on.
  Rewrite rewrite;           ///< Sees the nodes of bodies too.
};

/// The one door into a graph: every node is checked by its type rule, and merged with an equal one if there is one.
class Builder {
 public:
  /// Folds with the evaluator, and throws at a fault.
  Builder();
  explicit Builder(BuilderOptions options);
  ~Builder();
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  /// Throws `Error` for a negative dimension, or if the dimensions' product overflows.
  Value input(std::string name, Type type);
  Value constant(Tensor tensor, std::string name = {});

  /// Adds a node with one result. Throws `Error` if its rule rejects it, naming an unnamed node after the calling line.
  Value add(const Op& op, const Values& inputs, std::string name = {},
            std::source_location caller = std::source_location::current());
  /// Adds a node with any number of results and bodies.
  Values add_node(const Op& op, const Values& inputs, NodeOptions options,
                  std::source_location caller = std::source_location::current());
  /// Treats `error` as the fault of a node that could not even be formed: throws it, or reports it and adds the
  /// stand-in.
  Values add_fault(const Error& error, std::string op_name, const Values& inputs, NodeOptions options);

  /// Copies a graph's nodes, typed anew, and returns its outputs. `arguments` stand for its inputs, then its captures.
  Values splice(const Graph& graph, const Values& arguments, const SpliceOptions& options = {});

  /// Gives the value a further name. In a nested scope, a value from around it is left alone.
  void name(Value value, std::string name);
  void output(std::string name, Value value, Type declared = {});

  /// What has been built so far. References into it last until the next node is added.
  const Graph& graph() const;
  /// Hands over the graph, and leaves the builder empty.
  Graph finish();

 private:
  friend class Scope;
  explicit Builder(class Scope& parent, bool may_fail, bool iterates);

  std::unique_ptr<class Scope> scope_;
};

}  // namespace nir
