#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "src/dialect/file.hpp"
#include "src/tflite/variables.hpp"

namespace nir::tflite {

namespace stored {
struct Model;
struct Operator;
}  // namespace stored

// Reads a subgraph, and those that it runs, into one program.
class SubgraphReader {
 public:
  SubgraphReader(dialect::File& file, const stored::Model& model, dialect::Program& program)
      : file_(file), model_(model), program_(program), variables_(file, program) {}

  // Its tensors keep their positions.
  void read_outermost(std::int64_t subgraph);
  Variables& variables() { return variables_; }
  std::size_t subgraphs_read() const { return read_.size(); }

 private:
  // A subgraph that is being read.
  struct Frame {
    dialect::Block block;
    std::map<std::size_t, Variables::Key> handles;  // by tensor
    bool is_nested = false;
  };

  dialect::Block read_block(std::int64_t subgraph, bool is_nested);
  void read_operator(const stored::Operator& from, Frame& frame);
  // Returns whether it is one of the format's own.
  bool identify(std::uint32_t index, dialect::Operation& operation);
  std::size_t used(std::int32_t index, const Frame& frame);

  // These complete an operation whose operands and results are read. The first tells whether it needs no node.
  bool resolve(const stored::Operator& from, Frame& frame, dialect::Operation& operation);
  void call_once(std::int64_t subgraph, const Frame& frame);
  void access_resource(const Frame& frame, dialect::Operation& operation);
  void add_state_results(const Frame& frame, dialect::Operation& operation);
  void note_intermediates(const stored::Operator& from, const Frame& frame, dialect::Operation& operation);
  void note_sparse_operands(dialect::Operation& operation) const;

  dialect::File& file_;
  const stored::Model& model_;
  dialect::Program& program_;
  Variables variables_;
  std::vector<std::int64_t> open_;  // The subgraphs that are being read, from the outermost on.
  std::set<std::int64_t> read_;
};

}  // namespace nir::tflite
