#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nir::fuzz {

// The first byte picks one of a few small networks, and says whether the rest is compressed. The rest is offered as
// the proof of a true claim and of a false one. Tells whether it proves the first, and throws if it proves the second.
bool exercise_proof(std::string_view bytes);

// Valid inputs of that form, from the verifier. Among them they have every kind of step.
std::vector<std::string> example_proofs();

}  // namespace nir::fuzz
