#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <nir/op.hpp>

/// Which operators nir supports, and how far.
namespace nir {

struct KnownOperator {
  std::string domain;  ///< Empty for ONNX's default domain.
  std::string name;
  int since = 1;  ///< The first version of the domain that has it.
  /// The struct that it is read as, which has a type rule and a kernel. Null if there is none.
  const Schema* schema = nullptr;
  /// It has no struct, and is typed and run through the function by which the standard defines it.
  bool is_function = false;

  /// If not, it becomes an `op::Opaque`.
  bool is_supported() const { return schema != nullptr || is_function; }
};

/// Every operator of the ONNX standard, and those of other domains that have a struct, by domain and name.
std::vector<KnownOperator> known_operators();

/// The last version of ONNX's default domain whose meaning nir knows.
std::int64_t newest_onnx_opset();

enum class Verifiable : std::uint8_t {
  no,
  partly,  ///< It depends on which operands are constants, on attributes, or on a body. `obstacles` tells for a graph.
  yes,
};

/// Whether the verifier takes the operator on floats that depend on the model's inputs.
Verifiable verifiable(const KnownOperator& known);

}  // namespace nir
