#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace nir::report {

/// A JSON value to be written, such as `Json::Object{{"name", name}, {"shape", extents}}`.
/// It stands before nlohmann/json, which is too slow to compile in every command.
class Json {
 public:
  using Array = std::vector<Json>;
  /// Members keep their order.
  using Object = std::vector<std::pair<std::string, Json>>;
  using Held = std::variant<std::nullptr_t, bool, std::int64_t, std::uint64_t, double, std::string, Array, Object>;

  Json();
  Json(std::nullptr_t) : Json() {}
  Json(std::same_as<bool> auto truth) : Json(Held(truth)) {}
  Json(std::signed_integral auto number) : Json(Held(std::int64_t{number})) {}
  template <std::unsigned_integral T>
    requires(!std::same_as<T, bool>)
  Json(T number) : Json(Held(std::uint64_t{number})) {}
  Json(std::floating_point auto number) : Json(Held(double{number})) {}
  Json(std::string_view text);
  Json(const char* text) : Json(std::string_view(text)) {}
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(Array items);
  Json(Object members);
  template <class T>
  Json(const std::vector<T>& items) : Json(Array(items.begin(), items.end())) {}
  template <class T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}

  // Out of line, so that each user does not compile the recursive variant's own.
  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(const Json& other);
  Json& operator=(Json&& other) noexcept;
  ~Json();

  /// The array of what `describe` makes of each item.
  static Json array_of(const auto& items, const auto& describe) {
    Array array;
    for (const auto& item : items) array.emplace_back(describe(item));
    return array;
  }

  const Held& held() const { return held_; }

 private:
  explicit Json(Held held);

  Held held_;
};

inline Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

/// One line of ASCII. Bytes that are no UTF-8 become U+FFFD. The numbers that JSON lacks become the strings "NaN",
/// "Infinity" and "-Infinity", which Python's `float` and JavaScript's `Number` both read.
std::string to_string(const Json& json);

}  // namespace nir::report
