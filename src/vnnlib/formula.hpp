#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <unordered_map>
#include <vector>

#include <nir/query.hpp>

#include "src/vnnlib/declarations.hpp"

namespace nir::vnnlib {

/// A multiple of a variable, or a constant.
struct Summand {
  Variable variable;
  Number coefficient;

  bool is_constant() const { return variable.side == Side::constant; }
};

/// A comparison of one input with a constant.
struct Bound {
  Number value;
  std::uint32_t input = 0;
  bool upper = false;
  bool strict = false;
};

/// The conjunction of all assertions, without negations, as a tree in prefix order.
class Formula {
 public:
  enum class Kind : std::uint8_t { all, any, bound, constraint };

  struct Node {
    Kind kind = Kind::all;
    std::uint32_t index = 0;  ///< Of the bound or the constraint; else of the node after the last descendant.
  };

  /// Starts an `all` or an `any` over the nodes that are added until it is closed.
  std::size_t open(Kind kind);
  void close(std::size_t node) { nodes_[node].index = static_cast<std::uint32_t>(nodes_.size()); }

  /// Adds `sum <= 0`, or `sum < 0`. The sum is collected: see `collect`. `steps` are those of a `Constraint`.
  void add_comparison(std::span<const Summand> sum, bool strict, const std::vector<QueryStep>& steps);

  void add_bound(Bound bound);

  /// For a ball that every case must meet. There can be only one.
  bool has_ball() const { return ball_.has_value(); }
  void set_ball(Ball ball, bool may_round);

  std::span<const Node> nodes() const { return nodes_; }
  /// The position after a node's last descendant.
  std::size_t end_of(std::size_t position) const {
    const Node node = nodes_[position];
    return node.kind == Kind::all || node.kind == Kind::any ? node.index : position + 1;
  }
  const Bound& bound(std::size_t index) const { return bounds_[index]; }

  /// Hands over the constraints, and what is known of rounding. The tree and its bounds stay.
  void move_into(Query& query);

 private:
  void add(Kind kind, std::size_t index);
  std::size_t intern(Constraint constraint);

  std::vector<Node> nodes_;
  std::deque<Bound> bounds_;
  std::vector<Constraint> constraints_;
  std::unordered_multimap<std::size_t, std::size_t> constraints_by_hash_;
  std::vector<ComputedBounds> computed_bounds_;
  std::optional<Ball> ball_;
  bool simplified_exactly_ = false;
};

/// Rewrites the summands from `start` on: rising variables, each once, then a constant, and no zeros.
void collect(std::vector<Summand>& summands, std::size_t start);

/// Mixes a number into a hash.
void hash_number(std::size_t& seed, const Number& number);

/// Counts work that can outgrow the file, and throws past `limits::query_entries`.
class Budget {
 public:
  void spend(std::size_t entries);

 private:
  std::size_t spent_ = 0;
};

}  // namespace nir::vnnlib
