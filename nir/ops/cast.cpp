#include <nir/ops/cast.hpp>

#include "nir/rules/elementwise.hpp"
#include "nir/rules/rule_table.hpp"

namespace nir {
namespace {

Dim unchanged(std::span<const Dim> x) { return x[0]; }
Dim is_nonzero(std::span<const Dim> x) { return truth(certainly_different(x[0], 0), x[0] == 0); }

bool is_complex(ElementType type) { return type == ElementType::complex64 || type == ElementType::complex128; }

void infer_conversion(Inference& node, ElementType to) {
  const ElementType from = node.element(0);
  require(!is_complex(from) && !is_complex(to), Fault::type, "complex numbers cannot be cast: {} to {}", from, to);
  node.set_element(0, to);
  infer_same_shape(node);
  follow_contents(node, to == ElementType::boolean ? is_nonzero : unchanged);
}

void infer_cast(const op::Cast& cast, Inference& node) { infer_conversion(node, cast.to); }

void infer_cast_like(Inference& node) { infer_conversion(node, node.element(1)); }

void infer_bit_cast(const op::BitCast& cast, Inference& node) {
  const ElementType from = node.element(0);
  require(from != ElementType::string && cast.to != ElementType::string, Fault::type,
          "strings have no fixed bits: {} to {}", from, cast.to);
  require(bit_width(from) == bit_width(cast.to), Fault::type, "widths differ: {} has {} bits and {} has {}", from,
          bit_width(from), cast.to, bit_width(cast.to));
  node.set_element(0, cast.to);
  infer_same_shape(node);
}

}  // namespace

void add_cast_rules(RuleTable& table) {
  table.add<infer_cast, op::Cast>();
  table.add<infer_cast_like, op::CastLike>();
  table.add<infer_bit_cast, op::BitCast>();
}

}  // namespace nir
