#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include <nir/op.hpp>

namespace nir {

class Inference;

// A schema's signature, parsed.
struct Signature {
  enum class Count : std::uint8_t { one, optional, one_or_more, any };

  struct Parameter {
    std::string_view name;
    Count count = Count::one;
    std::string_view variable;  // empty if it shares its type with nothing
    std::string_view allowed_text;
    std::uint32_t allowed = 0;  // a bit for each element type, and one for each other kind
    bool is_moved = false;

    bool accepts(const Type& type) const;
  };

  std::vector<Parameter> inputs;
  std::vector<Parameter> outputs;

  static Signature parse(const Schema& schema);

  // The parameter that takes the operand at this position, or null.
  const Parameter* input_at(std::size_t position) const;
  // Rejects a wrong number of operands or results.
  void check_counts(const Inference& node) const;
  // Rejects operands of the wrong type, and gives the results theirs.
  void bind_types(Inference& node) const;
  // Rejects results that the rule gave, from an attribute, a type that is not allowed.
  void check_results(Inference& node) const;
};

}  // namespace nir
