#include <algorithm>
#include <chrono>
#include <new>
#include <utility>

#include <fmt/format.h>
#include <nir/instances.hpp>
#include <nir/problem.hpp>
#include <nir/vnnlib.hpp>
#include <poll.h>

#include "src/check/batch/instance_files.hpp"
#include "src/check/batch/process.hpp"
#include "src/check/batch/wire.hpp"
#include "src/check/stamps.hpp"
#include "src/io/mapping.hpp"

namespace nir {
namespace checking {
namespace {

// The search stops by itself; reading a file does not.
constexpr double grace_seconds = 0.5;
constexpr int polling_milliseconds = 100;

// What the worker says, as it goes and at its end.
struct Update {
  Progress progress;
  std::vector<Diagnostic> warnings;
  std::vector<Stamp> stamps;
  bool is_last = false;
  InstanceResult result;
};

InstanceResult failed(const Error& error) { return {.reason = to_string(error.diagnostics().front())}; }

class Attempt {
 public:
  Attempt(const Instance& instance, const InstanceOptions& options) : instance_(instance), options_(options) {}

  InstanceResult run() const {
    ChildProcess worker(physical_memory(), [this](const ChildProcess::Send& send) {
      io::on_file_cut_short([&](const Error& error) { send(pack(Update{.is_last = true, .result = failed(error)})); });
      send(pack(Update{.is_last = true, .result = verify_or_explain(send)}));
    });
    Sources sources;
    InstanceResult result = wait_for(worker, sources);
    result.sources = std::move(sources);
    result.model = instance_.model;
    result.query = instance_.query;
    result.seconds = elapsed();
    return result;
  }

 private:
  double elapsed() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

  InstanceResult wait_for(ChildProcess& worker, Sources& sources) const {
    std::string received;
    Progress progress;
    while (!options_.search.stop.stop_requested()) {
      pollfd pipe{.fd = worker.descriptor(), .events = POLLIN, .revents = 0};
      if (poll(&pipe, 1, polling_milliseconds) > 0 && !worker.receive(received)) {
        return {.reason = "the process verifying it " + worker.stop()};
      }
      for (const Update& update : unpack_all<Update>(received)) {
        if (options_.on_warning) std::ranges::for_each(update.warnings, options_.on_warning);
        sources.stamps.append_range(update.stamps);
        if (update.is_last) return update.result;
        progress = update.progress;
      }
      if (instance_.timeout && elapsed() > *instance_.timeout + grace_seconds) {
        return {.verdict = Verdict::timed_out, .domains = progress.domains};
      }
      if (options_.search.on_progress) options_.search.on_progress(progress);
    }
    return {.verdict = Verdict::unknown, .reason = "it was interrupted", .domains = progress.domains};
  }

  // The rest runs in the worker.
  InstanceResult verify_or_explain(const ChildProcess::Send& send) const {
    try {
      return load_and_verify(send);
    } catch (const Error& error) {
      return failed(error);
    } catch (const std::bad_alloc&) {
      return {.reason = "out of memory"};
    }
  }

  InstanceResult load_and_verify(const ChildProcess::Send& send) const {
    const auto warn = [&](const Diagnostic& warning) { send(pack(Update{.warnings = {warning}})); };
    const Stamping stamping([&](const Stamp& stamp) { send(pack(Update{.stamps = {stamp}})); });
    Query query = read_query(locate(instance_, instance_.query), QueryForm::compact);
    if (query.regions.empty()) {
      warn({.severity = Severity::warning,
            .message = fmt::format("\"{}\" is vacuous: its bounds contradict each other", instance_.query)});
    }
    std::vector<std::string> paths = model_paths(query, instance_.model);
    for (std::string& path : paths) path = locate(instance_, path);
    const Problem problem =
        pose(load_as_functions(paths, {.shapes = options_.shapes, .map_files = true}, warn), std::move(query));

    VerifyOptions search = options_.search;
    search.timeout = instance_.timeout.transform(
        [this](double seconds) { return std::chrono::duration<double>(std::max(seconds - elapsed(), 0.0)); });
    search.on_progress = [&](const Progress& progress) { send(pack(Update{.progress = progress})); };
    const VerifyResult found = verify(problem.graph, problem.network, problem.query, search);
    stamping.require_unchanged();
    return {.verdict = found.verdict,
            .reason = found.reason,
            .arithmetic = std::string(arithmetic_of(found, problem.graph)),
            .runtimes = found.runtimes,
            .domains = found.progress.domains};
  }

  const Instance& instance_;
  const InstanceOptions& options_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace
}  // namespace checking

InstanceResult verify_instance(const Instance& instance, const InstanceOptions& options) {
  return checking::Attempt(instance, options).run();
}

}  // namespace nir
