#include <cstddef>

#include "fuzz/mutate.hpp"

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t capacity);

// Three times in four it changes the model's structure, and otherwise libFuzzer changes its bytes.
extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t capacity, unsigned seed) {
  std::mt19937 random(seed);
  const auto mutated = random() % 4 != 0 ? nir::fuzz::mutate_structure({data, size}, random) : std::nullopt;
  return mutated && mutated->size() <= capacity ? mutated->copy(data, capacity)
                                                : LLVMFuzzerMutate(data, size, capacity);
}
