#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nir/ops/structure.hpp>
#include <nir/traversal.hpp>

#include "src/report/changes.hpp"
#include "src/report/graph_page.hpp"

namespace nir::report {
namespace {

// The second model's drawing, with what only the first has laid into it.
class Overlay {
 public:
  explicit Overlay(const Changes& changes)
      : diff_(changes.diff), before_(draw(changes.first)), both_(draw(changes.second)) {
    for (const NodePair& pair : diff_.nodes) {
      for (const Node* node : {pair.first, pair.second}) pairs_.emplace(node, &pair);
    }
    for (std::size_t position = 0; position < diff_.changes.size(); ++position) {
      const Change& change = diff_.changes[position];
      if (change.subject != Change::Subject::output) continue;
      if (change.kind != Change::Kind::added) old_outputs_[printable(change.first)] = position;
      if (change.kind != Change::Kind::removed) new_outputs_[printable(change.second)] = position;
    }
  }

  Drawing finish() && {
    for (std::size_t place = 0; place < both_.boxes.size(); ++place) mark(place);
    std::vector<std::optional<std::size_t>> places;
    for (const Drawing::Box& box : before_.boxes) places.push_back(place_for(box));
    lay_arrows(places);
    return std::move(both_);
  }

 private:
  // A function is one box, which stands for all that changed within it.
  std::set<std::size_t> changes_in(const Node* node) const {
    std::set<std::size_t> positions;
    const auto add = [&](const Graph&, const Node& part) {
      for (auto [pair, end] = pairs_.equal_range(&part); pair != end; ++pair) {
        positions.insert_range(pair->second->changes);
      }
    };
    if (node == nullptr) return positions;
    add({}, *node);
    if (node->op.is<op::Call>()) visit_nodes(*node->bodies.front().graph, add);
    return positions;
  }

  void annotate(Drawing::Box& box, const std::set<std::size_t>& positions, Drawing::Change change) const {
    std::vector<std::string> lines;
    for (const std::size_t position : positions) lines.append_range(lines_of(diff_.changes[position]));
    box.note = fmt::to_string(fmt::join(lines, "\n"));
    if (!lines.empty()) box.change = change;
  }

  void mark(std::size_t place) {
    Drawing::Box& box = both_.boxes[place];
    if (box.kind == Drawing::Kind::output) {
      outputs_[box.title] = place;
      if (const auto found = new_outputs_.find(box.title); found != new_outputs_.end()) {
        const bool is_new = diff_.changes[found->second].kind == Change::Kind::added;
        annotate(box, {found->second}, is_new ? Drawing::Change::added : Drawing::Change::changed);
      }
    } else if (const auto pair = pairs_.find(box.source); box.source != nullptr && pair != pairs_.end()) {
      const Node* const former = pair->second->first;
      std::set<std::size_t> positions = changes_in(box.source);
      if (former != nullptr && former->op.is<op::Call>()) positions.merge(changes_in(former));
      annotate(box, positions, former == nullptr ? Drawing::Change::added : Drawing::Change::changed);
      if (former != nullptr) heirs_.emplace(former, place);
    }
  }

  // Where a box of the first model is in the drawing of both. That is not known of the inputs of a body.
  std::optional<std::size_t> place_for(const Drawing::Box& box) {
    if (box.kind == Drawing::Kind::output) {
      const auto found = old_outputs_.find(box.title);
      if (found == old_outputs_.end()) return outputs_[box.title];
      const Change& change = diff_.changes[found->second];
      if (change.kind != Change::Kind::removed) return outputs_[printable(change.second)];
      return add_removed(box, {found->second});
    }
    if (const auto heir = heirs_.find(box.source); heir != heirs_.end()) return heir->second;
    const auto pair = pairs_.find(box.source);
    if (box.source == nullptr || pair == pairs_.end() || pair->second->second != nullptr) return std::nullopt;
    return add_removed(box, changes_in(box.source));
  }

  std::size_t add_removed(Drawing::Box box, const std::set<std::size_t>& positions) {
    annotate(box, positions, Drawing::Change::removed);
    box.frame.reset();
    box.node.reset();
    both_.boxes.push_back(std::move(box));
    return both_.boxes.size() - 1;
  }

  void lay_arrows(const std::vector<std::optional<std::size_t>>& places) {
    std::map<std::pair<std::size_t, std::size_t>, const Drawing::Arrow*> former;
    std::set<std::size_t> uncertain;
    for (const Drawing::Arrow& arrow : before_.arrows) {
      const std::optional<std::size_t> to = places[arrow.to];
      if (to && places[arrow.from]) former.emplace(std::pair(*places[arrow.from], *to), &arrow);
      if (to && !places[arrow.from]) uncertain.insert(*to);
    }
    for (Drawing::Arrow& arrow : both_.arrows) {
      const bool is_new = both_.boxes[arrow.from].change == Drawing::Change::added ||
                          both_.boxes[arrow.to].change != Drawing::Change::none;
      if (is_new && !former.contains({arrow.from, arrow.to}) && !uncertain.contains(arrow.to)) {
        arrow.change = Drawing::Change::added;
      }
    }
    for (const Drawing::Arrow& arrow : both_.arrows) former.erase({arrow.from, arrow.to});
    for (const auto& [ends, arrow] : former) {
      both_.arrows.push_back(
          {.from = ends.first, .to = ends.second, .label = arrow->label, .change = Drawing::Change::removed});
    }
  }

  const Diff& diff_;
  Drawing before_;
  Drawing both_;
  std::unordered_multimap<const Node*, const NodePair*> pairs_;
  std::unordered_map<const Node*, std::size_t> heirs_;  // the box that stands for a node of the first model
  std::map<std::string, std::size_t> outputs_;          // their boxes, by title
  std::map<std::string, std::size_t> old_outputs_;      // their changes, by title
  std::map<std::string, std::size_t> new_outputs_;
};

}  // namespace

std::string page_of(const Changes& changes) {
  return graph_page(Overlay(changes).finish(),
                    {.title = fmt::format("{} against {}", changes.second_path, changes.first_path),
                     .summary = summary(changes, {}),
                     .diagnostics = changes.diff.warnings});
}

}  // namespace nir::report
