#include <array>
#include <cstddef>
#include <variant>

#include <nir/layers.hpp>

#include "src/verify/network/curves.hpp"
#include "src/verify/network/entries.hpp"

namespace nir {

SparseMap to_sparse(const LinearMap& map) {
  SparseMap sparse{.columns = column_count(map)};
  for (std::size_t row = 0; row < row_count(map); ++row) {
    for_each_entry(map, row, [&](std::size_t column, double weight) {
      if (weight != 0) sparse.entries.push_back({.column = column, .weight = weight});
    });
    sparse.end_row();
  }
  return sparse;
}

std::string_view to_string(Curve curve) { return rule_of(curve).name; }

std::string_view kind_of(const Layer& layer) {
  if (const auto* activation = std::get_if<layer::Activation>(&layer.operation)) return to_string(activation->curve);
  constexpr std::array names{"input", "affine", "activation", "product", "opaque"};
  static_assert(names.size() == std::variant_size_v<decltype(layer.operation)>);
  return names.at(layer.operation.index());
}

}  // namespace nir
