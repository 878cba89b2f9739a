#include "src/check/json.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace nir {
namespace checking {
namespace {

using Document = nlohmann::ordered_json;

constexpr std::array all_severities{Severity::note, Severity::warning, Severity::error};

std::string dump(const Document& document) {
  return document.dump(/*indent=*/-1, ' ', /*ensure_ascii=*/true, Document::error_handler_t::replace);
}

Document text_or_null(const std::string& text) { return text.empty() ? Document() : Document(text); }
std::string text_of(const Document& text) { return text.is_null() ? "" : text.get<std::string>(); }

auto enumerator(const auto& all, const Document& name) {
  const auto found = std::ranges::find(all, text_of(name), [](auto value) { return to_string(value); });
  if (found == all.end()) throw std::out_of_range("no such name");
  return *found;
}

// Appending to an object skips the search for an equal key, which would be quadratic.
Document counts_object(const std::map<std::string, std::int64_t>& counts) {
  return Document::object_t(counts.begin(), counts.end());
}

void add_members(const CheckResult& result, Document& document) {
  document["path"] = result.path;
  document["status"] = to_string(result.status);
  Document& diagnostics = document["diagnostics"] = Document::array();
  for (const Diagnostic& diagnostic : result.diagnostics) {
    Document& entry = diagnostics.emplace_back();
    entry["severity"] = to_string(diagnostic.severity);
    entry["code"] = diagnostic.code;
    entry["node"] = text_or_null(diagnostic.node);
    entry["op"] = text_or_null(diagnostic.op);
    entry["message"] = diagnostic.message;
  }
  document["opsets"] = counts_object(result.opsets);
  document["operators"] = counts_object(result.operators);
  document["parameters"] = result.parameters;
  document["replayed"] = result.replayed;
  document["verifiable"] = result.verifiable;
  document["blocks_running"] = result.blocks_running;
  document["blocks_verifying"] = result.blocks_verifying;
}

CheckResult result_of(const Document& document) {
  CheckResult result{.path = text_of(document.at("path")), .status = enumerator(all_statuses, document.at("status"))};
  for (const Document& entry : document.at("diagnostics")) {
    result.diagnostics.emplace_back(enumerator(all_severities, entry.at("severity")), text_of(entry.at("code")),
                                    text_of(entry.at("node")), text_of(entry.at("op")), text_of(entry.at("message")));
  }
  document.at("opsets").get_to(result.opsets);
  document.at("operators").get_to(result.operators);
  document.at("parameters").get_to(result.parameters);
  document.at("replayed").get_to(result.replayed);
  document.at("verifiable").get_to(result.verifiable);
  document.at("blocks_running").get_to(result.blocks_running);
  document.at("blocks_verifying").get_to(result.blocks_verifying);
  return result;
}

}  // namespace

Tolerance parse_tolerance(std::string_view json) {
  // What is nested is of no interest, and is dropped so that its depth does not matter.
  const auto is_kept = [](int depth, Document::parse_event_t, const Document&) { return depth <= 1; };
  const Document document = Document::parse(json, is_kept, /*allow_exceptions=*/false);
  if (!document.is_object()) throw Error(Failure::unreadable, "bad-test-data", "data.json is no JSON object");
  const auto number = [&](const char* key) -> std::optional<double> {
    const auto found = document.find(key);
    if (found == document.end()) return std::nullopt;
    if (found->is_number() && found->get<double>() >= 0) return found->get<double>();
    throw Error(Failure::unreadable, "bad-test-data",
                fmt::format("the {} of data.json must be a number of at least 0, not {:.40}", key, dump(*found)));
  };
  return {.relative = number("rtol"), .absolute = number("atol"), .integer_steps = number("integer_steps")};
}

std::string record_line(const CheckResult& result, const Origin& origin) {
  Document document;
  document["version"] = 1;
  add_members(result, document);
  Document& source = document["origin"];
  source["file"] = origin.file;
  source["stamp"] = origin.stamp;
  source["models"] = origin.models;
  source["options"] = origin.options;
  source["limits"] = origin.limits;
  return dump(document) + '\n';
}

std::optional<Record> parse_record(std::string_view line) {
  if (!line.starts_with(record_start)) return std::nullopt;
  try {
    const Document document = Document::parse(line);
    const Document& source = document.at("origin");
    return Record{result_of(document),
                  {text_of(source.at("file")), text_of(source.at("stamp")), source.at("models").get<std::size_t>(),
                   text_of(source.at("options")), text_of(source.at("limits"))}};
  } catch (const Document::exception&) {
    return std::nullopt;
  } catch (const std::out_of_range&) {
    return std::nullopt;
  }
}

}  // namespace checking

std::string to_json(const CheckResult& result) {
  checking::Document document;
  checking::add_members(result, document);
  return checking::dump(document);
}

}  // namespace nir
