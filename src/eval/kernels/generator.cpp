#include <algorithm>
#include <cmath>

#include <nir/ops/generator.hpp>

#include "src/eval/compute/broadcast.hpp"
#include "src/eval/compute/scalar.hpp"
#include "src/eval/kernel_table.hpp"

namespace nir {
namespace {

// The standard library fixes the engine's bits, but leaves its distributions to each platform. Hence these two.

// In [0, 1).
double draw_uniform(std::mt19937_64& engine) { return static_cast<double>(engine() >> 11U) * 0x1p-53; }

// By the ratio of uniforms (Kinderman and Monahan, 1977), whose value owes nothing to the platform's logarithm.
double draw_normal(std::mt19937_64& engine) {
  constexpr double half_height = 0.857763884960707;  // sqrt(2 / e), rounded up
  while (true) {
    const double denominator = 1 - draw_uniform(engine);
    const double ratio = half_height * ((2 * draw_uniform(engine)) - 1) / denominator;
    if (ratio * ratio <= -4 * std::log(denominator)) return ratio;
  }
}

// Computes each element from its position, in order, and converts them to the result's type.
template <class Element>
void generate(Invocation& call, const Element& element) {
  using T = decltype(element(0));
  Tensor values = call.scratch(element_type_of<T>, call.output_extents());
  std::int64_t position = 0;
  for (T& value : values.writable<T>()) value = element(position++);
  call.set(0, values.as(call.output_type()));
}

void run_constant_of_shape(const op::ConstantOfShape& constant, Invocation& call) {
  Tensor result = call.allocate();
  const Tensor value = constant.value ? *constant.value : Tensor::scalar(0.0F);
  broadcast_into(result, value.as(result.element_type()));
}

void run_eye_like(const op::EyeLike& eye, Invocation& call) {
  const std::int64_t columns = call.output_extents().back();
  generate(call, [&](std::int64_t position) { return (position % columns) - (position / columns) == eye.k; });
}

template <class T>
void generate_range(Invocation& call, T start, T delta) {
  generate(call, [=](std::int64_t i) { return scalar::add(start, scalar::multiply(static_cast<T>(i), delta)); });
}

void run_range(Invocation& call) {
  if (is_float(call.output_type())) {
    generate_range(call, call.input(0).to_reals().front(), call.input(2).to_reals().front());
  } else {
    generate_range(call, call.input(0).to_integers().front(), call.input(2).to_integers().front());
  }
}

constexpr auto run_normal = [](const auto& normal, Invocation& call) {
  std::mt19937_64& engine = call.random(normal.seed);
  generate(call, [&](std::int64_t /*position*/) { return normal.mean + (normal.scale * draw_normal(engine)); });
};

constexpr auto run_uniform = [](const auto& uniform, Invocation& call) {
  std::mt19937_64& engine = call.random(uniform.seed);
  const double width = static_cast<double>(uniform.high) - uniform.low;
  generate(call, [&](std::int64_t /*position*/) { return uniform.low + (width * draw_uniform(engine)); });
};

// The running sums of the classes' probabilities, up to a common factor.
std::vector<double> cumulative_weights(std::span<const double> logits) {
  const double greatest = std::ranges::max(logits);
  std::vector<double> sums;
  double sum = 0;
  for (const double logit : logits) sums.push_back(sum += std::exp(logit - greatest));
  require(std::isfinite(sum), Fault::value, "a row of log-probabilities has a NaN, or its greatest ({}) is not finite",
          greatest);
  return sums;
}

void run_multinomial(const op::Multinomial& multinomial, Invocation& call) {
  std::mt19937_64& engine = call.random(multinomial.seed);
  const std::vector<double> logits = call.input(0).to_reals();
  const std::int64_t classes = call.input(0).extents().back();
  std::vector<double> sums;
  generate(call, [&](std::int64_t position) -> std::int64_t {
    if (position % multinomial.sample_size == 0) {
      sums = cumulative_weights(std::span(logits).subspan(position / multinomial.sample_size * classes, classes));
    }
    return std::upper_bound(sums.begin(), sums.end() - 1, draw_uniform(engine) * sums.back()) - sums.begin();
  });
}

void drop_at_random(const op::Dropout& dropout, Invocation& call) {
  const double ratio = call.has(1) ? call.input(1).to_reals().front() : 0.5;
  require(ratio >= 0 && ratio < 1, Fault::value, "the ratio must lie in [0, 1), but is {}", ratio);
  std::mt19937_64& engine = call.random(dropout.seed ? std::optional(static_cast<float>(*dropout.seed)) : std::nullopt);
  const std::vector<double> data = call.input(0).to_reals();
  Tensor mask = call.scratch(ElementType::boolean, call.output_extents());
  const std::span kept = mask.writable<bool>();
  generate(call, [&](std::int64_t position) {
    kept[position] = draw_uniform(engine) >= ratio;
    return kept[position] ? data[position] / (1 - ratio) : 0;
  });
  call.set(1, mask);
}

void run_dropout(const op::Dropout& dropout, Invocation& call) {
  if (call.has(2) && call.input(2).values<bool>().front()) {
    drop_at_random(dropout, call);
    return;
  }
  call.set(0, call.data(0));
  if (call.output_count() == 1) return;
  Tensor mask = call.allocate(1);
  std::ranges::fill(mask.writable<bool>(), true);
}

}  // namespace

void add_generator_kernels(KernelTable& table) {
  table.add<run_constant_of_shape, op::ConstantOfShape>(Operands::stored);
  table.add<run_eye_like, op::EyeLike>(Operands::stored);
  table.add<run_range, op::Range>(Operands::stored);
  table.add<run_normal, op::RandomNormal, op::RandomNormalLike>(Operands::stored);
  table.add<run_uniform, op::RandomUniform, op::RandomUniformLike>(Operands::stored);
  table.add<run_multinomial, op::Multinomial>(Operands::stored);
  table.add<run_dropout, op::Dropout>(Operands::stored);
}

}  // namespace nir
