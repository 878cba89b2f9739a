#include <array>

#include <tosa_bfbs_generated.h>

#include "src/tosa/from_ir.hpp"
#include "src/tosa/to_ir.hpp"
#include "src/tosa/tosa.hpp"

namespace nir::tosa {
namespace {

using dialect::Row;

constexpr auto types = std::to_array<dialect::NamedType>({
    {"BOOL", ElementType::boolean},
    {"INT8", ElementType::int8},
    {"INT16", ElementType::int16},
    {"INT32", ElementType::int32},
    {"INT64", ElementType::int64},
    {"FP32", ElementType::float32},
    {"FP16", ElementType::float16},
    {"BF16", ElementType::bfloat16},
    {"SHAPE", ElementType::int64},
});

constexpr std::string_view unary = "input:T -> output:T";
constexpr std::string_view binary = "input1:T input2:T -> output:T";
constexpr std::string_view comparing = "input1:T input2:T -> output:bool";
constexpr std::string_view filtering = "input:T weight:T bias:R input_zp:T weight_zp:T -> output:R";
constexpr std::string_view offsetting = "input:T input_zp:T output_zp:T -> output:T";

constexpr std::string_view floats = "T=float32|float16|bfloat16";
constexpr std::string_view wide = "T=int32|float32|float16|bfloat16";
constexpr std::string_view narrow = "T=int8|int16|float32|float16|bfloat16";
constexpr std::string_view integers = "T=int8|int16|int32";
constexpr std::string_view numbers = "T=int8|int16|int32|float32|float16|bfloat16";
constexpr std::string_view booleans = "T=bool";
constexpr std::string_view anything = "T=bool|int8|int16|int32|float32|float16|bfloat16";
constexpr std::string_view products = "T=int8|float32|float16|bfloat16 R=int32|float32|float16|bfloat16";

// An operand of int64 is a shape. Where several rows name an IR operator, the first that can write a node does.
// clang-format off
constexpr auto rows = std::to_array<Row>({
    {"ARGMAX", "ArgMaxAttribute", "input:T -> output:int32", narrow, "ArgMax",
     to_ir::position_of_maximum, from_ir::position_of_maximum},
    {"AVG_POOL2D", "AvgPool2dAttribute", offsetting, "T=int8|float32|float16|bfloat16", "AveragePool",
     to_ir::average_pool, from_ir::pool},
    {"MAX_POOL2D", "MaxPool2dAttribute", unary, narrow, "MaxPool", to_ir::max_pool, from_ir::pool},
    {"CONV2D", "Conv2dAttribute", filtering, products, "Conv ConvInteger", to_ir::convolution, from_ir::convolution},
    {"CONV3D", "Conv3dAttribute", filtering, products, "Conv ConvInteger", to_ir::convolution, from_ir::convolution},
    {"DEPTHWISE_CONV2D", "DepthwiseConv2dAttribute", filtering, products, "Conv ConvInteger",
     to_ir::depthwise_convolution, from_ir::depthwise_convolution},
    {"TRANSPOSE_CONV2D", "TransposeConv2dAttribute", filtering, products, "ConvTranspose",
     to_ir::transposed_convolution, from_ir::transposed_convolution},
    {"MATMUL", "", "A:T B:T A_zp:T B_zp:T -> output:R", products, "MatMul MatMulInteger",
     to_ir::matmul, from_ir::matmul},

    {"CLAMP", "ClampAttribute", unary, narrow, "Clip Relu", to_ir::clamp, from_ir::clamp},
    {"ERF", "", unary, floats, "Erf"},
    {"SIGMOID", "", unary, floats, "Sigmoid"},
    {"TANH", "", unary, floats, "Tanh"},

    {"ADD", "", binary, wide, "Add", to_ir::broadcasting, from_ir::broadcasting},
    {"SUB", "", binary, wide, "Sub", to_ir::broadcasting, from_ir::broadcasting},
    {"MUL", "", "input1:T input2:T shift:int8 -> output:R",
     "T=int8|int16|int32|float32|float16|bfloat16 R=int32|float32|float16|bfloat16", "Mul DoublingHighMul",
     to_ir::product, from_ir::product},
    {"INTDIV", "", binary, "T=int32", "Div", to_ir::broadcasting, from_ir::broadcasting},
    {"POW", "", binary, floats, "Pow", to_ir::broadcasting, from_ir::power},
    {"MAXIMUM", "MaximumAttribute", binary, wide, "Max", to_ir::extreme, from_ir::broadcasting},
    {"MINIMUM", "MinimumAttribute", binary, wide, "Min", to_ir::extreme, from_ir::broadcasting},
    {"BITWISE_AND", "", binary, integers, "BitwiseAnd", to_ir::broadcasting, from_ir::broadcasting},
    {"BITWISE_OR", "", binary, integers, "BitwiseOr", to_ir::broadcasting, from_ir::broadcasting},
    {"BITWISE_XOR", "", binary, integers, "BitwiseXor", to_ir::broadcasting, from_ir::broadcasting},
    {"LOGICAL_AND", "", binary, booleans, "And", to_ir::broadcasting, from_ir::broadcasting},
    {"LOGICAL_OR", "", binary, booleans, "Or", to_ir::broadcasting, from_ir::broadcasting},
    {"LOGICAL_XOR", "", binary, booleans, "Xor", to_ir::broadcasting, from_ir::broadcasting},
    {"ARITHMETIC_RIGHT_SHIFT", "ArithmeticRightShiftAttribute", binary, integers, "", to_ir::arithmetic_shift},
    {"LOGICAL_LEFT_SHIFT", "", binary, integers, "", to_ir::logical_shift},
    {"LOGICAL_RIGHT_SHIFT", "", binary, integers, "", to_ir::logical_shift},
    {"TABLE", "", "input:T table:T -> output:int8|int32", "T=int8|int16", "", to_ir::table},

    {"ABS", "", unary, wide, "Abs"},
    {"BITWISE_NOT", "", unary, integers, "BitwiseNot"},
    {"CEIL", "", unary, floats, "Ceil"},
    {"CLZ", "", unary, "T=int32", "", to_ir::leading_zeros},
    {"COS", "", unary, floats, "Cos"},
    {"EXP", "", unary, floats, "Exp"},
    {"FLOOR", "", unary, floats, "Floor"},
    {"LOG", "", unary, floats, "Log"},
    {"LOGICAL_NOT", "", unary, booleans, "Not"},
    {"NEGATE", "", offsetting, numbers, "Neg", to_ir::negate, from_ir::negate},
    {"RECIPROCAL", "", unary, floats, "Reciprocal"},
    {"RSQRT", "", unary, floats, "Sqrt", to_ir::reciprocal_root, from_ir::square_root},
    {"SIN", "", unary, floats, "Sin"},

    {"SELECT", "", "input1:bool input2:T input3:T -> output:T", anything, "Where",
     to_ir::broadcasting, from_ir::broadcasting},
    {"EQUAL", "", comparing, wide, "Equal", to_ir::broadcasting, from_ir::broadcasting},
    {"GREATER", "", comparing, wide, "Greater", to_ir::broadcasting, from_ir::broadcasting},
    {"GREATER_EQUAL", "", comparing, wide, "GreaterOrEqual", to_ir::broadcasting, from_ir::broadcasting},

    {"REDUCE_MAX", "ReduceMaxAttribute", unary, numbers, "ReduceMax", to_ir::reduction, from_ir::reduction},
    {"REDUCE_MIN", "ReduceMinAttribute", unary, numbers, "ReduceMin", to_ir::reduction, from_ir::reduction},
    {"REDUCE_ANY", "ReduceAnyAttribute", unary, booleans, "ReduceMax", to_ir::reduction, from_ir::reduction},
    {"REDUCE_ALL", "ReduceAllAttribute", unary, booleans, "ReduceMin", to_ir::reduction, from_ir::reduction},
    {"REDUCE_PRODUCT", "ReduceProductAttribute", unary, floats, "ReduceProd", to_ir::reduction, from_ir::reduction},
    {"REDUCE_SUM", "ReduceSumAttribute", unary, wide, "ReduceSum", to_ir::reduction, from_ir::reduction},

    {"CONCAT", "ConcatAttribute", "inputs+:T -> output:T", anything, "Concat",
     to_ir::concatenation, from_ir::concatenation},
    {"PAD", "", "input:T padding:int64 pad_const:T -> output:T", anything, "Pad", to_ir::pad, from_ir::pad},
    {"RESHAPE", "", "input:T shape:int64 -> output:T", anything, "Reshape Flatten Squeeze Unsqueeze",
     to_ir::reshape, from_ir::reshape},
    {"REVERSE", "ReverseAttribute", unary, anything, "", to_ir::reverse},
    {"SLICE", "", "input:T start:int64 size:int64 -> output:T", anything, "Slice", to_ir::slice, from_ir::slice},
    {"TILE", "", "input:T multiples:int64 -> output:T", anything, "Tile", to_ir::tile},
    {"TRANSPOSE", "TransposeAttribute", unary, anything, "Transpose", to_ir::transpose, from_ir::transpose},
    {"GATHER", "", "values:T indices:int32 -> output:T", numbers, "Gather", to_ir::gather, from_ir::gather},
    {"SCATTER", "", "values_in:T indices:int32 input:T -> values_out:T", numbers, "", to_ir::scatter},
    {"RESIZE", "ResizeAttribute", "input:T scale:int64 offset:int64 border:int64 -> output:R",
     "T=int8|int16|float32|float16|bfloat16 R=int8|int16|int32|float32|float16|bfloat16", "Resize",
     to_ir::resize, from_ir::resize},

    {"CAST", "", "input:T -> output:R",
     "T=bool|int8|int16|int32|float32|float16|bfloat16 R=bool|int8|int16|index|float32|float16|bfloat16", "Cast Round",
     to_ir::cast, from_ir::cast},
    {"RESCALE", "RescaleAttribute", "input:T multiplier:int16|int32 shift:int8 input_zp:T output_zp:R -> output:R",
     "T=int8|int16|int32 R=int8|int16|int32", "Rescale", to_ir::rescale, from_ir::rescale},
    {"IDENTITY", "", unary, anything, "", to_ir::identity},
});
// clang-format on

}  // namespace

const dialect::Dialect& operators() {
  static const dialect::Dialect all{.title = "TOSA",
                                    .domain = "tosa",
                                    .rows = rows,
                                    .types = types,
                                    .schema = {stored::TosaGraphBinarySchema::data(), "nir.tosa.stored."},
                                    .is_specified = true};
  return all;
}

}  // namespace nir::tosa
