#include <algorithm>
#include <utility>

#include <nir/limits.hpp>
#include <nir/ops/sequence.hpp>

#include "nir/shapes/axes.hpp"
#include "nir/shapes/slices.hpp"
#include "src/eval/compute/strided.hpp"
#include "src/eval/kernel_table.hpp"

namespace nir {
namespace {

// An operand's position among `count` items, counted from the front. It may be at most `last`.
std::int64_t position_of(const Tensor& operand, std::int64_t count, std::int64_t last) {
  const std::int64_t position = operand.to_integers()[0];
  require(position >= -count && position <= last, Fault::value,
          "position {} is out of range for a sequence of {} items", position, count);
  return position < 0 ? position + count : position;
}

void sequence_construct(Invocation& call) {
  Data::Sequence items;
  items.reserve(call.input_count());
  for (std::size_t input = 0; input < call.input_count(); ++input) items.push_back(call.data(input));
  call.set(0, Data(std::move(items)));
}

void sequence_insert(Invocation& call) {
  Data::Sequence items = call.data(0).sequence();
  const std::int64_t count = std::ssize(items);
  items.insert(items.begin() + (call.has(2) ? position_of(call.input(2), count, count) : count), call.data(1));
  call.set(0, Data(std::move(items)));
}

void sequence_at(Invocation& call) {
  const Data::Sequence& items = call.data(0).sequence();
  call.set(0, items[position_of(call.input(1), std::ssize(items), std::ssize(items) - 1)]);
}

void sequence_erase(Invocation& call) {
  Data::Sequence items = call.data(0).sequence();
  const std::int64_t count = std::ssize(items);
  require(count > 0, Fault::value, "an empty sequence has no item to erase");
  items.erase(items.begin() + (call.has(1) ? position_of(call.input(1), count, count - 1) : count - 1));
  call.set(0, Data(std::move(items)));
}

void sequence_length(Invocation& call) {
  call.set(0, Tensor::scalar<std::int64_t>(std::ssize(call.data(0).sequence())));
}

Extents part_lengths(const Invocation& call, std::int64_t whole) {
  if (call.has(1) && call.input(1).rank() == 1) return call.input(1).to_integers();
  const std::int64_t length = call.has(1) ? call.input(1).to_integers()[0] : 1;
  require(whole / length <= limits::split_parts, Fault::limit, "there are {} parts, and the limit split_parts is {}",
          whole / length, limits::split_parts);
  Extents lengths(whole / length, length);
  if (whole % length != 0) lengths.push_back(whole % length);
  return lengths;
}

void split_to_sequence(const op::SplitToSequence& op, Invocation& call) {
  const Tensor& whole = call.input(0);
  const std::size_t axis = resolve_axis(op.axis, whole.rank());
  Data::Sequence items;
  std::int64_t position = 0;
  for (const std::int64_t length : part_lengths(call, whole.extents()[axis])) {
    Extents extents = whole.extents();
    extents[axis] = length;
    Tensor part = call.scratch(whole.element_type(), extents);
    position = extract_slices(whole, axis, position, part);
    if (!call.has(1) && !op.keepdims) extents.erase(extents.begin() + static_cast<std::ptrdiff_t>(axis));
    items.emplace_back(part.reshaped(std::move(extents)));
  }
  call.set(0, Data(std::move(items)));
}

void concat_from_sequence(const op::ConcatFromSequence& op, Invocation& call) {
  const Data::Sequence& items = call.data(0).sequence();
  require(!items.empty(), Fault::value, "an empty sequence has nothing to join");
  const std::size_t axis = resolve_axis(op.axis, items.front().tensor().rank() + (op.new_axis ? 1 : 0));
  std::vector<Tensor> parts;
  Dims dims;
  for (const Data& item : items) {
    Extents extents = item.tensor().extents();
    if (op.new_axis) extents.insert(extents.begin() + static_cast<std::ptrdiff_t>(std::min(axis, extents.size())), 1);
    dims = parts.empty() ? to_dims(extents) : joined_dims(std::move(dims), to_dims(extents), axis);
    parts.push_back(item.tensor().reshaped(std::move(extents)));
  }
  const auto extents = to_extents(dims);
  if (!extents) reject(Fault::limit, "the joined dimension is beyond 64 bits");
  Tensor result = call.scratch(parts.front().element_type(), *extents);
  std::int64_t position = 0;
  for (const Tensor& part : parts) position = append_slices(part, axis, result, position);
  call.set(0, result);
}

void optional(Invocation& call) { call.set(0, call.has(0) ? call.data(0) : Data()); }

void optional_get_element(Invocation& call) {
  require(!call.data(0).is_nothing(), Fault::value, "the optional is empty");
  call.set(0, call.data(0));
}

void optional_has_element(Invocation& call) { call.set(0, Tensor::scalar(call.has(0) && !call.data(0).is_nothing())); }

}  // namespace

void add_sequence_kernels(KernelTable& table) {
  table.add<sequence_construct, op::SequenceConstruct, op::SequenceEmpty>(Operands::stored);
  table.add<sequence_insert, op::SequenceInsert>(Operands::stored);
  table.add<sequence_at, op::SequenceAt>(Operands::stored);
  table.add<sequence_erase, op::SequenceErase>(Operands::stored);
  table.add<sequence_length, op::SequenceLength>(Operands::stored);
  table.add<split_to_sequence, op::SplitToSequence>(Operands::stored);
  table.add<concat_from_sequence, op::ConcatFromSequence>(Operands::stored);
  table.add<optional, op::Optional>(Operands::stored);
  table.add<optional_get_element, op::OptionalGetElement>(Operands::stored);
  table.add<optional_has_element, op::OptionalHasElement>(Operands::stored);
}

}  // namespace nir
