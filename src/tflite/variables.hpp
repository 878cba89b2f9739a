#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <utility>

#include "src/dialect/file.hpp"

namespace nir::tflite {

// Makes the `state` of a program that is being read, in which each write to a variable gets a tensor of its own.
// A variable goes by the tensor that holds it at the start.
class Variables {
 public:
  // A resource's container, and its name there.
  using Key = std::pair<std::string, std::string>;

  Variables(dialect::File& file, dialect::Program& program) : file_(file), program_(program) {}

  // Takes the initial values of resources from the program that CALL_ONCE runs.
  void initialize(Variables& initializer);

  // On its first use, a resource gets its type and scale from the tensor that is read from it or written to it.
  std::size_t resource(const Key& key, std::size_t like, bool is_written);
  // The tensor that holds a variable by now. Any other tensor is itself.
  std::size_t latest(std::size_t tensor);
  // The tensor that is to hold it from now on.
  std::size_t renewed(std::size_t variable);

  // Turns the resources that nothing writes into weights.
  void freeze_unwritten();

 private:
  dialect::State& state_of(std::size_t variable);

  dialect::File& file_;
  dialect::Program& program_;
  std::map<Key, Tensor> initial_;
  std::map<Key, std::size_t> resources_;
  std::map<std::size_t, std::size_t> places_;  // in the program's state, by variable
  bool is_initialized_ = false;
};

// What TFLite resets a variable tensor to.
Tensor reset_value(dialect::File& file, const dialect::StoredTensor& tensor);

}  // namespace nir::tflite
