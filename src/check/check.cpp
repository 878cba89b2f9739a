#include <algorithm>
#include <exception>
#include <functional>
#include <new>
#include <set>
#include <utility>

#include <nir/check.hpp>
#include <nir/lower.hpp>
#include <nir/ops/structure.hpp>
#include <nir/traversal.hpp>

#include "src/check/file_names.hpp"
#include "src/check/model_file.hpp"
#include "src/check/replay.hpp"
#include "src/check/trial.hpp"

namespace nir {
namespace checking {
namespace {

Status status_of(Failure failure) {
  if (failure == Failure::invalid) return Status::invalid;
  return failure == Failure::unsupported ? Status::unsupported : Status::unreadable;
}

// Turns what `work` throws into the result's status.
void record_failure(CheckResult& result, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    result.status = status_of(error.failure());
    result.diagnostics.append_range(error.diagnostics());
  } catch (const std::bad_alloc&) {
    result.status = Status::crashed;
    result.diagnostics.push_back({.code = "out-of-memory", .message = "checking it needs more memory than is allowed"});
  } catch (const std::exception& error) {
    result.status = Status::crashed;
    result.diagnostics.push_back({.code = "internal-error", .message = error.what()});
  }
}

// Diagnostics name an operator without its domain, and the file's counts with it.
std::string counted_name(const CheckResult& result, const std::string& op) {
  if (result.operators.contains(op)) return op;
  for (const auto& [name, count] : result.operators) {
    if (name.ends_with('.' + op)) return name;
  }
  return op;
}

// What the verifier cannot even take apart is no fault of the model.
std::vector<Diagnostic> obstacles_to_verifying(const Graph& graph) {
  try {
    return obstacles(graph);
  } catch (const Error& error) {
    return error.diagnostics();
  }
}

void list_blockers(const Model& model, CheckResult& result) {
  std::set<std::string> blockers;
  for (const auto& [name, count] : unknown_operators(model.graph)) blockers.insert(name);
  for (const Diagnostic& diagnostic : result.diagnostics) {
    if (diagnostic.code == "unsupported-feature" && !diagnostic.op.empty()) {
      blockers.insert(counted_name(result, diagnostic.op));
    }
  }
  result.blocks_running.assign_range(blockers);

  const std::vector<Diagnostic> found = obstacles_to_verifying(model.graph);
  std::set<std::string> obstructing;
  for (const Diagnostic& obstacle : found) {
    if (!obstacle.op.empty() && obstacle.op != op::Input::schema.name) obstructing.insert(obstacle.op);
  }
  for (const std::string& op : obstructing) blockers.insert(counted_name(result, op));
  result.blocks_verifying.assign_range(blockers);
  result.verifiable = !model.failure && found.empty();
}

void examine(const Store& store, const std::filesystem::path& path, const CheckOptions& options, CheckResult& result) {
  const Model model = store.load(path);
  result.diagnostics = model.diagnostics;
  result.opsets = model.metadata.opsets;
  result.operators = model.counts.operators;
  result.parameters = model.counts.parameters;
  result.diagnostics.append_range(lint(model));
  if (model.failure) {
    result.status = status_of(*model.failure);
  } else {
    record_failure(result, [&] {
      const bool has_test_data = options.replay && replay(model.graph, store, path.parent_path(), options, result);
      if (options.run && !has_test_data) result.diagnostics.append_range(try_random_inputs(model.graph, options));
    });
  }
  if (model.failure != Failure::invalid) list_blockers(model, result);
}

}  // namespace

ModelFile::ModelFile(const std::filesystem::path& path, io::Access access, const Stamping::Listener& on_stamp)
    : path_(path.string()), stamping_([this, on_stamp](const Stamp& stamp) {
        sources_.stamps.push_back(stamp);
        if (on_stamp) on_stamp(stamp);
      }) {
  CheckResult opening{.path = path_};
  record_failure(opening, [&] {
    store_ = is_bundle(path_) ? open_bundle(path, access) : open_on_disk(path, access, stamping_);
    models_ = store_->models();
  });
  if (opening.status != Status::ok) failure_ = std::move(opening);
}

std::string ModelFile::title(std::size_t model) const {
  return size() == 1 ? path_ : path_ + '/' + models_.at(model).string();
}

CheckResult ModelFile::check(std::size_t model, const CheckOptions& options) {
  CheckResult result = failure_.value_or(CheckResult{.path = title(model)});
  if (!failure_) record_failure(result, [&] { examine(*store_, models_.at(model), options, result); });
  CheckResult spoiled{.path = result.path};
  record_failure(spoiled, [&] { stamping_.require_unchanged(); });
  if (spoiled.status != Status::ok) result = std::move(spoiled);
  result.sources = sources_;
  std::ranges::stable_sort(result.diagnostics, std::greater(), &Diagnostic::severity);
  return result;
}

}  // namespace checking

std::string_view to_string(Status status) {
  constexpr std::array names{"ok", "invalid", "unsupported", "unreadable", "mismatch", "timeout", "crashed"};
  static_assert(names.size() == all_statuses.size());
  return names.at(std::to_underlying(status));
}

std::int64_t CheckResult::count(Severity severity) const {
  return std::ranges::count(diagnostics, severity, &Diagnostic::severity);
}

std::size_t CheckResult::ignore(std::string_view code) {
  return std::erase_if(diagnostics, [&](const Diagnostic& diagnostic) {
    return diagnostic.severity != Severity::error && diagnostic.code == code;
  });
}

std::vector<CheckResult> check(const std::filesystem::path& file, const CheckOptions& options) {
  checking::ModelFile models(file, io::Access::copy);
  std::vector<CheckResult> results;
  for (std::size_t model = 0; model < models.size(); ++model) {
    results.push_back(models.check(model, options));
    if (options.stop.stop_requested()) throw Error(Failure::unsupported, "stopped", "the check was stopped");
  }
  return results;
}

}  // namespace nir
