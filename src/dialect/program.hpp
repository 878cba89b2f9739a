#pragma once

#include <cstddef>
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
};

// A position in `Program::tensors`, or nothing for an omitted operand.
using TensorIndex = std::optional<std::size_t>;

struct Operation {
  std::string name;
  const Row* row = nullptr;  // null if nir does not know it
  Options options;
  std::int64_t version = 1;
  std::vector<TensorIndex> operands;
  std::vector<std::size_t> results;
  std::optional<Error> fault;
};

struct Program {
  const Dialect* dialect = nullptr;
  Metadata metadata;
  std::vector<Diagnostic> warnings;  // about the file as a whole
  std::vector<StoredTensor> tensors;
  std::vector<Operation> operations;  // in the order in which they run
  std::vector<std::size_t> inputs;
  std::vector<std::size_t> outputs;

  // Renames the tensors that have no name, or another's.
  void make_names_unique();
};

// Faults are in the result.
Model to_model(const Program& program);

// Throws `Error` with every node that the dialect cannot express.
Program to_program(const Model& model, const Dialect& dialect);

}  // namespace nir::dialect
