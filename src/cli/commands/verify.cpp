#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <nir/vnnlib.hpp>

#include "src/cli/command.hpp"
#include "src/cli/console.hpp"
#include "src/cli/instance_list.hpp"
#include "src/report/verdict.hpp"

namespace nir::cli {
namespace {

class Verify final : public Command {
 public:
  Usage usage() override {
    return {.name = "verify",
            .purpose = "Prove a property of a model, or find a counterexample",
            .options = shapes_.after(region_.after(list_.after({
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
                {"--label K", &label_, "The class that must stay on top with --around; by default the point's"},
            }))),
            .examples = {"nir verify model.onnx property.vnnlib --timeout 60",
                         "nir verify model.onnx --around image.npy --radius 2/255 --clip 0:1",
                         "nir verify --instances instances.csv --csv results.csv"}};
  }

  Exit execute() override {
    check_usage();
    settings_.threads = threads;
    return list_.is_given() ? list_.run(shapes_, settings_, json, expected_) : verify_one();
  }

 private:
  void check_usage() const {
    const int models = (first_path_.empty() || !networks_.empty() ? 0 : 1) + (networks_.empty() ? 0 : 1);
    const int questions = (query_path().empty() ? 0 : 1) + region_.count();
    const int wanted = list_.is_given() ? 0 : 1;
    if (models != wanted || questions != wanted ||
        (!networks_.empty() && (first_path_.empty() || !second_path_.empty()))) {
      reject_usage(
          "give one of: MODEL QUERY; MODEL --around FILE --radius R; QUERY --network NAME=MODEL; --instances FILE");
    }
    if (label_ && region_.count() == 0) reject_usage("--label needs --around FILE");
    list_.check_usage();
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
    return meets_expectation(answer.result.verdict, expected_) ? Exit::done : Exit::failed;
  }

  std::string first_path_;
  std::string second_path_;
  std::vector<std::string> networks_;
  std::string expected_;
  std::optional<std::int64_t> label_;
  SearchSettings settings_;
  InstanceList list_;
  RegionOptions region_;
  ShapeOptions shapes_;
};

}  // namespace

std::unique_ptr<Command> verify_command() { return std::make_unique<Verify>(); }

}  // namespace nir::cli
