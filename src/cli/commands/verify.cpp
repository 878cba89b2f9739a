#include <algorithm>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <nir/file.hpp>
#include <nir/vnnlib.hpp>
#include <nir/zoo.hpp>

#include "src/cli/command.hpp"
#include "src/cli/console.hpp"
#include "src/cli/instances.hpp"
#include "src/report/verdict.hpp"

namespace nir::cli {
namespace {

class Verify final : public Command {
 public:
  Usage usage() override {
    return {.name = "verify",
            .purpose = "Prove a property of a model, or find a counterexample",
            .options = shapes_.after(region_.after({
                {"MODEL", &first_path_, "An ONNX file, which may be gzipped"},
                {"QUERY", &second_path_, "The bad behaviour, in VNN-LIB 1.0 or 2.0"},
                {"--timeout SECONDS", &settings_.timeout, "Give up after this long, loading included"},
                {.synopsis = "--expect",
                 .target = &expected_,
                 .help = "Exit with 1 on any other verdict",
                 .choices = {"sat", "unsat", "unknown", "timed-out"}},
                {.synopsis = "--arithmetic",
                 .target = &settings_.arithmetic,
                 .help = "Overrides what the query declares. Only real is supported",
                 .choices = {"real", "float32"}},
                {"--network NAME=MODEL", &networks_, "Instead of MODEL: the model of the network that QUERY declares"},
                {"--instances FILE", &list_path_, "Verify each row of a list of model,query,timeout"},
                {"--csv FILE", &csv_path_, "Write the results of --instances to this file"},
                {"--label K", &label_, "The class that must stay on top with --around; by default the point's"},
            })),
            .examples = {"nir verify model.onnx property.vnnlib --timeout 60",
                         "nir verify model.onnx --around image.npy --radius 2/255 --clip 0:1",
                         "nir verify --instances instances.csv --csv results.csv"}};
  }

  Exit execute() override {
    check_usage();
    settings_.threads = threads;
    return list_path_.empty() ? verify_one() : verify_list();
  }

 private:
  void check_usage() const {
    const int models = (first_path_.empty() || !networks_.empty() ? 0 : 1) + (networks_.empty() ? 0 : 1);
    const int questions = (query_path().empty() ? 0 : 1) + region_.count();
    const int wanted = list_path_.empty() ? 1 : 0;
    if (models != wanted || questions != wanted ||
        (!networks_.empty() && (first_path_.empty() || !second_path_.empty()))) {
      reject_usage(
          "give one of: MODEL QUERY; MODEL --around FILE --radius R; QUERY --network NAME=MODEL; --instances FILE");
    }
    if (label_ && region_.count() == 0) reject_usage("--label needs --around FILE");
    if (!csv_path_.empty()) check_csv_path();
  }

  // Before the run, which may be long.
  void check_csv_path() const {
    namespace fs = std::filesystem;
    if (list_path_.empty()) reject_usage("--csv needs --instances FILE");
    std::error_code missing;
    if (fs::equivalent(csv_path_, list_path_, missing)) {
      reject_usage("the results would replace the list " + list_path_);
    }
    if (has_model_name(csv_path_) || fs::path(csv_path_).filename().string().contains(".vnnlib")) {
      reject_usage(fmt::format("\"{}\" is a model's or a query's name, and no place for results", csv_path_));
    }
    if (!fs::is_directory(fs::absolute(csv_path_).parent_path(), missing) || fs::is_directory(csv_path_, missing)) {
      reject_usage(fmt::format("--csv must name a file in a folder that exists, not \"{}\"", csv_path_));
    }
  }

  const std::string& query_path() const { return networks_.empty() ? second_path_ : first_path_; }

  std::string model_path(const Query& query) const {
    if (networks_.empty()) return first_path_;
    if (query.networks.empty()) reject_usage("a VNN-LIB 1.0 query names no network; give MODEL QUERY");
    const std::string prefix = query.networks.front().name + '=';
    if (networks_.size() > 1 || !networks_.front().starts_with(prefix)) {
      reject_usage(fmt::format("the query declares one network, so give --network {}MODEL, once", prefix));
    }
    return networks_.front().substr(prefix.size());
  }

  Problem load_problem() const {
    Query query = query_path().empty() ? Query() : read_query(query_path());
    require_real_arithmetic(query, settings_);
    const Graph graph = shapes_.load_as_function(model_path(query)).graph;
    return query_path().empty() ? region_.pose_robustness(graph, label_) : pose(graph, std::move(query));
  }

  Exit verify_one() {
    const Stopwatch stopwatch;
    std::optional<Watchdog> watchdog(std::in_place, settings_.timeout, [&] {
      clear_progress();
      const VerifyResult given_up{.verdict = Verdict::unknown, .reason = "it was interrupted"};
      return announce({.result = Watchdog::interrupted() ? given_up : VerifyResult{.verdict = Verdict::timed_out},
                       .seconds = stopwatch.elapsed().count()});
    });
    settings_.stop = watchdog->stop();
    const Problem problem = load_problem();
    const VerifyResult result = search(problem, settings_, stopwatch);
    watchdog.reset();
    const std::optional<Witness>& witness = result.witness;
    return announce({.result = result, .graph = problem.graph, .seconds = stopwatch.elapsed().count()},
                    witness && !json ? format_witness(problem.query, witness->inputs, witness->outputs) : "");
  }

  Exit announce(const report::Answer& answer, const std::string& witness = {}) const {
    if (json) {
      print_json(describe(answer));
    } else {
      print(fmt::format("{}\n{}", to_string(answer.result.verdict), witness));
    }
    tell(explanation(answer, stderr_style()));
    return meets_expectation(answer.result.verdict) ? Exit::done : Exit::failed;
  }

  bool meets_expectation(Verdict verdict) const {
    if (expected_.empty() || expected_ == to_string(verdict)) return true;
    tell(Severity::error, fmt::format("expected {}, but the verdict is {}", expected_, to_string(verdict)));
    return false;
  }

  Exit verify_list() {
    std::vector<report::Instance> instances = read_instances(list_path_);
    const report::InstanceTable table(instances, stdout_style());
    const Watchdog watchdog;
    settings_.stop = watchdog.stop();
    Exit status = Exit::done;
    if (!json) print(table.heading());
    std::size_t done = 0;
    while (done < instances.size() && !Watchdog::interrupted()) {
      report::Instance& instance = instances[done++];
      run_instance(instance, std::filesystem::path(list_path_).parent_path(), shapes_, settings_);
      if (!json) print(table.row(instance));
      if (!instance.verdict) {
        status = Exit::refused;
        tell(Severity::error, instance.reason);
      } else if (!meets_expectation(*instance.verdict)) {
        status = std::max(status, Exit::failed);
      }
    }
    if (done < instances.size()) {
      tell(Severity::warning, fmt::format("interrupted after {} of {} instances", done, instances.size()));
      if (!expected_.empty()) status = std::max(status, Exit::failed);
      instances.resize(done);
    }
    print(json ? to_string(report::describe(instances)) + '\n' : '\n' + report::totals(instances));
    if (!csv_path_.empty()) io::write_file(csv_path_, report::to_csv(instances));
    return status;
  }

  std::string first_path_;
  std::string second_path_;
  std::vector<std::string> networks_;
  std::string list_path_;
  std::string csv_path_;
  std::string expected_;
  std::optional<std::int64_t> label_;
  SearchSettings settings_;
  RegionOptions region_;
  ShapeOptions shapes_;
};

}  // namespace

std::unique_ptr<Command> verify_command() { return std::make_unique<Verify>(); }

}  // namespace nir::cli
