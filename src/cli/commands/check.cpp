#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <nir/zoo.hpp>

#include "src/cli/command.hpp"
#include "src/cli/console.hpp"
#include "src/cli/interruption.hpp"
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

    report::Zoo zoo = zoo_of(files, results_.report_only ? read_results(files) : check_all(files));
    if (zoo.models.empty() && zoo.unfinished.empty()) {
      throw Error(Failure::unreadable, "no-models",
                  "found no model; folders are searched for .onnx, .onnxtxt, .tflite and .tosa files, gzipped or not, "
                  "and for .tar.gz, .tgz and .tar");
    }
    drop_ignored(zoo);

    deliver(json ? zoo_json(zoo) : summary(zoo, stdout_style()), {{html_, [&] { return zoo_page(zoo); }},
                                                                  {junit_, [&] { return zoo_junit(zoo); }},
                                                                  {csv_, [&] { return zoo_csv(zoo); }}});
    if (!zoo.unfinished.empty()) return end_unfinished();
    const bool fails = std::ranges::any_of(zoo.models, [&](const CheckResult& model) { return zoo.fails(model); });
    return fails ? Exit::failed : Exit::done;
  }

 private:
  using Checked = std::map<std::string, std::vector<CheckResult>>;  // By file.

  ZooOptions zoo_options() const {
    ZooOptions options{.check = {.replay = !no_replay_,
                                 .run = run_,
                                 .seed = static_cast<std::uint64_t>(seed_.value_or(0)),
                                 .threads = threads,
                                 .stop = interruption()},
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

  Checked read_results(const std::vector<fs::path>& files) const {
    const ResultsFile results(files, zoo_options());
    Checked checked;
    for (const fs::path& file : files) {
      if (const auto earlier = results.earlier(file)) checked.emplace(file, *earlier);
    }
    return checked;
  }

  Checked check_all(const std::vector<fs::path>& files) const {
    if (files.empty()) return {};
    Checked checked;
    ZooOptions options = zoo_options();
    ProgressBar progress(std::ssize(files));
    options.on_checked = [&](const fs::path& file, std::span<const CheckResult> models) {
      checked[file].assign_range(models);
      progress.advance(std::ssize(models) - std::ranges::count(models, Status::ok, &CheckResult::status));
    };
    catch_interrupts();
    try {
      check_zoo(files, options);
    } catch (const Error& error) {
      if (error.diagnostics().front().code != "stopped") throw;
    }
    return checked;
  }

  report::Zoo zoo_of(const std::vector<fs::path>& files, Checked checked) const {
    report::Zoo zoo{.strict = strict_};
    for (const fs::path& file : files) {
      const auto found = checked.find(file);
      if (found == checked.end()) {
        zoo.unfinished.push_back(file);
      } else if (found->second.empty()) {
        tell(Severity::note, fmt::format("\"{}\" holds no model", file.string()));
      } else {
        std::ranges::move(found->second, std::back_inserter(zoo.models));
      }
    }
    return zoo;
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
