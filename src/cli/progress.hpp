#pragma once

#include <chrono>
#include <cstdint>

namespace nir::cli {

/// A bar on stderr, if that is a terminal. It leaves nothing behind.
class Progress {
 public:
  explicit Progress(std::int64_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// One more item is done, in which so many things were faulty.
  void advance(std::int64_t faulty);

 private:
  void draw();

  std::int64_t total_;
  std::int64_t done_ = 0;
  std::int64_t faulty_ = 0;
  bool is_shown_;
  std::chrono::steady_clock::time_point drawn_;
};

}  // namespace nir::cli
