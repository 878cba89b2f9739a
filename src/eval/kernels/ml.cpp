#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include <nir/ops/ml.hpp>

#include "nir/shapes/slices.hpp"
#include "src/eval/compute/keys.hpp"
#include "src/eval/compute/strided.hpp"
#include "src/eval/kernel_table.hpp"

namespace nir {
namespace {

namespace ml = op::ml;

// Makes the result from the operand's rows, which `change` alters in place.
template <class Change>
void change_rows(Invocation& call, const Change& change) {
  const Tensor& input = call.input(0);
  std::vector<double> values = input.to_reals();
  const std::int64_t width = input.rank() == 0 ? 1 : input.extents().back();
  for (std::int64_t start = 0; start < input.size(); start += width) change(std::span(values).subspan(start, width));
  call.set(0, Tensor::of(input.extents(), values).as(call.output_type()));
}

void scaler(const ml::Scaler& op, Invocation& call) {
  change_rows(call, [&](std::span<double> row) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = (row[i] - op.offset[op.offset.size() == 1 ? 0 : i]) * op.scale[op.scale.size() == 1 ? 0 : i];
    }
  });
}

double norm_of(std::span<const double> row, ml::Norm norm) {
  if (norm == ml::Norm::max) return std::ranges::max(row);
  double sum = 0;
  for (const double value : row) sum += norm == ml::Norm::l1 ? std::abs(value) : value * value;
  return norm == ml::Norm::l1 ? sum : std::sqrt(sum);
}

void normalizer(const ml::Normalizer& op, Invocation& call) {
  change_rows(call, [&](std::span<double> row) {
    const double divisor = norm_of(row, op.norm);
    if (divisor == 0) return;
    for (double& value : row) value /= divisor;
  });
}

void binarizer(const ml::Binarizer& op, Invocation& call) {
  change_rows(call, [&](std::span<double> row) {
    for (double& value : row) value = value > op.threshold ? 1 : 0;
  });
}

Tensor default_of(const ml::LabelEncoder& op, ElementType type) {
  if (op.default_tensor) return op.default_tensor->reshaped({1});
  if (type == ElementType::string) return Tensor::list<std::string_view>({op.default_string});
  return (is_float(type) ? Tensor::list<float>({op.default_float}) : Tensor::list<std::int64_t>({op.default_int64}))
      .as(type);
}

struct LabelTable {
  std::unordered_map<std::string, std::int64_t> positions;
  Tensor values;  // the default is the last
};

LabelTable table_of(const ml::LabelEncoder& op) {
  const Tensor values = op.values();
  const Tensor fallback = default_of(op, values.element_type());
  LabelTable table{.values = Tensor::uninitialized(values.element_type(), {values.size() + 1})};
  append_slices(fallback, 0, table.values, append_slices(values, 0, table.values, 0));
  if (values.element_type() == ElementType::string) table.values = table.values.owning_its_strings();
  std::int64_t position = 0;
  for (std::string& key : keys_of(op.keys())) table.positions[std::move(key)] = position++;
  return table;
}

void label_encoder(const ml::LabelEncoder& op, Invocation& call) {
  const LabelTable& table = call.cached([&] { return table_of(op); });
  std::vector<std::int64_t> positions;
  for (const std::string& key : keys_of(call.input(0))) {
    const auto found = table.positions.find(key);
    positions.push_back(found == table.positions.end() ? table.values.size() - 1 : found->second);
  }
  Tensor result = call.allocate();
  take_slices(table.values, 0, positions, result);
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
  table.add<scaler, ml::Scaler>(Operands::stored);
  table.add<normalizer, ml::Normalizer>(Operands::stored);
  table.add<binarizer, ml::Binarizer>(Operands::stored);
  table.add<label_encoder, ml::LabelEncoder>(Operands::declared);
  table.add<array_feature_extractor, ml::ArrayFeatureExtractor>(Operands::stored);
  table.add<zip_map, ml::ZipMap>(Operands::stored);
}

}  // namespace nir
