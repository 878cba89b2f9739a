#pragma once

#include <string>
#include <utility>

#include <nir/diagnostic.hpp>

namespace nir {

[[noreturn]] inline void reject_query(std::string message) {
  throw Error(Failure::usage, "query-mismatch", std::move(message));
}

}  // namespace nir
