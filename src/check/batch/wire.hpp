#pragma once

#include <cstddef>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <boost/pfr/core.hpp>

/// How a struct travels from a worker to its parent, which is the same program. JSON would take as long as reading a
/// small model does.
namespace nir::checking {

template <class T>
void write_value(std::string& bytes, const T& value) {
  if constexpr (std::is_trivially_copyable_v<T>) {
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

inline std::string_view take_bytes(std::string_view& bytes, std::size_t size) {
  return std::exchange(bytes, bytes.substr(size)).substr(0, size);
}

template <class T>
T read_value(std::string_view& bytes) {
  T value{};
  if constexpr (std::is_trivially_copyable_v<T>) {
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

/// The message, after its size.
template <class T>
std::string pack(const T& message) {
  std::string contents;
  write_value(contents, message);
  std::string bytes;
  write_value(bytes, contents);
  return bytes;
}

/// Removes the messages that have arrived whole from the front of `received`.
template <class T>
std::vector<T> unpack_all(std::string& received) {
  std::vector<T> messages;
  std::string_view unread = received;
  while (unread.size() >= sizeof(std::size_t)) {
    std::string_view rest = unread;
    if (const auto size = read_value<std::size_t>(rest); size > rest.size()) break;
    messages.push_back(read_value<T>(rest));
    unread = rest;
  }
  received.erase(0, received.size() - unread.size());
  return messages;
}

}  // namespace nir::checking
