#pragma once

#include <string>
#include <string_view>

namespace nir {

// Such as "Gemm" or "com.microsoft.QGemm".
inline std::string qualified_name(std::string_view domain, std::string_view name) {
  return domain.empty() ? std::string(name) : std::string(domain).append(".").append(name);
}

}  // namespace nir
