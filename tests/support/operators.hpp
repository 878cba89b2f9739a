#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include <gmock/gmock.h>
#include <nir/builder.hpp>
#include <nir/evaluator.hpp>

// Short ways to state a case for a type rule or a kernel.
namespace nir {

inline void PrintTo(const Type& type, std::ostream* out) { *out << to_string(type); }
inline void PrintTo(const Dim& dim, std::ostream* out) { *out << to_string(dim); }
void PrintTo(const Tensor& tensor, std::ostream* out);

namespace test {

// Parses such as "float32[N,3,?]", "int64[]", "float32[...]", "sequence<float32[2]>" or "optional<bool[]>".
Type type(std::string_view text);

// An operand for a type rule: an input of some type, a constant, or "" for an omitted one.
struct Operand {
  Operand(const char* type) : type(type) {}
  Operand(Tensor constant) : constant(std::move(constant)) {}

  std::string type;
  std::optional<Tensor> constant;
};

// The types of the results joined by ", ", or the code and message of the rejection: "shape-mismatch: ...".
std::string infer(const Op& op, const std::vector<Operand>& operands, std::size_t outputs = 1);

// The first result. `std::nullopt` omits an operand.
Tensor run(const Op& op, const std::vector<std::optional<Tensor>>& operands);

inline Tensor floats(Extents extents, const std::vector<float>& values) {
  return Tensor::of<float>(std::move(extents), values);
}
inline Tensor integers(const std::vector<std::int64_t>& values) { return Tensor::list<std::int64_t>(values); }

// Equal in type and dimensions, and each element within `tolerance`.
testing::Matcher<Tensor> is_near(const Tensor& expected, double tolerance = 1e-6);

// The message of the Error that `action` throws, or "" if it throws none.
template <class Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

}  // namespace test
}  // namespace nir
