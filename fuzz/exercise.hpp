#pragma once

#include <string_view>

// What a user may do with a stranger's file. Each tells whether the file was accepted to the end. A refusal by
// `nir::Error` is fine; any other exception, like any report by a sanitizer, is a fault in nir.
namespace nir::fuzz {

// Reads, runs, simplifies and writes. Also holds each computed value against its inferred type.
bool exercise_model(std::string_view bytes);
// The same for ONNX's text form.
bool exercise_text(std::string_view text);
// Verifies a model over the unit cube, and expects no proof that it stays below a value that it has been seen to reach.
bool exercise_verifier(std::string_view bytes);
bool exercise_query(std::string_view text);
// Also writes the array, and expects to read the same back.
bool exercise_npy(std::string_view bytes);

}  // namespace nir::fuzz
