#include "src/check/shape_rules.hpp"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>
#include <nir/builder.hpp>

#include "src/check/json.hpp"
#include "src/io/file.hpp"

namespace nir {
namespace checking {
namespace {

bool is_meant_for(const ShapeRule& rule, const std::filesystem::path& model) {
  const std::filesystem::path pattern = std::filesystem::path(rule.models).lexically_normal();
  const std::filesystem::path path = model.lexically_normal();
  return rule.models.empty() || pattern == path || fnmatch(pattern.c_str(), path.c_str(), 0) == 0;
}

Graph inputs_alone(const Graph& graph) {
  Builder builder;
  for (const ValueId input : graph.inputs()) builder.input(graph.name(input), graph.type(input));
  return builder.finish();
}

// Each size of a symbol, and each shape of an input, by itself.
std::vector<ShapeChoices> taken_apart(const ShapeChoices& shapes) {
  std::vector<ShapeChoices> parts;
  for (const auto& choice : shapes.dims) parts.push_back({.dims = {choice}});
  for (const auto& choice : shapes.inputs) parts.push_back({.inputs = {choice}});
  return parts;
}

// Adds a choice for a name that has none yet, or says why it does not fit.
std::optional<Diagnostic> add_choice(const Graph& inputs, const ShapeChoices& choice, ShapeChoices& chosen) {
  ShapeChoices wanted = chosen;
  wanted.dims.insert_range(choice.dims);
  wanted.inputs.insert_range(choice.inputs);
  try {
    fix_shapes(inputs, wanted);
  } catch (const Error& error) {
    return error.diagnostics().front();
  }
  chosen = std::move(wanted);
  return std::nullopt;
}

std::int64_t size_from(const Document& size) {
  if (!size.is_number_unsigned() || size.get<std::int64_t>() < 0) {
    throw Document::other_error::create(0, "no size", &size);
  }
  return size.get<std::int64_t>();
}

ShapeRule rule_from(const std::string& models, const Document& entry) {
  ShapeRule rule{.models = models};
  for (const auto& [kind, choices] : entry.get_ref<const Document::object_t&>()) {
    if (kind != "dims" && kind != "shapes") throw Document::other_error::create(0, "no such member", &entry);
    for (const auto& [name, sizes] : choices.get_ref<const Document::object_t&>()) {
      if (kind == "dims") {
        rule.shapes.dims[name] = size_from(sizes);
        continue;
      }
      Extents& extents = rule.shapes.inputs[name];
      for (const Document& size : sizes.get_ref<const Document::array_t&>()) extents.push_back(size_from(size));
    }
  }
  return rule;
}

}  // namespace

ShapeChoices shapes_for(const Graph& graph, std::span<const ShapeRule> rules, CheckResult& result) {
  ShapeChoices chosen;
  if (rules.empty()) return chosen;
  const Graph inputs = inputs_alone(graph);
  // From the last rule to the first, so that a choice which a later one contradicts is the one left out.
  for (const ShapeRule& rule : rules | std::views::reverse) {
    if (!is_meant_for(rule, result.path)) continue;
    ShapeChoices own;
    for (const ShapeChoices& choice : taken_apart(rule.shapes)) {
      std::optional<Diagnostic> misfit = add_choice(inputs, choice, own);
      if (!misfit) {
        add_choice(inputs, choice, chosen);
      } else if (!rule.models.empty() || misfit->code != "unknown-name") {
        misfit->severity = rule.models.empty() ? Severity::note : Severity::warning;
        result.diagnostics.push_back(std::move(*misfit));
      }
    }
  }
  if (!chosen.empty()) {
    result.diagnostics.push_back(
        {.severity = Severity::note, .code = "fixed-shapes", .message = "it is checked with " + choices_text(chosen)});
  }
  return chosen;
}

std::string choices_text(const ShapeChoices& shapes) {
  std::vector<std::string> parts;
  for (const auto& [name, size] : shapes.dims) parts.push_back(fmt::format("{}={}", name, size));
  for (const auto& [name, extents] : shapes.inputs) {
    parts.push_back(fmt::format("{}=[{}]", name, fmt::join(extents, ",")));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace checking

bool CheckResult::has_choice_for(std::string_view name) const {
  return std::ranges::any_of(diagnostics, [&](const Diagnostic& note) {
    return note.code == "fixed-shapes" && note.message.contains(fmt::format(" {}=", name));
  });
}

std::vector<ShapeRule> read_shape_rules(const std::filesystem::path& path) {
  using checking::Document;
  try {
    const Document file = Document::parse(io::read_file(path).text());
    std::vector<ShapeRule> rules;
    for (const auto& [models, entry] : file.get_ref<const Document::object_t&>()) {
      rules.push_back(checking::rule_from(models, entry));
    }
    return rules;
  } catch (const Document::exception&) {
    throw Error(Failure::usage, "bad-shape-choice",
                fmt::format(R"("{}" must be JSON such as {})", path.string(),
                            R"({"zoo/vad/*": {"dims": {"N": 1}, "shapes": {"audio": [1, 512]}}})"));
  }
}

}  // namespace nir
