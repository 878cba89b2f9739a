#include "nir/fault.hpp"

#include <array>
#include <utility>

namespace nir {

void throw_fault(Fault fault, fmt::string_view format, fmt::format_args values) {
  static constexpr std::array codes{"shape-mismatch", "type-mismatch",       "bad-attribute", "operand-count",
                                    "bad-value",      "unsupported-feature", "limit-exceeded"};
  const bool is_ours = fault == Fault::unsupported || fault == Fault::limit;
  throw Error(is_ours ? Failure::unsupported : Failure::invalid, codes.at(std::to_underlying(fault)),
              fmt::vformat(format, values));
}

}  // namespace nir
