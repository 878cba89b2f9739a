#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

#include <nir/ops.hpp>

#include "nir/fault.hpp"
#include "nir/shapes/axes.hpp"
#include "src/tflite/quantization.hpp"
#include "src/tflite/to_ir.hpp"
#include "src/tflite/to_ir/kernel_parts.hpp"

namespace nir::tflite::to_ir {
namespace {

constexpr std::int64_t beyond = std::numeric_limits<std::int64_t>::max();

Value as_list(Value integers) {
  const Value wide = converted(integers, ElementType::int64);
  return dialect::rank_of(wide) == 1 ? wide : nir::reshape(wide, {-1});
}

Values parts_of(const Use& use, Value whole, std::int64_t axis, const std::optional<Extents>& sizes,
                const std::string& count_option) {
  const std::size_t count = use.call.result_types.size();
  require(std::cmp_equal(use.options.integer(count_option), count), Fault::attribute, "{} is {}, but it has {} results",
          count_option, use.options.integer(count_option), count);
  Values operands{whole};
  if (sizes) operands.push_back(whole.builder->constant(Tensor::list(*sizes)));
  return whole.builder->add_node(op::Split{.axis = axis}, operands, {.outputs = count});
}

Extents paddings_of(const Use& use) { return dialect::checked_pads(use.integers(1, 2 * dialect::rank_of(use[0]))); }

Value in_result_scale(const Use& use, std::size_t operand) {
  const CodeScale from = scale_of(use, operand);
  const CodeScale to = result_scale(use);
  const float factor = from.scale * (1 / to.scale);
  const float bias = static_cast<float>(-from.zero_point) * factor;
  const auto zero_point = static_cast<double>(to.zero_point);
  const Table fused = table_of(use, [&](float code) { return std::round(std::fma(code, factor, bias)) + zero_point; });
  const Table plain = table_of(use, [&](float code) { return std::round((code * factor) + bias) + zero_point; });
  return looked_up(use, operand, {fused, plain}, std::identity());
}

// NumPy's indexing, as STRIDED_SLICE's masks spell it.
class Subscript {
 public:
  explicit Subscript(const Use& use)
      : options_(use.options),
        dims_(dialect::dims_of(use[0])),
        begins_(use.integers(1)),
        stops_(use.integers(2, begins_.size())),
        strides_(use.integers(3, begins_.size())) {
    require(begins_.size() < 32, Fault::shape, "its masks cannot cover {} entries", begins_.size());
    std::int64_t spare = dialect::rank_of(use[0]);
    for (std::size_t i = 0; i < begins_.size(); ++i) spare -= is("ellipsis", i) || is("new_axis", i) ? 0 : 1;
    require(spare >= 0, Fault::shape, "it has more entries than {} has axes", use[0].type());
    for (std::size_t i = 0; i < begins_.size(); ++i) {
      if (is("ellipsis", i)) {
        require(spare > 0 || i + 1 == begins_.size(), Fault::unsupported,
                "its ellipsis stands for no axis, but TFLite's kernel takes it for one");
        axis_ += std::exchange(spare, 0);
      } else if (is("new_axis", i)) {
        added_.push_back(axis_ - std::ssize(dropped_) + std::ssize(added_));
      } else {
        add_range(i);
      }
    }
    require(!options_.flag("offset") || (axes_.size() == dims_.size() && added_.empty()), Fault::unsupported,
            "with offsets, TFLite's kernel needs one range for each axis, and no new axis");
  }

  Value of(Value x) const {
    if (!axes_.empty()) {
      x = node(op::Slice{}, {x, Tensor::list(starts_), Tensor::list(ends_), Tensor::list(axes_), Tensor::list(steps_)});
    }
    if (options_.flag("offset")) expect_sizes_of_offsets(x);
    if (!dropped_.empty()) x = node(op::Squeeze{}, {x, Tensor::list(dropped_)});
    return added_.empty() ? x : dialect::unsqueezed(x, added_);
  }

 private:
  bool is(const std::string& mask, std::size_t entry) const {
    return (options_.integer(mask + "_mask") >> entry & 1) != 0;
  }

  // The kernel takes the result's shape from the offsets alone, and leaves unwritten what the ranges do not fill.
  void expect_sizes_of_offsets(Value sliced) const {
    for (const auto& [axis, size] : std::views::enumerate(dialect::dims_of(sliced))) {
      if (is("shrink_axis", axis)) continue;
      const double steps = static_cast<double>(stops_[axis]) / static_cast<double>(strides_[axis]);
      const std::int64_t wanted = std::max<std::int64_t>(std::llround(std::ceil(steps)), 0);
      require(!certainly_different(size, wanted), Fault::value,
              "the offset of axis {} asks for {} elements, but its range has {}", axis, wanted, size);
    }
  }

  // The start and the stop, as Slice takes them.
  std::pair<std::int64_t, std::int64_t> range_of(std::size_t entry) const {
    const bool is_forward = strides_[entry] > 0;
    const std::int64_t first = is_forward ? 0 : -1;
    std::int64_t start = is("begin", entry) ? first : begins_[entry];
    if (is("shrink_axis", entry)) return {start, start == -1 ? beyond : start + 1};
    const bool is_offset = options_.flag("offset") && !is("end", entry);
    const bool needs_size = is_forward ? is_offset && std::min(start, stops_[entry]) < 0 : is_offset || start < -1;
    if (needs_size) {
      // An offset is added to the start once that lies within the axis, and a start before the axis takes nothing.
      const std::int64_t size = dialect::known_size(dims_[axis_]);
      start = std::clamp(start < 0 ? start + size : start, first, first + size);
      if (start < 0) return {0, 0};
    }
    if (is("end", entry)) return {start, is_forward ? beyond : -beyond};
    return {start, stops_[entry] + (is_offset ? start : 0)};
  }

  void add_range(std::size_t entry) {
    const std::int64_t step = strides_[entry];
    const bool shrinks = is("shrink_axis", entry);
    require(step > 0 || (step < 0 && !shrinks), Fault::value, "entry {} cannot have the stride {}", entry, step);
    const auto [start, stop] = range_of(entry);
    starts_.push_back(start);
    ends_.push_back(stop);
    steps_.push_back(shrinks ? 1 : step);
    axes_.push_back(axis_++);
    if (shrinks) dropped_.push_back(axes_.back());
  }

  const dialect::Options& options_;
  Dims dims_;
  Extents begins_, stops_, strides_;
  std::int64_t axis_ = 0;
  Extents starts_, ends_, axes_, steps_, dropped_, added_;
};

}  // namespace

Values copy(const Use& use) { return {use[0]}; }

Values shape(const Use& use) { return {converted(node(op::Shape{}, {use[0]}), use.result_type())}; }

Values reshape(const Use& use) {
  const bool has_list = use.has(1) && dialect::rank_of(use[1]) == 1;
  if (has_list && !use[1].info().constant) return {node(op::Reshape{}, {use[0], as_list(use[1])})};
  Extents target = has_list ? use.integers(1) : use.options.list("new_shape");
  // The first converters wrote a scalar's shape so.
  if (!has_list && target == Extents{0}) target.clear();
  return {node(op::Reshape{.allowzero = std::ranges::contains(target, 0)}, {use[0], Tensor::list(target)})};
}

Values squeeze(const Use& use) {
  const Extents& axes = use.options.list("squeeze_dims");
  return {axes.empty() ? node(op::Squeeze{}, {use[0]}) : node(op::Squeeze{}, {use[0], Tensor::list(axes)})};
}

Values expand_dims(const Use& use) { return {dialect::unsqueezed(use[0], use.integers(1, 1))}; }

Values tile(const Use& use) { return {node(op::Tile{}, {use[0], as_list(use[1])})}; }

Values broadcast(const Use& use) { return {node(op::Expand{}, {use[0], as_list(use[1])})}; }

Values fill(const Use& use) { return {node(op::Expand{}, {use[1], as_list(use[0])})}; }

Values zeros_like(const Use& use) {
  return {node(op::Expand{}, {dialect::scalar_of(use.result_type(), 0), node(op::Shape{}, {use[0]})})};
}

Values range(const Use& use) { return {use[0].builder->add(op::Range{}, use.operands)}; }

// A negative index matches no position, where ONNX's OneHot would count it from the end.
Values one_hot(const Use& use) {
  const std::int64_t rank = dialect::rank_of(use[0]) + 1;
  const auto axis = static_cast<std::int64_t>(resolve_axis(use.options.integer("axis"), rank));
  const Value depth = nir::reshape(converted(use[1], dialect::element_of(use[0])), {});
  const Value positions = dialect::along_channels(node(op::Range{}, {0, depth, 1}), rank + 1 - axis);
  return {where(equal(dialect::unsqueezed(use[0], {axis}), positions), use[2], use[3])};
}

Values transpose(const Use& use) {
  const std::size_t rank = dialect::rank_of(use[0]);
  return {nir::transpose(use[0], Extents(std::from_range, resolve_axes(use.integers(1, rank), rank)))};
}

Values reverse(const Use& use) { return {dialect::reversed(use[0], use.integers(1))}; }

Values concatenation(const Use& use) {
  std::vector<Argument> parts;
  for (std::size_t i = 0; use.has(i); ++i) {
    const bool has_other_scale =
        holds_codes(use[i]) && use.call.operand_quantization[i] != use.call.result_quantization[0];
    parts.emplace_back(has_other_scale ? in_result_scale(use, i) : use[i]);
  }
  require(use.options.text("fused_activation_function") == "NONE", Fault::unsupported,
          "TFLite's own kernels do not agree on a fused activation here");
  return {concat(parts, use.options.integer("axis"))};
}

Values pack(const Use& use) {
  const std::int64_t axis = use.options.integer("axis");
  std::vector<Argument> parts;
  for (std::size_t i = 0; use.has(i); ++i) parts.emplace_back(dialect::unsqueezed(use[i], {axis}));
  return {concat(parts, axis)};
}

Values unpack(const Use& use) {
  const std::int64_t axis = use.options.integer("axis");
  Values parts = parts_of(use, use[0], axis, std::nullopt, "num");
  for (Value& part : parts) part = node(op::Squeeze{}, {part, Tensor::list(Extents{axis})});
  return parts;
}

Values split(const Use& use) { return parts_of(use, use[1], use.integers(0, 1).front(), std::nullopt, "num_splits"); }

Values split_by_sizes(const Use& use) {
  const std::int64_t axis = use.integers(2, 1).front();
  Extents sizes = use.integers(1);
  if (const auto rest = std::ranges::find(sizes, -1); rest != sizes.end()) {
    const Dims dims = dialect::dims_of(use[0]);
    *rest = 0;
    *rest = dialect::known_size(std::ranges::fold_left(sizes, dims[resolve_axis(axis, dims.size())], std::minus()));
  }
  return parts_of(use, use[0], axis, sizes, "num_splits");
}

Values pad(const Use& use) {
  const Tensor pads = Tensor::list(paddings_of(use));
  if (use.has(2)) return {node(op::Pad{}, {use[0], pads, nir::reshape(use[2], {})})};
  const bool has_zero_point = holds_codes(use[0]) && !use.call.result_quantization[0].empty();
  return {has_zero_point ? node(op::Pad{}, {use[0], pads, result_zero_point(use)}) : node(op::Pad{}, {use[0], pads})};
}

Values mirror_pad(const Use& use) {
  const Extents pads = paddings_of(use);
  if (use.options.text("mode") == "REFLECT") {
    return {node(op::Pad{.mode = op::PadMode::reflect}, {use[0], Tensor::list(pads)})};
  }
  // SYMMETRIC repeats the edge, which no mode of Pad does.
  Value x = use[0];
  for (const auto& [axis, dim] : std::views::enumerate(dialect::dims_of(use[0]))) {
    const std::int64_t before = pads[axis];
    const std::int64_t after = pads[axis + (pads.size() / 2)];
    if (before == 0 && after == 0) continue;
    const std::int64_t size = dialect::listed_size(dim);
    require(std::max(before, after) <= size, Fault::value, "an axis of {} cannot be mirrored by {}", size,
            std::max(before, after));
    Extents sources;
    for (std::int64_t i = -before; i < size + after; ++i) {
      sources.push_back(i < 0 ? -i - 1 : std::min(i, (2 * size) - i - 1));
    }
    x = nir::gather(x, Tensor::list(sources), axis);
  }
  return {x};
}

Values slice(const Use& use) {
  const std::size_t rank = dialect::dims_of(use[0]).size();
  if (use[1].info().constant && use[2].info().constant) {
    return {dialect::sliced(use[0], use.integers(1, rank), use.integers(2, rank))};
  }
  // A loop cuts its sequences so.
  const Value starts = nir::reshape(as_list(use[1]), {static_cast<std::int64_t>(rank)});
  const Value sizes = as_list(use[2]);
  const Value is_rest = equal(sizes, -1);
  return {node(op::Slice{}, {use[0], starts, where(is_rest, beyond, starts + sizes)})};
}

Values strided_slice(const Use& use) { return {Subscript(use).of(use[0])}; }

Values gather(const Use& use) {
  require(use.options.integer("batch_dims") == 0, Fault::unsupported, "nir cannot gather with batch_dims");
  return {nir::gather(use[0], use[1], use.options.integer("axis"))};
}

Values gather_by_coordinates(const Use& use) {
  return {node(op::GatherND{}, {use[0], converted(use[1], ElementType::int64)})};
}

Values embedding(const Use& use) {
  return {nir::gather(is_float(use.result_type()) ? real_value(use, 1) : use[1], use[0])};
}

}  // namespace nir::tflite::to_ir
