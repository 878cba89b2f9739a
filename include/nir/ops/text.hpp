#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <nir/op.hpp>

/// Operators on strings, which are UTF-8.
namespace nir::op {

/// Joins strings pairwise, with broadcasting.
struct StringConcat {
  static constexpr Schema schema{.name = "StringConcat", .signature = "X:string Y:string -> Z:string", .since = 20};
};

/// Each string's parts between delimiters, or else between runs of white space, padded with ""; and their number.
struct StringSplit {
  static constexpr Schema schema{.name = "StringSplit", .signature = "X:string -> Y:string Z:int64", .since = 20};
  std::optional<std::string> delimiter;
  std::optional<std::int64_t> maxsplit;
};
BOOST_DESCRIBE_STRUCT(StringSplit, (), (delimiter, maxsplit))

BOOST_DEFINE_FIXED_ENUM_CLASS(CaseChange, std::uint8_t, none, lower, upper)

/// Drops the stop words from a list of words, and changes the case of the others.
struct StringNormalizer {
  static constexpr Schema schema{
      .name = "StringNormalizer", .signature = "X:string -> Y:string", .since = 10, .spellings = "NONE LOWER UPPER"};
  CaseChange case_change_action = CaseChange::none;
  bool is_case_sensitive = false;
  std::optional<std::string> locale;
  std::vector<std::string> stopwords;
};
BOOST_DESCRIBE_STRUCT(StringNormalizer, (), (case_change_action, is_case_sensitive, locale, stopwords))

/// Whether the whole of each string matches a pattern in RE2's syntax.
struct RegexFullMatch {
  static constexpr Schema schema{.name = "RegexFullMatch", .signature = "X:string -> Y:bool", .since = 20};
  std::optional<std::string> pattern;
};
BOOST_DESCRIBE_STRUCT(RegexFullMatch, (), (pattern))

BOOST_DEFINE_FIXED_ENUM_CLASS(TermWeighting, std::uint8_t, tf, idf, tfidf)

/// How often each n-gram of a pool occurs in each row.
struct TfIdfVectorizer {
  static constexpr Schema schema{
      .name = "TfIdfVectorizer",
      .signature = "X:string|int32|int64 -> Y:float32",
      .since = 9,
      .required = "max_gram_length max_skip_count min_gram_length mode ngram_counts ngram_indexes",
      .spellings = "TF IDF TFIDF"};
  std::int64_t max_gram_length = 1;
  std::int64_t max_skip_count = 0;
  std::int64_t min_gram_length = 1;
  TermWeighting mode = TermWeighting::tf;
  std::vector<std::int64_t> ngram_counts;   ///< Where in the pool the 1-grams start, the 2-grams, and so on.
  std::vector<std::int64_t> ngram_indexes;  ///< Each n-gram's column in the result.
  std::vector<std::int64_t> pool_int64s;
  std::vector<std::string> pool_strings;
  std::vector<float> weights;
};
BOOST_DESCRIBE_STRUCT(TfIdfVectorizer, (),
                      (max_gram_length, max_skip_count, min_gram_length, mode, ngram_counts, ngram_indexes, pool_int64s,
                       pool_strings, weights))

}  // namespace nir::op
