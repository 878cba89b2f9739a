#pragma once

#include <span>
#include <string>

#include <nir/graph.hpp>
#include <nir/verify.hpp>

#include "src/report/json.hpp"
#include "src/report/text.hpp"

/// What `nir verify` says of one query.
namespace nir::report {

struct Answer {
  VerifyResult result;
  Graph graph;         ///< With fixed shapes. Needed only for a witness or a suspect.
  double seconds = 0;  ///< Loading included.
};

/// Such as "in real arithmetic, as written and in onnxruntime 1.26".
std::string coverage(Arithmetic arithmetic, std::span<const Runtime> runtimes);
/// The part about the runtimes, from its comma on. What onnxruntime does to a quantized model depends on the processor,
/// and a proof in float32 may be about such a model too.
std::string coverage(std::span<const Runtime> runtimes, std::string_view arithmetic);
Json describe(std::span<const Runtime> runtimes);

/// What the verdict means, and which arithmetic it covers.
std::string explanation(const Answer& answer, const Style& style);
Json describe(const Answer& answer);

/// The share proved, the boxes a second and the time left, without a line end.
std::string progress_line(const Progress& progress, const Style& style);

Tone tone_of(Verdict verdict);

}  // namespace nir::report
