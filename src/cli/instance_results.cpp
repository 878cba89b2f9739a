#include "src/cli/instance_results.hpp"

#include <algorithm>
#include <ranges>
#include <string_view>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "src/io/file.hpp"

namespace nir::cli {
namespace {

constexpr std::string_view line_start = R"({"version":1,"model":)";

Error cannot_resume(const std::filesystem::path& path, std::string_view cause) {
  return {Failure::usage, "cannot-resume", fmt::format("cannot resume from \"{}\": {}", path.string(), cause)};
}

std::string key_of(const report::Instance& instance, const std::string& stamp) {
  return fmt::format("{}\n{}\n{}", printable(instance.model), printable(instance.query), stamp);
}

report::Instance instance_of(const nlohmann::json& line) {
  report::Instance instance{.model = line.at("model"), .query = line.at("query")};
  for (const Verdict verdict : {Verdict::sat, Verdict::unsat, Verdict::unknown, Verdict::timed_out}) {
    if (line.at("verdict") == to_string(verdict)) instance.verdict = verdict;
  }
  if (!line.at("reason").is_null()) line.at("reason").get_to(instance.reason);
  line.at("seconds").get_to(instance.seconds);
  line.at("arithmetic").get_to(instance.arithmetic);
  line.at("domains").get_to(instance.domains);
  if (const auto& timeout = line.at("origin").at("timeout"); !timeout.is_null()) {
    instance.timeout = timeout.get<double>();
  }
  return instance;
}

}  // namespace

InstanceResults::InstanceResults(std::filesystem::path path, bool resume, std::string_view options)
    : path_(std::move(path)), options_(printable(options)) {
  std::error_code missing;
  io::write_file(path_, resume && std::filesystem::is_regular_file(path_, missing) ? read_earlier() : "");
  stream_.open(path_, std::ios::app);
}

std::string InstanceResults::read_earlier() {
  const io::Bytes bytes = io::read_file(path_);
  const std::string_view whole = bytes.text().substr(0, bytes.text().rfind('\n') + 1);
  if (!line_start.starts_with(bytes.text().substr(whole.size(), line_start.size()))) {
    throw cannot_resume(path_, "its last line is no result of this version of nir");
  }
  for (const auto& [index, text] : whole | std::views::split('\n') | std::views::enumerate) {
    if (text.empty()) continue;
    try {
      const nlohmann::json line = nlohmann::json::parse(std::string_view(text));
      const std::string options = line.at("origin").at("options");
      report::Instance instance = instance_of(line);
      if (line.at("version") != 1) throw cannot_resume(path_, "another version of nir wrote it");
      if (options != options_) {
        throw cannot_resume(path_, fmt::format(R"(its options were "{}", not "{}")", options, options_));
      }
      earlier_.emplace(key_of(instance, line.at("origin").at("stamp")), instance);
    } catch (const nlohmann::json::exception&) {
      throw cannot_resume(path_, fmt::format("line {} is no result of this version of nir", index + 1));
    }
  }
  return std::string(whole);
}

bool InstanceResults::recall(report::Instance& instance, const std::string& stamp) const {
  const auto [first, last] = earlier_.equal_range(key_of(instance, stamp));
  const auto found = std::find_if(first, last, [&](const auto& entry) {
    const report::Instance& earlier = entry.second;
    return earlier.verdict == Verdict::sat || earlier.verdict == Verdict::unsat || earlier.timeout == instance.timeout;
  });
  if (found == last) return false;
  report::Instance earlier = found->second;
  earlier.model = instance.model;
  earlier.query = instance.query;
  instance = earlier;
  return true;
}

void InstanceResults::append(const report::Instance& instance, const std::string& stamp) {
  using report::Json;
  const Json line =
      Json::Object{{"version", 1},
                   {"model", printable(instance.model)},
                   {"query", printable(instance.query)},
                   {"verdict", instance.verdict ? to_string(*instance.verdict) : "error"},
                   {"seconds", instance.seconds},
                   {"arithmetic", instance.arithmetic},
                   {"domains", instance.domains},
                   {"reason", instance.reason.empty() ? Json() : Json(instance.reason)},
                   {"origin", Json::Object{{"stamp", stamp}, {"options", options_}, {"timeout", instance.timeout}}}};
  if (!(stream_ << to_string(line) + '\n' << std::flush)) {
    throw Error(Failure::unreadable, "cannot-write", fmt::format("cannot write \"{}\"", path_.string()));
  }
}

}  // namespace nir::cli
