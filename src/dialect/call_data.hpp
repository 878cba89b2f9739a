#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <nir/dim.hpp>
#include <nir/element_type.hpp>

namespace nir::dialect {

// By the names of the fields in the format's schema. An enumerator is its name.
struct Options {
  using Entry = std::variant<bool, std::int64_t, float, std::string, Extents>;
  std::map<std::string, Entry, std::less<>> entries;

  bool has(std::string_view name) const { return entries.contains(name); }
  bool flag(std::string_view name) const { return std::get<bool>(entries.at(std::string(name))); }
  std::int64_t integer(std::string_view name) const { return std::get<std::int64_t>(entries.at(std::string(name))); }
  float real(std::string_view name) const { return std::get<float>(entries.at(std::string(name))); }
  const std::string& text(std::string_view name) const { return std::get<std::string>(entries.at(std::string(name))); }
  const Extents& list(std::string_view name) const { return std::get<Extents>(entries.at(std::string(name))); }
};

// What a tensor's integers, its codes, stand for: `scale * (code - zero_point)`, with one pair or one for each index of
// `axis`.
struct Quantization {
  std::vector<float> scales;
  Extents zero_points;
  std::int64_t axis = 0;

  bool empty() const { return scales.empty(); }
  bool operator==(const Quantization& other) const {
    return scales == other.scales && zero_points == other.zero_points && (scales.size() <= 1 || axis == other.axis);
  }
};

// What a file says of one use of an operator, apart from which tensors it reads. Its `op::Call` carries this.
struct CallData {
  Options options;
  std::vector<Quantization> operand_quantization;  // one for each operand
  std::vector<Quantization> result_quantization;   // one for each result
  std::vector<ElementType> result_types;
  std::int64_t version = 1;  // of the operator
  Extents declared_ranks;    // of the operands and then the results, with 0 where the file gives no shape
};

// For `op::Call::encoded`. `decode` gives nothing for what an ONNX file has put there.
std::string encode(const CallData& data);
std::optional<CallData> decode(std::string_view encoded);
bool is_call_data(std::string_view encoded);

}  // namespace nir::dialect
