#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace nir {

/// Read-only memory. Tensors may be views into it, and then keep `owner` alive.
struct Buffer {
  std::span<const std::byte> data;
  std::shared_ptr<const void> owner;

  std::string_view text() const { return {reinterpret_cast<const char*>(data.data()), data.size()}; }

  static Buffer of(std::string bytes) {
    auto owner = std::make_shared<const std::string>(std::move(bytes));
    return {.data = std::as_bytes(std::span(*owner)), .owner = owner};
  }
};

}  // namespace nir
