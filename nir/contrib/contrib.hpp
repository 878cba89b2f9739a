#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include <nir/builder.hpp>

// Most of onnxruntime's own ("contrib") operators are functions of simpler ones. In a graph each is an `op::Call`, so
// its types, its cost, its run and its lowering all come from its body.
namespace nir::contrib {

inline constexpr std::string_view microsoft_domain = "com.microsoft";
inline constexpr std::string_view nchwc_domain = "com.microsoft.nchwc";

class Use;

struct Function {
  Schema schema;
  // Null for an operator that the standard took over, in the opset `adopted_in`, and defines by a function.
  Values (*build)(Use&);
  std::int64_t adopted_in = 0;
};

const std::vector<Function>& functions();
// Null if there is none.
const Function* find_function(std::string_view domain, std::string_view name);
// Whether it calls one of them.
bool is_call(const Op& op);

// What a file says of one node.
struct Request {
  std::vector<Attribute> attributes;
  Values operands;
  std::vector<bool> is_wanted;  // for each result, whether the file names it
  std::int64_t channel_block = 0;
};

// The body of an `op::Call`, whose nodes are named after `label`. The operands' types must be known.
// Throws `Error` if the node is invalid, or uses a feature that nir does not support.
BodyRecipe body_of(const Function& function, Request request, std::string_view label);

// How many weights each uint8 of this operand holds: 2 for 4-bit weights, and 1 if nothing is packed.
std::int64_t weights_per_byte(std::string_view domain, std::string_view name, std::size_t operand,
                              std::span<const Attribute> attributes);

}  // namespace nir::contrib
