#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <random>
#include <span>
#include <typeinfo>
#include <utility>
#include <vector>

#include <nir/evaluator.hpp>

#include "src/eval/kernel_table.hpp"

namespace nir {

class Plan;

// The type in which a value of this type is kept between nodes.
ElementType stored_type(ElementType declared, Precision precision);

// One node of a plan, with what it remembers between runs: the result of its rule, and its kernel's state.
class Step {
 public:
  struct Operand {
    const Type* type = nullptr;  // as the graph has it; null if omitted
    bool is_constant = false;
    bool is_last_use = false;
    bool is_channels_last = false;
  };

  // `place` tells the node from every other, to give it random numbers of its own.
  Step(Op op, std::vector<Operand> operands, const EvaluatorOptions& options, BufferPool& buffers, std::uint64_t place);
  ~Step();
  Step(Step&&) noexcept;

  void add_body(std::unique_ptr<Plan> body);
  // Says that nothing reads this operand's slot again: no later step, and no other operand of this one.
  void allow_overwriting(std::size_t input) { operands_[input].is_last_use = true; }
  // Such a tensor keeps the dimensions that the graph gives it, while its elements lie in the other order. Only a
  // kernel that returns one sees any: for the others they are moved back.
  void take_channels_last(std::size_t input);
  void return_channels_last();
  void run(std::span<const Data* const> inputs, std::span<Data> outputs);

 private:
  friend class Invocation;

  // What the rule said of the operands that it last saw.
  struct Inferred {
    struct Seen {
      Extents extents;
      std::optional<Tensor> consulted;
      ElementType computed_as = ElementType::unknown;
      Data converted;
    };
    struct Result {
      Type type;
      std::optional<Extents> extents;
      ElementType computed_as = ElementType::unknown;
    };
    std::vector<Seen> operands;
    std::vector<Result> results;
    bool converts_operands = false;
    bool has_run = false;
    std::vector<std::pair<const std::type_info*, std::shared_ptr<void>>> kernel_states;
  };

  void run_as_given(std::span<const Data* const> inputs, std::span<Data> outputs);
  bool is_current(std::span<const Data* const> inputs) const;
  void infer(std::span<const Data* const> inputs, std::size_t outputs);
  void choose_types(Inferred& inferred) const;
  void run_converted(std::span<const Data* const> inputs, std::span<Data> outputs);

  Op op_;
  Kernel kernel_;
  std::vector<Operand> operands_;
  const EvaluatorOptions* options_;
  BufferPool* buffers_;
  std::uint64_t place_;
  bool takes_channels_last_ = false;
  bool returns_channels_last_ = false;
  std::unique_ptr<Inferred> inferred_;
  std::unique_ptr<std::mt19937_64> random_;
  std::vector<std::unique_ptr<Plan>> bodies_;
};

}  // namespace nir
