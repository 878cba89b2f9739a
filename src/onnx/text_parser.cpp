#include <algorithm>
#include <cstddef>
#include <exception>

#include <nir/limits.hpp>
#include <onnx/defs/parser.h>

#include "nir/fault.hpp"
#include "src/onnx/identify.hpp"
#include "src/onnx/text.hpp"

namespace nir::onnx {
namespace {

// libonnx's parser recurses without a limit, and each level opens one of these brackets.
std::size_t bracket_depth(std::string_view text) {
  std::size_t depth = 0;
  std::size_t deepest = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '#') i = std::min(text.find('\n', i), text.size());
    if (c == '"') {
      for (++i; i < text.size() && text[i] != '"'; ++i) i += text[i] == '\\' ? 1 : 0;
    }
    if (std::string_view("({[<").contains(c)) deepest = std::max(deepest, ++depth);
    const bool is_arrow = c == '>' && i > 0 && text[i - 1] == '=';
    if (std::string_view(")}]>").contains(c) && !is_arrow && depth > 0) --depth;
  }
  return deepest;
}

}  // namespace

void parse_text(std::string_view text, std::string_view title, proto::ModelProto& model) {
  const auto refusal = [&](std::string_view cause) {
    return Error(Failure::unreadable, "not-a-model", fmt::format("{} is not ONNX's text form: {}", title, cause));
  };
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  if (const auto kind = identify(text); kind && !kind->contains("text")) throw refusal(fmt::format("it is {}", *kind));
  if (text.contains('\0')) throw refusal("it has zero bytes in it, as a binary model or UTF-16 text has");
  require(bracket_depth(text) <= 4 * limits::nesting, Fault::limit, "{} nests graphs or types past the limit of {}",
          title, limits::nesting);

  const std::string terminated(text);
  std::string complaint;
  try {
    proto::OnnxParser parser(terminated.c_str());
    const proto::Common::Status status = parser.Parse(model);
    if (status.IsOK()) return;
    complaint = status.ErrorMessage();
  } catch (const std::exception& error) {
    complaint = fmt::format("a number cannot be read ({})", error.what());
  }
  std::ranges::replace(complaint, '\n', ' ');
  throw refusal(complaint);
}

}  // namespace nir::onnx
