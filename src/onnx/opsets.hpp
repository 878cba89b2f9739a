#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace nir::onnx {

// Versions by domain.
using Opsets = std::map<std::string, std::int64_t>;

inline constexpr std::int64_t first_ir_with_defaults = 4;
inline constexpr std::int64_t newest_ir_version = 13;
inline constexpr std::int64_t newest_opset = 27;

// The default domain has two names.
inline std::string canonical_domain(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

// The last version whose meaning nir knows, for the domains in which it knows any.
inline std::optional<std::int64_t> newest_version(std::string_view domain) {
  if (domain.empty()) return newest_opset;
  if (domain == "ai.onnx.ml") return 5;
  if (domain == "com.microsoft") return 1;
  return std::nullopt;
}

inline std::string_view domain_title(std::string_view domain) { return domain.empty() ? "ai.onnx" : domain; }

}  // namespace nir::onnx
