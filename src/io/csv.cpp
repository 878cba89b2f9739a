#include "src/io/csv.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include <boost/algorithm/string/trim.hpp>
#include <boost/tokenizer.hpp>

#include "src/io/file.hpp"

namespace nir::io {
namespace {

std::vector<std::string> fields_of(const std::string& line, char separator) {
  using Separator = boost::escaped_list_separator<char>;
  std::vector<std::string> fields;
  for (const std::string& field : boost::tokenizer<Separator>(line, Separator("", std::string(1, separator), "\""))) {
    fields.push_back(boost::trim_copy(field));
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
  return fields;
}

char separator_of(const std::string& line) {
  for (const char separator : {'\t', ';'}) {
    const std::vector<std::string> fields = fields_of(line, separator);
    // A comma before a tab shows that the tab is only padding.
    if (fields.size() > 1 && !fields.front().empty() && !fields.front().ends_with(',')) return separator;
  }
  return ',';
}

}  // namespace

Csv read_csv(const std::filesystem::path& path) {
  const Buffer bytes = read_file(path);
  std::string_view text = bytes.text();
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  Csv csv;
  for (std::size_t line = 1; !text.empty(); ++line) {
    CsvRow row{.line = line, .text = std::string(text.substr(0, text.find_first_of("\r\n")))};
    text.remove_prefix(row.text.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min(text.size(), 1UZ));
    if (csv.rows.empty()) csv.separator = separator_of(row.text);
    row.fields = fields_of(row.text, csv.separator);
    if (!row.fields.empty()) csv.rows.push_back(std::move(row));
  }
  return csv;
}

}  // namespace nir::io
