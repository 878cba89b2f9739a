#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include <nir/graph.hpp>

// A model without names, in one list: the nodes of bodies stand among the others, and equal nodes are one.
namespace nir::review {

using TermId = std::uint32_t;
inline constexpr TermId no_term = std::numeric_limits<TermId>::max();

// Gives equal texts equal numbers. Two models that are compared share one.
class Vocabulary {
 public:
  std::size_t number_of(std::string text) {
    return numbers_.try_emplace(std::move(text), numbers_.size()).first->second;
  }

 private:
  std::unordered_map<std::string, std::size_t> numbers_;
};

struct Edge {
  TermId term = no_term;  // for an omitted operand
  std::uint32_t result = 0;
};

struct Term {
  // A parameter is an input of a body. It is known by its position and by how deep the body is.
  enum class Kind : std::uint8_t { input, parameter, constant, operation };

  Kind kind = Kind::operation;
  const Graph* graph = nullptr;
  const Node* node = nullptr;
  std::size_t op = 0;
  std::size_t label = 0;       // the operator with its settings, or a constant's type with some of its elements
  std::size_t signature = 0;   // a hash of the label, and of those of the constant operands
  std::vector<Edge> operands;  // followed by the results of its bodies
  bool is_repeated = false;    // it stands for several nodes of the file
  bool is_live = false;        // an output depends on it

  const Tensor& tensor() const;
  Edge operand(std::size_t slot) const { return slot < operands.size() ? operands[slot] : Edge(); }
};

struct Terms {
  std::vector<Term> terms;  // each after its operands
  std::vector<TermId> inputs;
  std::vector<Edge> outputs;
  std::vector<std::pair<const Node*, TermId>> nodes;  // of the inputs and operations

  const Term& operator[](TermId term) const { return terms[term]; }
  bool is_constant(Edge edge) const { return edge.term != no_term && terms[edge.term].kind == Term::Kind::constant; }
  bool varies(Edge edge) const { return edge.term != no_term && !is_constant(edge); }
  // Its first operand that is no constant, or else its first, or else none.
  Edge main_operand(TermId term) const;
};

// Inputs of two models that are to correspond have equal `input_labels`.
Terms terms_of(const Graph& graph, std::span<const std::size_t> input_labels, Vocabulary& vocabulary);

}  // namespace nir::review
