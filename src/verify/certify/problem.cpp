#include "src/verify/certify/problem.hpp"

namespace nir::verifier {

void enclose(const Region& region, Box& box) {
  box.lower.resize(region.box.size());
  box.upper.resize(region.box.size());
  for (std::size_t i = 0; i < region.box.size(); ++i) {
    box.lower[i] = region.box[i].lower.rounded_down();
    box.upper[i] = region.box[i].upper.rounded_up();
  }
}

}  // namespace nir::verifier
