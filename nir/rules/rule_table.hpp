#pragma once

#include <memory>
#include <type_traits>
#include <vector>

#include <nir/op.hpp>

#include "nir/rules/definition.hpp"
#include "nir/rules/inference.hpp"
#include "nir/rules/reflection.hpp"

namespace nir {

// Each file FAMILY.cpp in nir/ops/ defines `void add_FAMILY_rules(RuleTable&)`, which the build finds by that name.
struct RuleTable {
  std::vector<Definition> definitions;

  // `rule` takes `(const Struct&, Inference&)`, or just `(Inference&)` if it needs no attribute.
  template <auto rule, Operator... Structs>
  void add() {
    (definitions.push_back(define<rule, Structs>()), ...);
  }

  // For an operator with bodies: `begin` takes `(const Struct&, Inference&)` and gives their `BodyInputs`.
  template <auto rule, auto begin, Operator Struct>
  void add_with_bodies() {
    add<rule, Struct>();
    definitions.back().body_inputs = [](const void* op, Inference& node) {
      return begin(*static_cast<const Struct*>(op), node);
    };
  }

 private:
  template <auto rule, class Struct>
  static Definition define() {
    return {.schema = &Struct::schema,
            .fields = reflection::fields<Struct>,
            .make_default = []() -> std::shared_ptr<void> { return std::make_shared<Struct>(); },
            .only_moves =
                []([[maybe_unused]] const void* op) {
                  if constexpr (requires { &Struct::only_moves; }) return static_cast<const Struct*>(op)->only_moves();
                  return true;
                },
            .infer =
                []([[maybe_unused]] const void* op, Inference& node) {
                  if constexpr (std::is_invocable_v<decltype(rule), Inference&>) {
                    rule(node);
                  } else {
                    rule(*static_cast<const Struct*>(op), node);
                  }
                }};
  }
};

void add_all_rules(RuleTable& table);

}  // namespace nir
