#include <array>

#include <tosa_bfbs_generated.h>

#include "src/tosa/meanings.hpp"
#include "src/tosa/spellings.hpp"
#include "src/tosa/tosa.hpp"

namespace nir::tosa {
namespace {

using dialect::Row;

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
constexpr std::string_view truths = "T=bool";
constexpr std::string_view anything = "T=bool|int8|int16|int32|float32|float16|bfloat16";
constexpr std::string_view products = "T=int8|float32|float16|bfloat16 R=int32|float32|float16|bfloat16";

// An operand of int64 is a shape. Where several rows name an IR operator, the first that can write a node does.
// clang-format off
constexpr auto rows = std::to_array<Row>({
    {"ARGMAX", "ArgMaxAttribute", "input:T -> output:int32", narrow, "ArgMax",
     meaning::position_of_maximum, spelling::position_of_maximum},
    {"AVG_POOL2D", "AvgPool2dAttribute", offsetting, "T=int8|float32|float16|bfloat16", "AveragePool",
     meaning::average_pool, spelling::pool},
    {"MAX_POOL2D", "MaxPool2dAttribute", unary, narrow, "MaxPool", meaning::max_pool, spelling::pool},
    {"CONV2D", "Conv2dAttribute", filtering, products, "Conv ConvInteger", meaning::convolution, spelling::convolution},
    {"CONV3D", "Conv3dAttribute", filtering, products, "Conv ConvInteger", meaning::convolution, spelling::convolution},
    {"DEPTHWISE_CONV2D", "DepthwiseConv2dAttribute", filtering, products, "Conv ConvInteger",
     meaning::depthwise_convolution, spelling::depthwise_convolution},
    {"TRANSPOSE_CONV2D", "TransposeConv2dAttribute", filtering, products, "ConvTranspose",
     meaning::transposed_convolution, spelling::transposed_convolution},
    {"MATMUL", "", "A:T B:T A_zp:T B_zp:T -> output:R", products, "MatMul MatMulInteger",
     meaning::matmul, spelling::matmul},

    {"CLAMP", "ClampAttribute", unary, narrow, "Clip Relu", meaning::clamp, spelling::clamp},
    {"ERF", "", unary, floats, "Erf"},
    {"SIGMOID", "", unary, floats, "Sigmoid"},
    {"TANH", "", unary, floats, "Tanh"},

    {"ADD", "", binary, wide, "Add", meaning::broadcasting, spelling::broadcasting},
    {"SUB", "", binary, wide, "Sub", meaning::broadcasting, spelling::broadcasting},
    {"MUL", "", "input1:T input2:T shift:int8 -> output:R",
     "T=int8|int16|int32|float32|float16|bfloat16 R=int32|float32|float16|bfloat16", "Mul",
     meaning::product, spelling::product},
    {"INTDIV", "", binary, "T=int32", "Div", meaning::broadcasting, spelling::broadcasting},
    {"POW", "", binary, floats, "Pow", meaning::broadcasting, spelling::broadcasting},
    {"MAXIMUM", "MaximumAttribute", binary, wide, "Max", meaning::extreme, spelling::broadcasting},
    {"MINIMUM", "MinimumAttribute", binary, wide, "Min", meaning::extreme, spelling::broadcasting},
    {"BITWISE_AND", "", binary, integers, "BitwiseAnd", meaning::broadcasting, spelling::broadcasting},
    {"BITWISE_OR", "", binary, integers, "BitwiseOr", meaning::broadcasting, spelling::broadcasting},
    {"BITWISE_XOR", "", binary, integers, "BitwiseXor", meaning::broadcasting, spelling::broadcasting},
    {"LOGICAL_AND", "", binary, truths, "And", meaning::broadcasting, spelling::broadcasting},
    {"LOGICAL_OR", "", binary, truths, "Or", meaning::broadcasting, spelling::broadcasting},
    {"LOGICAL_XOR", "", binary, truths, "Xor", meaning::broadcasting, spelling::broadcasting},
    {"ARITHMETIC_RIGHT_SHIFT", "ArithmeticRightShiftAttribute", binary, integers, "", meaning::arithmetic_shift},
    {"LOGICAL_LEFT_SHIFT", "", binary, integers, "", meaning::logical_shift},
    {"LOGICAL_RIGHT_SHIFT", "", binary, integers, "", meaning::logical_shift},
    {"TABLE", "", "input:T table:T -> output:int8|int32", "T=int8|int16", "", meaning::table},

    {"ABS", "", unary, wide, "Abs"},
    {"BITWISE_NOT", "", unary, integers, "BitwiseNot"},
    {"CEIL", "", unary, floats, "Ceil"},
    {"CLZ", "", unary, "T=int32", "", meaning::leading_zeros},
    {"COS", "", unary, floats, "Cos"},
    {"EXP", "", unary, floats, "Exp"},
    {"FLOOR", "", unary, floats, "Floor"},
    {"LOG", "", unary, floats, "Log"},
    {"LOGICAL_NOT", "", unary, truths, "Not"},
    {"NEGATE", "", offsetting, numbers, "Neg", meaning::negate, spelling::negate},
    {"RECIPROCAL", "", unary, floats, "Reciprocal"},
    {"RSQRT", "", unary, floats, "", meaning::reciprocal_root},
    {"SIN", "", unary, floats, "Sin"},

    {"SELECT", "", "input1:bool input2:T input3:T -> output:T", anything, "Where",
     meaning::broadcasting, spelling::broadcasting},
    {"EQUAL", "", comparing, wide, "Equal", meaning::broadcasting, spelling::broadcasting},
    {"GREATER", "", comparing, wide, "Greater", meaning::broadcasting, spelling::broadcasting},
    {"GREATER_EQUAL", "", comparing, wide, "GreaterOrEqual", meaning::broadcasting, spelling::broadcasting},

    {"REDUCE_MAX", "ReduceMaxAttribute", unary, numbers, "ReduceMax", meaning::reduction, spelling::reduction},
    {"REDUCE_MIN", "ReduceMinAttribute", unary, numbers, "ReduceMin", meaning::reduction, spelling::reduction},
    {"REDUCE_ANY", "ReduceAnyAttribute", unary, truths, "ReduceMax", meaning::reduction, spelling::reduction},
    {"REDUCE_ALL", "ReduceAllAttribute", unary, truths, "ReduceMin", meaning::reduction, spelling::reduction},
    {"REDUCE_PRODUCT", "ReduceProductAttribute", unary, floats, "ReduceProd", meaning::reduction, spelling::reduction},
    {"REDUCE_SUM", "ReduceSumAttribute", unary, wide, "ReduceSum", meaning::reduction, spelling::reduction},

    {"CONCAT", "ConcatAttribute", "inputs+:T -> output:T", anything, "Concat",
     meaning::concatenation, spelling::concatenation},
    {"PAD", "", "input:T padding:int64 pad_const:T -> output:T", anything, "Pad", meaning::pad, spelling::pad},
    {"RESHAPE", "", "input:T shape:int64 -> output:T", anything, "Reshape Flatten Squeeze Unsqueeze",
     meaning::reshape, spelling::reshape},
    {"REVERSE", "ReverseAttribute", unary, anything, "", meaning::reverse},
    {"SLICE", "", "input:T start:int64 size:int64 -> output:T", anything, "Slice", meaning::slice, spelling::slice},
    {"TILE", "", "input:T multiples:int64 -> output:T", anything, "Tile", meaning::tile},
    {"TRANSPOSE", "TransposeAttribute", unary, anything, "Transpose", meaning::transpose, spelling::transpose},
    {"GATHER", "", "values:T indices:int32 -> output:T", numbers, "Gather", meaning::gather, spelling::gather},
    {"SCATTER", "", "values_in:T indices:int32 input:T -> values_out:T", numbers, "", meaning::scatter},
    {"RESIZE", "ResizeAttribute", "input:T scale:int64 offset:int64 border:int64 -> output:R",
     "T=int8|int16|float32|float16|bfloat16 R=int8|int16|int32|float32|float16|bfloat16", "Resize",
     meaning::resize, spelling::resize},

    {"CAST", "", "input:T -> output:R",
     "T=bool|int8|int16|int32|float32|float16|bfloat16 R=bool|int8|int16|index|float32|float16|bfloat16", "Cast Round",
     meaning::cast, spelling::cast},
    {"RESCALE", "RescaleAttribute", "input:T multiplier:int16|int32 shift:int8 input_zp:T output_zp:R -> output:R",
     "T=int8|int16|int32 R=int8|int16|int32", "Rescale", meaning::rescale, spelling::rescale},
    {"IDENTITY", "", unary, anything, "", meaning::identity},
});
// clang-format on

}  // namespace

const dialect::Dialect& operators() {
  static const dialect::Dialect all{.title = "TOSA",
                                    .domain = "tosa",
                                    .rows = rows,
                                    .wire = {stored::TosaGraphBinarySchema::data(), "nir.tosa.stored."},
                                    .is_specified = true};
  return all;
}

}  // namespace nir::tosa
