#include "src/cli/memory_option.hpp"

#include <charconv>
#include <map>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>

#include "src/cli/command.hpp"

namespace nir::cli {

std::int64_t parse_memory(const std::string& text) {
  const std::map<std::string, double> units{{"", 0x1p20},  {"m", 0x1p20},  {"mb", 0x1p20}, {"mib", 0x1p20},
                                            {"g", 0x1p30}, {"gb", 0x1p30}, {"gib", 0x1p30}};
  double number = 0;
  const char* rest = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  const auto unit = units.find(boost::to_lower_copy(std::string(rest)));
  const double bytes = unit != units.end() ? number * unit->second : 0;
  if (bytes >= 0x1p20 && bytes <= 0x1p44) return static_cast<std::int64_t>(bytes);
  reject_usage(fmt::format("--memory takes a size from 1M to 16384G, such as 512M or 4G, not \"{}\"", text));
}

}  // namespace nir::cli
