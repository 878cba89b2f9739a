#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nir/diff.hpp>
#include <nir/file_attributes.hpp>
#include <nir/ops/structure.hpp>
#include <nir/traversal.hpp>

#include "src/review/diff/interface.hpp"
#include "src/review/diff/matching.hpp"
#include "src/review/diff/settings.hpp"
#include "src/review/diff/weights.hpp"

namespace nir {
namespace review {
namespace {

// Such as "operand W". The results of a node's bodies follow its own operands.
std::string role_of_operand(const std::vector<std::string>& roles, std::size_t slot) {
  return slot < roles.size() ? "operand " + roles[slot]
                             : fmt::format("result {} of its subgraphs", slot - roles.size());
}

// Compares each pair of a matching exactly, and lists what differs.
class Differ {
 public:
  Differ(const Model& first, const Model& second)
      : models_{&first, &second},
        inputs_(pair_ports(models_, Change::Subject::input)),
        outputs_(pair_ports(models_, Change::Subject::output)) {
    Vocabulary vocabulary;
    for (const std::size_t side : {0, 1}) {
      std::vector<std::size_t> labels(models_[side]->graph.inputs().size());
      for (std::size_t label = 0; label < inputs_.size(); ++label) {
        if (const std::optional<std::size_t> position = inputs_[label][side]) labels[*position] = label;
      }
      terms_[side] = terms_of(models_[side]->graph, labels, vocabulary);
      changes_of_[side].resize(terms_[side].terms.size());
    }
    std::vector<Both<Edge>> outputs;
    for (const Port& port : outputs_) {
      if (port[0] && port[1]) outputs.push_back(edges_of(port));
    }
    matching_ = match_terms(terms_, outputs);
    for (const std::size_t side : {0, 1}) trace_sources(side);
  }

  Diff run() && {
    compare_interfaces();
    diff_.changes.append_range(changes_of_metadata(models_[0]->metadata, models_[1]->metadata));
    for (TermId term = 0; term < terms_[0].terms.size(); ++term) note_if_alone(0, term);
    // In the second model's order.
    std::ranges::sort(matching_.pairs, {}, [](Both<TermId> pair) { return std::pair(pair[1], pair[0]); });
    auto pair = matching_.pairs.begin();
    for (TermId term = 0; term < terms_[1].terms.size(); ++term) {
      note_if_alone(1, term);
      for (; pair != matching_.pairs.end() && (*pair)[1] == term; ++pair) compare_nodes(*pair);
    }
    list_nodes();
    return std::move(diff_);
  }

 private:
  Both<Edge> edges_of(const Port& output) const {
    return {terms_[0].outputs[*output[0]], terms_[1].outputs[*output[1]]};
  }

  bool is_alone(std::size_t side, TermId term) const {
    return term != no_term && terms_[side][term].kind == Term::Kind::operation && !matching_.has_partner(side, term);
  }

  void trace_sources(std::size_t side) {
    for (TermId term = 0; term < terms_[side].terms.size(); ++term) {
      sources_[side].push_back(source_of(side, terms_[side].main_operand(term)));
    }
  }

  // What an operand comes from, past the nodes that only its model has.
  Edge source_of(std::size_t side, Edge edge) const {
    return is_alone(side, edge.term) && sources_[side][edge.term].term != no_term ? sources_[side][edge.term] : edge;
  }

  std::string name_of(std::size_t side, TermId term) const {
    return terms_[side][term].graph->label(*terms_[side][term].node);
  }

  std::string name_of(std::size_t side, Edge edge) const {
    if (edge.term == no_term) return "";
    const Term& term = terms_[side][edge.term];
    return term.graph->name(term.node->outputs[edge.result]);
  }

  // With their operators, since the names alone may be the same.
  Change::Detail other_operand(std::string role, Both<Edge> edges) const {
    const auto text = [&](std::size_t side) -> std::string {
      if (edges[side].term == no_term) return "";
      return fmt::format("{} ({})", name_of(side, edges[side]), terms_[side][edges[side].term].node->op.name());
    };
    return {.what = std::move(role), .first = text(0), .second = text(1)};
  }

  std::size_t add(Change change) {
    diff_.changes.push_back(std::move(change));
    return diff_.changes.size() - 1;
  }

  void compare_interfaces() {
    for (const Port& port : inputs_) {
      Change change = change_of_port(models_, Change::Subject::input, port);
      if (change.details.empty()) continue;
      const std::size_t position = add(std::move(change));
      for (const std::size_t side : {0, 1}) {
        if (port[side]) changes_of_[side][terms_[side].inputs[*port[side]]].push_back(position);
      }
    }
    for (const Port& port : outputs_) {
      Change change = change_of_port(models_, Change::Subject::output, port);
      if (port[0] && port[1]) {
        const Both<Edge> edges = edges_of(port);
        const Change reader{.second = change.second, .op = "output", .affects_results = true};
        if (!compare_operands(edges, reader, no_term)) {
          change.details.push_back(other_operand("value", edges));
          change.affects_results = true;
        }
      }
      if (!change.details.empty()) add(std::move(change));
    }
  }

  void note_if_alone(std::size_t side, TermId id) {
    if (!is_alone(side, id)) return;
    const Term& term = terms_[side][id];
    Change change{.kind = side == 0 ? Change::Kind::removed : Change::Kind::added,
                  .op = qualified_name(term.node->op),
                  .affects_results = term.is_live};
    (side == 0 ? change.first : change.second) = name_of(side, id);
    std::vector<std::string> operands;
    for (const Edge edge : term.operands) operands.push_back(name_of(side, edge));
    Change::Detail& detail = change.details.emplace_back("operands");
    (side == 0 ? detail.first : detail.second) = fmt::to_string(fmt::join(operands, ", "));
    changes_of_[side][id].push_back(add(std::move(change)));
  }

  void compare_nodes(Both<TermId> pair) {
    const Term& first = terms_[0][pair[0]];
    const Term& second = terms_[1][pair[1]];
    if (first.kind != Term::Kind::operation && first.label == second.label) return;
    Change change{.first = name_of(0, pair[0]),
                  .second = name_of(1, pair[1]),
                  .op = qualified_name(second.node->op),
                  .affects_results = first.is_live && second.is_live};
    if (first.op != second.op) {
      change.details.push_back({.what = "operator", .first = qualified_name(first.node->op), .second = change.op});
    }
    if (first.label != second.label) {
      change.details.append_range(differing_entries({settings_of(*first.node), settings_of(*second.node)}));
    }
    const Node& wider = *(first.operands.size() > second.operands.size() ? first : second).node;
    std::optional<std::vector<std::string>> roles;
    for (std::size_t slot = 0; slot < std::max(first.operands.size(), second.operands.size()); ++slot) {
      const Both<Edge> edges{first.operand(slot), second.operand(slot)};
      if (compare_operands(edges, change, pair[1])) continue;
      if (!roles) roles = operand_roles(wider);
      change.details.push_back(other_operand(role_of_operand(*roles, slot), edges));
    }
    if (!change.details.empty()) changes_of_[1][pair[1]].push_back(add(std::move(change)));
  }

  // Whether the two are the same, but for changes that are told elsewhere: of weights, and of the nodes on the way.
  bool compare_operands(Both<Edge> edges, const Change& reader, TermId reading) {
    if (edges[0].term == no_term || edges[1].term == no_term) return edges[0].term == edges[1].term;
    const Both<Edge> sources{source_of(0, edges[0]), source_of(1, edges[1])};
    const Both<TermId> terms{sources[0].term, sources[1].term};
    if (!terms_[0].is_constant(sources[0]) || !terms_[1].is_constant(sources[1])) {
      return matching_.are_paired(terms) && sources[0].result == sources[1].result;
    }
    // Codes behind a new DequantizeLinear are not the old weight with other values.
    const bool is_direct = terms == Both<TermId>{edges[0].term, edges[1].term};
    if (!is_direct && terms_[0][terms[0]].tensor().type() != terms_[1][terms[1]].tensor().type()) return false;
    if (const std::optional<std::size_t> position = compare_weights(terms)) {
      Change& change = diff_.changes[*position];
      if (change.op.empty()) change.op = reader.op;
      if (change.readers.empty() || change.readers.back() != reader.second) change.readers.push_back(reader.second);
      change.affects_results = change.affects_results || reader.affects_results;
      if (reading != no_term) changes_of_[1][reading].push_back(*position);
    }
    return true;
  }

  // The position of their change, if they differ. Each pair is read once.
  std::optional<std::size_t> compare_weights(Both<TermId> pair) {
    const auto [known, is_new] = weights_.try_emplace(pair);
    const Tensor& first = terms_[0][pair[0]].tensor();
    const Tensor& second = terms_[1][pair[1]].tensor();
    if (!is_new || have_equal_bits(first, second)) return known->second;
    Change change{.subject = Change::Subject::weight,
                  .first = name_of(0, Edge{.term = pair[0]}),
                  .second = name_of(1, Edge{.term = pair[1]}),
                  .delta = delta_between(first, second)};
    // A small tensor shows its elements too.
    const Both<std::string> texts{to_string(AttributeValue(first)), to_string(AttributeValue(second))};
    if (texts[0] != texts[1]) change.details.push_back({.what = "value", .first = texts[0], .second = texts[1]});
    return known->second = add(std::move(change));
  }

  void list_nodes() {
    for (const auto [node, term] : terms_[0].nodes) {
      if (!matching_.has_partner(0, term)) diff_.nodes.push_back({.first = node, .changes = changes_of_[0][term]});
    }
    for (const auto [node, term] : terms_[1].nodes) {
      const TermId partner = matching_.partners[1][term];
      diff_.nodes.push_back({.first = partner == no_term ? nullptr : terms_[0][partner].node,
                             .second = node,
                             .changes = changes_of_[1][term]});
    }
  }

  Both<const Model*> models_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  Both<Terms> terms_;
  Matching matching_;
  Both<std::vector<Edge>> sources_;
  Both<std::vector<std::vector<std::size_t>>> changes_of_;
  std::map<Both<TermId>, std::optional<std::size_t>> weights_;
  Diff diff_;
};

// A rejected node has lost its attributes, so nothing could be said of it.
void require_whole(const Model& model) {
  visit_nodes(model.graph, [&](const Graph&, const Node& node) {
    if (!node.op.is<op::Invalid>()) return;
    throw Error(model.failure.value_or(Failure::invalid),
                model.diagnostics.empty() ? unrunnable_nodes(model.graph) : model.diagnostics);
  });
}

}  // namespace
}  // namespace review

bool Diff::affects_results() const { return std::ranges::any_of(changes, &Change::affects_results); }

Diff diff(const Model& first, const Model& second) {
  review::require_whole(first);
  review::require_whole(second);
  Diff found = review::Differ(first, second).run();
  found.warnings = review::unread_settings(second.graph);
  return found;
}

std::string_view to_string(Change::Subject subject) {
  constexpr std::array names{"input", "output", "opset", "metadata", "node", "weight"};
  return names.at(std::to_underlying(subject));
}

std::string_view to_string(Change::Kind kind) {
  constexpr std::array names{"added", "removed", "changed"};
  return names.at(std::to_underlying(kind));
}

}  // namespace nir
