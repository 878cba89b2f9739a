#include "src/check/wire.hpp"

#include <cstddef>
#include <ranges>
#include <type_traits>
#include <utility>

#include <boost/pfr/core.hpp>

namespace nir::checking {
namespace {

template <class T>
void write_value(std::string& bytes, const T& value) {
  if constexpr (std::is_scalar_v<T>) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    write_value(bytes, value.size());
    bytes += value;
  } else if constexpr (std::ranges::range<T>) {
    write_value(bytes, value.size());
    for (const auto& item : value) write_value(bytes, item);
  } else if constexpr (requires { value.second; }) {
    write_value(bytes, value.first);
    write_value(bytes, value.second);
  } else {
    boost::pfr::for_each_field(value, [&](const auto& member) { write_value(bytes, member); });
  }
}

std::string_view take_bytes(std::string_view& bytes, std::size_t size) {
  return std::exchange(bytes, bytes.substr(size)).substr(0, size);
}

template <class T>
T read_value(std::string_view& bytes) {
  T value{};
  if constexpr (std::is_scalar_v<T>) {
    take_bytes(bytes, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = take_bytes(bytes, read_value<std::size_t>(bytes));
  } else if constexpr (std::ranges::range<T>) {
    for (auto left = read_value<std::size_t>(bytes); left > 0; --left) {
      value.insert(value.end(), read_value<typename T::value_type>(bytes));
    }
  } else if constexpr (requires { value.second; }) {
    return {read_value<std::remove_const_t<typename T::first_type>>(bytes), read_value<typename T::second_type>(bytes)};
  } else {
    boost::pfr::for_each_field(value, [&]<class Member>(Member& member) { member = read_value<Member>(bytes); });
  }
  return value;
}

}  // namespace

std::string pack(const CheckResult& result) {
  std::string bytes;
  write_value(bytes, result);
  return bytes;
}

CheckResult unpack(std::string_view bytes) { return read_value<CheckResult>(bytes); }

}  // namespace nir::checking
