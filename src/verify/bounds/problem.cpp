#include "src/verify/bounds/problem.hpp"

#include "src/verify/bounds/domain.hpp"

namespace nir::verifier {

void enclose(const Region& region, Box& box) {
  box.lower.resize(region.box.size());
  box.upper.resize(region.box.size());
  for (std::size_t i = 0; i < region.box.size(); ++i) {
    box.lower[i] = region.box[i].lower.rounded_down();
    box.upper[i] = region.box[i].upper.rounded_up();
  }
}

Box hull_of(std::span<const Region> regions) {
  Box hull;
  Box box;
  enclose(regions.front(), hull);
  for (const Region& region : regions) {
    enclose(region, box);
    widen(hull, box);
  }
  return hull;
}

}  // namespace nir::verifier
