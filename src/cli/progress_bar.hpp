#pragma once

#include <chrono>
#include <cstdint>

namespace nir::cli {

/// A bar on stderr, if that is a terminal. It leaves nothing behind.
class ProgressBar {
 public:
  explicit ProgressBar(std::int64_t total);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  /// One more item is done, in which so many things were faulty.
  void advance(std::int64_t faulty);

 private:
  void draw();

  std::int64_t total_;
  std::int64_t done_ = 0;
  std::int64_t faulty_ = 0;
  std::chrono::steady_clock::time_point drawn_;
};

}  // namespace nir::cli
