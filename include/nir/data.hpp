#pragma once

#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include <nir/tensor.hpp>
#include <nir/type.hpp>

namespace nir {

/// Keys and values, as two lists of one length.
struct Map {
  Tensor keys;
  Tensor values;
};

/// What a value holds during a run: a tensor, a sequence, a map or nothing. Immutable, and cheap to copy.
/// An optional is what it holds, or nothing. The accessors throw `Error` when asked for another kind.
class Data {
 public:
  using Sequence = std::vector<Data>;

  Data() = default;
  Data(Tensor tensor) : held_(std::move(tensor)) {}
  explicit Data(Sequence items) : held_(std::make_shared<const Sequence>(std::move(items))) {}
  explicit Data(Map map) : held_(std::make_shared<const Map>(std::move(map))) {}

  bool is_nothing() const { return std::holds_alternative<std::monostate>(held_); }
  bool is_tensor() const { return std::holds_alternative<Tensor>(held_); }
  bool is_sequence() const { return std::holds_alternative<std::shared_ptr<const Sequence>>(held_); }
  bool is_map() const { return std::holds_alternative<std::shared_ptr<const Map>>(held_); }

  const Tensor& tensor() const;
  const Sequence& sequence() const;
  const Map& map() const;

  /// As much as the data tells: an empty sequence does not say of what.
  Type type() const;

 private:
  std::variant<std::monostate, Tensor, std::shared_ptr<const Sequence>, std::shared_ptr<const Map>> held_;
};

}  // namespace nir
