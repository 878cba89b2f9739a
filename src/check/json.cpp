#include "src/check/json.hpp"

#include <array>

namespace nir {
namespace checking {
namespace {

constexpr std::array all_severities{Severity::note, Severity::warning, Severity::error};

// Appending to an object skips the search for an equal key, which would be quadratic.
Document counts_object(const std::map<std::string, std::int64_t>& counts) {
  return Document::object_t(counts.begin(), counts.end());
}

}  // namespace

std::string dump(const Document& document) {
  return document.dump(/*indent=*/-1, ' ', /*ensure_ascii=*/true, Document::error_handler_t::replace);
}

Document text_or_null(const std::string& text) { return text.empty() ? Document() : Document(text); }
std::string text_of(const Document& text) { return text.is_null() ? "" : text.get<std::string>(); }

Document document_of(const CheckResult& result) {
  Document document;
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
  return document;
}

CheckResult check_result_of(const Document& document) {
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

}  // namespace checking

std::string to_json(const CheckResult& result) { return checking::dump(checking::document_of(result)); }

CheckResult check_result_from_json(std::string_view text) {
  try {
    return checking::check_result_of(checking::Document::parse(text));
  } catch (const checking::Document::exception&) {
    throw Error(Failure::usage, "usage", "that is not the result of a check");
  }
}

}  // namespace nir
