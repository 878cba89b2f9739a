#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nir {

/// The size of a dimension: an integer, an expression over symbols such as `2*N + 1`, or unknown.
///
/// Symbols stand for sizes, so they are never negative. Arithmetic cannot fail: what overflows, divides by zero or
/// grows too long to read is unknown.
class Dim {
 public:
  /// Unknown.
  Dim() = default;
  Dim(std::int64_t value) : value_(value), is_number_(true) {}
  static Dim symbol(std::string_view name);

  bool is_unknown() const { return !is_number_ && !expression_; }
  bool is_number() const { return is_number_; }
  /// The integer, if it is one.
  std::optional<std::int64_t> number() const { return is_number_ ? std::optional(value_) : std::nullopt; }
  /// The name, if it is a bare symbol.
  std::optional<std::string_view> symbol_name() const;

  /// Whether both are written alike, as two unknowns are. To compare the sizes, use `certainly_equal`.
  bool operator==(const Dim& other) const;

 private:
  friend struct Polynomial;

  std::int64_t value_ = 0;
  bool is_number_ = false;
  std::shared_ptr<const struct Polynomial> expression_;
};

Dim operator+(const Dim& a, const Dim& b);
Dim operator-(const Dim& a, const Dim& b);
Dim operator-(const Dim& a);
Dim operator*(const Dim& a, const Dim& b);
/// Rounds down.
Dim operator/(const Dim& a, const Dim& b);
Dim ceil_div(const Dim& a, const Dim& b);
Dim min(const Dim& a, const Dim& b);
Dim max(const Dim& a, const Dim& b);

/// These hold whatever the symbols stand for; `false` may mean that nobody can tell.
bool certainly_equal(const Dim& a, const Dim& b);
bool certainly_different(const Dim& a, const Dim& b);
bool certainly_less(const Dim& a, const Dim& b);
bool certainly_at_most(const Dim& a, const Dim& b);

/// Such as "3", "(H + 1)/2" or "?".
std::string to_string(const Dim& dim);

using Dims = std::vector<Dim>;
/// The dimensions of a tensor that exists.
using Extents = std::vector<std::int64_t>;

Dims to_dims(const Extents& extents);
/// The integers, if every dimension is one.
std::optional<Extents> to_extents(const Dims& dims);
Dim product(const Dims& dims);

/// Such as "[N,3,32,32]".
std::string to_string(const Dims& dims);
std::string to_string(const Extents& extents);

}  // namespace nir
