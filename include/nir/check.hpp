#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <nir/diagnostic.hpp>
#include <nir/load.hpp>
#include <nir/model.hpp>
#include <nir/sources.hpp>

/// Checking one file, in the calling thread. <nir/zoo.hpp> checks many.
namespace nir {

namespace limits {
/// Files, folders and links in one bundle.
inline constexpr std::size_t bundle_members = 100'000;
}  // namespace limits

enum class Status : std::uint8_t {
  ok,           ///< It may have warnings.
  invalid,      ///< It breaks a rule of its format.
  unsupported,  ///< Valid as far as can be told, but beyond nir or past one of its limits.
  unreadable,   ///< The file cannot be read, or is no model.
  mismatch,     ///< It does not reproduce its test data.
  timeout,      ///< Checking it took too long.
  crashed,      ///< Checking it ran out of memory, or ended its worker.
};

inline constexpr std::array all_statuses{Status::ok,       Status::invalid, Status::unsupported, Status::unreadable,
                                         Status::mismatch, Status::timeout, Status::crashed};

std::string_view to_string(Status status);

/// Sizes for what some models leave open.
struct ShapeRule {
  /// A path as in `CheckResult`, or a shell's pattern for it, in which `*` also matches "/". If it is empty, the rule
  /// is for every model, as far as that has its names.
  std::string models;
  ShapeChoices shapes;
};

/// From JSON such as `{"zoo/vad/*": {"dims": {"N": 1}, "shapes": {"audio": [1, 512]}}}`. Throws `Error`.
std::vector<ShapeRule> read_shape_rules(const std::filesystem::path& path);

struct CheckOptions {
  /// Runs the model on the `test_data_set_*` folders beside it, and compares its outputs.
  bool replay = true;
  /// Runs a model that was not replayed on random inputs, and looks for NaN and infinity.
  bool run = false;
  std::uint64_t seed = 0;
  /// For running the model. 0 uses every core.
  int threads = 0;
  /// Polled while the model runs. After a stop, `check` throws `Error` with the code "stopped".
  std::stop_token stop;
  /// For the types and for `run`; test data brings its own shapes. A later rule overrides an earlier one.
  std::vector<ShapeRule> shapes;
};

/// What is known of one model. Two checks of a model give equal results.
struct CheckResult {
  /// The file's, or "BUNDLE/MEMBER" for one of several models in a bundle.
  std::string path;
  Status status = Status::ok;
  std::vector<Diagnostic> diagnostics;
  std::map<std::string, std::int64_t> opsets;     ///< As in `Metadata`.
  std::map<std::string, std::int64_t> operators;  ///< As in `FileCounts`.
  std::int64_t parameters = 0;
  /// How many sets of test data it reproduced.
  std::int64_t replayed = 0;
  bool verifiable = false;  ///< Whether it can be bounded throughout.
  /// What keeps it from running, and what from being verified: operators, or causes such as "int16". Sorted.
  std::vector<std::string> blocks_running;
  std::vector<std::string> blocks_verifying;
  Sources sources;  ///< With its external weights and its test data.

  /// Whether a limit or a crash ended its check, which then says nothing of the model.
  bool was_stopped() const { return status == Status::timeout || status == Status::crashed; }
  std::int64_t count(Severity severity) const;
  /// Whether it took a size or shape that was chosen for `name`, as its note "fixed-shapes" says.
  bool has_choice_for(std::string_view name) const;
  /// Drops the warnings and notes that have this code, and returns how many. Errors stay, and so does the status.
  std::size_t ignore(std::string_view code);

  bool operator==(const CheckResult&) const = default;
};

/// Reads, lints and replays a model, or each model of a bundle (.tar.gz, .tgz or .tar), which may have none.
/// Whatever is wrong with the file is in the result, and is not thrown. It copies files into memory, as `load` does.
std::vector<CheckResult> check(const std::filesystem::path& file, const CheckOptions& options = {});

/// Warnings and notes on what is allowed, but is seldom meant or does not carry over between runtimes.
std::vector<Diagnostic> lint(const Model& model);
/// The part of `lint` that reads no weights.
std::vector<Diagnostic> lint_structure(const Model& model);

/// An obstacle for each weight that the outputs need and that has NaN, or an infinity that is no mask. Nothing can be
/// proved through one.
std::vector<Diagnostic> non_finite_weights(const Graph& graph);

/// One line of JSON, in ASCII, with the members of the result, but for `sources`, under their own names.
std::string to_json(const CheckResult& result);
/// The reverse. Throws `Error`.
CheckResult check_result_from_json(std::string_view text);

}  // namespace nir
