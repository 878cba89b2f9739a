#include <cstddef>

#include "fuzz/exercise.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  nir::fuzz::exercise_npy({data, size});
  return 0;
}
