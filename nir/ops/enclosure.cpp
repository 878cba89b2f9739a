#include <nir/ops/enclosure.hpp>

#include "nir/rules/rule_table.hpp"

namespace nir {
namespace {

void infer_first_type(Inference& node) { node.set_type(0, node.type(0)); }

}  // namespace

void add_enclosure_rules(RuleTable& table) { table.add<infer_first_type, op::Noise, op::Enclosed>(); }

}  // namespace nir
