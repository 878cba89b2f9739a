#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <nir/model.hpp>

#include "src/dialect/dialect.hpp"

// A model as these formats have it: a list of tensors, and operators that refer to them by position.
namespace nir::dialect {

struct StoredTensor {
  std::string name;
  Type type;  // as declared
  Quantization quantization;
  std::optional<Tensor> data;
  std::optional<Error> fault;  // reported if the tensor is used
  bool is_variable = false;    // It keeps its value from one run to the next.
  bool is_sparse = false;      // In the file. `data` is dense.
};

// A position in `Program::tensors`, or nothing for an omitted operand.
using TensorIndex = std::optional<std::size_t>;

struct Operation;

// A nested graph. It has the tensors from `first_tensor` up to `end_tensor` to itself, and may read others.
struct Block {
  std::size_t first_tensor = 0;
  std::size_t end_tensor = 0;
  std::vector<std::size_t> inputs;
  std::vector<Operation> operations;
  std::vector<std::size_t> outputs;
};

enum class Flow : std::uint8_t {
  plain,
  branch,  // The first operand picks one of two blocks, which takes the others.
  loop,    // While the first block holds of the operands, the second gives them anew.
};

struct Operation {
  std::string name;
  const Row* row = nullptr;  // null if nir does not know it
  Options options;
  std::int64_t version = 1;
  std::vector<TensorIndex> operands;
  std::vector<std::size_t> results;
  std::optional<Error> fault;
  Flow flow = Flow::plain;
  std::vector<Block> blocks;
};

// A value that one run leaves to the next, as the tensors that hold it at the start and at the end.
struct State {
  std::size_t before = 0;
  std::size_t after = 0;
  std::optional<Tensor> initial;
};

struct Program {
  const Dialect* dialect = nullptr;
  Metadata metadata;
  std::vector<Diagnostic> warnings;  // about the file as a whole
  std::vector<StoredTensor> tensors;
  std::vector<Operation> operations;  // in the order in which they run
  std::vector<std::size_t> inputs;
  std::vector<std::size_t> outputs;
  std::vector<State> state;
  std::map<std::string, std::int64_t> other_operators;  // How many the file has that need no operation.

  // Renames the tensors that have no name, or another's.
  void make_names_unique();
};

// Faults are in the result.
Model to_model(const Program& program);

// Throws `Error` with every node that the dialect cannot express.
Program to_program(const Model& model, const Dialect& dialect);

}  // namespace nir::dialect
