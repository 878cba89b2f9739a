#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <nir/diagnostic.hpp>

namespace nir::vnnlib {

/// A word, a quoted string or a punctuation mark, as a view into the source. It is empty at the end.
using Token = std::string_view;

/// Splits a query into tokens, and turns a token back into a place for messages.
class Lexer {
 public:
  Lexer(std::string_view source, std::string_view name);

  Token peek() const { return ahead_; }
  Token next();

  /// Takes the next token if it is `wanted`.
  bool accept(std::string_view wanted) {
    const bool found = ahead_ == wanted;
    if (found) next();
    return found;
  }

  void expect(std::string_view wanted);

  /// Takes a whole number below `limit`. `meaning` says what it is for.
  std::uint32_t natural(std::size_t limit, std::string_view meaning);

  /// Takes a string that is not empty, and undoes its escapes.
  std::string string(std::string_view meaning);

  [[noreturn]] void fail_expecting(std::string_view wanted, Token found) const;
  [[noreturn]] void fail(Token at, std::string_view message, std::string_view code = "query-syntax",
                         Failure failure = Failure::unreadable) const;

 private:
  std::string_view source_;
  std::string_view name_;
  Token ahead_;
};

}  // namespace nir::vnnlib
