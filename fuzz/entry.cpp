#include <cstddef>

#include "fuzz/dialects.hpp"
#include "fuzz/exercise.hpp"
#include "fuzz/proofs.hpp"

// The build makes one fuzzer of this file for each `exercise_` function.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  nir::fuzz::NIR_EXERCISE({data, size});
  return 0;
}
