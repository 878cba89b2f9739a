#include "src/verify/bounds/forward/stages.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <utility>

#include "src/verify/network/ball_product.hpp"
#include "src/verify/network/entries.hpp"
#include "src/verify/network/map_algebra.hpp"
#include "src/verify/network/traversal.hpp"

namespace nir::verifier::forward {
namespace {

const layer::Affine* affine_at(const Network& network, LayerId id) {
  return std::get_if<layer::Affine>(&network[id].operation);
}

const layer::Activation* relu_at(const Network& network, LayerId id) {
  const auto* activation = std::get_if<layer::Activation>(&network[id].operation);
  return activation != nullptr && activation->curve == Curve::relu ? activation : nullptr;
}

bool only_adds(const layer::Affine* affine) {
  return affine != nullptr && affine->bias.empty() && affine->relative_error == 0 &&
         std::ranges::all_of(affine->terms,
                             [](const auto& term) { return std::holds_alternative<SparseMap>(term.map); });
}

struct Summand {
  LayerElement element;
  double weight = 0;
};

/// Nothing unless the row has two entries.
std::optional<std::array<Summand, 2>> two_summands(const layer::Affine& affine, std::size_t row) {
  std::array<Summand, 2> found;
  std::size_t count = 0;
  for (const layer::Affine::Term& term : affine.terms) {
    for_each_entry(std::get<SparseMap>(term.map), row, [&](std::size_t column, double weight) {
      found[count++ % 2] = {{static_cast<std::uint32_t>(term.source), static_cast<std::uint32_t>(column)}, weight};
    });
  }
  return count == 2 ? std::optional(found) : std::nullopt;
}

class Planner {
 public:
  explicit Planner(const Network& network)
      : network_(network), readers_(network.layers().size()), is_read_(readers_.size()), gains_(readers_.size()) {
    const std::vector<LayerId> last = last_readers(network);
    ++readers_[network.output()];
    for (LayerId id = 1; id < last.size(); ++id) {
      if (last[id] == 0) continue;
      if (const layer::Affine* affine = affine_at(network, id)) {
        for (const auto& term : affine->terms) ++readers_[term.source];
      } else {
        for (const LayerId source : sources_of(network[id])) ++readers_[source];
      }
    }
  }

  // From the output back, so that a layer's readers come first.
  std::deque<Stage> run() && {
    std::vector<bool> is_rectified(readers_.size());
    is_read_[Network::input] = is_read_[network_.output()] = true;
    gains_[network_.output()] = 1;
    for (LayerId id = network_.output(); id > 0; --id) {
      if (!is_read_[id]) continue;
      Stage& stage = stages_.emplace_front();
      stage.id = id;
      stage.gain = gains_[id];
      if (const auto* product = std::get_if<layer::Product>(&network_[id].operation)) {
        stage.operation = product;
        for (const LayerId source : sources_of(network_[id])) read(source, 1);
      } else if (const auto* activation = std::get_if<layer::Activation>(&network_[id].operation)) {
        stage.operation = activation;
        read(activation->source, 1);
        is_rectified[activation->source] = activation->curve == Curve::relu && readers_[activation->source] == 1;
      } else if (const std::optional<Extreme> extreme = as_extreme(id)) {
        stage.operation = *extreme;
        for (const auto& term : extreme->leads->terms) read(term.source, 1);
      } else if (affine_at(network_, id) == nullptr) {
        for (const LayerId source : sources_of(network_[id])) read(source, 1);  // It is opaque, and never taken.
      } else {
        Sum& sum = std::get<Sum>(stage.operation);
        sum.is_rectified = is_rectified[id];
        add(sum, *affine_at(network_, id));
      }
    }
    return std::move(stages_);
  }

 private:
  void read(LayerId source, double gain) {
    if (!is_read_[source]) stages_.front().last_read.push_back(source);
    is_read_[source] = true;
    gains_[source] += gain * stages_.front().gain;
  }

  std::optional<Extreme> as_extreme(LayerId id) const {
    const layer::Affine* winners = affine_at(network_, id);
    if (!only_adds(winners) || winners->terms.size() < 2) return {};
    const LayerId rectified = winners->terms.back().source;
    const layer::Activation* relu = relu_at(network_, rectified);
    if (relu == nullptr || !only_adds(affine_at(network_, relu->source))) return {};
    const Extreme extreme{.leads = affine_at(network_, relu->source), .winners = winners, .rectified = rectified};
    const auto fits = [&](std::size_t row) { return extreme.operands(row).has_value(); };
    return std::ranges::all_of(std::views::iota(0UZ, network_[id].size), fits) ? std::optional(extreme) : std::nullopt;
  }

  void add(Sum& sum, const layer::Affine& affine) {
    if (!affine.bias.empty()) sum.biases.push_back(&affine);
    sum.length += longest_sum(affine);
    for (const auto& [source, map] : affine.terms) {
      const layer::Affine* inner = affine_at(network_, source);
      if (inner != nullptr && readers_[source] == 1 && affine.relative_error == 0 && is_identity(map) &&
          !as_extreme(source)) {
        add(sum, *inner);
        continue;
      }
      std::vector<double> norms(row_count(map));
      add_row_norms(map, norms);
      const double total = std::reduce(norms.begin(), norms.end());
      const double mean = norms.empty() ? 0 : total / static_cast<double>(norms.size());
      // A total that is not finite stands for the largest too, which would hide a NaN.
      const double largest = norms.empty() || !std::isfinite(total) ? total : std::ranges::max(norms);
      sum.parts.push_back({.source = source,
                           .map = &map,
                           .relative_error = affine.relative_error,
                           .largest_norm = largest,
                           .mean_norm = mean});
      read(source, mean > 2 ? mean / 2 : mean);  // About half of what it reads is inactive.
    }
  }

  const Network& network_;
  std::vector<std::size_t> readers_;
  std::vector<bool> is_read_;  // By a stage.
  std::vector<double> gains_;
  std::deque<Stage> stages_;
};

}  // namespace

std::optional<Extreme::Operands> Extreme::operands(std::size_t row) const {
  const auto winner = two_summands(*winners, row);
  if (!winner) return {};
  const auto [q, lead] = *winner;
  if (q.weight != 1 || lead.element.layer != rectified || std::abs(lead.weight) != 1) return {};
  auto compared = two_summands(*leads, lead.element.index);
  if (!compared) return {};
  auto& [p, anchor] = *compared;
  if (p.weight != lead.weight) std::swap(p, anchor);
  if (p.weight != lead.weight || anchor.weight != -lead.weight || anchor.element != q.element) return {};
  return Operands{.p = p.element, .q = q.element, .sign = lead.weight};
}

LayerId first_uncertain(const Network& network) {
  const std::vector<LayerId> last = last_readers(network);
  for (LayerId id = 1; id < last.size(); ++id) {
    const layer::Affine* affine = affine_at(network, id);
    const bool is_opaque = std::holds_alternative<layer::Opaque>(network[id].operation);
    if (last[id] != 0 && (is_opaque || (affine != nullptr && !affine->is_certain()))) return id;
  }
  return last.size();
}

std::deque<Stage> stages_of(const Network& network) { return Planner(network).run(); }

}  // namespace nir::verifier::forward
