#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <nir/op.hpp>

/// The nodes that a graph starts from, and those that stand in for operators without a struct.
namespace nir::op {

/// An input of the graph. Made by `Builder::input`.
struct Input {
  static constexpr Schema schema{.name = "Input", .signature = "-> value:any", .domain = structural_domain};
};

/// In a body, a value of the enclosing graph.
struct Capture {
  static constexpr Schema schema{.name = "Capture", .signature = "-> value:any", .domain = structural_domain};
};

/// A weight, or any other stored tensor.
struct Constant {
  static constexpr Schema schema{.name = "Constant", .signature = "-> output:tensor", .required = "value"};
  Tensor value;
};
BOOST_DESCRIBE_STRUCT(Constant, (), (value))

/// A function of the model's or of the standard, typed and run through its body.
/// The body's inputs are the operands that are not omitted.
struct Call {
  static constexpr Schema schema{
      .name = "Call", .signature = "inputs*:any -> outputs*:any", .domain = structural_domain, .bodies = "function"};
  std::string domain;
  std::string name;
  std::int64_t version = 0;  ///< Of the domain, in the file that it came from.
  std::string encoded;       ///< What that file's format needs to write it back.
};
BOOST_DESCRIBE_STRUCT(Call, (), (domain, name, version, encoded))

/// An operator that nir does not know. It can be shown and written back, but not run.
struct Opaque {
  static constexpr Schema schema{
      .name = "Opaque", .signature = "inputs*:any -> outputs*:any", .domain = structural_domain, .is_random = true};
  std::string domain;
  std::string name;
  std::int64_t version = 0;   ///< Of the domain, in the file that it came from.
  std::string encoded;        ///< What that file's format needs to write it back.
  std::vector<Type> results;  ///< As far as the file declares them.
};
BOOST_DESCRIBE_STRUCT(Opaque, (), (domain, name, version, encoded))

/// A node that was rejected. Its results are unknown, and every rule accepts them.
struct Invalid {
  static constexpr Schema schema{
      .name = "Invalid", .signature = "inputs*:any -> outputs*:any", .domain = structural_domain, .is_random = true};
  std::string name;  ///< The operator that it was meant to be.
};
BOOST_DESCRIBE_STRUCT(Invalid, (), (name))

}  // namespace nir::op
