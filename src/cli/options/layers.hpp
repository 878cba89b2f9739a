#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "src/cli/command.hpp"
#include "src/report/layer_costs.hpp"

namespace nir::cli {

/// A flag that asks for the table of costs, with `--sort`, `--depth` and `--csv`. Each of those implies the flag.
class LayerOptions {
 public:
  LayerOptions(std::string_view flag, std::string_view help, bool has_times)
      : flag_(flag), help_(help), has_times_(has_times) {}

  /// A command's own options, followed by these four.
  std::vector<Option> after(std::vector<Option> options);

  bool is_wanted() const { return is_flagged_ || !sort_.empty() || depth_ || csv_.is_given(); }
  LayerTableOptions for_library() const;

  /// Writes the CSV, if it is asked for.
  void write(const std::optional<report::LayerCosts>& costs) const;

 private:
  std::string_view flag_;
  std::string_view help_;
  bool has_times_;
  bool is_flagged_ = false;
  std::string sort_;
  std::optional<std::int64_t> depth_;
  OutputFile csv_ = OutputFile::csv();
};

/// A command's document, with the table if there is one.
report::Json with_costs(const report::Json& document, const std::optional<report::LayerCosts>& costs);

}  // namespace nir::cli
