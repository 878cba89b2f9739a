#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "src/report/json.hpp"
#include "src/report/page.hpp"
#include "src/report/text.hpp"

namespace nir::report {
namespace {

TEST(Json, KeepsOrderAndKinds) {
  const Json document = Json::Object{{"z", true},
                                     {"a", std::vector{1, -2}},
                                     {"none", std::optional<int>()},
                                     {"huge", std::numeric_limits<std::uint64_t>::max()},
                                     {"text", "a\"b"}};
  EXPECT_EQ(to_string(document), R"({"z":true,"a":[1,-2],"none":null,"huge":18446744073709551615,"text":"a\"b"})");
}

TEST(Json, SurvivesWhatJsonLacks) {
  using Limits = std::numeric_limits<double>;
  EXPECT_EQ(to_string(Json::Array{Limits::quiet_NaN(), -Limits::infinity(), "\xff\x1b"}),
            R"(["NaN","-Infinity","\ufffd\u001b"])");
}

TEST(Table, AlignsByDisplayWidth) {
  const std::vector<Row> rows{{{"名前"}, {.text = "1", .align_right = true}, {"x"}},
                              {{"é"}, {.text = "100", .align_right = true}, {""}}};
  EXPECT_EQ(table(rows, {}), "名前    1  x\né     100\n");
}

TEST(Table, ColoursOnlyItsOwnEscapes) {
  EXPECT_EQ(table({{{"\x1b[2J", Tone::good}}}, {.colour = true}), "\x1b[32m\\x1b[2J\x1b[0m\n");
}

TEST(Text, WrapsBetweenPhrases) {
  EXPECT_EQ(wrap({"4 Conv", "3 Relu", "1 Gemm"}, 15), (std::vector<std::string>{"4 Conv, 3 Relu,", "1 Gemm"}));
}

TEST(Text, ShortensBetweenCharacters) {
  EXPECT_EQ(shortened("ääääöööüüü", 6), "ää…üüü");
  EXPECT_EQ(shortened("ääääöö", 6), "ääääöö");
}

TEST(Text, WritesAmounts) {
  EXPECT_EQ(counted(1, "node"), "1 node");
  EXPECT_EQ(counted(1'234'567, "node"), "1,234,567 nodes");
  EXPECT_EQ(byte_size(999), "999 B");
  EXPECT_EQ(byte_size(999'999), "1.0 MB");
  EXPECT_EQ(byte_size(std::numeric_limits<std::int64_t>::max()), "9.2 EB");
}

TEST(Text, ACellOfATableIsNoFormula) {
  EXPECT_EQ(csv_field(" =a\"b"), R"("' =a""b")");
  EXPECT_EQ(csv_field("\t=a"), R"("\x09=a")");
}

TEST(Page, DataCannotEndItsScript) {
  EXPECT_TRUE(html_page({}, "</script>").contains(R"(>"\u003c/script>"</script>)"));
}

}  // namespace
}  // namespace nir::report
