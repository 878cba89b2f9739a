#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include <nir/network.hpp>

#include "src/verify/lower/real.hpp"

namespace nir::lowering {

/// Where one element of a tensor is: in a layer, or nowhere because it is a constant.
/// Moving data only shuffles these, so it costs the Network nothing.
struct Element {
  static constexpr std::uint32_t no_layer = std::numeric_limits<std::uint32_t>::max();

  std::uint32_t layer = no_layer;
  std::uint32_t index = 0;
  Real constant;

  bool is_constant() const { return layer == no_layer; }
};

/// A tensor's elements in row-major order.
using Elements = std::vector<Element>;

/// Grows a Network, within `limits::lowered_entries`.
class Assembler {
 public:
  Assembler(std::size_t input_size, Arithmetic arithmetic) : network_(input_size, arithmetic) {}

  Network& network() { return network_; }

  /// Counts elements or sparse weights against the limit, before they are allocated.
  void spend(std::size_t entries);

  Elements elements_of(LayerId layer);

  /// A new affine layer that is exactly these elements, to which noise or rounding can be added.
  LayerId copy(std::span<const Element> elements);

  /// A layer that is exactly these elements: theirs if they fill one, or else a copy.
  LayerId gather(std::span<const Element> elements);

  /// Constants give constants, where the error of that is known.
  Elements activate(std::span<const Element> elements, Curve curve, std::vector<double> parameters = {});

 private:
  Network network_;
  std::size_t spent_ = 0;
};

/// Whether the elements are neighbours in one layer, in order.
bool is_run(std::span<const Element> elements);

/// One affine layer under construction: a sum for each row, added to in any order.
class Sums {
 public:
  Sums(Assembler& assembler, std::size_t rows);

  void add(std::size_t row, const Element& element, Real weight = {.value = 1});

  /// Adds element `i` to row `i`.
  void add_each(std::span<const Element> elements, Real weight = {.value = 1});

  void add_product(std::size_t row, const Element& left, const Element& right, Real weight = {.value = 1});

  /// Adds `map * source`, where the map's weights have this relative error.
  void add_map(std::span<const Element> source, LinearMap map, double error);

  LayerId finish_layer() &&;
  /// Sums of constants alone give constants, if they round little.
  Elements finish() &&;
  /// Makes the whole layer a division, row by row, whose exact meaning it keeps where it can.
  Elements divide(std::span<const Element> dividends, std::span<const Real> divisors) &&;

 private:
  struct Entry {
    std::uint32_t row = 0;
    std::uint32_t column = 0;
    double weight = 0;
  };

  struct Multiplication {
    std::size_t row = 0;
    std::array<LayerElement, 2> factors;
    Real weight;
  };

  void add_term(LayerId source, const std::deque<Entry>& entries);
  void add_multiplications();
  std::optional<Elements> folded() const;

  Assembler& assembler_;
  std::size_t rows_;
  layer::Affine affine_;
  std::map<LayerId, std::deque<Entry>> entries_;
  std::deque<Multiplication> multiplications_;  // Of two variables.
  std::deque<Entry> further_constants_;  // Adding them to the bias would round, so they get a layer of their own.
};

}  // namespace nir::lowering
