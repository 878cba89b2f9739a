#include "src/cli/output_file.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <utility>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>
#include <nir/diagnostic.hpp>

#include "src/cli/command.hpp"
#include "src/cli/console.hpp"
#include "src/cli/interruption.hpp"
#include "src/io/write.hpp"

namespace nir::cli {

namespace fs = std::filesystem;

void OutputFile::check(std::string_view option, std::span<const std::string> inputs) const {
  std::error_code missing;
  if (!fs::is_directory(fs::absolute(path).parent_path(), missing) || fs::is_directory(path, missing)) {
    reject_usage(fmt::format("{} must name a file in a folder that exists, not \"{}\"", option, path));
  }
  // A results file is only appended to, and is opened before the run anyway.
  if (!extensions.empty()) io::require_writable(path);
  if (!fs::is_regular_file(path, missing) || fs::is_empty(path, missing)) return;
  if (std::ranges::any_of(inputs, [&](const std::string& input) { return fs::equivalent(path, input, missing); })) {
    reject_usage(fmt::format("{} would replace \"{}\", which this command reads", option, path));
  }
  std::string start(signature.size(), '\0');
  if (!signature.empty() && std::ifstream(path).read(start.data(), std::ssize(start)) && start == signature) return;
  // A link is written through.
  const std::string extension = boost::to_lower_copy(fs::canonical(path, missing).extension().string());
  if (!extensions.empty() && !std::ranges::contains(extensions, extension)) {
    reject_usage(fmt::format("{} would replace \"{}\", which is no {} file", option, path, extensions.front()));
  }
}

void OutputFile::write(std::string_view contents) const { io::write_file(path, contents); }

void deliver(std::string_view text, const std::vector<Report>& reports) {
  std::vector<Diagnostic> failures;
  const auto attempt = [&](const std::function<void()>& step) {
    try {
      step();
    } catch (const Error& error) {
      if (!std::ranges::contains(failures, error.diagnostics().front())) failures.append_range(error.diagnostics());
    }
  };
  // The files come first, since a pager may keep stdout waiting for ever.
  for (const Report& report : reports) {
    if (report.file.is_given()) attempt([&] { report.file.write(report.contents()); });
  }
  if (!was_interrupted()) exit_on_interrupts();
  attempt([&] { print(text); });
  if (!failures.empty()) throw Error(Failure::unreadable, std::move(failures));
}

void check_folder(const std::string& path) {
  std::error_code missing;
  fs::path nearest = fs::absolute(path);
  while (fs::symlink_status(nearest, missing).type() == fs::file_type::not_found) nearest = nearest.parent_path();
  try {
    io::require_writable(nearest / ".nir");
  } catch (const Error& error) {
    const std::string& message = error.diagnostics().front().message;
    throw Error(Failure::unreadable, "cannot-write",
                fmt::format("cannot write in the folder \"{}\"{}", path, message.substr(message.rfind(':'))));
  }
}

void create_folder(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) {
    throw Error(Failure::unreadable, "cannot-write",
                fmt::format("cannot create the folder \"{}\": {}", path, error.message()));
  }
}

}  // namespace nir::cli
