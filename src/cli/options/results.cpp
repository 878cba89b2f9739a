#include "src/cli/options/results.hpp"

namespace nir::cli {

std::vector<Option> ResultsOptions::after(std::vector<Option> options) {
  options.push_back({"--results FILE", &file, "Stream the results to this JSON Lines file"});
  options.push_back({"--resume", &resume, "Go on from what that file already has"});
  options.push_back({"--pending", &list_pending, "Only list the work that it lacks, for xargs -0"});
  options.push_back({"--give-up CAUSE", &give_up_cause, "Record that work as failed, instead of doing it"});
  options.push_back({"--report-only", &report_only, "Report that work as unfinished, instead of doing it"});
  return options;
}

void ResultsOptions::check_usage(bool json) const {
  if (resume && !file.is_given()) reject_usage("--resume needs --results FILE");
  if (list_pending && !file.is_given()) reject_usage("--pending needs --results FILE");
  if (!give_up_cause.empty() && !file.is_given()) reject_usage("--give-up needs --results FILE");
  if (report_only && !resume) reject_usage("--report-only needs --results FILE --resume");
  if (report_only && (list_pending || !give_up_cause.empty())) {
    reject_usage("--report-only cannot go with --pending or --give-up");
  }
  if (list_pending && json) reject_usage("--pending cannot go with --json");
}

}  // namespace nir::cli
