#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <utility>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>
#include <nir/number.hpp>

namespace nir::recheck {

/// A step of the proof does not hold, or does not fit the model and the query.
struct Invalid : std::runtime_error {
  Invalid(std::uint64_t position, std::string_view why)
      : std::runtime_error(fmt::format("at byte {} of the proof: {}", position, why)) {}
};

/// Reads the numbers of a proof. Each function throws `Error` if the bytes are damaged, or end too soon.
class Reader {
 public:
  /// The bytes start at this position of the proof. Then `more` gives further pieces, until one is empty.
  Reader(std::string bytes, std::uint64_t position, std::function<std::string()> more = {})
      : bytes_(std::move(bytes)), start_(position), more_(std::move(more)) {}

  bool is_streaming() const { return more_ != nullptr; }
  std::uint64_t position() const { return start_ + next_; }

  bool at_end() {
    if (next_ == bytes_.size() && more_) {
      start_ += std::exchange(next_, 0);
      bytes_ = more_();
    }
    return next_ == bytes_.size();
  }

  std::string_view some(std::uint64_t most) {
    if (at_end()) reject("it ends too soon");
    const std::string_view taken = std::string_view(bytes_).substr(next_, most);
    next_ += taken.size();
    return taken;
  }

  std::string bytes(std::size_t count) {
    std::string taken;
    while (taken.size() < count) taken += some(count - taken.size());
    return taken;
  }

  /// It is below 2^63, so that the sum of two cannot overflow.
  std::uint64_t natural() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 63; shift += 7) {
      const auto byte = static_cast<std::uint8_t>(some(1).front());
      value |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    reject("a number is too long");
  }

  std::size_t index(std::uint64_t limit, std::string_view what) {
    const std::uint64_t value = natural();
    if (value >= limit) throw Invalid(position(), fmt::format("{} is {}, but must be below {}", what, value, limit));
    return value;
  }

  std::int64_t integer() {
    const auto value = static_cast<std::int64_t>(natural());
    return value % 2 == 0 ? value / 2 : -(value / 2) - 1;
  }

  double real() {
    const auto significand = static_cast<double>(integer());
    const double value = significand == 0 ? 0 : std::ldexp(significand, std::clamp(integer(), -2000L, 2000L));
    if (!std::isfinite(value)) reject("a number is too large");
    return value;
  }

  Number rational() {
    std::array<Number, 2> parts;
    for (Number& part : parts) {
      for (std::uint64_t left = natural(); left > 0; --left) part = (part * Number(1e15)) + Number(integer());
    }
    require(parts[1].sign() != 0, "a denominator is zero");
    return parts[0] / parts[1];
  }

  void require(bool holds, std::string_view otherwise) const {
    if (!holds) throw Invalid(position(), otherwise);
  }

  [[noreturn]] void reject(std::string_view why) const {
    throw Error(Failure::unreadable, "bad-proof", fmt::format("cannot read the proof at byte {}: {}", position(), why));
  }

 private:
  std::string bytes_;
  std::uint64_t start_;
  std::size_t next_ = 0;
  std::function<std::string()> more_;
};

}  // namespace nir::recheck
