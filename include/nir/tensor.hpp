#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <nir/dim.hpp>
#include <nir/element_type.hpp>
#include <nir/type.hpp>

namespace nir {

/// Immutable, shared, row-major storage. Copies are cheap, and any thread may read.
///
/// Every element takes whole bytes (see `byte_width`). Narrow floats are their bit patterns, and a bool is 0 or 1.
/// The factories throw `Error` for a negative dimension, and past `limits::rank` or `limits::tensor_bytes`.
class Tensor {
 public:
  /// An empty float32[0].
  Tensor();

  /// Such as `Tensor::of<float>({2, 2}, {1, 2, 3, 4})`.
  template <class T>
  static Tensor of(Extents extents, const std::vector<T>& values) {
    Tensor tensor = uninitialized(element_type_of<T>, std::move(extents));
    tensor.expect_size(values.size());
    std::copy(values.begin(), values.end(), tensor.writable<T>().begin());
    return element_type_of<T> == ElementType::string ? tensor.owning_its_strings() : tensor;
  }
  template <class T>
  static Tensor list(const std::vector<T>& values) {
    return of<T>({static_cast<std::int64_t>(values.size())}, values);
  }
  template <class T>
  static Tensor scalar(T value) {
    return of<T>({}, {value});
  }
  static Tensor of_strings(Extents extents, std::vector<std::string> values);
  static Tensor zeros(ElementType type, Extents extents);
  /// For its maker to fill through `writable`, before anybody else sees it.
  static Tensor uninitialized(ElementType type, Extents extents);
  /// Reads `bytes` in place, keeping `owner` alive. Misaligned bytes are copied when first read.
  static Tensor view(ElementType type, Extents extents, std::span<const std::byte> bytes,
                     std::shared_ptr<const void> owner);
  /// Allocates nothing until first read, when `fill` writes over zeroed storage. Not for strings.
  static Tensor deferred(ElementType type, Extents extents, std::function<void(std::span<std::byte>)> fill);

  ElementType element_type() const { return header_->type; }
  const Extents& extents() const { return header_->extents; }
  std::size_t rank() const { return extents().size(); }
  /// The number of elements.
  std::int64_t size() const { return header_->size; }
  Type type() const;

  std::span<const std::byte> bytes() const;
  /// The same bytes where they lie, which may be misaligned. A view is then not copied.
  std::span<const std::byte> unaligned_bytes() const;
  /// The elements as they are stored. Throws unless `T` is as wide as one.
  template <class T>
  std::span<const T> values() const {
    return {static_cast<const T*>(address(sizeof(T))), static_cast<std::size_t>(size())};
  }
  std::span<std::byte> writable_bytes();
  template <class T>
  std::span<T> writable() {
    return {static_cast<T*>(address(sizeof(T))), static_cast<std::size_t>(size())};
  }

  /// The same storage under other dimensions.
  Tensor reshaped(Extents extents) const;
  /// Converted between real numeric types. Floats round to nearest, and saturate in 8 bits or fewer. Integers wrap.
  /// A float becomes an integer by truncation: NaN gives 0, and what is beyond 64 bits their nearest end.
  Tensor as(ElementType type) const;
  std::vector<std::int64_t> to_integers() const;
  std::vector<double> to_reals() const;
  /// A copy that does not depend on the characters that this tensor's `std::string_view`s point to.
  Tensor owning_its_strings() const;

  /// Whether both are the same view of the same storage. Reads no element.
  bool shares_storage_with(const Tensor& other) const;
  /// Equal for tensors that share storage. Reads no element.
  const void* storage_id() const;
  /// Whether no other tensor shares this one's storage.
  bool is_unshared() const { return header_.use_count() == 1 && header_->storage.use_count() == 1; }
  /// Equal types, dimensions and bits.
  bool operator==(const Tensor& other) const;

 private:
  struct Storage;
  struct Header {
    ElementType type;
    Extents extents;
    std::int64_t size;
    std::shared_ptr<Storage> storage;
  };

  Tensor(ElementType type, Extents extents, std::shared_ptr<Storage> storage);
  void* address(std::size_t element_bytes) const;
  void expect_size(std::size_t count) const;

  std::shared_ptr<const Header> header_;
};

/// The number of elements. Throws `Error` for a negative dimension, or if the dimensions' product overflows.
std::int64_t element_count(std::span<const std::int64_t> extents);

}  // namespace nir
