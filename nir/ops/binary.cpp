#include <nir/ops/binary.hpp>

#include "nir/rules/elementwise.hpp"
#include "nir/rules/rule_table.hpp"
#include "nir/shapes/broadcast.hpp"

namespace nir {
namespace {

using Elements = std::span<const Dim>;

Dim sum(Elements x) { return x[0] + x[1]; }
Dim difference(Elements x) { return x[0] - x[1]; }
Dim multiple(Elements x) { return x[0] * x[1]; }

// Div rounds towards zero, and a Dim rounds down: they agree where the signs are known or nothing is left over.
Dim quotient(Elements x) {
  const Dim& dividend = x[0];
  const Dim& divisor = x[1];
  const bool is_positive = (certainly_at_most(0, dividend) && certainly_at_most(0, divisor)) ||
                           (certainly_at_most(dividend, 0) && certainly_at_most(divisor, 0));
  const bool is_negative = (certainly_at_most(dividend, 0) && certainly_at_most(0, divisor)) ||
                           (certainly_at_most(0, dividend) && certainly_at_most(divisor, 0));
  Dim floored = dividend / divisor;
  if (is_positive || certainly_equal(floored * divisor, dividend)) return floored;
  return is_negative ? -(-dividend / divisor) : Dim();
}

Dim floored_remainder(Elements x) { return x[0] - (x[0] / x[1] * x[1]); }
Dim truncated_remainder(Elements x) { return x[0] - (quotient(x) * x[1]); }

template <Dim (*pick)(const Dim&, const Dim&)>
Dim extreme(Elements x) {
  Dim result = x[0];
  for (const Dim& other : x.subspan(1)) result = pick(result, other);
  return result;
}

Dim equal(Elements x) { return truth(certainly_equal(x[0], x[1]), certainly_different(x[0], x[1])); }
Dim less(Elements x) { return truth(certainly_less(x[0], x[1]), certainly_at_most(x[1], x[0])); }
Dim greater(Elements x) { return truth(certainly_less(x[1], x[0]), certainly_at_most(x[0], x[1])); }
Dim less_or_equal(Elements x) { return 1 - greater(x); }
Dim greater_or_equal(Elements x) { return 1 - less(x); }
Dim both(Elements x) { return truth(x[0] == 1 && x[1] == 1, x[0] == 0 || x[1] == 0); }
Dim either(Elements x) { return truth(x[0] == 1 || x[1] == 1, x[0] == 0 && x[1] == 0); }
Dim unequal(Elements x) { return 1 - equal(x); }

Dim chosen(Elements x) {
  if (x[0] == 0) return x[2];
  return x[0] == 1 || certainly_equal(x[1], x[2]) ? x[1] : Dim();
}

void infer_broadcast(Inference& node) {
  Dims dims;
  bool is_ranked = true;
  for (std::size_t i = 0; i < node.input_count(); ++i) {
    if (!node.shape(i)) {
      is_ranked = false;
      continue;
    }
    std::optional<Dims> wider = broadcast(dims, node.dims(i));
    if (!wider) {
      reject(Fault::shape, "shapes do not broadcast: {} and {}",
             i == 1 ? node.type(0) : Type::tensor(node.element(i), dims), node.type(i));
    }
    dims = std::move(*wider);
  }
  if (is_ranked) node.set_shape(0, std::move(dims));
}

template <Dim (*element)(Elements)>
void infer_followed(Inference& node) {
  infer_broadcast(node);
  follow_contents(node, element);
}

void infer_mod(const op::Mod& mod, Inference& node) {
  require(mod.fmod || !is_float(node.element(0)), Fault::attribute, "fmod must be 1 for {}, but is 0", node.element(0));
  infer_broadcast(node);
  follow_contents(node, mod.fmod ? truncated_remainder : floored_remainder);
}

}  // namespace

void add_binary_rules(RuleTable& table) {
  table.add<infer_followed<sum>, op::Add>();
  table.add<infer_followed<difference>, op::Sub>();
  table.add<infer_followed<multiple>, op::Mul>();
  table.add<infer_followed<quotient>, op::Div>();
  table.add<infer_mod, op::Mod>();
  table.add<infer_followed<extreme<min>>, op::Min>();
  table.add<infer_followed<extreme<max>>, op::Max>();
  table.add<infer_followed<equal>, op::Equal>();
  table.add<infer_followed<less>, op::Less>();
  table.add<infer_followed<less_or_equal>, op::LessOrEqual>();
  table.add<infer_followed<greater>, op::Greater>();
  table.add<infer_followed<greater_or_equal>, op::GreaterOrEqual>();
  table.add<infer_followed<both>, op::And>();
  table.add<infer_followed<either>, op::Or>();
  table.add<infer_followed<unequal>, op::Xor>();
  table.add<infer_followed<chosen>, op::Where>();
  table.add<infer_broadcast, op::Pow, op::Sum, op::Mean, op::BitwiseAnd, op::BitwiseOr, op::BitwiseXor, op::BitShift>();
}

}  // namespace nir
