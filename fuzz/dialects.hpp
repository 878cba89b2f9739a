#pragma once

#include <cstddef>
#include <random>
#include <span>
#include <string_view>

// As "fuzz/exercise.hpp", for the formats that need no protobuf.
namespace nir::fuzz {

// Each reads, runs, and writes in every format. What is written as TFLite must read back without a fault.
bool exercise_tflite(std::string_view bytes);
bool exercise_tosa(std::string_view bytes);

// Changes one number of a FlatBuffers file, which mostly leaves its structure whole.
void mutate_number(std::span<char> bytes, std::mt19937& random);

}  // namespace nir::fuzz
