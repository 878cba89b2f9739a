#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <random>
#include <span>
#include <typeinfo>
#include <vector>

#include <nir/data.hpp>

#include "src/eval/compute/buffer_pool.hpp"

namespace nir {

class Step;

// What a kernel sees of one run of one node. The type rule has accepted these very operands.
class Invocation {
 public:
  static constexpr std::size_t most_overwritten_operands = 2;

  // An omitted operand is null.
  Invocation(Step& step, std::span<const Data* const> inputs, std::span<Data> outputs)
      : step_(step), inputs_(inputs), outputs_(outputs) {}

  std::size_t input_count() const { return inputs_.size(); }
  std::size_t output_count() const { return outputs_.size(); }
  bool has(std::size_t input) const { return input < inputs_.size() && inputs_[input] != nullptr; }
  const Data& data(std::size_t input) const;
  const Tensor& input(std::size_t index) const { return data(index).tensor(); }
  // Null if it is omitted.
  const Tensor* optional_input(std::size_t index) const { return has(index) ? &input(index) : nullptr; }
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
  // As `allocate`, but it may be the storage of one of the first operands, if nothing else will read that. It is for
  // kernels that read an element of those only to compute the element in the same place.
  Tensor allocate_in_place(std::size_t operands = 1);
  // Uninitialized working memory, under the same limit as results.
  Tensor scratch(ElementType type, Extents extents) const;
  BufferPool& buffers() const;
  // Sets a result; one that the node does not have is dropped. Strings may point into the operands.
  void set(std::size_t output, Data data);

  // For the kernels that src/eval/channels_last.cpp lists. See `Step::take_channels_last`.
  bool returns_channels_last() const;
  bool is_channels_last(std::size_t input) const;
  // An operand under the first result's rank, with its channels last in its dimensions too. It is moved if need be.
  Tensor with_channels_last(std::size_t input) const;
  // An operand, or the result, under the dimensions in which the result lies.
  Tensor arranged(std::size_t input) const;
  Tensor arranged(const Tensor& result) const;
  // Sets the first result from a tensor that has its channels last in its dimensions.
  void set_from_channels_last(const Tensor& image);

  // State that lasts between runs, such as the plan of a copy. Made anew when the operands' dimensions change, or an
  // operand whose elements the rule asked for. Each function that makes some has its own.
  template <class Make>
  auto& cached(const Make& make) {
    using State = decltype(make());
    void* state = kernel_state(typeid(Make));
    if (!state) state = keep(typeid(Make), std::make_shared<State>(make()));
    return *static_cast<State*>(state);
  }

  // What is made of some operands, such as packed weights. If they are constant it is `cached`, from the second run on:
  // a model that runs once never holds its weights twice.
  template <class Make>
  auto prepared(std::initializer_list<std::size_t> operands, const Make& make) {
    const auto share = [&] { return std::make_shared<const decltype(make())>(make()); };
    return is_worth_keeping(operands) ? cached(share) : share();
  }

  // This node's own generator: seeded by `seed`, or else by the evaluator's seed and the node's place.
  std::mt19937_64& random(std::optional<float> seed);
  std::vector<Data> run_body(std::size_t body, std::span<const Data> inputs);
  // What a body returns, as the graph types it, in the element type in which it is kept.
  Type body_result(std::size_t body, std::size_t output) const;

 private:
  bool is_worth_keeping(std::initializer_list<std::size_t> operands) const;
  void* kernel_state(const std::type_info& maker) const;
  void* keep(const std::type_info& maker, std::shared_ptr<void> state);

  Step& step_;
  std::span<const Data* const> inputs_;
  std::span<Data> outputs_;
};

}  // namespace nir
