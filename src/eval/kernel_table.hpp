#pragma once

#include <cstdint>
#include <type_traits>
#include <unordered_map>

#include <nir/op.hpp>

#include "nir/fault.hpp"
#include "src/eval/compute/dispatch.hpp"
#include "src/eval/invocation.hpp"

namespace nir {

// What the evaluator does to a kernel's operands, and undoes on its results. It keeps kernels to few types.
enum class Operands : std::uint8_t {
  // All floats are float32, or all are float64 if any is. Integers stay as they are.
  wide_floats,
  // As `wide_floats`; also 8 and 16 bit integers become int32, and uint32 becomes uint64. Results wrap on the way back.
  wide,
  // Untouched, for kernels that move bytes or convert. Under float64 precision, floats arrive and leave as float64.
  stored,
  // Always the types that the graph declares, whatever the precision: for arithmetic that is exact to the bit.
  declared,
};

struct Kernel {
  void (*run)(const Op&, Invocation&);
  Operands operands;
};

// Each file FAMILY.cpp in kernels/ defines `void add_FAMILY_kernels(KernelTable&)`, which the build finds by that name.
struct KernelTable {
  std::unordered_map<const Schema*, Kernel> kernels;

  // `kernel` takes `(const Struct&, Invocation&)`, or just `(Invocation&)` if it needs no attribute.
  template <auto kernel, Operator... Structs>
  void add(Operands operands = Operands::wide_floats) {
    (kernels.emplace(&Structs::schema, Kernel{&run<kernel, Structs>, operands}), ...);
  }

 private:
  template <auto kernel, class Struct>
  static void run([[maybe_unused]] const Op& op, Invocation& call) {
    if constexpr (std::is_invocable_v<decltype(kernel), Invocation&>) {
      kernel(call);
    } else {
      kernel(*op.as<Struct>(), call);
    }
  }
};

void add_all_kernels(KernelTable& table);

}  // namespace nir
