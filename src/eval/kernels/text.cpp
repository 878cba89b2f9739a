#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include <nir/ops/text.hpp>
#include <re2/re2.h>
#include <utf8proc.h>

#include "src/eval/compute/broadcast.hpp"
#include "src/eval/compute/keys.hpp"
#include "src/eval/compute/strided.hpp"
#include "src/eval/kernel_table.hpp"

namespace nir {
namespace {

using Text = std::string_view;

Tensor broadcast_operand(const Invocation& call, std::size_t input) {
  Tensor repeated = call.scratch(ElementType::string, call.output_extents());
  broadcast_into(repeated, call.input(input));
  return repeated;
}

void string_concat(Invocation& call) {
  Tensor result = broadcast_operand(call, 0);
  const Tensor second = broadcast_operand(call, 1);
  const auto heads = result.writable<Text>();
  const auto tails = second.values<Text>();
  std::size_t length = 0;
  for (std::size_t i = 0; i < heads.size(); ++i) length += heads[i].size() + tails[i].size();
  Tensor characters = call.scratch(ElementType::uint8, {static_cast<std::int64_t>(length)});
  char* next = characters.writable<char>().data();
  for (std::size_t i = 0; i < heads.size(); ++i) {
    const char* start = next;
    next = std::ranges::copy(tails[i], std::ranges::copy(heads[i], next).out).out;
    heads[i] = Text(start, next);
  }
  call.set(0, result.owning_its_strings());
}

constexpr Text white_space = " \t\n\v\f\r";

std::vector<Text> split_at_white_space(Text text, std::int64_t splits) {
  std::vector<Text> parts;
  text = text.substr(0, text.find_last_not_of(white_space) + 1);
  while (!text.empty()) {
    text.remove_prefix(text.find_first_not_of(white_space));
    parts.push_back(text.substr(0, std::ssize(parts) == splits ? Text::npos : text.find_first_of(white_space)));
    text.remove_prefix(parts.back().size());
  }
  return parts;
}

std::vector<Text> split_at(Text delimiter, Text text, std::int64_t splits) {
  std::vector<Text> parts;
  for (auto end = text.find(delimiter); end != Text::npos && std::ssize(parts) != splits; end = text.find(delimiter)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + delimiter.size());
  }
  parts.push_back(text);
  return parts;
}

void string_split(const op::StringSplit& op, Invocation& call) {
  const std::string delimiter = op.delimiter.value_or("");
  const std::int64_t splits = op.maxsplit.value_or(-1);
  std::vector<std::vector<Text>> rows;
  std::vector<std::int64_t> counts;
  for (const Text text : call.input(0).values<Text>()) {
    rows.push_back(delimiter.empty() ? split_at_white_space(text, splits) : split_at(delimiter, text, splits));
    counts.push_back(std::ssize(rows.back()));
  }
  Extents extents = call.input(0).extents();
  call.set(1, Tensor::of(extents, counts));
  const std::int64_t width = counts.empty() ? 0 : std::ranges::max(counts);
  extents.push_back(width);
  Tensor result = call.allocate(0, std::move(extents));
  fill_with_zeros(result);
  for (std::int64_t row = 0; row < std::ssize(rows); ++row) {
    std::ranges::copy(rows[row], result.writable<Text>().begin() + (row * width));
  }
}

std::string with_case(op::CaseChange change, Text text) {
  if (change == op::CaseChange::none) return std::string(text);
  const std::vector<utf8proc_uint8_t> bytes(text.begin(), text.end());
  std::string changed;
  for (std::int64_t done = 0; done < std::ssize(bytes);) {
    utf8proc_int32_t letter = 0;
    const auto length = utf8proc_iterate(bytes.data() + done, std::ssize(bytes) - done, &letter);
    require(length > 0, Fault::value, "a string must be UTF-8, but byte {} of one is not", done);
    done += length;
    letter = change == op::CaseChange::lower ? utf8proc_tolower(letter) : utf8proc_toupper(letter);
    std::array<utf8proc_uint8_t, 4> encoded{};
    changed.append(encoded.begin(), encoded.begin() + utf8proc_encode_char(letter, encoded.data()));
  }
  return changed;
}

void string_normalizer(const op::StringNormalizer& op, Invocation& call) {
  const std::string locale = op.locale.value_or("");
  require(!locale.starts_with("tr") && !locale.starts_with("az"), Fault::unsupported,
          "nir does not know the dotless i of the locale {}", locale);
  const auto folding = op.is_case_sensitive || op.stopwords.empty() ? op::CaseChange::none : op::CaseChange::lower;
  const auto& stopwords = call.cached([&] {
    std::set<std::string> words;
    for (const std::string& word : op.stopwords) words.insert(with_case(folding, word));
    return words;
  });
  std::vector<std::string> kept;
  for (const Text word : call.input(0).values<Text>()) {
    if (!stopwords.contains(with_case(folding, word))) kept.push_back(with_case(op.case_change_action, word));
  }
  if (kept.empty()) kept.emplace_back();
  Extents extents = call.input(0).extents();
  extents.back() = std::ssize(kept);
  call.set(0, Tensor::of_strings(std::move(extents), std::move(kept)));
}

void regex_full_match(const op::RegexFullMatch& op, Invocation& call) {
  const RE2& pattern = *call.cached([&] { return std::make_unique<const RE2>(op.pattern.value_or(""), RE2::Quiet); });
  require(pattern.ok(), Fault::attribute, "the pattern is no regular expression: {}", pattern.error());
  Tensor result = call.allocate();
  std::ranges::transform(call.input(0).values<Text>(), result.writable<bool>().begin(),
                         [&](Text text) { return RE2::FullMatch(text, pattern); });
}

// The pool's n-grams as a tree of their prefixes. Node 0 is the empty one.
class NgramTree {
 public:
  NgramTree(const op::TfIdfVectorizer& op, const std::vector<std::string>& pool) {
    auto column = op.ngram_indexes.begin();
    for (std::int64_t length = 1; length <= std::ssize(op.ngram_counts); ++length) {
      const std::int64_t end = length < std::ssize(op.ngram_counts) ? op.ngram_counts[length] : std::ssize(pool);
      for (std::int64_t start = op.ngram_counts[length - 1]; start < end; start += length, ++column) {
        if (length >= op.min_gram_length && length <= op.max_gram_length) {
          add(std::span(pool).subspan(start, length), *column);
        }
      }
    }
  }

  // Counts the n-grams that start at the first item and take every `step`th. Only the step 1 counts 1-grams.
  void count(std::span<const std::string> items, std::size_t step, std::span<float> counts) const {
    std::size_t node = 0;
    for (std::size_t i = 0; i < items.size(); i += step) {
      const auto child = nodes_[node].children.find(items[i]);
      if (child == nodes_[node].children.end()) return;
      node = child->second;
      if (nodes_[node].column >= 0 && (i > 0 || step == 1)) ++counts[nodes_[node].column];
    }
  }

 private:
  struct Prefix {
    std::map<std::string, std::size_t> children;
    std::int64_t column = -1;
  };

  void add(std::span<const std::string> ngram, std::int64_t column) {
    std::size_t node = 0;
    for (const std::string& item : ngram) {
      node = nodes_[node].children.try_emplace(item, nodes_.size()).first->second;
      if (node == nodes_.size()) nodes_.emplace_back();
    }
    require(nodes_[node].column < 0, Fault::attribute, "columns {} and {} have the same n-gram", nodes_[node].column,
            column);
    nodes_[node].column = column;
  }

  std::vector<Prefix> nodes_{1};
};

void tf_idf_vectorizer(const op::TfIdfVectorizer& op, Invocation& call) {
  const Tensor& input = call.input(0);
  const NgramTree& tree = call.cached([&] {
    return NgramTree(
        op, input.element_type() == ElementType::string ? op.pool_strings : keys_of(Tensor::list(op.pool_int64s)));
  });
  const std::vector<std::string> items = keys_of(input);
  const std::int64_t length = input.extents().back();
  Tensor result = call.allocate();
  fill_with_zeros(result);
  const std::int64_t columns = result.extents().back();
  const std::int64_t longest_skip = op.max_gram_length == 1 ? 0 : std::min(op.max_skip_count, length);
  for (std::int64_t row = 0; row < result.size() / columns; ++row) {
    const auto words = std::span(items).subspan(row * length, length);
    const auto counts = result.writable<float>().subspan(row * columns, columns);
    for (std::int64_t skip = 0; skip <= longest_skip; ++skip) {
      for (std::int64_t start = 0; start < length; ++start) tree.count(words.subspan(start), skip + 1, counts);
    }
    if (op.mode == op::TermWeighting::tf) continue;
    for (std::int64_t column = 0; column < columns; ++column) {
      if (op.mode == op::TermWeighting::idf) counts[column] = std::min(counts[column], 1.0F);
      if (!op.weights.empty()) counts[column] *= op.weights[column];
    }
  }
}

}  // namespace

void add_text_kernels(KernelTable& table) {
  table.add<string_concat, op::StringConcat>(Operands::stored);
  table.add<string_split, op::StringSplit>(Operands::stored);
  table.add<string_normalizer, op::StringNormalizer>(Operands::stored);
  table.add<regex_full_match, op::RegexFullMatch>(Operands::stored);
  table.add<tf_idf_vectorizer, op::TfIdfVectorizer>(Operands::declared);
}

}  // namespace nir
