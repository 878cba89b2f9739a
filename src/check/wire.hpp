#pragma once

#include <string>
#include <string_view>

#include <nir/check.hpp>

/// How a result travels from a worker to its parent, which is the same program. JSON would take as long as reading a
/// small model does.
namespace nir::checking {

std::string pack(const CheckResult& result);
CheckResult unpack(std::string_view bytes);

}  // namespace nir::checking
