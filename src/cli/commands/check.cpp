#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <nir/file.hpp>
#include <nir/zoo.hpp>

#include "src/cli/command.hpp"
#include "src/cli/console.hpp"
#include "src/cli/memory_option.hpp"
#include "src/cli/progress.hpp"
#include "src/report/zoo_report.hpp"

namespace nir::cli {
namespace {

namespace fs = std::filesystem;

class Check final : public Command {
 public:
  Usage usage() override {
    return {.name = "check",
            .purpose = "Validate models, or whole folders of them",
            .options =
                {
                    {.synopsis = "PATH", .target = &paths_, .help = "Models, bundles or folders", .required = true},
                    {"--no-replay", &no_replay_, "Leave out the test_data_set_* folders beside a model"},
                    {"--run", &run_, "Run models without test data on random inputs"},
                    {"--seed N", &seed_, "For those inputs (default: 0)"},
                    {"--strict", &strict_, "Fail on warnings too"},
                    {"--ignore CODE", &ignored_, "Drop the warnings and notes with this code"},
                    {.synopsis = "--timeout SECONDS",
                     .target = &timeout_,
                     .help = "For each model (default: 300)",
                     .minimum = 0.001},
                    {"--memory SIZE", &memory_, "For each model, such as 4G (default: half the machine's)"},
                    {"--results FILE", &results_path_, "Stream the results to this JSON Lines file"},
                    {"--resume", &resume_, "Go on from what that file already has"},
                    {"--pending FILE", &pending_path_, "Check nothing; list the files that it lacks, for xargs -0"},
                    {"--give-up CAUSE", &lost_through_, "Check nothing; record those files as crashed"},
                    {"--html FILE", &html_path_, "Write a self-contained page"},
                    {"--junit FILE", &junit_path_, "Write JUnit XML, for CI"},
                    {"--csv FILE", &csv_path_, "Write a table, with a row for each model"},
                },
            .examples = {"nir check model.onnx", "nir check zoo/ --run --html report.html",
                         "nir check zoo/ --timeout 60 --memory 4G --results results.jsonl --resume"}};
  }

  Exit execute() override {
    if (resume_ && results_path_.empty()) reject_usage("--resume needs --results FILE");
    if (!pending_path_.empty() && results_path_.empty()) reject_usage("--pending needs --results FILE");
    if (!lost_through_.empty() && results_path_.empty()) reject_usage("--give-up needs --results FILE");
    const std::vector<fs::path> files = find_models(std::vector<fs::path>(paths_.begin(), paths_.end()));
    vet_output_paths(files);
    if (!pending_path_.empty()) return list_pending(files);
    if (!lost_through_.empty()) give_up(files);

    report::Zoo zoo{.models = files.empty() ? std::vector<CheckResult>() : check_all(files), .strict = strict_};
    if (zoo.models.empty()) {
      throw Error(Failure::unreadable, "no-models",
                  "found no model; folders are searched for .onnx, .onnxtxt, .tflite and .tosa files, gzipped or not, "
                  "and for .tar.gz, .tgz and .tar");
    }
    drop_ignored(zoo);

    print(json ? zoo_json(zoo) : summary(zoo, stdout_style()));
    if (!html_path_.empty()) io::write_file(html_path_, zoo_page(zoo));
    if (!junit_path_.empty()) io::write_file(junit_path_, zoo_junit(zoo));
    if (!csv_path_.empty()) io::write_file(csv_path_, zoo_csv(zoo));
    const bool fails = std::ranges::any_of(zoo.models, [&](const CheckResult& model) { return zoo.fails(model); });
    return fails ? Exit::failed : Exit::done;
  }

 private:
  // Before the run, which may be long. `--html *.onnx` must not cost the first model its life.
  void vet_output_paths(const std::vector<fs::path>& files) const {
    std::set<fs::path> seen;
    for (const std::string& path : {results_path_, pending_path_, html_path_, junit_path_, csv_path_}) {
      if (path.empty()) continue;
      std::error_code missing;
      const auto is_same = [&](const fs::path& file) { return fs::equivalent(path, file, missing); };
      if (has_model_name(path) || (fs::exists(path, missing) && std::ranges::any_of(files, is_same))) {
        reject_usage(fmt::format("\"{}\" is a model's name, and no place for a report", path));
      }
      const fs::path whole = fs::absolute(path).lexically_normal();
      if (!fs::is_directory(whole.parent_path(), missing) || fs::is_directory(whole, missing)) {
        reject_usage(fmt::format("cannot write \"{}\": it must name a file in a folder that exists", path));
      }
      if (!seen.insert(whole).second) reject_usage(fmt::format("two reports cannot both go to \"{}\"", path));
    }
  }

  ZooOptions zoo_options() const {
    ZooOptions options{.check = {.replay = !no_replay_,
                                 .run = run_,
                                 .seed = static_cast<std::uint64_t>(seed_.value_or(0)),
                                 .threads = threads},
                       .memory = memory_.empty() ? 0 : parse_memory(memory_),
                       .results = results_path_,
                       .resume = resume_};
    if (timeout_) options.timeout = *timeout_;
    return options;
  }

  Exit list_pending(const std::vector<fs::path>& files) const {
    const ResultsFile results(files, zoo_options());
    std::string names;
    for (const fs::path& file : files) {
      if (!results.earlier(file)) names += file.native() + '\0';
    }
    io::write_file(pending_path_, names);
    return Exit::done;
  }

  void give_up(const std::vector<fs::path>& files) {
    ResultsFile results(files, zoo_options());
    for (const fs::path& file : files) {
      const CheckResult lost{
          .path = file, .status = Status::crashed, .diagnostics = {{.code = "worker-died", .message = lost_through_}}};
      if (!results.earlier(file)) results.append(file, {&lost, 1});
    }
    resume_ = true;
  }

  std::vector<CheckResult> check_all(const std::vector<fs::path>& files) const {
    ZooOptions options = zoo_options();
    std::vector<fs::path> empty_bundles;
    std::optional<Progress> progress(std::ssize(files));
    options.on_checked = [&](const fs::path& file, std::span<const CheckResult> models) {
      if (models.empty()) empty_bundles.push_back(file);
      progress->advance(std::ssize(models) - std::ranges::count(models, Status::ok, &CheckResult::status));
    };
    std::vector<CheckResult> results = check_zoo(files, options);
    progress.reset();
    for (const fs::path& file : empty_bundles) {
      tell(Severity::note, fmt::format("\"{}\" holds no model", file.string()));
    }
    return results;
  }

  void drop_ignored(report::Zoo& zoo) const {
    for (const std::string& code : ignored_) {
      std::size_t dropped = 0;
      for (CheckResult& model : zoo.models) dropped += model.ignore(code);
      if (dropped == 0) tell(Severity::note, fmt::format("--ignore {} matches no warning or note", code));
    }
  }

  std::vector<std::string> paths_;
  bool no_replay_ = false;
  bool run_ = false;
  std::optional<std::int64_t> seed_;
  bool strict_ = false;
  std::vector<std::string> ignored_;
  std::optional<double> timeout_;
  std::string memory_;
  std::string results_path_;
  bool resume_ = false;
  std::string pending_path_;
  std::string lost_through_;
  std::string html_path_;
  std::string junit_path_;
  std::string csv_path_;
};

}  // namespace

std::unique_ptr<Command> check_command() { return std::make_unique<Check>(); }

}  // namespace nir::cli
