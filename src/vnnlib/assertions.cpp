#include "src/vnnlib/assertions.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "src/vnnlib/balls.hpp"

namespace nir::vnnlib {
namespace {

using Operator = AssertionReader::Operator;
using enum AssertionReader::Operator;

constexpr auto spellings = std::to_array<std::pair<std::string_view, Operator>>({
    {"<=", at_most},
    {">=", at_least},
    {"and", conjunction},
    {"or", disjunction},
    {"not", negation},
    {"<", less},
    {">", greater},
    {"=", equal},
    {"==", equal},
    {"!=", unequal},
    {"distinct", unequal},
    {"+", plus},
    {"-", minus},
    {"*", times},
    {"/", divide},
    {"abs", magnitude},
});

constexpr std::string_view formula_heads = R"(a comparison, "and", "or" or "not")";

/// Each `abs` doubles the comparisons that stand for the one that it is in.
constexpr std::size_t most_magnitudes = 12;

bool is_connective(Operator op) { return op <= negation; }
bool is_arithmetic(Operator op) { return op >= plus; }
bool is_comparison(Operator op) { return !is_connective(op) && !is_arithmetic(op); }

bool accepts_count(Operator op, std::size_t operands) {
  if (op == negation || op == magnitude) return operands == 1;
  return is_comparison(op) || op == divide ? operands == 2 : operands >= 1;
}

QueryStep::Kind step_of(Operator op) {
  if (op == plus) return QueryStep::Kind::add;
  if (op == times) return QueryStep::Kind::multiply;
  return op == divide ? QueryStep::Kind::divide : QueryStep::Kind::subtract;
}

/// The sum or difference of two floats has the sign of the exact one, so a comparison of no more than two is exact.
/// Zeros and factors of 1 or -1 do not count.
bool may_round(std::span<const QueryStep> steps) {
  using Kind = QueryStep::Kind;
  const auto is_variable = [](const QueryStep& step) { return step.kind == Kind::input || step.kind == Kind::output; };
  const auto is_unit = [](const QueryStep& step) {
    return step.literal == Number(1.0) || step.literal == Number(-1.0);
  };
  std::size_t operands = 0;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (is_variable(steps[i]) || steps[i].literal.sign() != 0) ++operands;
    if (steps[i].kind == Kind::divide) return true;
    if (steps[i].kind != Kind::multiply) continue;
    if (!is_unit(steps[i - 1]) && !(is_variable(steps[i - 1]) && is_unit(steps[i - 2]))) return true;
    --operands;
  }
  return operands > 2;
}

/// The value of a collected sum, if it has no variable.
std::optional<Number> constant_of(std::span<const Summand> sum) {
  if (sum.empty()) return Number();
  return std::ranges::all_of(sum, &Summand::is_constant) ? std::optional(sum.front().coefficient) : std::nullopt;
}

}  // namespace

void AssertionReader::read() {
  lexer_.expect("(");
  open();
  while (!frames_.empty()) {
    const Token token = lexer_.next();
    if (token == ")") {
      close();
    } else {
      frames_.back().last = summands_.size();
      if (token == "(") {
        open();
        continue;
      }
      read_leaf(token);
    }
    if (!frames_.empty()) take_operand(frames_.back());
  }
}

void AssertionReader::open() {
  const Token token = lexer_.next();
  const bool wants_formula = frames_.empty() || is_connective(frames_.back().op);
  const auto* const spelling = std::ranges::find(spellings, token, [](const auto& entry) { return entry.first; });
  if (spelling == spellings.end() || is_arithmetic(spelling->second) == wants_formula) {
    lexer_.fail_expecting(wants_formula ? formula_heads : "one of + - * / abs", token);
  }
  Frame frame{.op = spelling->second, .token = token, .start = summands_.size()};
  frame.negated = !frames_.empty() && frames_.back().negated != (frames_.back().op == negation);
  frame.is_required = frames_.empty() || frames_.back().is_required;
  if (is_connective(frame.op)) {
    const bool any = frame.op != negation && (frame.op == disjunction) != frame.negated;
    frame.is_required = frame.is_required && !any;
    frame.start = formula_.open(any ? Formula::Kind::any : Formula::Kind::all);
  }
  frames_.push_back(frame);
}

void AssertionReader::read_leaf(Token token) {
  if (token.empty()) lexer_.fail(frames_.back().token, "the file ends before this form is closed");
  if (is_connective(frames_.back().op)) lexer_.fail_expecting("a formula in parentheses", token);
  if (std::isalpha(static_cast<unsigned char>(token.front())) != 0) {
    const Variable variable = declarations_.read_variable(token);
    record({.kind = variable.side == Side::input ? QueryStep::Kind::input : QueryStep::Kind::output,
            .index = variable.index});
    summands_.push_back({.variable = variable, .coefficient = Number(1.0)});
  } else if (std::optional<Number> number = Number::parse(token)) {
    record({.literal = *number});
    summands_.push_back({.coefficient = *std::move(number)});
  } else {
    lexer_.fail_expecting("a number or a declared variable", token);
  }
}

/// Folds the latest operand into those before it. A sum needs nothing: its summands already lie side by side.
void AssertionReader::take_operand(Frame& frame) {
  const bool first = frame.operands++ == 0;
  if (!first && !is_connective(frame.op)) record({.kind = step_of(frame.op)});
  if (frame.op == times || frame.op == divide) {
    budget_.spend(summands_.size() - frame.start);
    collect(summands_, frame.last);
    if (!first) multiply(frame);
  } else if (!first && (frame.op == minus || is_comparison(frame.op))) {
    negate_from(frame.last);
  }
}

void AssertionReader::close() {
  const Frame& frame = frames_.back();
  if (!accepts_count(frame.op, frame.operands)) {
    lexer_.fail(frame.token, fmt::format("\"{}\" cannot take {} operand{}", frame.token, frame.operands,
                                         frame.operands == 1 ? "" : "s"));
  }
  if (is_connective(frame.op)) formula_.close(frame.start);
  if (is_comparison(frame.op)) compare(frame);
  if (frame.op == magnitude) take_magnitude(frame);
  if (frame.op == minus && frame.operands == 1) {
    negate_from(frame.start);
    record({.kind = QueryStep::Kind::negate});
  }
  frames_.pop_back();
}

void AssertionReader::multiply(const Frame& frame) {
  const auto middle = summands_.begin() + static_cast<std::ptrdiff_t>(frame.last);
  const auto first = summands_.begin() + static_cast<std::ptrdiff_t>(frame.start);
  std::optional<Number> factor = constant_of({middle, summands_.end()});
  if (factor) {
    summands_.erase(middle, summands_.end());
  } else if (frame.op == divide) {
    lexer_.fail(frame.token, "dividing by a variable is not supported", "unsupported-query", Failure::unsupported);
  } else if (factor = constant_of({first, middle}); factor) {
    summands_.erase(first, middle);
  } else if (std::ranges::any_of(first, summands_.end(),
                                 [](const Summand& own) { return own.variable.side == Side::magnitude; })) {
    lexer_.fail(frame.token, "an abs can be multiplied only by a constant", "unsupported-query", Failure::unsupported);
  } else {
    std::vector<Summand> product = monomials_.multiply({first, middle}, {middle, summands_.end()});
    summands_.erase(first, summands_.end());
    summands_.append_range(std::move(product));
    collect(summands_, frame.start);
    return;
  }
  if (frame.op == divide) {
    if (factor->sign() == 0) lexer_.fail(frame.token, "division by zero");
    factor = Number(1.0) / *factor;
  }
  for (Summand& summand : std::span(summands_).subspan(frame.start)) {
    summand.coefficient = summand.coefficient * *factor;
  }
}

void AssertionReader::take_magnitude(const Frame& frame) {
  budget_.spend(summands_.size() - frame.start);
  collect(summands_, frame.start);
  record({.kind = QueryStep::Kind::magnitude});
  const auto operand = std::span(summands_).subspan(frame.start);
  if (const std::optional<Number> constant = constant_of(operand)) {
    if (constant->sign() < 0) negate_from(frame.start);
    return;
  }
  const Variable variable{.side = Side::magnitude, .index = static_cast<std::uint32_t>(magnitudes_.size())};
  magnitudes_.emplace_back(std::from_range, operand);
  summands_.resize(frame.start);
  summands_.push_back({.variable = variable, .coefficient = Number(1.0)});
}

/// For a comparison that every case must meet. Returns whether the ball stands for it, and not just beside it.
bool AssertionReader::add_ball(bool strict) {
  std::optional<Ball> ball =
      magnitudes_.empty() ? as_l2_ball(summands_, monomials_) : as_l1_ball(summands_, magnitudes_);
  // A ball is exact, so it is the last resort for a comparison that rounds.
  const bool is_needed = magnitudes_.size() > most_magnitudes;
  if (!ball || (!steps_.empty() && !is_needed)) return false;
  ball->strict = strict;
  add_box_around(*ball, formula_);
  if (formula_.has_ball() || ball->axes.size() < 2 || (form_ != QueryForm::compact && !is_needed)) return false;
  formula_.set_ball(*std::move(ball), !steps_.empty());
  return true;
}

/// `|e|` is the greater of `e` and `-e`. So with a positive coefficient both must do, and with a negative one either.
void AssertionReader::add_comparison(const Frame& frame, std::span<const Summand> sum, bool strict) {
  const auto outermost =
      std::ranges::find_last(sum, Side::magnitude, [](const Summand& own) { return own.variable.side; });
  if (outermost.empty()) {
    formula_.add_comparison(sum, strict, steps_);
    return;
  }
  if (magnitudes_.size() > most_magnitudes) {
    lexer_.fail(
        frame.token,
        fmt::format("a comparison may have {} abs, unless it is the one L1 ball that all cases share", most_magnitudes),
        "limit-exceeded", Failure::unsupported);
  }
  const auto& [variable, coefficient] = outermost.front();
  const std::size_t both = formula_.open(coefficient.sign() > 0 ? Formula::Kind::all : Formula::Kind::any);
  for (const Number& factor : {coefficient, -coefficient}) {
    std::vector<Summand> own(std::from_range, sum);
    own.push_back({.variable = variable, .coefficient = -coefficient});
    for (const Summand& inner : magnitudes_[variable.index]) {
      own.push_back({.variable = inner.variable, .coefficient = factor * inner.coefficient});
    }
    budget_.spend(own.size() + steps_.size());
    collect(own, 0);
    add_comparison(frame, own, strict);
  }
  formula_.close(both);
}

/// The summands are now the left side minus the right.
void AssertionReader::compare(const Frame& frame) {
  collect(summands_, 0);
  if (!may_round(steps_)) steps_.clear();
  if (frame.op == equal || frame.op == unequal) {
    const bool differs = (frame.op == unequal) != frame.negated;
    const std::size_t both = formula_.open(differs ? Formula::Kind::any : Formula::Kind::all);
    add_comparison(frame, summands_, differs);
    negate_comparison();
    add_comparison(frame, summands_, differs);
    formula_.close(both);
  } else {
    if ((frame.op == greater || frame.op == at_least) != frame.negated) negate_comparison();
    const bool strict = (frame.op == less || frame.op == greater) != frame.negated;
    if (!frame.is_required || !add_ball(strict)) add_comparison(frame, summands_, strict);
  }
  summands_.clear();
  steps_.clear();
  magnitudes_.clear();
}

void AssertionReader::negate_from(std::size_t start) {
  // A comparison negates its summands at most twice, but nested subtractions can do so without end.
  if (is_arithmetic(frames_.back().op)) budget_.spend(summands_.size() - start);
  for (Summand& summand : std::span(summands_).subspan(start)) summand.coefficient = -summand.coefficient;
}

void AssertionReader::negate_comparison() {
  negate_from(0);
  if (!steps_.empty()) record({.kind = QueryStep::Kind::negate});
}

void AssertionReader::record(QueryStep step) {
  if (declarations_.has_floats()) steps_.push_back(std::move(step));
}

}  // namespace nir::vnnlib
