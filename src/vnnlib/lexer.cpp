#include "src/vnnlib/lexer.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <string>
#include <utility>

#include <fmt/format.h>

namespace nir::vnnlib {
namespace {

using namespace std::string_view_literals;

enum class Role : std::uint8_t { word, space, punctuation, comment };

constexpr auto roles = [] {
  std::array<Role, 256> table{};
  for (const unsigned char c : " \t\r\n\f\v"sv) table[c] = Role::space;
  for (const unsigned char c : "()[],"sv) table[c] = Role::punctuation;
  table[';'] = Role::comment;
  return table;
}();

Role role_of(char c) { return roles[static_cast<unsigned char>(c)]; }

bool ends_line(char c) { return c == '\n' || c == '\r'; }

/// Past the quote that closes the one at `cursor`, or else at the end of the line.
const char* end_of_string(const char* cursor, const char* end) {
  bool escaped = true;
  for (; cursor != end && !ends_line(*cursor); ++cursor) {
    if (*cursor == '"' && !escaped) return cursor + 1;
    escaped = *cursor == '\\' && !escaped;
  }
  return cursor;
}

Token scan(const char* cursor, const char* end) {
  while (cursor != end && (role_of(*cursor) == Role::space || role_of(*cursor) == Role::comment)) {
    cursor = role_of(*cursor) == Role::space ? cursor + 1 : std::find_if(cursor, end, ends_line);
  }
  if (cursor != end && role_of(*cursor) == Role::punctuation) return {cursor, 1};
  const char* start = cursor;
  if (cursor != end && *cursor == '"') return {start, end_of_string(cursor, end)};
  while (cursor != end && role_of(*cursor) == Role::word) ++cursor;
  return {start, cursor};
}

std::size_t count_line_ends(std::string_view text) {
  return static_cast<std::size_t>(std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r')));
}

std::size_t count_characters(std::string_view utf8) {
  return static_cast<std::size_t>(std::ranges::count_if(utf8, [](unsigned char c) { return (c & 0xC0U) != 0x80U; }));
}

}  // namespace

Lexer::Lexer(std::string_view source, std::string_view name) : source_(source), name_(name) {
  if (source_.starts_with("\xEF\xBB\xBF")) source_.remove_prefix(3);
  ahead_ = scan(source_.begin(), source_.end());
  if (source_.substr(0, 4).contains('\0') || source_.starts_with("\xFF\xFE") || source_.starts_with("\xFE\xFF")) {
    throw Error(Failure::unreadable, "query-encoding",
                fmt::format("{}: a query must be UTF-8 text, but this is UTF-16 or binary", name_));
  }
}

Token Lexer::next() { return std::exchange(ahead_, scan(ahead_.end(), source_.end())); }

void Lexer::expect(std::string_view wanted) {
  if (!accept(wanted)) fail_expecting(fmt::format("\"{}\"", wanted), ahead_);
}

std::uint32_t Lexer::natural(std::size_t limit, std::string_view meaning) {
  const Token token = next();
  std::uint32_t value = 0;
  const auto [end, error] = std::from_chars(token.begin(), token.end(), value);
  if (error != std::errc() || end != token.end() || value >= limit) {
    fail_expecting(fmt::format("{} below {}", meaning, limit), token);
  }
  return value;
}

std::string Lexer::string(std::string_view meaning) {
  const Token token = next();
  std::string text;
  for (std::size_t i = 1; token.starts_with('"') && i < token.size(); ++i) {
    if (token[i] == '"' && !text.empty()) return text;
    if (token[i] == '\\') {
      const std::size_t escape = ++i < token.size() ? R"("\nt)"sv.find(token[i]) : std::string_view::npos;
      if (escape == std::string_view::npos) fail(token, R"(a string's only escapes are \" \\ \n and \t)");
      text += "\"\\\n\t"sv[escape];
    } else {
      text += token[i];
    }
  }
  fail_expecting(fmt::format("{} in double quotes", meaning), token);
}

void Lexer::fail_expecting(std::string_view wanted, Token found) const {
  fail(found, fmt::format("expected {}, but found {}", wanted,
                          found.empty() ? "the end of the file" : fmt::format("\"{}\"", found.substr(0, 40))));
}

void Lexer::fail(Token at, std::string_view message, std::string_view code, Failure failure) const {
  constexpr std::size_t context = 40;
  const std::string_view before(source_.begin(), at.begin());
  const std::string_view line_head = before.substr(before.find_last_of("\r\n") + 1);
  const std::string_view line_tail = source_.substr(before.size(), context);
  std::string excerpt(line_head.end() - std::min(line_head.size(), context),
                      std::ranges::find_if(line_tail, ends_line));
  std::ranges::replace(excerpt, '\t', ' ');
  excerpt.erase(0, excerpt.find_first_not_of(' '));
  throw Error(failure, std::string(code),
              fmt::format("{}:{}:{}: {}{}{}", name_, count_line_ends(before) + 1, count_characters(line_head) + 1,
                          message, excerpt.empty() ? "" : ", in: ", excerpt));
}

}  // namespace nir::vnnlib
