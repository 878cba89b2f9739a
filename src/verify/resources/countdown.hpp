#pragma once

#include <chrono>
#include <utility>

#include <nir/verify.hpp>

namespace nir::verifier {

/// Shares one timeout among several steps.
class Countdown {
 public:
  explicit Countdown(VerifyOptions options) : options_(std::move(options)) {}

  /// The options, with the time that is left.
  VerifyOptions rest() const {
    VerifyOptions rest = options_;
    if (rest.timeout) *rest.timeout -= std::chrono::steady_clock::now() - start_;
    return rest;
  }

  bool is_over() const {
    return options_.stop.stop_requested() ||
           (options_.timeout && std::chrono::steady_clock::now() - start_ >= *options_.timeout);
  }

 private:
  VerifyOptions options_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace nir::verifier
