#include <cstddef>

#include "fuzz/proofs.hpp"

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t capacity);

// Now and then it starts again from a valid proof, so that the fuzzer needs no corpus.
extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t capacity, unsigned seed) {
  static const std::vector<std::string> proofs = nir::fuzz::example_proofs();
  if (seed % 64 == 0) size = proofs[seed / 64 % proofs.size()].copy(data, capacity);
  return LLVMFuzzerMutate(data, size, capacity);
}
