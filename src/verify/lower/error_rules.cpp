#include "src/verify/lower/error_rules.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <nir/ops.hpp>
#include <nir/ops/ml_features.hpp>
#include <nir/ops/qonnx.hpp>

#include "nir/expansions/forest.hpp"
#include "nir/expansions/support_vectors.hpp"
#include "src/verify/lower/codes.hpp"
#include "src/verify/lower/execution.hpp"

namespace nir::lowering {
namespace {

/// Sixteen roundings of a float32. Vector libraries stay within about four.
constexpr double allowed = squashing_error;

/// Just below the largest float32, for an operator that computes nothing larger than its result.
constexpr double one_operation_ceiling = 0x1.fffp127;

constexpr FunctionError squashing{.absolute = allowed};
constexpr FunctionError accurate{.relative = allowed};
constexpr FunctionError cancelling{.relative = allowed, .absolute = allowed};
/// `x` times a squashing function, or a function whose argument is reduced by a rounded multiple of pi.
constexpr FunctionError gated{.relative = allowed, .of_operand = allowed};
constexpr FunctionError periodic{.absolute = allowed, .of_operand = 2 * float32_roundoff};

constexpr ErrorRule function(const Schema& schema, FunctionError error) {
  return {.schema = &schema, .rounds = Rounds::function, .function = error};
}

/// A function of a sum, or with sums in it.
constexpr ErrorRule sums(const Schema& schema, int further_roundings, FunctionError error = {}) {
  return {.schema = &schema, .rounds = Rounds::products, .further_roundings = further_roundings, .function = error};
}

constexpr auto error_rules = std::to_array<ErrorRule>({
    {&op::Relu::schema, Rounds::never, true},
    {&op::Clip::schema, Rounds::never, true},
    {&op::Min::schema, Rounds::never, true},
    {&op::Max::schema, Rounds::never, true},
    {&op::ReduceMin::schema, Rounds::never, true},
    {&op::ReduceMax::schema, Rounds::never, true},
    {&op::MaxPool::schema, Rounds::never, true},
    {&op::GlobalMaxPool::schema},
    {&op::Abs::schema},
    {&op::Neg::schema},
    {&op::Sign::schema},
    {&op::Floor::schema},
    {&op::Ceil::schema},
    {&op::Round::schema},
    {&op::Where::schema},
    {&op::OneHot::schema},
    {&op::Gather::schema},
    {&op::Dropout::schema},
    {&op::ThresholdedRelu::schema},
    {&op::ml::Imputer::schema},
    {&op::ml::OneHotEncoder::schema},
    {&op::ml::LabelEncoder::schema},
    {&op::Noise::schema},
    {&op::Enclosed::schema},
    {&op::Cast::schema, Rounds::result},
    {&op::CastLike::schema, Rounds::result},
    {&op::LeakyRelu::schema, Rounds::result},
    {&op::PRelu::schema, Rounds::result},
    {&op::Shrink::schema, Rounds::result},
    {&op::Sqrt::schema, Rounds::result},
    {&op::Reciprocal::schema, Rounds::result},
    {&op::Mul::schema, Rounds::result, true, 0, one_operation_ceiling},
    {&op::Div::schema, Rounds::result, false, 1},  // A runtime may multiply by the reciprocal.
    {&op::DequantizeLinear::schema, Rounds::result, false, 1},
    {&op::microsoft::QGemm::schema, Rounds::result, false, 1},
    {&op::Add::schema, Rounds::products, true, 0, one_operation_ceiling},
    {&op::Sub::schema, Rounds::products, true, 0, one_operation_ceiling},
    {&op::ReduceSum::schema, Rounds::products, true},
    sums(op::Sum::schema, 0),
    sums(op::CumSum::schema, 0),
    sums(op::ReduceL1::schema, 0),
    sums(op::HardSigmoid::schema, 0),
    sums(op::MatMul::schema, 0),
    sums(op::Einsum::schema, 0),
    sums(op::Conv::schema, 0),
    sums(op::ConvTranspose::schema, 0),
    sums(op::Gemm::schema, 1),
    sums(op::Resize::schema, 4),
    sums(op::SquaredDistances::schema, 2),
    sums(op::Mean::schema, 2),
    sums(op::ReduceMean::schema, 2),
    sums(op::AveragePool::schema, 2),
    sums(op::GlobalAveragePool::schema, 2),
    sums(op::ReduceSumSquare::schema, 1),
    sums(op::ReduceL2::schema, 1, accurate),
    sums(op::ReduceLogSum::schema, 0, cancelling),
    // Also as `x * factor + shift`. With so low a ceiling, a factor that underflows costs no more than a sum that does.
    {&op::BatchNormalization::schema, Rounds::products, false, 6, 0x1p40},
    {&op::LayerNormalization::schema, Rounds::products, false, 6, 0x1p40},
    {&op::RMSNormalization::schema, Rounds::products, false, 6, 0x1p40},
    {&op::GroupNormalization::schema, Rounds::products, false, 6, 0x1p40},
    {&op::InstanceNormalization::schema, Rounds::products, false, 6, 0x1p40},
    // Their choices are exact, and their rules charge the sum of what is chosen.
    function(op::Forest::schema, {}),
    function(op::qonnx::MultiThreshold::schema, {}),
    function(op::Sigmoid::schema, squashing),
    function(op::Tanh::schema, squashing),
    function(op::Erf::schema, squashing),
    function(op::Exp::schema, accurate),
    function(op::Tan::schema, accurate),
    function(op::Softsign::schema, accurate),
    function(op::Pow::schema, {.relative = 16 * allowed}),  // As `exp(y log x)`, whose exponent is up to 88.
    function(op::Log::schema, cancelling),
    function(op::Atan::schema, cancelling),
    function(op::Asinh::schema, cancelling),
    function(op::Sinh::schema, cancelling),
    function(op::Cosh::schema, cancelling),
    function(op::Softplus::schema, cancelling),
    function(op::Elu::schema, cancelling),
    function(op::Selu::schema, cancelling),
    function(op::Celu::schema, cancelling),
    function(op::Sin::schema, periodic),
    function(op::Cos::schema, periodic),
    function(op::Gelu::schema, gated),
    function(op::Swish::schema, gated),
    function(op::HardSwish::schema, gated),
    function(op::Mish::schema, gated),
    function(op::microsoft::Gelu::schema, gated),
    function(op::microsoft::BiasGelu::schema, gated),
    function(op::microsoft::FastGelu::schema, gated),
    function(op::microsoft::QuickGelu::schema, gated),
    // With `d` a score less the largest, its exponential errs by a share `allowed + u |d|`. Weighted by the results,
    // `|d|` is at most `1 / e` for one score and `log n` for all, and the sum of `n` adds `n u`.
    function(op::Softmax::schema, {.relative = 3 * allowed, .absolute = float32_roundoff}),
    function(op::LogSoftmax::schema,
             {.relative = allowed, .absolute = 3 * allowed, .of_operand = 2 * float32_roundoff}),
    function(op::ReduceLogSumExp::schema, {.relative = allowed, .absolute = 3 * allowed}),
});

}  // namespace

const ErrorRule* error_rule_of(const Op& op) {
  const auto* rule = std::ranges::find(error_rules, &op.schema(), &ErrorRule::schema);
  return rule == error_rules.end() ? nullptr : rule;
}

FunctionError function_error(const ErrorRule& rule, const Op& op, double length) {
  FunctionError error = rule.function;
  const double of_the_sum = 2 * length * float32_roundoff;
  if (op.is<op::Softmax>()) error.relative += of_the_sum;
  if (op.is<op::LogSoftmax>() || op.is<op::ReduceLogSumExp>()) error.absolute += of_the_sum;
  error.absolute *= op.match([](const op::Elu& elu) { return std::abs(double{elu.alpha}); },
                             [](const op::Celu& celu) { return std::abs(double{celu.alpha}); },
                             [](const op::Selu& selu) { return std::abs(double{selu.alpha} * selu.gamma); },
                             [](const Op&) { return 1.0; });
  return error;
}

}  // namespace nir::lowering
