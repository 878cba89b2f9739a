#pragma once

#include <cstdint>
#include <optional>

#include <nir/graph.hpp>

namespace nir::fuzz {

// Large tensors would make runs slow, and reach no other code.
inline constexpr std::int64_t largest_tensor = 1 << 15;

template <class Action>
bool is_accepted(const Action& action) {
  try {
    action();
    return true;
  } catch (const Error&) {
    return false;
  }
}

bool is_small(const Type& type);
// On random inputs, holding each computed value against its inferred type.
void run(const Graph& graph);
// The first element of the first output where every input is one, if that is a finite number. The inputs have fixed
// shapes.
std::optional<double> output_at_ones(const Graph& graph);

}  // namespace nir::fuzz
