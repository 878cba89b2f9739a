#include "src/dialect/call_data.hpp"

#include <cstddef>
#include <ranges>
#include <type_traits>
#include <utility>

#include <flatbuffers/flexbuffers.h>

namespace nir::dialect {
namespace {

// No protobuf message begins with a zero. Eight of them keep what follows aligned.
constexpr std::string_view marker{"\0\0\0\0\0\0\0\0", 8};

template <class Items, class Put>
void put_each(flexbuffers::Builder& out, const Items& items, const Put& put) {
  const std::size_t start = out.StartVector();
  for (const auto& item : items) put(item);
  out.EndVector(start, /*typed=*/false, /*fixed=*/false);
}

template <class T>
void put(flexbuffers::Builder& out, const T& item) {
  if constexpr (std::is_same_v<T, Quantization>) {
    out.Vector([&] {
      put(out, item.scales);
      put(out, item.zero_points);
      put(out, item.axis);
    });
  } else if constexpr (std::is_enum_v<T>) {
    out.Int(std::to_underlying(item));
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    out.Add(item);
  } else {
    put_each(out, item, [&](const auto& element) { put(out, element); });
  }
}

template <class Take>
auto take_each(flexbuffers::Reference from, const Take& take) {
  const flexbuffers::Vector items = from.AsVector();
  std::vector<decltype(take(from))> taken;
  for (std::size_t i = 0; i < items.size(); ++i) taken.push_back(take(items[i]));
  return taken;
}

Extents take_integers(flexbuffers::Reference from) { return take_each(from, std::mem_fn(&decltype(from)::AsInt64)); }

Quantization take_quantization(flexbuffers::Reference from) {
  const flexbuffers::Vector parts = from.AsVector();
  return {take_each(parts[0], std::mem_fn(&decltype(from)::AsFloat)), take_integers(parts[1]), parts[2].AsInt64()};
}

Options::Entry take_entry(flexbuffers::Reference from) {
  if (from.IsBool()) return from.AsBool();
  if (from.IsInt()) return from.AsInt64();
  if (from.IsFloat()) return from.AsFloat();
  if (from.IsString()) return from.AsString().str();
  return take_integers(from);
}

}  // namespace

std::string encode(const CallData& data) {
  flexbuffers::Builder out;
  out.Vector([&] {
    put(out, std::views::keys(data.options.entries));
    put_each(out, std::views::values(data.options.entries),
             [&](const Options::Entry& entry) { std::visit([&](const auto& held) { put(out, held); }, entry); });
    put(out, data.operand_quantization);
    put(out, data.result_quantization);
    put(out, data.result_types);
    put(out, data.version);
    put(out, data.declared_ranks);
  });
  out.Finish();
  return std::string(marker).append(out.GetBuffer().begin(), out.GetBuffer().end());
}

bool is_call_data(std::string_view encoded) { return encoded.starts_with(marker); }

std::optional<CallData> decode(std::string_view encoded) {
  if (!is_call_data(encoded)) return std::nullopt;
  const flexbuffers::Vector parts =
      flexbuffers::GetRoot(reinterpret_cast<const std::uint8_t*>(encoded.data()), encoded.size()).AsVector();
  CallData data{.operand_quantization = take_each(parts[2], take_quantization),
                .result_quantization = take_each(parts[3], take_quantization),
                .result_types = take_each(parts[4], [](auto type) { return static_cast<ElementType>(type.AsInt64()); }),
                .version = parts[5].AsInt64(),
                .declared_ranks = take_integers(parts[6])};
  const flexbuffers::Vector names = parts[0].AsVector();
  for (std::size_t i = 0; i < names.size(); ++i) {
    data.options.entries.emplace(names[i].AsString().str(), take_entry(parts[1].AsVector()[i]));
  }
  return data;
}

}  // namespace nir::dialect
