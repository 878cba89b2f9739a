#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <nir/gate.hpp>
#include <nir/zoo.hpp>

#include "src/cli/command.hpp"
#include "src/cli/console.hpp"
#include "src/cli/interruption.hpp"
#include "src/cli/options/results.hpp"
#include "src/cli/options/shapes.hpp"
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
            .options = results_.after(shapes_.after({
                {.synopsis = "PATH", .target = &paths_, .help = "Models, bundles or folders", .required = true},
                {"--no-replay", &no_replay_, "Leave out the test_data_set_* folders beside a model"},
                {"--run", &run_, "Run models without test data on random inputs"},
                {"--seed N", &seed_, "For those inputs (default: 0)"},
                {"--strict", &gate_.strict, "Fail on warnings too"},
                {"--allow-unsupported", &gate_.allow_unsupported, "Let a model pass that is only beyond nir"},
                {"--baseline FILE", &baseline_path_, "Fail only on what is new since this --results or --json file"},
                {"--ignore CODE", &ignored_, "Drop the warnings and notes with this code"},
                {.synopsis = "--timeout SECONDS",
                 .target = &timeout_,
                 .help = "For each model (default: 300)",
                 .minimum = 0.001},
                {"--memory SIZE", &memory_, "For each model, such as 4G (default: half the machine's)"},
                {"--html FILE", &html_, "Write a self-contained page"},
                {"--junit FILE", &junit_, "Write JUnit XML, for CI"},
                {"--csv FILE", &csv_, "Write a table, with a row for each model"},
                {"--sarif FILE", &sarif_, "Write SARIF, for annotations on a pull request"},
                {"--shapes FILE", &shapes_path_, "Take --dim and --shape for single models from this JSON file"},
            })),
            .examples = {"nir check model.onnx", "nir check zoo/ --run --html report.html",
                         "nir check zoo/ --baseline known.json --allow-unsupported --sarif nir.sarif",
                         "nir check zoo/ --timeout 60 --memory 4G --results results.jsonl --resume"}};
  }

  Exit execute() override {
    results_.check_usage(json);
    read_rules_and_baseline();
    const std::vector<fs::path> files = find_models(std::vector<fs::path>(paths_.begin(), paths_.end()));
    if (results_.list_pending) return list_pending(files);
    if (!results_.give_up_cause.empty()) give_up(files);

    report::Zoo zoo = zoo_of(files, results_.report_only ? read_results(files) : check_all(files));
    if (zoo.models.empty() && zoo.unfinished.empty()) {
      throw Error(Failure::unreadable, "no-models",
                  "found no model; folders are searched for .onnx, .onnxtxt, .tflite and .tosa files, gzipped or not, "
                  "and for .tar.gz, .tgz and .tar");
    }
    mention_unused_sizes(zoo);
    drop_ignored(zoo);
    mention_foreign_baseline(zoo);

    deliver(json ? zoo_json(zoo) : summary(zoo, stdout_style()),
            {{html_, [&] { return zoo_page(zoo); }},
             {junit_, [&] { return zoo_junit(zoo); }},
             {csv_, [&] { return zoo_csv(zoo); }},
             {sarif_, [&] { return to_sarif(zoo.models, zoo.gate, zoo.unfinished); }}});
    if (!zoo.unfinished.empty()) return end_unfinished();
    const bool fails = std::ranges::any_of(zoo.models, [&](const CheckResult& model) { return zoo.gate.fails(model); });
    return fails ? Exit::failed : Exit::done;
  }

 private:
  using Checked = std::map<std::string, std::vector<CheckResult>>;  // By file.

  // Before the run, which may be long.
  void read_rules_and_baseline() {
    if (ShapeChoices for_all = shapes_.choices(); !for_all.empty()) {
      shape_rules_.push_back({.shapes = std::move(for_all)});
    }
    if (!shapes_path_.empty()) shape_rules_.append_range(read_shape_rules(shapes_path_));
    if (!baseline_path_.empty()) gate_.baseline.emplace(read_check_results(baseline_path_));
  }

  static void mention_foreign_baseline(const report::Zoo& zoo) {
    const std::optional<Baseline>& baseline = zoo.gate.baseline;
    if (!baseline || std::ranges::any_of(zoo.models, [&](const CheckResult& model) { return baseline->has(model); })) {
      return;
    }
    tell(Severity::note,
         "the baseline has none of these models; it knows them by the paths that its own run was given");
  }

  ZooOptions zoo_options() const {
    ZooOptions options{.check = {.replay = !no_replay_,
                                 .run = run_,
                                 .seed = static_cast<std::uint64_t>(seed_.value_or(0)),
                                 .threads = threads,
                                 .stop = interruption(),
                                 .shapes = shape_rules_},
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
    report::Zoo zoo{.gate = gate_};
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

  // A model ignores a name that it lacks, so a mistyped one would pass in silence.
  void mention_unused_sizes(const report::Zoo& zoo) const {
    const auto mention_if_unused = [&](const std::string& name) {
      const auto takes_it = [&](const CheckResult& model) { return model.has_choice_for(name); };
      if (std::ranges::none_of(zoo.models, takes_it)) {
        tell(Severity::note, fmt::format("no model takes the size that is given for \"{}\"", name));
      }
    };
    const ShapeChoices given = shapes_.choices();
    std::ranges::for_each(given.dims | std::views::keys, mention_if_unused);
    std::ranges::for_each(given.inputs | std::views::keys, mention_if_unused);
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
  Gate gate_;
  std::string baseline_path_;
  ShapeOptions shapes_;
  std::string shapes_path_;
  std::vector<ShapeRule> shape_rules_;
  std::vector<std::string> ignored_;
  std::optional<double> timeout_;
  MemorySize memory_;
  OutputFile html_ = OutputFile::html();
  OutputFile junit_{{".xml"}};
  OutputFile csv_ = OutputFile::csv();
  OutputFile sarif_{.extensions = {".sarif"}, .signature = R"({"$schema":"https://json.schemastore.org/sarif)"};
  ResultsOptions results_;
};

}  // namespace

std::unique_ptr<Command> check_command() { return std::make_unique<Check>(); }

}  // namespace nir::cli
