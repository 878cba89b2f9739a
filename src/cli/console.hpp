#pragma once

#include <string_view>
#include <vector>

#include <nir/diagnostic.hpp>

#include "src/report/json.hpp"
#include "src/report/text.hpp"

/// Results go to stdout; progress, warnings and errors go to stderr.
namespace nir::cli {

/// Writes to stdout at once. Throws `Error` if that fails, unless the reader has merely stopped reading, as `head`
/// does. It also throws if a file has changed while the command was reading it.
void print(std::string_view text);
void print_json(const report::Json& document);

/// Writes to stderr.
void tell(std::string_view text);
void tell(const std::vector<Diagnostic>& diagnostics);
/// Writes a line such as "note: ..." to stderr, made `printable`.
void tell(Severity severity, std::string_view message);

bool stdout_is_terminal();
report::Style stdout_style();
report::Style stderr_style();

/// Replaces the line of progress on stderr, which only a terminal has.
void show_progress(std::string_view line);
void clear_progress();

}  // namespace nir::cli
