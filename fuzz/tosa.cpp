#include <cstddef>

#include "fuzz/dialects.hpp"

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t capacity);

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  nir::fuzz::exercise_tosa({data, size});
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t capacity, unsigned seed) {
  std::mt19937 random(seed);
  if (random() % 2 == 0) return LLVMFuzzerMutate(data, size, capacity);
  nir::fuzz::mutate_number({data, size}, random);
  return size;
}
