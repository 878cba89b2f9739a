// Goes into every program of a sanitized build.
#include <cstddef>
#include <new>

// Protobuf and libonnx come prebuilt, and do not keep the marks that the sanitizer puts on containers. Freed memory
// in quarantine counts against the limits that tests give to workers.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() {
  return "detect_container_overflow=0:allocator_may_return_null=1:quarantine_size_mb=32";
}

// nir reports that memory has run out, and is tested for it. The sanitizer's own `new` would end the process instead.
// NOLINTBEGIN(misc-new-delete-overloads)
void* operator new(std::size_t size) {
  void* memory = operator new(size, std::nothrow);
  return memory != nullptr ? memory : throw std::bad_alloc();
}

void* operator new(std::size_t size, std::align_val_t alignment) {
  void* memory = operator new(size, alignment, std::nothrow);
  return memory != nullptr ? memory : throw std::bad_alloc();
}
// NOLINTEND(misc-new-delete-overloads)
