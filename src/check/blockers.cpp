#include "src/check/blockers.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <nir/lower.hpp>
#include <nir/traversal.hpp>

namespace nir::checking {
namespace {

struct Cause {
  std::string_view phrase;  // of the message
  std::string_view name;    // in which {} is the operator
};

constexpr auto causes = std::to_array<Cause>({
    {"is stored sparsely", "sparse weights"},
    {"keeps its value from one run to the next", "state between runs"},
    {"quantized in blocks", "quantization in blocks"},
    {"the last that nir knows", "a newer opset"},
    {"draws random numbers", "random numbers"},
    {"holds NaN", "non-finite weights"},
    {"holds infinity", "non-finite weights"},
    {"must be a tensor of numbers", "inputs or outputs that are not numbers"},
    {"decides where elements go", "{} with computed indices"},
    {"not a stored constant", "{} with computed parameters"},
    {"must be a constant", "{} with computed parameters"},
    {"no bound on the rounding", "the rounding of {}"},
    {"cannot bound the rounding", "the rounding of {}"},
});

// A message about a type names it after one of these.
constexpr auto before_type =
    std::to_array<std::string_view>({"but is ", "but this gives ", "but not ", "rounding to ", "cannot read its type, ",
                                     "cannot multiply ", "cannot rescale "});

// Where one of these is refused, that is the operator's doing.
constexpr auto common_types = std::to_array<std::string_view>({"float32", "int8", "uint8", "int32", "int64", "bool"});

// Diagnostics name an operator without its domain, and the file's counts with it.
std::string counted_name(const CheckResult& result, const std::string& op) {
  if (result.operators.contains(op)) return op;
  for (const auto& [name, count] : result.operators) {
    if (name.ends_with('.' + op)) return name;
  }
  return op;
}

// A name from the model must not pass for nir's own words.
std::string without_names(std::string_view message) {
  const std::size_t last = message.rfind('"');
  if (last == std::string_view::npos) return std::string(message);
  return fmt::format("{}{}", message.substr(0, message.find('"')), message.substr(last + 1));
}

std::string type_in(std::string_view message) {
  for (const std::string_view phrase : before_type) {
    const std::size_t start = message.rfind(phrase);
    if (start == std::string_view::npos) continue;
    const std::string_view rest = message.substr(start + phrase.size());
    std::string word(rest.substr(0, rest.find_first_of(" ,;[")));
    // TFLite's schema has them in capitals.
    for (char& letter : word) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    if (element_type_named(word)) return word;
  }
  return {};
}

std::string blocker_of(const CheckResult& result, const Diagnostic& diagnostic) {
  const std::string op = counted_name(result, diagnostic.op);
  const std::string message = without_names(diagnostic.message);
  for (const Cause& cause : causes) {
    if (message.contains(cause.phrase)) return fmt::format(fmt::runtime(cause.name), op);
  }
  const std::string type = type_in(message);
  if (type.empty()) return op.empty() ? diagnostic.code : op;
  return std::ranges::contains(common_types, type) && !op.empty() ? fmt::format("{} on {}", op, type) : type;
}

// What the verifier cannot even take apart is no fault of the model.
std::vector<Diagnostic> hindrances_to_bounding(const Graph& graph) {
  try {
    std::vector<Diagnostic> found = obstacles(graph);
    found.append_range(opaque_nodes(graph));
    return found;
  } catch (const Error& error) {
    return error.diagnostics();
  }
}

}  // namespace

bool says_unsupported(const Diagnostic& diagnostic) {
  if (diagnostic.severity != Severity::warning) return diagnostic.severity == Severity::error;
  return diagnostic.code.starts_with("unsupported-") || diagnostic.code == "newer-opset" ||
         diagnostic.code == "limit-exceeded";
}

void list_blockers(const Model& model, CheckResult& result) {
  std::set<std::string> blockers;
  for (const auto& [name, count] : unknown_operators(model.graph)) blockers.insert(name);
  for (const Diagnostic& diagnostic : result.diagnostics) {
    if (result.status != Status::unsupported || !says_unsupported(diagnostic)) continue;
    blockers.insert(diagnostic.code == "unsupported-operator" ? counted_name(result, diagnostic.op)
                                                              : blocker_of(result, diagnostic));
  }
  result.blocks_running.assign_range(blockers);

  // Behind a node that cannot be run, types and constants are unknown, so other nodes would take the blame.
  if (!model.failure) {
    std::vector<Diagnostic> found = hindrances_to_bounding(model.graph);
    if (std::ranges::contains(result.diagnostics, "non-finite-weight", &Diagnostic::code)) {
      found.append_range(non_finite_weights(model.graph));
    }
    for (const Diagnostic& hindrance : found) blockers.insert(blocker_of(result, hindrance));
  }
  result.blocks_verifying.assign_range(blockers);
  result.verifiable = !model.failure && blockers.empty();
}

}  // namespace nir::checking
