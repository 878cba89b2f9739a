#include <algorithm>
#include <exception>
#include <functional>
#include <new>
#include <utility>

#include <nir/check.hpp>
#include <nir/declarations.hpp>

#include "src/check/blockers.hpp"
#include "src/check/file_names.hpp"
#include "src/check/model_file.hpp"
#include "src/check/replay.hpp"
#include "src/check/shape_rules.hpp"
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

// Test data is replayed on the model as it is, since it may have other sizes than those that were chosen.
void run_model(const Model& open, const Model& fixed, const Store& store, const std::filesystem::path& folder,
               const CheckOptions& options, CheckResult& result) {
  const bool has_test_data = options.replay && replay(open.failure ? fixed : open, store, folder, options, result);
  if (options.run && !has_test_data) result.diagnostics.append_range(try_random_inputs(fixed.graph, options));
}

void examine(const Store& store, const std::filesystem::path& path, const CheckOptions& options, CheckResult& result) {
  const Model model = with_stale_shapes_as_faults(store.load(path, {}));
  result.opsets = model.metadata.opsets;
  result.operators = model.counts.operators;
  result.parameters = model.counts.parameters;
  const ShapeChoices shapes =
      model.failure == Failure::invalid ? ShapeChoices() : shapes_for(model.graph, options.shapes, result);
  // Some operators of TFLite can be read only once their sizes are known.
  const Model fixed = shapes.empty() ? model : with_stale_shapes_as_faults(store.load(path, shapes));
  result.diagnostics.append_range(fixed.diagnostics);
  result.diagnostics.append_range(lint(model));
  if (fixed.failure) {
    result.status = status_of(*fixed.failure);
  } else {
    record_failure(result, [&] { run_model(model, fixed, store, path.parent_path(), options, result); });
  }
  if (fixed.failure != Failure::invalid) list_blockers(fixed, result);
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
