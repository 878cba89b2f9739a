#include <algorithm>
#include <array>
#include <random>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <nir/diagnostic.hpp>
#include <nir/vnnlib.hpp>

namespace nir {
namespace {

using testing::HasSubstr;

constexpr const char* declared = "(declare-const X_0 Real) (declare-const X_1 Real) (declare-fun Y_0 () Real)\n";
constexpr const char* two_tensors = R"((vnnlib-version <2.0>)
  (declare-network f (declare-input a real [2, 2]) (declare-input s Real []) (declare-output p real [1,2])))";

Query boxed(const std::string& assertions) {
  return parse_query(declared + assertions + "(assert (and (<= -2 X_0) (<= X_0 2) (<= -2 X_1) (<= X_1 2)))");
}

std::string show(const Constraint& constraint) {
  std::string text;
  for (const Term& term : constraint.inputs) text += fmt::format("{} x{} ", term.coefficient.fraction(), term.index);
  for (const Term& term : constraint.outputs) text += fmt::format("{} y{} ", term.coefficient.fraction(), term.index);
  return text + (constraint.strict ? "< " : "<= ") + constraint.bound.fraction();
}

/// Such as `[0,1) [0,1] {1 y0 <= 0} {1 x0 -1 y0 < 2}`, with regions apart by `|`.
std::string show(const Query& query) {
  std::vector<std::string> parts;
  for (const Region& region : query.regions) {
    if (!parts.empty()) parts.emplace_back("|");
    for (const InputRange& range : region.box) {
      parts.push_back(fmt::format("{}{},{}{}", range.lower_strict ? '(' : '[', range.lower.fraction(),
                                  range.upper.fraction(), range.upper_strict ? ')' : ']'));
    }
    for (const Case& conjunction : region.cases) {
      std::vector<std::string> rows;
      for (const auto index : conjunction) rows.push_back(show(query.constraints[index]));
      parts.push_back(fmt::format("{{{}}}", fmt::join(rows, "; ")));
    }
  }
  return fmt::format("{}", fmt::join(parts, " "));
}

std::string complaint(const std::string& text) {
  try {
    parse_query(text, "q");
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

TEST(ReadQuery, KeepsTheTightestBoundAndItsStrictness) {
  EXPECT_EQ(show(boxed("(assert (< X_0 2)) (assert (> (* -3 X_1) (- 1)))")), "[-2,2) [-2,1/3) {}");
  EXPECT_EQ(show(boxed("(assert (= X_0 0.1)) (assert (not (<= X_1 0)))")), "[1/10,1/10] (0,2] {}");
}

TEST(ReadQuery, CollectsLinearArithmetic) {
  EXPECT_EQ(show(boxed("(assert (>= (- Y_0 X_1 (* 2 (+ X_0 0.1) 0.5) X_1) (/ (- Y_0) 4)))")),
            "[-2,2] [-2,2] {1 x0 2 x1 -5/4 y0 <= -1/10}");
  EXPECT_EQ(show(boxed("(assert (<= (+ X_0 Y_0 (* 0 X_1)) (+ Y_0 (* (- X_1 X_1) Y_0))))")), "[-2,0] [-2,2] {}");
}

TEST(ReadQuery, GroupsCasesByBox) {
  EXPECT_EQ(show(boxed("(assert (or (and (<= X_0 0) (<= Y_0 1)) (>= X_0 1) (and (<= X_0 0.0) (> Y_0 2))))")),
            "[-2,0] [-2,2] {1 y0 <= 1} {-1 y0 < -2} | [1,2] [-2,2] {}");
}

TEST(ReadQuery, DecidesEmptinessOnTheExactDecimals) {
  EXPECT_EQ(show(boxed("(assert (>= X_0 0.10000000000000000001)) (assert (<= X_0 0.1))")), "");
  EXPECT_EQ(show(boxed("(assert (> X_0 2))")), "");
  EXPECT_EQ(show(boxed("(assert (< Y_0 Y_0))")), "");
  EXPECT_EQ(show(boxed("(assert (>= X_0 2))")), "[2,2] [-2,2] {}");
}

TEST(ReadQuery, DerivesMissingBoundsButNeverInventsThem) {
  const std::string corner = std::string(declared) + "(assert (>= X_0 0)) (assert (>= X_1 1))";
  EXPECT_EQ(show(parse_query(corner + "(assert (<= (+ X_0 (* 2 X_1)) 3))")), "[0,1] [1,3/2] {1 x0 2 x1 <= 3}");
  EXPECT_THAT(complaint(corner + "(assert (<= X_0 X_1))"), HasSubstr("X_0 has no upper bound"));
  EXPECT_THAT(complaint(corner + "(assert (<= X_0 1)) (assert (or (<= X_1 2) (<= X_1 Y_0)))"),
              HasSubstr("X_1 has no upper bound"));
  EXPECT_THAT(complaint(std::string(two_tensors) + "(assert (== a[0,0] 0))"), HasSubstr("a[0,1] has no lower bound"));
}

TEST(ReadQuery, ReadsAndAnswersVersionTwo) {
  const Query query = parse_query(std::string(two_tensors) + R"(
    (assert (and (== a[0,0] 0) (== a [0, 1] 1) (== a[1,0] 2) (== a[1,1] 3) (== s 4))) (assert (!= p[0,1] a[1,0])))");
  EXPECT_EQ(query.networks.at(0).name, "f");
  EXPECT_EQ(show(query), "[0,0] [1,1] [2,2] [3,3] [4,4] {-1 x2 1 y1 < 0} {1 x2 -1 y1 < 0}");
  EXPECT_EQ(format_witness(query, std::array{0.0, 1.0, 2.0, 3.0, 4.0}, std::array{1e-7, -0.5}),
            "a real [2,2]\n0.0\n1.0\n2.0\n3.0\ns real []\n4.0\np real [1,2]\n0.0000001\n-0.5\n");
}

TEST(Witness, HasOneOuterPairOfParenthesesInVersionOne) {
  EXPECT_EQ(format_witness(boxed(""), std::array{0.25, double{0.1F}}, std::array{-2.0}),
            "((X_0 0.25)\n (X_1 0.10000000149011612)\n (Y_0 -2.0))\n");
}

TEST(ReadQuery, IgnoresLayout) {
  EXPECT_EQ(show(parse_query(
                "\xEF\xBB\xBF; (\r\n(declare-const\tX_0 Real)(declare-const Y_0 Real);)\r(assert(=\r\nX_0 1E0));")),
            "[1,1] {}");
}

TEST(ReadQuery, SaysWhereAndWhatTheFaultIs) {
  EXPECT_EQ(complaint(std::string(declared) + "\r\n  (assert (<= X_0 1.2.3))\r\n"),
            "q:3:19: expected a number or a declared variable, but found \"1.2.3\", in: (assert (<= X_0 1.2.3))");
  for (const auto& [assertion, message] : std::to_array<std::array<const char*, 2>>({
           {"(assert (<= X_2 1))", "found \"X_2\""},
           {"(assert (<= X_0 0,5))", "found \",\""},
           {"(assert (X_0 < 1))", "expected a comparison"},
           {"(assert (<= X_0))", "cannot take 1 operand"},
           {"(assert (or))", "cannot take 0 operands"},
           {"(assert (or X_0))", "a formula in parentheses"},
           {"(assert (<= (<= X_0 1) 1))", "one of + - * /"},
           {"(assert (or (<= X_0 1)", "q:2:10: the file ends"},
           {"(assert (<= (/ 1 X_1) 1))", "dividing by a variable"},
           {"(assert (<= (/ X_1 0) 1))", "division by zero"},
           {"(declare-const X_0 Real)", "declared twice"},
           {"(declare-const X_3 Real)", "X_2 is never declared"},
           {"(declare-const X_2 Bool)", "expected \"Real\""},
       })) {
    EXPECT_THAT(complaint(std::string(declared) + assertion), HasSubstr(message));
  }
  EXPECT_THAT(complaint("; only a comment"), HasSubstr("the query is empty"));
  EXPECT_THAT(complaint(std::string("\xFF\xFE(\0", 4)), HasSubstr("UTF-16"));
  EXPECT_THAT(complaint(std::string(two_tensors) + "(assert (<= a[0,2] 1))"), HasSubstr("an index below 2"));
  EXPECT_THAT(complaint(std::string(two_tensors) + "(declare-network g)"),
              HasSubstr("must declare an input and an output"));
  EXPECT_THAT(complaint("(vnnlib-version <2.0>) (declare-network f (declare-input x real [0]))"),
              HasSubstr("at least 1"));
}

TEST(ReadQuery, MultipliesPolynomialsOut) {
  // (x0 + y0)(x0 - y0) + x1 x0 x1, where the mixed products cancel.
  const Query query = boxed("(assert (<= (+ (* (+ X_0 Y_0) (- X_0 Y_0)) (* X_1 X_0 0.5 X_1)) 1))");
  EXPECT_EQ(show(query), "[-2,2] [-2,2] {1 y1 -1 y2 1/2 y3 <= 1}");
  std::vector<std::string> products;
  for (const auto& [inputs, outputs] : query.products) products.push_back(fmt::format("{} {}", inputs, outputs));
  EXPECT_THAT(products, testing::ElementsAre("[0, 0] []", "[] [0, 0]", "[0, 1, 1] []"));
}

TEST(ReadQuery, LimitsTheSizeOfPolynomials) {
  std::string power = "(assert (<= (*";
  for (int factor = 0; factor < 1000; ++factor) power += " (+ X_0 X_1 Y_0 1)";
  EXPECT_THAT([&] { boxed(power + ") 1))"); }, testing::ThrowsMessage<Error>(HasSubstr("limit of")));
}

TEST(ReadQuery, ChecksHowNetworksReferToEachOther) {
  const auto network = [](std::string_view name, std::string_view clause, std::string_view type) {
    return fmt::format("(declare-network {0} {1} (declare-input x{0} {2}) (declare-output y{0} real []))", name, clause,
                       type);
  };
  const std::string first = "(vnnlib-version <2.0>)" + network("f", "", "float32 [2]");
  EXPECT_THAT(complaint(first + network("g", "(equal-to f)", "float64 [2]")),
              HasSubstr("types and shapes of those of f"));
  EXPECT_THAT(complaint(first + network("g", "(isomorphic-to f)", "float32 [3]")), HasSubstr("shapes of those of f"));
  EXPECT_THAT(complaint(first + network("g", "(equal-to g)", "float32 [2]")), HasSubstr("an earlier network"));
  EXPECT_THAT(complaint(first + network("f", "", "float32 [2]")), HasSubstr("f is declared twice"));
  EXPECT_THAT(
      complaint(first + network("g", "(isomorphic-to f)", "float64 [2]") + network("h", "(equal-to g)", "float64 [2]")),
      HasSubstr("not itself equal or isomorphic"));
}

TEST(ReadQuery, UndoesTheEscapesInAHiddenValuesName) {
  const Query query = parse_query(R"q((vnnlib-version <2.0>) (declare-network f (declare-input x real [])
    (declare-hidden h real [] "/a (b);[\"c\"]\t\\") (declare-output y real [])) (assert (== x 0.0)))q");
  EXPECT_EQ(query.outputs.front().hidden, "/a (b);[\"c\"]\t\\");
}

TEST(ReadQuery, NestsToAnyDepthButLimitsExpansion) {
  constexpr std::size_t depth = 100'000;
  std::string nested;
  for (std::size_t level = 0; level < depth; ++level) nested += "(or (and ";
  EXPECT_EQ(show(boxed("(assert " + nested + "(<= Y_0 0)" + std::string(2 * depth + 1, ')'))),
            "[-2,2] [-2,2] {1 y0 <= 0}");
  std::string choices;
  for (int i = 0; i < 200; ++i) choices += fmt::format("(assert (or (<= Y_0 {0}) (>= Y_0 {0})))", i);
  EXPECT_THAT([&] { boxed(choices); }, testing::ThrowsMessage<Error>(HasSubstr("limit of 16777216")));
}

/// A random formula, with its truth at one point.
std::pair<std::string, bool> random_formula(std::mt19937& random, const std::array<int, 3>& point, int depth) {
  if (depth == 0) {
    constexpr std::array names{"X_0", "X_1", "Y_0"};
    constexpr std::array relations{"<", "<=", ">", ">=", "=", "!="};
    const std::size_t first = random() % 3;
    const std::size_t second = random() % 3;
    const int factor = static_cast<int>(random() % 3) - 1;
    const int right = static_cast<int>(random() % 5) - 2;
    const int left = point[first] + factor * point[second];
    const std::array truths{left < right, left <= right, (left > right), left >= right, left == right, left != right};
    const std::size_t relation = random() % 6;
    return {fmt::format("({} (+ {} (* {} {})) {})", relations[relation], names[first], factor, names[second], right),
            truths[relation]};
  }
  const auto [left, left_holds] = random_formula(random, point, depth - 1);
  const auto [right, right_holds] = random_formula(random, point, depth - 1);
  const std::array<std::pair<std::string, bool>, 3> forms{{{"(not " + left + ")", !left_holds},
                                                           {"(and " + left + right + ")", left_holds && right_holds},
                                                           {"(or " + left + right + ")", left_holds || right_holds}}};
  return forms[random() % 3];
}

bool holds(const Query& query, const std::array<int, 3>& point) {
  const auto within = [](const Number& left, const Number& right, bool strict) {
    return strict ? left < right : left <= right;
  };
  const auto meets = [&](std::uint32_t index) {
    const Constraint& constraint = query.constraints[index];
    Number sum;
    for (const Term& term : constraint.inputs) sum = sum + term.coefficient * Number(point[term.index]);
    for (const Term& term : constraint.outputs) sum = sum + term.coefficient * Number(point[2]);
    return within(sum, constraint.bound, constraint.strict);
  };
  return std::ranges::any_of(query.regions, [&](const Region& region) {
    for (std::size_t i = 0; i < 2; ++i) {
      const InputRange& range = region.box[i];
      const Number value(point[i]);
      if (!within(range.lower, value, range.lower_strict) || !within(value, range.upper, range.upper_strict)) {
        return false;
      }
    }
    return std::ranges::any_of(region.cases, [&](const Case& rows) { return std::ranges::all_of(rows, meets); });
  });
}

TEST(ReadQuery, TheNormalFormMeansWhatTheFormulaMeans) {
  std::seed_seq seed{3};
  std::mt19937 random(seed);
  for (int trial = 0; trial < 1000; ++trial) {
    std::array<int, 3> point{};
    for (int& value : point) value = static_cast<int>(random() % 5) - 2;
    const auto [formula, truth] = random_formula(random, point, trial % 5);
    ASSERT_EQ(holds(boxed("(assert " + formula + ")"), point), truth) << formula << fmt::format(" at {}", point);
  }
}

TEST(BoxQueries, AskWhetherAnyOtherClassCanCatchUp) {
  const InputRange unit{.lower = Number(0.0), .upper = Number(1.0)};
  const auto box = box_around(std::array{0.0, 0.5}, Number(1.0) / Number(10.0), unit);
  EXPECT_EQ(show(robustness_query(box, 3, 1)), "[0,1/10] [2/5,3/5] {-1 y0 1 y1 <= 0} {1 y1 -1 y2 <= 0}");
  EXPECT_THROW(robustness_query(box, 3, 3), Error);
  EXPECT_THROW(box_around(std::array{255.0}, Number(1.0), unit), Error);
  EXPECT_THROW(box_around(std::array{0.0}, Number(-1.0)), Error);
}

}  // namespace
}  // namespace nir
