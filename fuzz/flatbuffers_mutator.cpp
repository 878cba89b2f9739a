#include <cstddef>

#include "fuzz/dialects.hpp"

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t capacity);

// Half the time it changes one number, and otherwise libFuzzer changes the bytes.
extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t capacity, unsigned seed) {
  std::mt19937 random(seed);
  if (random() % 2 == 0) return LLVMFuzzerMutate(data, size, capacity);
  nir::fuzz::mutate_number({data, size}, random);
  return size;
}
