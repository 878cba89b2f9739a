#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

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
  };

  AssertionReader(Lexer& lexer, Declarations& declarations, Monomials& monomials, Formula& formula)
      : lexer_(lexer), declarations_(declarations), monomials_(monomials), formula_(formula) {}

  /// Reads one parenthesised formula.
  void read();

 private:
  /// A form that is still open.
  struct Frame {
    Operator op = Operator::conjunction;
    bool negated = false;  // Whether it stands under an odd number of `not`.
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
  void compare(const Frame& frame);
  void negate_from(std::size_t start);
  void negate_comparison();
  void record(QueryStep step);

  Lexer& lexer_;
  Declarations& declarations_;
  Monomials& monomials_;
  Formula& formula_;
  std::vector<Frame> frames_;
  std::vector<Summand> summands_;
  std::vector<QueryStep> steps_;  // The comparison so far as it is written, if the query declares floats.
  Budget budget_;
};

}  // namespace nir::vnnlib
