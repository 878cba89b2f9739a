#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <random>
#include <span>
#include <vector>

#include <nir/data.hpp>

namespace nir {

class Step;

// What a kernel sees of one run of one node. The type rule has accepted these very operands.
class Invocation {
 public:
  // An omitted operand is null.
  Invocation(Step& step, std::span<const Data* const> inputs, std::span<Data> outputs)
      : step_(step), inputs_(inputs), outputs_(outputs) {}

  std::size_t input_count() const { return inputs_.size(); }
  std::size_t output_count() const { return outputs_.size(); }
  bool has(std::size_t input) const { return input < inputs_.size() && inputs_[input] != nullptr; }
  const Data& data(std::size_t input) const;
  const Tensor& input(std::size_t index) const { return data(index).tensor(); }
  // Whether the operand is the same in every run, as a weight is.
  bool is_constant(std::size_t input) const;

  // What the rule inferred. The element type is the one to produce, after any widening.
  const Type& inferred(std::size_t output) const;
  ElementType output_type(std::size_t output = 0) const;
  const Extents& output_extents(std::size_t output = 0) const;

  // Allocates a result with the inferred dimensions, uninitialized. Write it through the returned handle.
  Tensor allocate(std::size_t output = 0);
  // The same, for dimensions that depend on the data.
  Tensor allocate(std::size_t output, Extents extents);
  // Uninitialized working memory, under the same limit as results.
  Tensor scratch(ElementType type, Extents extents) const;
  // Sets a result; one that the node does not have is dropped. Strings may point into the operands.
  void set(std::size_t output, Data data);

  // State that lasts between runs, such as packed weights. Made anew when the operands' dimensions change, or an
  // operand whose elements the rule asked for.
  template <class Make>
  auto& cached(const Make& make) {
    using State = decltype(make());
    std::shared_ptr<void>& state = kernel_state();
    if (!state) state = std::make_shared<State>(make());
    return *static_cast<State*>(state.get());
  }

  // This node's own generator: seeded by `seed`, or else by the evaluator's seed and the node's place.
  std::mt19937_64& random(std::optional<float> seed);
  std::vector<Data> run_body(std::size_t body, std::span<const Data> inputs);
  // What a body returns, as the graph types it, in the element type in which it is kept.
  Type body_result(std::size_t body, std::size_t output) const;

 private:
  std::shared_ptr<void>& kernel_state();

  Step& step_;
  std::span<const Data* const> inputs_;
  std::span<Data> outputs_;
};

}  // namespace nir
