#include <string_view>

#include "src/report/json.hpp"
#include "src/report/page.hpp"
#include "src/report/zoo_report.hpp"

namespace nir::embedded {
extern const std::string_view zoo_html;
extern const std::string_view zoo_css;
extern const std::string_view zoo_js;
}  // namespace nir::embedded

namespace nir::report {
namespace {

Json describe_finding(const Diagnostic& diagnostic) {
  return Json::Object{
      {"severity", to_string(diagnostic.severity)}, {"code", diagnostic.code}, {"text", to_string(diagnostic)}};
}

Json describe_model(const CheckResult& model) {
  const auto named_number = [](const auto& entry) { return Json::Array{printable(entry.first), entry.second}; };
  return Json::Object{{"path", printable(model.path)},
                      {"status", to_string(model.status)},
                      {"findings", Json::array_of(model.diagnostics, describe_finding)},
                      {"opsets", Json::array_of(model.opsets, named_number)},
                      {"operators", Json::array_of(model.operators, named_number)},
                      {"parameters", model.parameters},
                      {"replayed", model.replayed},
                      {"verifiable", model.verifiable},
                      {"running", Json::array_of(model.blocks_running, printable)},
                      {"verifying", Json::array_of(model.blocks_verifying, printable)}};
}

Json describe_blocker(const Blocker& blocker) {
  return Json::Object{{"name", printable(blocker.op)}, {"models", blocker.models}, {"extra", blocker.alone}};
}

}  // namespace

std::string zoo_page(const Zoo& zoo) {
  const Json data =
      Json::Object{{"statuses", Json::array_of(all_statuses, [](Status status) { return to_string(status); })},
                   {"models", Json::array_of(zoo.models, describe_model)},
                   {"notice", unfinished_text(zoo)},
                   {"unfinished", Json::array_of(zoo.unfinished, printable)},
                   {"running", Json::array_of(rank_blockers(zoo, &CheckResult::blocks_running), describe_blocker)},
                   {"verifying", Json::array_of(rank_blockers(zoo, &CheckResult::blocks_verifying), describe_blocker)}};
  return html_page({embedded::zoo_css, embedded::zoo_html, embedded::zoo_js}, data);
}

}  // namespace nir::report
