#include "src/verify/tasks/compare/claims.hpp"

#include <algorithm>
#include <cstdint>
#include <ranges>
#include <span>
#include <utility>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>

namespace nir::verifier {
namespace {

constexpr std::size_t most_class_constraints = std::size_t{1} << 22;

/// Output `greater` less output `lesser` is above `margin`, or equal to it unless `strict`.
Constraint apart(std::uint32_t greater, std::uint32_t lesser, const Number& margin, bool strict) {
  std::vector<Term> terms{{.index = greater, .coefficient = Number(-1.0)},
                          {.index = lesser, .coefficient = Number(1.0)}};
  std::ranges::sort(terms, {}, &Term::index);
  return {.outputs = std::move(terms), .bound = -margin, .strict = strict};
}

std::uint32_t add(Query& query, Constraint constraint) {
  query.constraints.push_back(std::move(constraint));
  return static_cast<std::uint32_t>(query.constraints.size() - 1);
}

Query blank_query(const Query& region, std::size_t outputs) {
  return {.inputs = {{.name = "X", .shape = {std::ssize(region.regions.front().box)}}},
          .outputs = {{.name = "Y", .shape = {static_cast<std::int64_t>(outputs)}}}};
}

void ask_everywhere(Query& query, const Query& region, const std::vector<Case>& cases) {
  if (cases.empty()) return;
  for (const Region& part : region.regions) query.regions.push_back({.box = part.box, .cases = cases});
}

std::vector<std::uint32_t> possible_winners(const Box& scores, std::size_t first, std::size_t count) {
  const double least_top = std::ranges::max(std::span(scores.lower).subspan(first, count));
  std::vector<std::uint32_t> winners;
  for (std::uint32_t i = 0; i < count; ++i) {
    if (scores.upper[first + i] >= least_top) winners.push_back(i);
  }
  return winners;
}

/// Of equal scores, the first ranks higher.
Constraint ranks_above(std::uint32_t winner, std::uint32_t loser) {
  return apart(winner, loser, Number(), loser < winner);
}

Query region_of(const Box& box) {
  Query query{.regions = {{}}};
  for (const auto [lower, upper] : std::views::zip(box.lower, box.upper)) {
    query.regions.front().box.push_back({.lower = Number(lower), .upper = Number(upper)});
  }
  return query;
}

}  // namespace

Query exceeding_constants(const Box& inputs, const Box& constants, const Number& limit) {
  const Query region = region_of(inputs);
  Query query = blank_query(region, constants.lower.size());
  std::vector<Case> cases;
  for (std::uint32_t i = 0; i < constants.lower.size(); ++i) {
    for (const auto& [sign, end] : {std::pair(1.0, constants.upper[i]), std::pair(-1.0, -constants.lower[i])}) {
      const Term term{.index = i, .coefficient = Number(sign)};
      cases.push_back({add(query, {.outputs = {term}, .bound = Number(end) - limit, .strict = true})});
    }
  }
  ask_everywhere(query, region, cases);
  return query;
}

Query leaving_class(const Box& inputs, std::size_t classes, std::size_t top) {
  const Query region = region_of(inputs);
  Query query = blank_query(region, classes);
  std::vector<Case> cases;
  for (std::uint32_t rival = 0; rival < classes; ++rival) {
    if (rival != top) cases.push_back({add(query, ranks_above(rival, static_cast<std::uint32_t>(top)))});
  }
  ask_everywhere(query, region, cases);
  return query;
}

Query exceeding(const Query& region, const Box& differences, const Number& limit) {
  const auto size = static_cast<std::uint32_t>(differences.lower.size());
  Query query = blank_query(region, 2UZ * size);
  std::vector<Case> cases;
  for (std::uint32_t i = 0; i < size; ++i) {
    if (differences.upper[i] > limit.rounded_down()) cases.push_back({add(query, apart(i, size + i, limit, true))});
    if (-differences.lower[i] > limit.rounded_down()) cases.push_back({add(query, apart(size + i, i, limit, true))});
  }
  ask_everywhere(query, region, cases);
  return query;
}

Query changing_class(const Query& region, const Box& scores) {
  const auto size = static_cast<std::uint32_t>(scores.lower.size() / 2);
  const std::vector<std::uint32_t> first = possible_winners(scores, 0, size);
  const std::vector<std::uint32_t> second = possible_winners(scores, size, size);
  if (first.size() * second.size() > most_class_constraints / first.size() / region.regions.size()) {
    throw Error(Failure::unsupported, "limit-exceeded",
                fmt::format("{} classes may be on top in this region, which is too many to compare; narrow it",
                            std::max(first.size(), second.size())));
  }
  Query query = blank_query(region, 2UZ * size);
  std::vector<Case> cases;
  for (const std::uint32_t top : first) {
    Case is_top;
    for (const std::uint32_t rival : first) {
      if (rival != top) is_top.push_back(add(query, ranks_above(top, rival)));
    }
    for (const std::uint32_t rival : second) {
      if (rival != top) cases.emplace_back(is_top).push_back(add(query, ranks_above(size + rival, size + top)));
    }
  }
  ask_everywhere(query, region, cases);
  return query;
}

}  // namespace nir::verifier
