#include "src/report/layer_costs.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <span>
#include <string_view>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nir/load.hpp>
#include <nir/profile.hpp>

#include "src/report/describe.hpp"

namespace nir::report {
namespace {

// What keeps the table narrow. JSON and CSV have everything.
constexpr std::size_t longest_layer_name = 36;
constexpr std::size_t longest_formula = 44;

std::string types_text(const std::vector<Type>& types) {
  std::vector<std::string> texts;
  for (const Type& type : types) texts.push_back(to_string(type));
  return fmt::to_string(fmt::join(texts, " "));
}

bool is_long_formula(const Dim& amount) { return to_string(amount).size() > longest_formula; }

std::string amount_text(const Dim& amount, bool is_bytes) {
  if (amount == 0) return "";
  if (is_long_formula(amount)) return fmt::format("~{:.3g}{}", *estimate(amount), is_bytes ? " B" : "");
  if (is_bytes) return bytes_text(amount);
  return amount.is_number() ? grouped(*amount.number()) : to_string(amount);
}

Cell share_cell(std::optional<double> share) {
  constexpr double notable = 0.1;
  if (share.value_or(0) == 0) return right("");
  return right(*share < 0.001 ? "<0.1%" : fmt::format("{:.1f}%", 100 * *share),
               *share >= notable ? Tone::warning : Tone::faint);
}

Row cost_cells(Row row, const LayerRow& layer, bool with_shares = true) {
  const auto add = [&](std::string text, std::optional<double> share) {
    row.insert(row.end(), {right(std::move(text)), share_cell(with_shares ? share : std::nullopt)});
  };
  add(amount_text(layer.cost.parameters, false), layer.shares.parameters);
  add(amount_text(layer.cost.multiply_adds, false), layer.shares.multiply_adds);
  add(amount_text(layer.cost.activation_bytes, true), layer.shares.activations);
  if (layer.seconds) add(*layer.seconds > 0 ? fmt::format("{:.3f} ms", *layer.seconds * 1000) : "", layer.shares.time);
  return row;
}

Row cost_headings(std::initializer_list<Cell> leading, const LayerRow& total) {
  Row row(leading);
  for (const std::string_view heading : {"parameters", "multiply-adds", "activations", "time"}) {
    if (heading != "time" || total.seconds) row.insert(row.end(), {right(std::string(heading)), right("")});
  }
  for (Cell& cell : row) cell.tone = Tone::strong;
  return row;
}

bool costs_nothing(const LayerRow& layer) {
  return layer.cost.multiply_adds == 0 && layer.cost.activation_bytes == 0 && layer.seconds.value_or(0) == 0;
}

Cell layer_name(const std::string& name) { return {shortened(printable(name), longest_layer_name)}; }

std::string node_costs_text(const LayerTable& costs, const Style& style) {
  std::vector<Row> rows{cost_headings({{"node"}, {"operator"}, {"result"}}, costs.total)};
  for (const LayerRow& layer : costs.layers) {
    if (costs_nothing(layer)) continue;
    const std::string more = layer.outputs.size() > 1 ? fmt::format(" +{}", layer.outputs.size() - 1) : "";
    const std::string result = layer.outputs.empty() ? "" : printable(to_string(layer.outputs.front()));
    rows.push_back(cost_cells(
        {layer_name(layer.name), layer_name(layer.op), {shortened(result, longest_formula) + more, Tone::accent}},
        layer));
  }
  rows.push_back(cost_cells({{"total", Tone::strong}, {}, {}}, costs.total, /*with_shares=*/false));
  std::string text = table(rows, style);
  if (const std::int64_t hidden = std::ranges::count_if(costs.layers, costs_nothing); hidden > 0) {
    text += style.paint(Tone::faint, fmt::format("Not shown: {} on shapes or weights alone.", counted(hidden, "node")));
    text += '\n';
  }
  return text;
}

std::string module_costs_text(const LayerTable& costs, const Style& style) {
  std::vector<Row> rows{cost_headings({{"module"}, right("nodes")}, costs.total)};
  const auto count = [](const LayerRow& row) { return right(grouped(static_cast<std::int64_t>(row.nodes))); };
  for (const LayerRow& module : costs.modules) {
    rows.push_back(cost_cells(
        {module.name.empty() ? Cell{"(none)", Tone::faint} : layer_name(module.name), count(module)}, module));
  }
  rows.push_back(cost_cells({{"total", Tone::strong}, count(costs.total)}, costs.total, /*with_shares=*/false));
  return table(rows, style);
}

std::string cost_footnotes(const LayerCosts& costs, const Style& style) {
  const auto any_amount = [&](const auto& test) {
    return std::ranges::any_of(costs.table.layers, [&](const LayerRow& layer) {
      return test(layer.cost.multiply_adds) || test(layer.cost.activation_bytes);
    });
  };
  std::vector<std::string> notes;
  if (any_amount([](const Dim& amount) { return !amount.is_number() && !amount.is_unknown(); })) {
    notes.push_back(
        fmt::format("Shares, and figures after ~, take each open size as {}. --dim fixes one.", assumed_size));
  }
  if (any_amount([](const Dim& amount) { return amount.is_unknown(); })) {
    notes.emplace_back("Shares leave out the amounts that are unknown.");
  }
  if (costs.peak_bytes) {
    notes.push_back(fmt::format("The evaluator held at most {} of activations.", byte_size(*costs.peak_bytes)));
  }
  std::string text;
  for (const std::string& note : notes) text += style.paint(Tone::faint, note) + '\n';
  return text;
}

Json describe_types(const std::vector<Type>& types) {
  return Json::array_of(types, [](const Type& type) {
    Json::Object members = describe("", type);
    members.erase(members.begin());
    return members;
  });
}

Json::Object describe_cost(Json::Object members, const LayerRow& row) {
  Json::Object shares{{"parameters", row.shares.parameters},
                      {"multiply_adds", row.shares.multiply_adds},
                      {"activation_bytes", row.shares.activations}};
  members.insert(members.end(), {{"parameters", row.cost.parameters},
                                 {"parameter_bytes", row.cost.parameter_bytes},
                                 {"multiply_adds", describe(row.cost.multiply_adds)},
                                 {"activation_bytes", describe(row.cost.activation_bytes)}});
  if (row.seconds) {
    members.emplace_back("milliseconds", *row.seconds * 1000);
    shares.emplace_back("milliseconds", row.shares.time);
  }
  members.emplace_back("shares", std::move(shares));
  return members;
}

std::string csv_costs(const LayerRow& row) {
  const auto amount = [](const Dim& dim) {
    if (dim.is_unknown()) return std::string();
    return dim.is_number() ? to_string(dim) : csv_field(to_string(dim));
  };
  const auto real = [](std::optional<double> number) { return number ? fmt::format("{:.6g}", *number) : ""; };
  std::string line =
      fmt::format("{},{},{},{},{},{},{}", row.cost.parameters, row.cost.parameter_bytes, amount(row.cost.multiply_adds),
                  amount(row.cost.activation_bytes), real(row.shares.parameters), real(row.shares.multiply_adds),
                  real(row.shares.activations));
  if (row.seconds) line += fmt::format(",{},{}", real(*row.seconds * 1000), real(row.shares.time));
  return line + '\n';
}

}  // namespace

LayerCosts layer_costs(const Graph& graph, const LayerTableOptions& options) {
  return {.table = layer_table(graph, options), .only_modules = options.depth > 0};
}

LayerCosts profiled_costs(const Graph& graph, const std::vector<Data>& inputs, std::int64_t runs,
                          const EvaluatorOptions& evaluation, const LayerTableOptions& options) {
  ShapeChoices shapes;
  for (const auto& [input, data] : std::views::zip(graph.inputs(), inputs)) {
    const Type& type = graph.type(input);
    if (type.is_tensor() && !type.extents() && data.is_tensor()) {
      shapes.inputs[graph.name(input)] = data.tensor().extents();
    }
  }
  const Graph fixed = shapes.empty() ? graph : fix_shapes(graph, shapes);
  const Profile measured = profile(fixed, inputs, runs, evaluation);
  return {.table = layer_table(fixed, options, measured.seconds),
          .only_modules = options.depth > 0,
          .peak_bytes = measured.peak_bytes};
}

std::string summary(const LayerCosts& costs, const Style& style) {
  std::string text = costs.only_modules ? "" : node_costs_text(costs.table, style);
  if (!costs.table.modules.empty()) text += (text.empty() ? "" : "\n") + module_costs_text(costs.table, style);
  return text + cost_footnotes(costs, style);
}

Json::Object describe(const LayerCosts& costs) {
  const auto layer = [](const LayerRow& row) {
    return describe_cost({{"name", row.name},
                          {"operator", row.op},
                          {"module", row.module},
                          {"inputs", describe_types(row.inputs)},
                          {"outputs", describe_types(row.outputs)}},
                         row);
  };
  const auto module = [](const LayerRow& row) {
    return describe_cost({{"name", row.name}, {"nodes", row.nodes}}, row);
  };
  Json::Object members{{"layers", Json::array_of(costs.table.layers, layer)},
                       {"modules", Json::array_of(costs.table.modules, module)}};
  if (costs.peak_bytes) members.emplace_back("peak_activation_bytes", *costs.peak_bytes);
  return members;
}

std::string to_csv(const LayerCosts& costs) {
  std::string text = fmt::format(
      "{},parameters,parameter_bytes,multiply_adds,activation_bytes,parameters_share,multiply_adds_share,"
      "activation_bytes_share{}\n",
      costs.only_modules ? "module,nodes" : "name,operator,module,inputs,outputs",
      costs.table.total.seconds ? ",milliseconds,milliseconds_share" : "");
  for (const LayerRow& row : costs.only_modules ? costs.table.modules : costs.table.layers) {
    text += csv_field(row.name);
    text += costs.only_modules ? fmt::format(",{},", row.nodes)
                               : fmt::format(",{},{},{},{},", csv_field(row.op), csv_field(row.module),
                                             csv_field(types_text(row.inputs)), csv_field(types_text(row.outputs)));
    text += csv_costs(row);
  }
  return text;
}

std::string bytes_text(const Dim& bytes) {
  if (bytes.is_number()) return byte_size(*bytes.number());
  std::string formula = to_string(bytes);
  if (bytes.is_unknown()) return formula;
  return formula.contains(' ') && !formula.starts_with("max(") ? fmt::format("({}) B", formula) : formula + " B";
}

}  // namespace nir::report
