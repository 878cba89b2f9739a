#include <algorithm>
#include <utility>

#include <boost/locale/utf.hpp>
#include <fmt/format.h>
#include <nir/diagnostic.hpp>

namespace nir {
namespace {

std::string lines_of(const std::vector<Diagnostic>& diagnostics) {
  std::string lines;
  for (const Diagnostic& diagnostic : diagnostics) {
    if (!lines.empty()) lines += '\n';
    lines += to_string(diagnostic);
  }
  return lines;
}

bool shows_as_text(boost::locale::utf::code_point point) {
  const bool control = point < 0x20 || (point >= 0x7f && point < 0xa0);
  const bool changes_direction = (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
  return boost::locale::utf::is_valid_codepoint(point) && !control && !changes_direction;
}

}  // namespace

Error::Error(Failure failure, std::vector<Diagnostic> diagnostics)
    : std::runtime_error(lines_of(diagnostics)), failure_(failure), diagnostics_(std::move(diagnostics)) {}

Error::Error(Failure failure, std::string code, std::string message)
    : Error(failure, {Diagnostic{.code = std::move(code), .message = std::move(message)}}) {}

Error Error::at(std::string_view node, std::string_view op) const {
  std::vector<Diagnostic> placed = diagnostics_;
  for (Diagnostic& diagnostic : placed) {
    if (!diagnostic.node.empty() || !diagnostic.op.empty()) continue;
    diagnostic.node = node;
    diagnostic.op = op;
  }
  return {failure_, std::move(placed)};
}

std::string_view to_string(Severity severity) {
  if (severity == Severity::error) return "error";
  return severity == Severity::warning ? "warning" : "note";
}

std::string to_string(const Diagnostic& diagnostic) {
  std::string place = diagnostic.op;
  if (!diagnostic.node.empty()) {
    place = fmt::format("node \"{}\"", diagnostic.node) + (place.empty() ? "" : fmt::format(" ({})", place));
  }
  return printable(place.empty() ? diagnostic.message : fmt::format("{}: {}", place, diagnostic.message));
}

std::string printable(std::string_view text) {
  std::string shown;
  shown.reserve(text.size());
  while (!text.empty()) {
    std::string_view::const_iterator next = text.begin();
    if (shows_as_text(boost::locale::utf::utf_traits<char>::decode(next, text.end()))) {
      shown.append(text.begin(), next);
      text = {next, text.end()};
    } else {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
      text.remove_prefix(1);
    }
  }
  return shown;
}

}  // namespace nir
