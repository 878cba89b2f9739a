#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <nir/vnnlib.hpp>

#include "src/vnnlib/declarations.hpp"
#include "src/vnnlib/formula.hpp"
#include "src/vnnlib/lexer.hpp"
#include "src/vnnlib/monomials.hpp"

namespace nir::vnnlib {

/// Reads assertions into a Formula. It keeps its own stack, so that they can nest to any depth.
class AssertionReader {
 public:
  enum class Operator : std::uint8_t {
    conjunction,
    disjunction,
    negation,
    less,
    at_most,
    greater,
    at_least,
    equal,
    unequal,
    plus,
    minus,
    times,
    divide,
    magnitude,
  };

  AssertionReader(Lexer& lexer, Declarations& declarations, Monomials& monomials, Formula& formula, QueryForm form)
      : lexer_(lexer), declarations_(declarations), monomials_(monomials), formula_(formula), form_(form) {}

  /// Reads one parenthesised formula.
  void read();

 private:
  /// A form that is still open.
  struct Frame {
    Operator op = Operator::conjunction;
    bool negated = false;     // Whether it stands under an odd number of `not`.
    bool is_required = true;  // Whether every case must meet it.
    Token token;
    std::size_t operands = 0;
    std::size_t start = 0;  // Its node in the formula, or its first summand.
    std::size_t last = 0;   // The first summand of its latest operand.
  };

  void open();
  void read_leaf(Token token);
  void take_operand(Frame& frame);
  void close();
  void multiply(const Frame& frame);
  void take_magnitude(const Frame& frame);
  void compare(const Frame& frame);
  bool add_ball(bool strict);
  void add_comparison(const Frame& frame, std::span<const Summand> sum, bool strict);
  void negate_from(std::size_t start);
  void negate_comparison();
  void record(QueryStep step);

  Lexer& lexer_;
  Declarations& declarations_;
  Monomials& monomials_;
  Formula& formula_;
  QueryForm form_;
  std::vector<Frame> frames_;
  std::vector<std::vector<Summand>> magnitudes_;  // The operand of each `abs` in the comparison so far.
  std::vector<Summand> summands_;
  std::vector<QueryStep> steps_;  // The comparison so far as it is written, if the query declares floats.
  Budget budget_;
};

}  // namespace nir::vnnlib
