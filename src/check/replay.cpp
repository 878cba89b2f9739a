#include "src/check/replay.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <nir/evaluator.hpp>
#include <nir/load.hpp>
#include <nir/test_data.hpp>
#include <nir/traversal.hpp>

#include "src/check/comparison.hpp"
#include "src/check/file_names.hpp"
#include "src/check/lint/rules.hpp"

namespace nir::checking {
namespace {

namespace fs = std::filesystem;

Error bad_test_data(std::string message) { return {Failure::unreadable, "bad-test-data", std::move(message)}; }

// For each value, whether it depends on a random operator.
std::vector<bool> random_values(const Graph& graph) {
  std::vector<bool> is_random(graph.values().size());
  for (const Node& node : graph.nodes()) {
    bool varies = draws_random_numbers(graph, node);
    for (const ValueId used : node.uses()) varies = varies || is_random[used.index];
    for (const ValueId output : node.outputs) is_random[output.index] = varies;
  }
  return is_random;
}

class Replay {
 public:
  Replay(const Model& model, const Store& store, const CheckOptions& options)
      : graph_(model.graph),
        defaults_(model.metadata.input_defaults),
        store_(store),
        evaluator_(graph_, {.seed = options.seed, .threads = options.threads, .stop = options.stop}),
        is_random_(random_values(graph_)) {}

  // An error for each output that differs.
  std::vector<Diagnostic> run(const fs::path& set, const Tolerance& tolerance) {
    const std::vector<Data> inputs = read_all(set, "input", graph_.inputs());
    const std::vector<Data> expected = read_all(set, "output", graph_.output_values());
    const std::vector<Data> computed = evaluator_.run(inputs);
    std::vector<Diagnostic> mismatches;
    for (std::size_t position = 0; position < expected.size(); ++position) {
      const Output& output = graph_.outputs()[position];
      const auto found = difference(computed[position], expected[position],
                                    is_random_[output.value.index] ? std::nullopt : std::optional(tolerance));
      if (!found) continue;
      mismatches.push_back(
          {.code = "output-mismatch", .message = fmt::format("output \"{}\" {}", output.name, *found)});
    }
    return mismatches;
  }

  bool has_random_outputs() const {
    return std::ranges::any_of(graph_.outputs(), [&](const Output& output) { return is_random_[output.value.index]; });
  }

 private:
  // Test data need not have it.
  bool is_state(const Output& output) const {
    return std::ranges::contains(defaults_ | std::views::keys, output.name, next_state_name);
  }

  std::vector<Data> read_all(const fs::path& set, std::string_view role, std::span<const ValueId> values) const {
    const std::vector<std::string> names = store_.list(set);
    const auto file_for = [&](std::size_t position) -> std::optional<std::string> {
      std::string plain = fmt::format("{}_{}.pb", role, position);
      if (std::ranges::contains(names, plain)) return plain;
      return std::ranges::contains(names, plain + ".gz") ? std::optional(plain + ".gz") : std::nullopt;
    };
    if (const auto extra = file_for(values.size())) {
      throw bad_test_data(fmt::format("it has {}, but the model has no such {}", *extra, role));
    }
    std::vector<Data> data;
    for (const ValueId value : values) {
      const auto name = file_for(data.size());
      if (!name && role == "output" && is_state(graph_.outputs()[data.size()])) break;
      if (!name && role == "input" && defaults_.contains(graph_.name(value))) {
        data.emplace_back(defaults_.at(graph_.name(value)));
        continue;
      }
      if (!name) {
        throw bad_test_data(fmt::format("it lacks {}_{}.pb, for \"{}\"", role, data.size(), graph_.name(value)));
      }
      data.push_back(decode_test_data(store_.read(set / *name).text(), graph_.type(value), *name));
    }
    return data;
  }

  const Graph& graph_;
  const std::map<std::string, Tensor>& defaults_;
  const Store& store_;
  Evaluator evaluator_;
  std::vector<bool> is_random_;
};

}  // namespace

bool replay(const Model& model, const Store& store, const fs::path& folder, const CheckOptions& options,
            CheckResult& result) {
  std::vector<std::string> sets = store.list(folder);
  const bool states_tolerance = std::ranges::contains(sets, "data.json");
  std::erase_if(sets,
                [&](const std::string& name) { return !is_test_data_set(name) || store.list(folder / name).empty(); });
  if (sets.empty()) return false;
  std::ranges::sort(sets, {}, [](const std::string& name) { return std::pair(name.size(), std::string_view(name)); });

  Replay replay(model, store, options);
  for (const std::string& set : sets) {
    std::vector<Diagnostic> faults;
    try {
      faults = replay.run(folder / set,
                          states_tolerance ? parse_tolerance(store.read(folder / "data.json").text()) : Tolerance());
    } catch (const Error& error) {
      if (error.failure() == Failure::unsupported && result.status == Status::ok) throw;
      faults = error.diagnostics();
    }
    for (Diagnostic& fault : faults) fault.message = fmt::format("{}: {}", set, fault.message);
    result.diagnostics.append_range(faults);
    if (faults.empty()) {
      ++result.replayed;
    } else {
      result.status = Status::mismatch;
    }
  }
  if (replay.has_random_outputs()) {
    result.diagnostics.push_back({.severity = Severity::note,
                                  .code = "random-output",
                                  .message = "outputs that are random were compared by type and shape alone"});
  }
  return true;
}

}  // namespace nir::checking
