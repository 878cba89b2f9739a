#include <algorithm>
#include <utility>

#include <nir/ops/text.hpp>

#include "nir/rules/elementwise.hpp"
#include "nir/rules/rule_table.hpp"
#include "nir/shapes/broadcast.hpp"

namespace nir {
namespace {

void infer_string_concat(Inference& node) {
  Shape shape = broadcast(node.dims(0), node.dims(1));
  require(shape.has_value(), Fault::shape, "the shapes do not broadcast: {} and {}", node.type(0), node.type(1));
  node.set_shape(0, std::move(shape));
}

void infer_string_split(Inference& node) {
  Dims dims = node.dims(0);
  node.set_shape(1, dims);
  dims.emplace_back();
  node.set_shape(0, std::move(dims));
}

void infer_string_normalizer(const op::StringNormalizer& op, Inference& node) {
  Dims dims = node.dims(0);
  require(dims.size() == 1 || (dims.size() == 2 && agree(dims[0], 1)), Fault::shape,
          "X must be [C] or [1,C], but is {}", node.type(0));
  dims.back() = op.stopwords.empty() ? max(dims.back(), 1) : Dim();
  node.set_shape(0, std::move(dims));
}

void infer_regex_full_match(const op::RegexFullMatch& op, Inference& node) {
  require(op.pattern.has_value(), Fault::attribute, "a pattern must be given");
  infer_same_shape(node);
}

// The number of n-grams in a pool of this many items.
std::int64_t ngram_count(const std::vector<std::int64_t>& starts, std::int64_t items) {
  std::int64_t count = 0;
  for (std::int64_t length = std::ssize(starts), end = items; length > 0; --length) {
    const std::int64_t start = starts[length - 1];
    require(start >= 0 && start <= end && (end - start) % length == 0, Fault::attribute,
            "the pool's items from {} up to {} are no list of {}-grams", start, end, length);
    count += (end - start) / length;
    end = start;
  }
  return count;
}

void infer_tf_idf_vectorizer(const op::TfIdfVectorizer& op, Inference& node) {
  require(op.min_gram_length >= 1 && op.min_gram_length <= op.max_gram_length, Fault::attribute,
          "the n-grams' lengths must run upwards from 1 or more, but run from {} to {}", op.min_gram_length,
          op.max_gram_length);
  require(op.max_skip_count >= 0, Fault::attribute, "max_skip_count must not be negative, but is {}",
          op.max_skip_count);
  const std::int64_t items =
      node.element(0) == ElementType::string ? std::ssize(op.pool_strings) : std::ssize(op.pool_int64s);
  require(items > 0, Fault::attribute, "there is no pool for {}", node.type(0));
  const std::int64_t count = ngram_count(op.ngram_counts, items);
  require(count > 0 && count == std::ssize(op.ngram_indexes), Fault::attribute,
          "the pool has {} n-grams, but ngram_indexes has {}", count, op.ngram_indexes.size());
  const auto [first, last] = std::ranges::minmax(op.ngram_indexes);
  require(first >= 0, Fault::attribute, "ngram_indexes must not be negative, but has {}", first);
  require(op.weights.empty() || last < std::ssize(op.weights), Fault::attribute,
          "there are {} weights, and so none for column {}", op.weights.size(), last);
  Dims dims = node.dims(0);
  require(dims.size() == 1 || dims.size() == 2, Fault::shape, "X must be [C] or [N,C], but is {}", node.type(0));
  dims.back() = Dim(last) + 1;
  node.set_shape(0, std::move(dims));
}

}  // namespace

void add_text_rules(RuleTable& table) {
  table.add<infer_string_concat, op::StringConcat>();
  table.add<infer_string_split, op::StringSplit>();
  table.add<infer_string_normalizer, op::StringNormalizer>();
  table.add<infer_regex_full_match, op::RegexFullMatch>();
  table.add<infer_tf_idf_vectorizer, op::TfIdfVectorizer>();
}

}  // namespace nir
