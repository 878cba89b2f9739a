#include "nir/folding.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include <nir/limits.hpp>

namespace nir {
namespace {

using Operands = std::vector<std::optional<Tensor>>;

bool is_small_constant(const Facts& facts) {
  return facts.constant && facts.constant->size() <= limits::folded_elements;
}

bool is_worth_folding(const Facts& result) {
  return result.type.is_tensor() && result.type.is_known() &&
         !certainly_less(limits::folded_elements, result.type.size());
}

// What nir merely cannot compute is no fault of the model.
std::vector<Tensor> try_to_fold(const Folder& fold, const Op& op, const Operands& operands, std::size_t outputs) {
  try {
    return fold(op, operands, outputs);
  } catch (const Error& error) {
    if (error.failure() == Failure::invalid) throw;
    return {};
  }
}

bool fold_whole(const Op& op, Inference& node, const Folder& fold) {
  Operands operands(node.input_count());
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (!node.has(i)) continue;
    if (!is_small_constant(node.facts(i))) return false;
    operands[i] = node.facts(i).constant;
  }
  const std::vector<Tensor> results = try_to_fold(fold, op, operands, node.output_count());
  for (std::size_t i = 0; i < results.size(); ++i) {
    node.set_facts(i, {.type = results[i].type(), .constant = results[i]});
  }
  return true;
}

// Runs a data movement on the positions of symbolic elements, and looks up those that come out.
void move_contents(const Op& op, Inference& node, const Folder& fold) {
  Dims elements{0};  // position 0 is what the operator fills in
  Operands operands(node.input_count());
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (!node.has(i)) continue;
    if (op.moves(i)) {
      const std::optional<Dims> contents = node.tracked(i);
      const std::optional<Extents> extents = node.type(i).extents();
      if (!contents || !extents) return;
      std::vector<std::int64_t> positions(contents->size());
      std::ranges::iota(positions, std::ssize(elements));
      operands[i] = Tensor::of(*extents, positions);
      elements.append_range(*contents);
    } else if (is_small_constant(node.facts(i))) {
      operands[i] = node.facts(i).constant;
    } else {
      return;
    }
  }
  if (std::all_of(elements.begin() + 1, elements.end(), std::mem_fn(&Dim::is_unknown))) return;
  const std::vector<Tensor> results = try_to_fold(fold, op, operands, node.output_count());
  for (std::size_t i = 0; i < results.size(); ++i) {
    Dims moved;
    for (const std::int64_t position : results[i].to_integers()) {
      moved.push_back(elements.at(static_cast<std::size_t>(position)));
    }
    note_contents(node.results()[i], std::move(moved));
  }
}

}  // namespace

void note_elements(const Op& op, Inference& node, const Folder& fold) {
  const Schema& schema = op.schema();
  if (!fold || schema.is_random || !schema.bodies.empty()) return;
  const bool is_settled = std::ranges::all_of(node.results(), [](const Facts& result) { return !!result.constant; });
  if (is_settled || !std::ranges::all_of(node.results(), is_worth_folding)) return;
  if (!fold_whole(op, node, fold) && !schema.moves.empty()) move_contents(op, node, fold);
}

}  // namespace nir
