#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <nir/zoo.hpp>

#include "src/cli/command.hpp"
#include "src/cli/console.hpp"
#include "src/cli/options/results.hpp"
#include "src/cli/progress_bar.hpp"
#include "src/report/zoo_report.hpp"

namespace nir::cli {
namespace {

namespace fs = std::filesystem;

class Check final : public Command {
 public:
  Usage usage() override {
    return {.name = "check",
            .purpose = "Validate models, or whole folders of them",
            .options = results_.after({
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
                {"--html FILE", &html_, "Write a self-contained page"},
                {"--junit FILE", &junit_, "Write JUnit XML, for CI"},
                {"--csv FILE", &csv_, "Write a table, with a row for each model"},
            }),
            .examples = {"nir check model.onnx", "nir check zoo/ --run --html report.html",
                         "nir check zoo/ --timeout 60 --memory 4G --results results.jsonl --resume"}};
  }

  Exit execute() override {
    results_.check_usage(json);
    const std::vector<fs::path> files = find_models(std::vector<fs::path>(paths_.begin(), paths_.end()));
    if (results_.list_pending) return list_pending(files);
    if (!results_.give_up_cause.empty()) give_up(files);

    report::Zoo zoo{.models = files.empty() ? std::vector<CheckResult>() : check_all(files), .strict = strict_};
    if (zoo.models.empty()) {
      throw Error(Failure::unreadable, "no-models",
                  "found no model; folders are searched for .onnx, .onnxtxt, .tflite and .tosa files, gzipped or not, "
                  "and for .tar.gz, .tgz and .tar");
    }
    drop_ignored(zoo);

    print(json ? zoo_json(zoo) : summary(zoo, stdout_style()));
    if (html_.is_given()) html_.write(zoo_page(zoo));
    if (junit_.is_given()) junit_.write(zoo_junit(zoo));
    if (csv_.is_given()) csv_.write(zoo_csv(zoo));
    const bool fails = std::ranges::any_of(zoo.models, [&](const CheckResult& model) { return zoo.fails(model); });
    return fails ? Exit::failed : Exit::done;
  }

 private:
  ZooOptions zoo_options() const {
    ZooOptions options{.check = {.replay = !no_replay_,
                                 .run = run_,
                                 .seed = static_cast<std::uint64_t>(seed_.value_or(0)),
                                 .threads = threads},
                       .memory = memory_.bytes,
                       .results = results_.file.path,
                       .resume = results_.resume};
    if (timeout_) options.timeout = *timeout_;
    return options;
  }

  Exit list_pending(const std::vector<fs::path>& files) const {
    const ResultsFile results(files, zoo_options());
    std::string names;
    for (const fs::path& file : files) {
      if (!results.earlier(file)) names += file.native() + '\0';
    }
    print(names);
    return Exit::done;
  }

  void give_up(const std::vector<fs::path>& files) {
    ResultsFile results(files, zoo_options());
    for (const fs::path& file : files) {
      const CheckResult lost{.path = file,
                             .status = Status::crashed,
                             .diagnostics = {{.code = "worker-died", .message = results_.give_up_cause}}};
      if (!results.earlier(file)) results.append(file, {&lost, 1});
    }
    results_.resume = true;
  }

  std::vector<CheckResult> check_all(const std::vector<fs::path>& files) const {
    ZooOptions options = zoo_options();
    std::vector<fs::path> empty_bundles;
    std::optional<ProgressBar> progress(std::ssize(files));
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
  MemorySize memory_;
  OutputFile html_ = OutputFile::html();
  OutputFile junit_{{".xml"}};
  OutputFile csv_ = OutputFile::csv();
  ResultsOptions results_;
};

}  // namespace

std::unique_ptr<Command> check_command() { return std::make_unique<Check>(); }

}  // namespace nir::cli
