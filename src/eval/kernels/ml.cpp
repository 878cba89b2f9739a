#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <ranges>
#include <unordered_map>
#include <utility>

#include <nir/evaluator.hpp>
#include <nir/ops/cast.hpp>
#include <nir/ops/ml_features.hpp>

#include "nir/rules/features.hpp"
#include "nir/shapes/slices.hpp"
#include "src/eval/compute/keys.hpp"
#include "src/eval/compute/strided.hpp"
#include "src/eval/kernel_table.hpp"

namespace nir {
namespace {

namespace ml = op::ml;

// Where each key is in a list. Of equal keys the last counts.
class KeyIndex {
 public:
  explicit KeyIndex(const Tensor& keys) : missing_(keys.size()) {
    for (std::int64_t position = 0; std::string& key : keys_of(keys)) positions_[std::move(key)] = position++;
  }

  // A key that the list lacks is just past its end.
  std::vector<std::int64_t> find(const Tensor& keys) const {
    std::vector<std::int64_t> positions;
    for (const std::string& key : keys_of(keys)) {
      const auto found = positions_.find(key);
      positions.push_back(found == positions_.end() ? missing_ : found->second);
    }
    return positions;
  }

 private:
  std::unordered_map<std::string, std::int64_t> positions_;
  std::int64_t missing_;
};

Tensor followed_by(const Tensor& values, const Tensor& fallback) {
  Tensor both = Tensor::uninitialized(values.element_type(), {values.size() + 1});
  append_slices(fallback, 0, both, append_slices(values, 0, both, 0));
  return values.element_type() == ElementType::string ? both.owning_its_strings() : both;
}

void label_encoder(const ml::LabelEncoder& op, Invocation& call) {
  const auto& [index, values] =
      call.cached([&] { return std::pair(KeyIndex(op.keys()), followed_by(op.values(), fallback_of(op))); });
  Tensor result = call.allocate();
  take_slices(values, 0, index.find(call.input(0)), result);
}

void one_hot_encoder(const ml::OneHotEncoder& op, Invocation& call) {
  const KeyIndex& index = call.cached([&] { return KeyIndex(op.categories()); });
  const Tensor& input = call.input(0);
  const bool is_text = input.element_type() == ElementType::string;
  const Tensor keys = is_text ? input : input.as(ElementType::int64);
  const std::vector<double> reals = is_float(input.element_type()) ? input.to_reals() : std::vector<double>();
  const std::int64_t count = call.output_extents().back();
  Tensor result = call.allocate();
  const std::span<float> ones = result.writable<float>();
  std::ranges::fill(ones, 0.0F);
  for (const auto [element, position] : std::views::enumerate(index.find(keys))) {
    if (position < count && (reals.empty() || !std::isnan(reals[element]))) {
      ones[(element * count) + position] = 1;
    } else if (!op.zeros) {
      reject(Fault::value, "element {} is {}, which is none of the categories", element,
             is_text ? fmt::format("\"{}\"", input.values<std::string_view>()[element])
                     : fmt::to_string(input.to_reals()[element]));
    }
  }
}

// One row of the values at these positions. Just past them lies the fallback.
void set_row(Invocation& call, const Tensor& values, const Tensor& fallback,
             const std::vector<std::int64_t>& positions) {
  const Tensor all = followed_by(values, fallback);
  Tensor row = call.scratch(fallback.element_type(), {std::ssize(positions)});
  take_slices(all, 0, positions, row);
  const Tensor owned = row.element_type() == ElementType::string ? row.owning_its_strings() : row;
  call.set(0, owned.reshaped({1, row.size()}));
}

void dict_vectorizer(const ml::DictVectorizer& op, Invocation& call) {
  const Map& map = call.data(0).map();
  const Tensor& vocabulary = call.cached([&] { return op.vocabulary(); });
  set_row(call, map.values, Tensor::zeros(map.values.element_type(), {1}), KeyIndex(map.keys).find(vocabulary));
}

Tensor cast_values(const Tensor& values, ElementType to) {
  if (values.element_type() == to) return values;
  if (to != ElementType::string) {
    return evaluate(op::Cast{.to = to}, std::array{std::optional(values)}).front();
  }
  std::vector<std::string> texts;
  for (const double value : values.to_reals()) texts.push_back(fmt::format("{:f}", value));
  return Tensor::of_strings(values.extents(), std::move(texts));
}

void cast_map(const ml::CastMap& op, Invocation& call) {
  const Map& map = call.data(0).map();
  const ElementType to = call.output_type();
  const std::vector<std::int64_t> keys = map.keys.to_integers();
  std::vector<std::int64_t> positions(keys.size());
  if (op.map_form == ml::MapForm::sparse) {
    call.allocate();  // which holds `max_map` against the limit
    positions.assign(op.max_map, std::ssize(keys));
    for (const auto [position, key] : std::views::enumerate(keys)) {
      require(key >= 0, Fault::value, "the key {} is negative", key);
      if (key < op.max_map) positions[key] = position;
    }
  } else {
    std::ranges::iota(positions, 0);
    std::ranges::sort(positions, {}, [&](std::int64_t position) { return keys[position]; });
  }
  // That is how onnxruntime spells its zero.
  const Tensor zero = to == ElementType::string ? Tensor::of_strings({1}, {"0.f"}) : Tensor::zeros(to, {1});
  set_row(call, cast_values(map.values, to), zero, positions);
}

void array_feature_extractor(Invocation& call) {
  const Tensor& input = call.input(0);
  Tensor result = call.allocate();
  take_slices(input, input.rank() - 1, resolve_indices(call.input(1), input.extents().back()), result);
}

void zip_map(const ml::ZipMap& op, Invocation& call) {
  const Tensor& labels = call.cached([&] { return op.labels(); });
  const Tensor scores = call.input(0).reshaped({call.input(0).size()});
  Data::Sequence maps;
  for (std::int64_t position = 0; position < scores.size();) {
    Tensor row = call.scratch(scores.element_type(), labels.extents());
    position = extract_slices(scores, 0, position, row);
    maps.emplace_back(Map{labels, row});
  }
  call.set(0, Data(std::move(maps)));
}

}  // namespace

void add_ml_kernels(KernelTable& table) {
  table.add<one_hot_encoder, ml::OneHotEncoder>(Operands::declared);
  table.add<dict_vectorizer, ml::DictVectorizer>(Operands::declared);
  table.add<cast_map, ml::CastMap>(Operands::declared);
  table.add<label_encoder, ml::LabelEncoder>(Operands::declared);
  table.add<array_feature_extractor, ml::ArrayFeatureExtractor>(Operands::stored);
  table.add<zip_map, ml::ZipMap>(Operands::stored);
}

}  // namespace nir
