#include <nir/ops/text.hpp>

#include "tests/support/operators.hpp"

namespace nir::test {
namespace {

using testing::HasSubstr;

Tensor words(const std::vector<std::string>& values) { return Tensor::of_strings({std::ssize(values)}, values); }

TEST(TextFamily, StringConcatBroadcasts) {
  EXPECT_EQ(run(op::StringConcat{}, {words({"a", ""}), words({"!"})}), words({"a!", "!"}));
  EXPECT_THAT(infer(op::StringConcat{}, {"string[2]", "string[3]"}), HasSubstr("do not broadcast"));
}

TEST(TextFamily, StringSplitPadsItsRows) {
  using Operands = std::vector<std::optional<Tensor>>;
  EXPECT_THAT(evaluate(op::StringSplit{.delimiter = "--"}, Operands{words({"a----b", "c"})}, 2),
              testing::ElementsAre(Tensor::of_strings({2, 3}, {"a", "", "b", "c", "", ""}), integers({3, 1})));
  EXPECT_THAT(evaluate(op::StringSplit{.maxsplit = 1}, Operands{words({" a \t b c", "  "})}, 2),
              testing::ElementsAre(Tensor::of_strings({2, 2}, {"a", "b c", "", ""}), integers({2, 0})));
}

TEST(TextFamily, StringNormalizerKnowsUnicode) {
  const op::StringNormalizer shout{.case_change_action = op::CaseChange::upper, .stopwords = {"Über"}};
  EXPECT_EQ(run(shout, {words({"über", "école"})}), words({"ÉCOLE"}));
  EXPECT_EQ(run(shout, {words({"ÜBER"})}), words({""}));
  EXPECT_THAT(error_of([&] { run(shout, {words({"a\xff"})}); }), HasSubstr("UTF-8"));
  EXPECT_THAT(infer(shout, {"string[2,2]"}), HasSubstr("[1,C]"));
}

TEST(TextFamily, RegexMatchesWholeStrings) {
  EXPECT_EQ(run(op::RegexFullMatch{"a+."}, {words({"aaé", "aabc"})}), Tensor::list<bool>({true, false}));
  EXPECT_THAT(error_of([] { run(op::RegexFullMatch{"("}, {words({"a"})}); }), HasSubstr("no regular expression"));
  EXPECT_THAT(infer(op::RegexFullMatch{}, {"string[2]"}), HasSubstr("pattern"));
}

TEST(TextFamily, TfIdfCountsSkippingNgrams) {
  op::TfIdfVectorizer counter{.max_gram_length = 2,
                              .max_skip_count = 1,
                              .ngram_counts = {0, 1},
                              .ngram_indexes = {1, 0},
                              .pool_int64s = {5, 5, 6},
                              .weights = {0.5, 2}};
  const Tensor tokens = Tensor::list<std::int32_t>({5, 5, 6, 5});
  EXPECT_EQ(run(counter, {tokens}), floats({2}, {2, 3}));
  counter.mode = op::TermWeighting::tfidf;
  EXPECT_EQ(run(counter, {tokens}), floats({2}, {1, 6}));
  counter.ngram_counts = {0, 2};
  EXPECT_THAT(infer(counter, {"int64[4]"}), HasSubstr("no list of 2-grams"));
}

}  // namespace
}  // namespace nir::test
