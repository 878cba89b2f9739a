#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nir/graph.hpp>
#include <nir/op.hpp>

#include "nir/rules/signature.hpp"

namespace nir {

class Inference;

// How the bodies of one node begin.
struct BodyInputs {
  struct Carried {
    std::size_t input;
    std::size_t output;  // which the next iteration takes as that input
  };
  std::vector<Facts> facts;  // on the first iteration
  std::vector<Carried> carried;
  std::optional<std::size_t> dead_body;
};

// One attribute of an operator's struct, with the struct's type erased.
struct Field {
  std::string_view member;
  std::optional<AttributeValue> (*get)(const void* op, const Schema&);
  void (*set)(void* op, const Attribute&, const Schema&);
};

// All that the IR knows of one operator.
struct Definition {
  const Schema* schema;
  std::span<const Field> fields;
  std::shared_ptr<void> (*make_default)();
  bool (*only_moves)(const void* op);
  void (*infer)(const void* op, Inference&);
  BodyInputs (*body_inputs)(const void* op, Inference&) = nullptr;
  Signature signature;

  static const Definition& of(const Schema& schema);
  static const Definition& of(const Op& op) { return *op.definition_; }
  static const void* struct_of(const Op& op) { return op.value_.get(); }
};

// How ONNX writes the name of a member or an enumerator.
std::string_view spelling(std::string_view identifier, const Schema& schema);
// The items of a list that a schema separates by spaces.
std::vector<std::string_view> words(std::string_view list, char separator = ' ');

}  // namespace nir
