#include "fuzz/dialects.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <string>

#include "fuzz/running.hpp"
#include "src/dialect/write/to_onnx.hpp"
#include "src/mlir/write.hpp"
#include "src/tflite/tflite.hpp"
#include "src/tosa/tosa.hpp"

namespace nir::fuzz {
namespace {

void expect_readable(std::string written) {
  const Model again = dialect::to_model(tflite::parse(Buffer::of(std::move(written)), "what was written"));
  if (again.failure == Failure::invalid) throw std::logic_error(to_string(again.diagnostics.front()));
}

bool exercise(std::string_view bytes, dialect::Program (*parse)(const Buffer&, const std::string&)) {
  Model model;
  const auto read = [&] { model = dialect::to_model(parse(Buffer::of(std::string(bytes)), "the file")); };
  if (!is_accepted(read) || model.failure == Failure::invalid) return false;
  if (!std::ranges::all_of(model.graph.values(), is_small, &ValueInfo::type)) return false;

  const bool runs = !model.failure && is_accepted([&] { run(model.graph); });
  std::string written;
  if (is_accepted([&] { written = tflite::write(model); })) expect_readable(std::move(written));
  is_accepted([&] { mlir::write(model); });
  return is_accepted([&] { dialect::in_onnx_operators(model.graph); }) && runs;
}

}  // namespace

bool exercise_tflite(std::string_view bytes) { return exercise(bytes, tflite::parse); }

bool exercise_tosa(std::string_view bytes) { return exercise(bytes, tosa::parse); }

void mutate_number(std::span<char> bytes, std::mt19937& random) {
  using Limits = std::numeric_limits<std::int32_t>;
  // The last are infinity, NaN and 1e30 as floats.
  constexpr std::array extremes{Limits::min(), Limits::max(), 1 << 16, 1 << 30, 0x7F800000, 0x7FC00000, 0x7149F2CA};
  std::int32_t number = 0;
  if (bytes.size() < sizeof(number)) return;
  char* const place = &bytes[random() % (bytes.size() / sizeof(number)) * sizeof(number)];
  number = random() % 3 == 0 ? extremes.at(random() % extremes.size()) : static_cast<std::int32_t>(random() % 12) - 3;
  std::memcpy(place, &number, sizeof(number));
}

}  // namespace nir::fuzz
