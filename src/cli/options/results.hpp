#pragma once

#include <string>
#include <vector>

#include "src/cli/command.hpp"

namespace nir::cli {

/// The options with which a long run over models or instances is resumed, or shared out.
struct ResultsOptions {
  OutputFile file;
  bool resume = false;
  bool list_pending = false;
  std::string give_up_cause;
  bool report_only = false;

  /// A command's own options, followed by these.
  std::vector<Option> after(std::vector<Option> options);
  /// Throws `Error` for those that do not go together.
  void check_usage(bool json) const;
};

}  // namespace nir::cli
