#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>
#include <nir/builder.hpp>

#include "nir/rules/definition.hpp"

namespace nir {

// A builder's state: one graph under construction, within those around it.
class Scope {
 public:
  explicit Scope(BuilderOptions options);
  Scope(Scope& parent, bool may_fail, bool iterates);

  // The builder of the body that is under construction within this one, at any depth, or else this one.
  static Builder& innermost(Builder& builder);
  // `base`, or `base_1`, ... if an input of the outermost graph has that name, or this function has given it out.
  static std::string unique_name(Builder& builder, const std::string& base);
  // Makes room for so many nodes in all, which spares a large graph the copies as it grows.
  static void reserve(Builder& builder, std::size_t nodes);
  // Fills the gaps in the value's type from a declaration, on trust. Only for a value that cannot be computed.
  static void declare(Value value, const Type& type);

  Graph& graph() { return graph_; }
  const BuilderOptions& options() const { return shared_->options; }

  // The value's id in this graph, capturing it if it is from around it.
  ValueId local(Value value);
  // Types the node, and returns its results or those of an equivalent node. Throws at a fault.
  std::vector<ValueId> add(Node node, const std::vector<BodyRecipe>& recipes);
  // Appends the node as it is.
  std::vector<ValueId> append(Node node, std::vector<Facts> results);
  ValueId add_input(Facts facts);
  Graph finish();

 private:
  // What the scopes of one graph have in common.
  struct Shared {
    BuilderOptions options;
    std::size_t nodes = 0;
    std::size_t tolerated_failures = 0;
    std::unordered_map<std::string, std::size_t> name_uses;
    std::size_t inputs_in_name_uses = 0;
  };

  std::uint32_t& memo_entry(const Node& node);
  std::vector<const Facts*> facts_of(const std::vector<ValueId>& values) const;
  std::vector<Facts> infer(Node& node);
  std::vector<Body> build_bodies(const Node& node, const std::vector<BodyRecipe>& recipes);
  Body build_body(const BodyRecipe& recipe, const std::vector<Facts>& inputs, bool may_fail, bool iterates);
  Body build_loop_body(const BodyRecipe& recipe, BodyInputs inputs, bool may_fail);

  std::shared_ptr<Shared> shared_;
  Scope* parent_ = nullptr;
  Builder* open_body_ = nullptr;
  std::size_t depth_ = 0;
  std::size_t loop_depth_ = 0;
  bool may_fail_ = false;

  Graph graph_;
  // The nodes that may merge. See `memo_entry`.
  std::vector<std::uint32_t> by_newest_operand_;
  boost::unordered_flat_map<std::size_t, std::uint32_t> by_hash_;
  std::vector<ValueId> captured_;
  std::unordered_map<std::uint32_t, ValueId> capture_of_;  // by the value's index in the parent
  std::optional<Diagnostic> failure_;
};

}  // namespace nir
