#include "checker/reader.hpp"

#include <algorithm>
#include <cmath>
#include <new>
#include <utility>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>
#include <zstd.h>

namespace nir::recheck {

Invalid::Invalid(std::uint64_t position, std::string_view why)
    : std::runtime_error(fmt::format("at byte {} of the proof: {}", position, why)) {}

// Zstandard itself refuses a frame whose window is over 128 MB.
struct Reader::Source {
  std::istream& file;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::string compressed = std::string(ZSTD_DStreamInSize(), '\0');
  ZSTD_inBuffer input{};
  bool inside_frame = false;
};

Reader::Reader(std::istream& file) : source_(std::make_unique<Source>(file)) {
  if (!source_->context) throw std::bad_alloc();
}

Reader::Reader(std::string bytes, std::uint64_t position) : bytes_(std::move(bytes)), start_(position) {}

Reader::~Reader() = default;

void Reader::reject(std::string_view why) const {
  throw Error(Failure::unreadable, "bad-proof", fmt::format("cannot read the proof at byte {}: {}", position(), why));
}

bool Reader::refill() {
  if (!source_) return false;
  start_ += std::exchange(next_, 0);
  bytes_.resize(ZSTD_DStreamOutSize());
  ZSTD_inBuffer& input = source_->input;
  ZSTD_outBuffer output{.dst = bytes_.data(), .size = bytes_.size()};
  while (output.pos == 0) {
    if (input.pos == input.size) {
      source_->file.read(source_->compressed.data(), std::ssize(source_->compressed));
      input = {.src = source_->compressed.data(), .size = static_cast<std::size_t>(source_->file.gcount())};
    }
    if (input.size == 0 && !source_->inside_frame) break;
    const std::size_t status = ZSTD_decompressStream(source_->context.get(), &output, &input);
    if (ZSTD_isError(status) != 0) reject(fmt::format("it is damaged, or is no proof ({})", ZSTD_getErrorName(status)));
    source_->inside_frame = status != 0;
    if (input.size == 0 && output.pos == 0 && source_->inside_frame) reject("the file is cut short");
  }
  bytes_.resize(output.pos);
  return output.pos > 0;
}

std::string_view Reader::some(std::uint64_t most) {
  if (at_end()) reject("it ends too soon");
  const std::string_view taken = std::string_view(bytes_).substr(next_, most);
  next_ += taken.size();
  return taken;
}

std::string Reader::bytes(std::size_t count) {
  std::string taken;
  while (taken.size() < count) taken += some(count - taken.size());
  return taken;
}

void Reader::skip_to(std::uint64_t end) {
  if (position() > end) reject("a step runs past the end of its block");
  while (position() < end) some(end - position());
}

// Nine bytes at most, so that it is below 2^63 and the sum of two cannot overflow.
std::uint64_t Reader::natural() {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 63; shift += 7) {
    if (at_end()) reject("it ends too soon");
    const auto byte = static_cast<std::uint8_t>(bytes_[next_++]);
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  reject("a number is too long");
}

std::size_t Reader::index(std::uint64_t limit, std::string_view what) {
  const std::uint64_t value = natural();
  if (value >= limit) throw Invalid(position(), fmt::format("{} is {}, but must be below {}", what, value, limit));
  return value;
}

std::int64_t Reader::integer() {
  const std::uint64_t value = natural();
  const auto half = static_cast<std::int64_t>(value / 2);
  return value % 2 == 0 ? half : -half - 1;
}

double Reader::real() {
  const std::int64_t significand = integer();
  if (significand == 0) return 0;
  const auto exponent = static_cast<int>(std::clamp<std::int64_t>(integer(), -2000, 2000));
  const double value = std::ldexp(static_cast<double>(significand), exponent);
  if (!std::isfinite(value)) reject("a number is too large");
  return value;
}

Number Reader::rational() {
  const auto whole = [&](std::string_view digits) {
    if (digits.empty() || digits.find_first_not_of("0123456789") != std::string_view::npos)
      reject("a fraction is malformed");
    Number value;
    for (std::size_t at = 0; at < digits.size(); at += 1000) {  // `parse` takes no more at once.
      const std::string_view part = digits.substr(at, 1000);
      value = (value * *Number::parse(fmt::format("1e{}", part.size()))) + *Number::parse(part);
    }
    return value;
  };
  const std::string text = bytes(index(40'000, "the length of a fraction"));
  const std::string_view digits = std::string_view(text).substr(text.starts_with('-') ? 1 : 0);
  const std::size_t slash = digits.find('/');
  const Number denominator = slash == std::string_view::npos ? Number(1) : whole(digits.substr(slash + 1));
  if (denominator.sign() == 0) reject("a fraction is malformed");
  const Number value = whole(digits.substr(0, slash)) / denominator;
  return text.starts_with('-') ? -value : value;
}

}  // namespace nir::recheck
