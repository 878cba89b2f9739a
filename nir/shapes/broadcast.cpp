#include "nir/shapes/broadcast.hpp"

#include <algorithm>

namespace nir {
namespace {

std::optional<Dim> broadcast_dim(const Dim& a, const Dim& b) {
  if (a == b || b == 1) return a;
  if (a == 1) return b;
  const bool a_stays = certainly_different(a, 1);
  const bool b_stays = certainly_different(b, 1);
  if (a_stays && b_stays) return agree(a, b);
  if (a_stays || b_stays) return a_stays ? a : b;
  return Dim();  // either may be the 1
}

}  // namespace

std::optional<Dim> agree(const Dim& a, const Dim& b) {
  if (certainly_different(a, b)) return std::nullopt;
  return a.is_unknown() || b.is_number() ? b : a;
}

std::optional<Dims> broadcast(const Dims& a, const Dims& b) {
  const Dims& shorter = a.size() < b.size() ? a : b;
  Dims result = a.size() < b.size() ? b : a;
  const std::size_t offset = result.size() - shorter.size();
  for (std::size_t i = 0; i < shorter.size(); ++i) {
    const std::optional<Dim> dim = broadcast_dim(result[offset + i], shorter[i]);
    if (!dim) return std::nullopt;
    result[offset + i] = *dim;
  }
  return result;
}

bool may_broadcast_to(const Dims& from, const Dims& to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(), [](const Dim& a, const Dim& b) {
           return !certainly_different(a, 1) || !certainly_different(a, b);
         });
}

}  // namespace nir
