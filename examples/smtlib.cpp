// Writes a model and a query as SMT-LIB, with exact numbers: `smtlib MODEL QUERY | z3 -in`.
// The formula is satisfiable if the model, as a function on real numbers, has the queried behaviour.
#include <cstddef>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include <nir/layers.hpp>
#include <nir/load.hpp>
#include <nir/problem.hpp>
#include <nir/vnnlib.hpp>

namespace {

using std::string;

string number(const nir::Number& value) {
  if (value.sign() < 0) return "(- " + number(-value) + ")";
  string text = value.fraction();
  const std::size_t slash = text.find('/');
  return slash == string::npos ? text + ".0" : "(/ " + text.replace(slash, 1, ".0 ") + ".0)";
}

string variable(nir::LayerId layer, std::size_t index) {
  return "v" + std::to_string(layer) + "_" + std::to_string(index);
}

string times(const nir::Number& factor, const string& value) { return " (* " + number(factor) + " " + value + ")"; }

std::vector<string> sums(const nir::layer::Affine& affine, std::size_t size) {
  if (!affine.is_certain() || (affine.relative_error > 0 && affine.divisors.empty())) {
    throw std::runtime_error("cannot handle this layer: rounded affine");
  }
  std::vector<string> rows(size, "(+ 0.0");
  for (const auto& [source, map] : affine.terms) {
    const nir::SparseMap sparse = nir::to_sparse(map);
    for (std::size_t row = 0; row < size; ++row) {
      for (std::size_t at = sparse.row_starts[row]; at < sparse.row_starts[row + 1]; ++at) {
        const auto [column, weight] = sparse.entries[at];
        rows[row] +=
            times(affine.divisors.empty() ? nir::Number(weight) : nir::Number(1) / nir::Number(affine.divisors[row]),
                  variable(source, column));
      }
    }
  }
  for (std::size_t row = 0; row < size; ++row) {
    rows[row] += " " + number(nir::Number(affine.bias.empty() ? 0 : affine.bias[row])) + ")";
  }
  return rows;
}

std::vector<string> definitions(const nir::Layer& layer) {
  if (const auto* affine = std::get_if<nir::layer::Affine>(&layer.operation)) return sums(*affine, layer.size);
  const auto* bend = std::get_if<nir::layer::Activation>(&layer.operation);
  if (bend == nullptr || (bend->curve != nir::Curve::relu && bend->curve != nir::Curve::leaky_relu)) {
    throw std::runtime_error("cannot handle this layer: " + string(kind_of(layer)));
  }
  std::vector<string> rows(layer.size, "(ite (>= ");
  for (std::size_t row = 0; row < layer.size; ++row) {
    const string z = variable(bend->source, row);
    const nir::Number slope(bend->curve == nir::Curve::relu ? 0 : bend->parameters[row]);
    rows[row].append(z).append(" 0.0) ").append(z).append(times(slope, z)).append(")");
  }
  return rows;
}

string at_most(const string& left, const string& right, bool strict) {
  return (strict ? " (< " : " (<= ") + left + " " + right + ")";
}

string formula(const nir::Query& query, const nir::Region& region, nir::LayerId output) {
  string text = "(and true";
  for (std::size_t index = 0; index < region.box.size(); ++index) {
    const nir::InputRange& range = region.box[index];
    text += at_most(number(range.lower), variable(nir::Network::input, index), range.lower_strict);
    text += at_most(variable(nir::Network::input, index), number(range.upper), range.upper_strict);
  }
  text += " (or false";
  for (const nir::Case& bad : region.cases) {
    text += " (and true";
    for (const std::uint32_t index : bad) {
      const nir::Constraint& constraint = query.constraints[index];
      string sum = "(+ 0.0";
      for (const auto& [input, factor] : constraint.inputs) sum += times(factor, variable(nir::Network::input, input));
      for (const auto& [element, factor] : constraint.outputs) sum += times(factor, variable(output, element));
      text += at_most(sum + ")", number(constraint.bound), constraint.strict);
    }
    text += " true)";
  }
  return text + "))";
}

}  // namespace

int main(int count, char** words) try {
  if (count != 3) throw std::runtime_error("usage: smtlib MODEL QUERY");
  const auto [graph, network, query] = nir::pose(nir::load(words[1]).graph, nir::read_query(words[2]));
  if (!query.products.empty()) throw std::runtime_error("cannot handle a query that multiplies variables");
  string text = "(set-logic QF_LRA)\n";
  for (nir::LayerId id = 0; id < network.layers().size(); ++id) {
    const std::vector<string> rows = id == nir::Network::input ? std::vector<string>() : definitions(network[id]);
    for (std::size_t index = 0; index < network[id].size; ++index) {
      text += "(declare-const " + variable(id, index) + " Real)\n";
      if (!rows.empty()) text += "(assert (= " + variable(id, index) + " " + rows[index] + "))\n";
    }
  }
  text += "(assert (or false";
  for (const nir::Region& region : query.regions) text += "\n  " + formula(query, region, network.output());
  std::cout << text << " false))\n(check-sat)\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
