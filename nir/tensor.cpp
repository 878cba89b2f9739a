#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <new>

#include <nir/limits.hpp>
#include <nir/tensor.hpp>

#include "nir/fault.hpp"
#include "nir/huge_pages.hpp"
#include "nir/strict_math.hpp"

namespace nir {
namespace {

// A cache line, so that no vector load straddles two.
constexpr std::align_val_t wide_alignment{64};
constexpr std::size_t inline_bytes = 64;

std::size_t bytes_needed(ElementType type, const Extents& extents) {
  require(type != ElementType::unknown, Fault::type, "a tensor needs an element type");
  const std::int64_t count = element_count(extents);
  const auto width = static_cast<std::int64_t>(byte_width(type));
  if (count > limits::tensor_bytes / width) {
    reject(Fault::limit, "a tensor of {}{} is past the limit of {} GiB on tensor bytes", type, to_string(extents),
           limits::tensor_bytes >> 30);
  }
  return static_cast<std::size_t>(count * width);
}

}  // namespace

struct Tensor::Storage {
  struct FreeAligned {
    void operator()(std::byte* bytes) const { ::operator delete(bytes, wide_alignment); }
  };

  std::size_t size = 0;
  std::byte* data = nullptr;
  const void* origin = this;  // what a view was made of, even if it has to be copied
  std::shared_ptr<const void> owner;
  std::unique_ptr<std::byte, FreeAligned> allocation;
  std::function<void(std::span<std::byte>)> fill;
  std::once_flag filled;
  // Shapes and scalars are most of the tensors in a run, and this spares each an allocation.
  alignas(std::max_align_t) std::array<std::byte, inline_bytes> small{};

  void allocate() {
    if (size > inline_bytes) allocation.reset(static_cast<std::byte*>(::operator new(size, wide_alignment)));
    data = allocation ? allocation.get() : small.data();
    prefer_huge_pages(data, size);
  }

  std::span<std::byte> bytes() {
    if (fill) {
      std::call_once(filled, [this] {
        allocate();
        std::memset(data, 0, size);
        fill({data, size});
      });
    }
    return {data, size};
  }
};

std::int64_t element_count(std::span<const std::int64_t> extents) {
  // Zeros are left out of the check, so that no product of some of the dimensions can overflow either.
  std::int64_t count = 1;
  for (const std::int64_t extent : extents) {
    if (extent < 0 || __builtin_mul_overflow(count, std::max<std::int64_t>(extent, 1), &count)) {
      reject(Fault::shape, "the shape {} {}", to_string(Extents(extents.begin(), extents.end())),
             extent < 0 ? "has a negative dimension" : "has more elements than 64 bits can count");
    }
  }
  return std::ranges::contains(extents, 0) ? 0 : count;
}

Tensor::Tensor() : Tensor(uninitialized(ElementType::float32, {0})) {}

Tensor::Tensor(ElementType type, Extents extents, std::shared_ptr<Storage> storage) {
  require(extents.size() <= limits::rank, Fault::limit, "a tensor of rank {} is past the limit of {} on rank",
          extents.size(), limits::rank);
  const std::int64_t size = element_count(extents);
  header_ = std::make_shared<const Header>(type, std::move(extents), size, std::move(storage));
}

Tensor Tensor::uninitialized(ElementType type, Extents extents) {
  auto storage = std::make_shared<Storage>();
  storage->size = bytes_needed(type, extents);
  storage->allocate();
  // Garbage strings would be pointers to nowhere.
  if (type == ElementType::string) std::memset(storage->data, 0, storage->size);
  return {type, std::move(extents), std::move(storage)};
}

Tensor Tensor::zeros(ElementType type, Extents extents) {
  Tensor tensor = uninitialized(type, std::move(extents));
  std::ranges::fill(tensor.writable_bytes(), std::byte{});
  return tensor;
}

Tensor Tensor::of_strings(Extents extents, std::vector<std::string> values) {
  Tensor tensor = uninitialized(ElementType::string, std::move(extents));
  tensor.expect_size(values.size());
  auto owner = std::make_shared<const std::vector<std::string>>(std::move(values));
  std::ranges::copy(*owner, tensor.writable<std::string_view>().begin());
  tensor.header_->storage->owner = std::move(owner);
  return tensor;
}

Tensor Tensor::deferred(ElementType type, Extents extents, std::function<void(std::span<std::byte>)> fill) {
  auto storage = std::make_shared<Storage>();
  storage->size = bytes_needed(type, extents);
  storage->fill = std::move(fill);
  return {type, std::move(extents), std::move(storage)};
}

Tensor Tensor::view(ElementType type, Extents extents, std::span<const std::byte> bytes,
                    std::shared_ptr<const void> owner) {
  auto storage = std::make_shared<Storage>();
  storage->size = bytes_needed(type, extents);
  if (storage->size != bytes.size()) {
    reject(Fault::shape, "{}{} takes {} bytes, but {} are given", type, to_string(extents), storage->size,
           bytes.size());
  }
  if (bytes.empty()) return uninitialized(type, std::move(extents));
  storage->origin = bytes.data();
  storage->owner = std::move(owner);
  if (reinterpret_cast<std::uintptr_t>(bytes.data()) % byte_width(type) == 0) {
    storage->data = const_cast<std::byte*>(bytes.data());
  } else {
    storage->fill = [bytes](std::span<std::byte> copy) { std::ranges::copy(bytes, copy.begin()); };
  }
  return {type, std::move(extents), std::move(storage)};
}

Type Tensor::type() const { return Type::tensor(element_type(), to_dims(extents())); }

std::span<const std::byte> Tensor::bytes() const { return header_->storage->bytes(); }

std::span<const std::byte> Tensor::unaligned_bytes() const {
  const Storage& storage = *header_->storage;
  const bool is_view = storage.origin != &storage;
  return is_view ? std::span(static_cast<const std::byte*>(storage.origin), storage.size) : bytes();
}

std::span<std::byte> Tensor::writable_bytes() { return header_->storage->bytes(); }

void* Tensor::address(std::size_t element_bytes) const {
  require(element_bytes == byte_width(element_type()), Fault::type, "a tensor of {} was read as elements of {} bytes",
          element_type(), element_bytes);
  return header_->storage->bytes().data();
}

void Tensor::expect_size(std::size_t count) const {
  if (std::cmp_not_equal(count, size())) {
    reject(Fault::shape, "{} has {} elements, but {} are given", type(), size(), count);
  }
}

Tensor Tensor::reshaped(Extents extents) const {
  Tensor result(element_type(), std::move(extents), header_->storage);
  result.expect_size(static_cast<std::size_t>(size()));
  return result;
}

Tensor Tensor::owning_its_strings() const {
  const std::span<const std::string_view> strings = values<std::string_view>();
  return of_strings(extents(), {strings.begin(), strings.end()});
}

const void* Tensor::storage_id() const { return header_->storage->origin; }

bool Tensor::shares_storage_with(const Tensor& other) const {
  return storage_id() == other.storage_id() && element_type() == other.element_type() && extents() == other.extents();
}

bool Tensor::operator==(const Tensor& other) const {
  if (element_type() != other.element_type() || extents() != other.extents()) return false;
  if (storage_id() == other.storage_id()) return true;
  if (element_type() == ElementType::string) {
    return std::ranges::equal(values<std::string_view>(), other.values<std::string_view>());
  }
  return std::ranges::equal(unaligned_bytes(), other.unaligned_bytes());
}

}  // namespace nir
