#pragma once

#include <cstdint>
#include <istream>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include <nir/number.hpp>

namespace nir::recheck {

/// A step of the proof does not hold, or does not fit the model and the query.
struct Invalid : std::runtime_error {
  Invalid(std::uint64_t position, std::string_view why);
};

/// Reads the numbers of a proof. Each function throws `Error` if the bytes are damaged, or end too soon.
class Reader {
 public:
  /// Of a file, which it decompresses as it goes.
  explicit Reader(std::istream& file);
  /// Of bytes that are not compressed, and start at this position of the proof.
  explicit Reader(std::string bytes, std::uint64_t position = 0);
  ~Reader();

  bool is_streaming() const { return source_ != nullptr; }
  std::uint64_t position() const { return start_ + next_; }
  bool at_end() { return next_ == bytes_.size() && !refill(); }

  std::uint64_t natural();
  /// Throws `Invalid` unless it is below `limit`.
  std::size_t index(std::uint64_t limit, std::string_view what);
  std::int64_t integer();
  /// Always finite.
  double real();
  Number rational();

  std::string bytes(std::size_t count);
  void skip_to(std::uint64_t end);

  [[noreturn]] void reject(std::string_view why) const;

 private:
  struct Source;

  bool refill();
  std::string_view some(std::uint64_t most);

  std::unique_ptr<Source> source_;
  std::string bytes_;
  std::uint64_t start_ = 0;
  std::size_t next_ = 0;
};

}  // namespace nir::recheck
