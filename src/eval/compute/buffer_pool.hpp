#pragma once

#include <memory>

#include <nir/tensor.hpp>

namespace nir {

// Keeps the memory of tensors that are gone for later ones, up to a bound. `malloc` would hand it back to the system,
// and the next node would fault the same pages in again.
//
// A tensor holds its memory for as long as it lives, which may be longer than the pool. Any thread may use either.
class BufferPool {
 public:
  BufferPool();

  // As `Tensor::uninitialized`.
  Tensor take(ElementType type, Extents extents);

 private:
  class Idle;
  std::shared_ptr<Idle> idle_;
};

}  // namespace nir
