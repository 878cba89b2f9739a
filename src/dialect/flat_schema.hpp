#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "src/dialect/call_data.hpp"

namespace flatbuffers {
template <bool>
class FlatBufferBuilderImpl;
}

namespace nir::dialect {

// A FlatBuffers schema, by reflection at run time, so that a table of operators can name its codes and its options.
class FlatSchema {
 public:
  // `prefix` is the schema's namespace and a dot.
  FlatSchema(const std::uint8_t* binary_schema, std::string_view prefix) : schema_(binary_schema), prefix_(prefix) {}

  // Of an enumeration or a union.
  std::optional<std::string_view> name_of(std::string_view enumeration, std::int64_t value) const;
  std::int64_t value_of(std::string_view enumeration, std::string_view name) const;

  // Every field of a verified table, or the defaults if it is null. Rejects a field that the schema does not have.
  Options read(std::string_view table, const void* stored) const;
  // These options, and the defaults of the others. Rejects a number that its field cannot hold.
  Options completed(std::string_view table, const Options& given) const;
  // Returns the table's offset.
  std::uint32_t write(flatbuffers::FlatBufferBuilderImpl<false>& out, std::string_view table,
                      const Options& options) const;

 private:
  std::string qualified(std::string_view name) const { return std::string(prefix_).append(name); }

  const std::uint8_t* schema_;
  std::string_view prefix_;
};

}  // namespace nir::dialect
