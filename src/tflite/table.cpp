#include <array>

#include <tflite_bfbs_generated.h>

#include "src/tflite/meanings.hpp"
#include "src/tflite/spellings.hpp"
#include "src/tflite/tflite.hpp"

namespace nir::tflite {
namespace {

using dialect::Row;
using dialect::same_spelling;

constexpr std::string_view unary = "input:T -> output:T";
constexpr std::string_view binary = "a:T b:T -> output:T";
constexpr std::string_view comparing = "a:T b:T -> output:bool";
constexpr std::string_view filtering = "input:T filter:W bias?:B -> output:T";
constexpr std::string_view reducing = "input:T axes:index -> output:T";
constexpr std::string_view finding = "input:T axis:index -> output:index";
constexpr std::string_view resizing = "input:T size:int32 -> output:T";

constexpr std::string_view floats = "T=float32";
constexpr std::string_view reals = "T=float32|byte";
constexpr std::string_view plain_numbers = "T=float32|index";
constexpr std::string_view numbers = "T=float32|byte|index";
constexpr std::string_view truths = "T=bool";
constexpr std::string_view anything = "T=float32|byte|int16|index|bool";
constexpr std::string_view filters = "T=float32|byte W=float32|byte B=float32|int32";

constexpr bool varies = true;

// ADD_N does not broadcast, so a sum is written as several ADDs.
Values never_written(const dialect::Site& /*site*/) { return {}; }

// Where several rows name an IR operator, the first that can write a node does.
// clang-format off
constexpr auto rows = std::to_array<Row>({
    {"DEPTHWISE_CONV_2D", "DepthwiseConv2DOptions", filtering, filters, "Conv",
     meaning::depthwise_convolution, spelling::depthwise_convolution},
    {"CONV_2D", "Conv2DOptions", filtering, filters, "Conv", meaning::convolution, spelling::convolution},
    {"TRANSPOSE_CONV", "TransposeConvOptions", "shape:int32 filter:T input:T bias?:B -> output:T", filters,
     "ConvTranspose", meaning::transposed_convolution, spelling::transposed_convolution},
    {"FULLY_CONNECTED", "FullyConnectedOptions", filtering, filters, "Gemm MatMul",
     meaning::fully_connected, spelling::fully_connected},
    {"BATCH_MATMUL", "BatchMatMulOptions", "a:T b:W -> output:T", "T=float32|int8 W=float32|int8", "MatMul",
     meaning::batch_matmul},
    {"AVERAGE_POOL_2D", "Pool2DOptions", unary, reals, "AveragePool", meaning::average_pool, spelling::pool},
    {"MAX_POOL_2D", "Pool2DOptions", unary, reals, "MaxPool", meaning::max_pool, spelling::pool},

    {"ADD", "AddOptions", binary, numbers, "Add", meaning::sum_or_difference},
    {"SUB", "SubOptions", binary, numbers, "Sub", meaning::sum_or_difference},
    {"MUL", "MulOptions", binary, numbers, "Mul", meaning::product},
    {"DIV", "DivOptions", binary, "T=float32|int32", "Div Reciprocal", meaning::on_real_values, spelling::division},
    {"SQUARED_DIFFERENCE", "", binary, "T=float32|int8|int32", "", meaning::squared_difference},
    {"POW", "", binary, floats, "Pow"},
    {"MAXIMUM", "", binary, numbers, "Max"},
    {"MINIMUM", "", binary, numbers, "Min"},
    {"ADD_N", "", "first:T others+:T -> output:T", floats, "Sum", dialect::same_meaning, never_written},
    {"EQUAL", "", comparing, "T=float32|index|bool", "Equal"},
    {"NOT_EQUAL", "", comparing, "T=float32|index|bool", "", meaning::not_equal},
    {"LESS", "", comparing, plain_numbers, "Less"},
    {"LESS_EQUAL", "", comparing, plain_numbers, "LessOrEqual"},
    {"GREATER", "", comparing, plain_numbers, "Greater"},
    {"GREATER_EQUAL", "", comparing, plain_numbers, "GreaterOrEqual"},
    {"LOGICAL_AND", "", binary, truths, "And"},
    {"LOGICAL_OR", "", binary, truths, "Or"},
    {"LOGICAL_NOT", "", unary, truths, "Not"},
    {"SELECT_V2", "", "condition:bool a:T b:T -> output:T", anything, "Where"},

    {"ABS", "", unary, "T=float32|int8|int32", "Abs", meaning::absolute},
    {"NEG", "", unary, plain_numbers, "Neg"},
    {"SIGN", "", unary, floats, "Sign"},
    {"SQUARE", "", unary, floats, "", meaning::square},
    {"SQRT", "", unary, floats, "Sqrt"},
    {"RSQRT", "", unary, "T=float32|int8", "", meaning::reciprocal_root, same_spelling, varies},
    {"EXP", "", unary, "T=float32|int8", "Exp", meaning::on_real_values},
    {"LOG", "", unary, "T=float32|int8", "Log", meaning::on_real_values},
    {"SIN", "", unary, floats, "Sin"},
    {"COS", "", unary, floats, "Cos"},
    {"FLOOR", "", unary, floats, "Floor"},
    {"CEIL", "", unary, floats, "Ceil"},
    {"ROUND", "", unary, floats, "Round"},

    {"RELU", "", unary, reals, "Relu", meaning::clamp},
    {"RELU6", "", unary, reals, "Clip", meaning::clamp, spelling::clamp},
    {"RELU_N1_TO_1", "", unary, reals, "Clip", meaning::clamp, spelling::clamp},
    {"RELU_0_TO_1", "", unary, reals, "", meaning::clamp},
    {"LEAKY_RELU", "LeakyReluOptions", unary, reals, "LeakyRelu", meaning::leaky_relu, spelling::leaky_relu},
    {"PRELU", "", "input:T alpha:T -> output:T", reals, "PRelu", meaning::prelu},
    {"ELU", "", unary, "T=float32|int8", "Elu", meaning::on_real_values, spelling::elu},
    {"GELU", "GeluOptions", unary, reals, "Gelu", meaning::gelu, spelling::gelu},
    {"LOGISTIC", "", unary, reals, "Sigmoid", meaning::on_real_values, same_spelling, varies},
    {"TANH", "", unary, reals, "Tanh", meaning::on_real_values, same_spelling, varies},
    {"HARD_SWISH", "", unary, reals, "HardSwish", meaning::on_real_values, same_spelling, varies},
    {"SOFTMAX", "SoftmaxOptions", unary, reals, "Softmax", meaning::softmax, spelling::softmax, varies},
    {"LOG_SOFTMAX", "", unary, reals, "LogSoftmax", meaning::on_real_values, spelling::softmax, varies},
    {"L2_NORMALIZATION", "L2NormOptions", unary, reals, "", meaning::l2_normalization, same_spelling, varies},

    {"MEAN", "ReducerOptions", reducing, numbers, "ReduceMean", meaning::reduction, spelling::reduction},
    {"SUM", "ReducerOptions", reducing, numbers, "ReduceSum", meaning::reduction, spelling::reduction},
    {"REDUCE_PROD", "ReducerOptions", reducing, plain_numbers, "ReduceProd", meaning::reduction, spelling::reduction},
    {"REDUCE_MAX", "ReducerOptions", reducing, numbers, "ReduceMax", meaning::reduction, spelling::reduction},
    {"REDUCE_MIN", "ReducerOptions", reducing, numbers, "ReduceMin", meaning::reduction, spelling::reduction},
    {"REDUCE_ANY", "ReducerOptions", reducing, truths, "ReduceMax", meaning::reduction, spelling::reduction},
    {"REDUCE_ALL", "ReducerOptions", reducing, truths, "ReduceMin", meaning::reduction, spelling::reduction},
    {"ARG_MAX", "ArgMaxOptions", finding, "T=float32|byte|int32", "ArgMax",
     meaning::position_of_extreme, spelling::position_of_extreme},
    {"ARG_MIN", "ArgMinOptions", finding, "T=float32|byte|int32", "ArgMin",
     meaning::position_of_extreme, spelling::position_of_extreme},

    {"QUANTIZE", "", "input:float32|byte|int16 -> output:byte|int16", "", "", meaning::quantize},
    {"DEQUANTIZE", "", "input:float16|byte|int16 -> output:float32", "", "", meaning::dequantize},
    {"CAST", "", "input:T -> output:U", "T=float32|byte|int16|index|bool U=float32|byte|int16|index|bool", "Cast",
     meaning::cast},

    {"SHAPE", "ShapeOptions", "input:T -> output:index", anything, "", meaning::shape},
    {"RESHAPE", "ReshapeOptions", "input:T shape?:int32 -> output:T", anything, "Reshape Flatten Squeeze Unsqueeze",
     meaning::reshape, spelling::reshape},
    {"SQUEEZE", "SqueezeOptions", unary, anything, "", meaning::squeeze},
    {"EXPAND_DIMS", "", "input:T axis:index -> output:T", anything, "", meaning::expand_dims},
    {"TILE", "", "input:T multiples:index -> output:T", anything, "Tile", meaning::tile},
    {"BROADCAST_TO", "", "input:T shape:index -> output:T", anything, "", meaning::broadcast},
    {"FILL", "", "shape:index value:T -> output:T", anything, "", meaning::fill},
    {"TRANSPOSE", "", "input:T order:int32 -> output:T", anything, "Transpose",
     meaning::transpose, spelling::transpose},
    {"REVERSE_V2", "", "input:T axes:int32 -> output:T", anything, "", meaning::reverse},
    {"CONCATENATION", "ConcatenationOptions", "inputs+:T -> output:T", anything, "Concat",
     meaning::concatenation, spelling::concatenation},
    {"PACK", "PackOptions", "inputs+:T -> output:T", anything, "", meaning::pack},
    {"UNPACK", "UnpackOptions", "input:T -> outputs+:T", anything, "", meaning::unpack},
    {"SPLIT", "SplitOptions", "axis:int32 input:T -> outputs+:T", anything, "", meaning::split},
    {"SPLIT_V", "SplitVOptions", "input:T sizes:index axis:int32 -> outputs+:T", anything, "", meaning::split_by_sizes},
    {"PAD", "", "input:T paddings:index value?:T -> output:T", numbers, "", meaning::pad},
    {"PADV2", "", "input:T paddings:index value?:T -> output:T", numbers, "Pad", meaning::pad, spelling::pad},
    {"MIRROR_PAD", "MirrorPadOptions", "input:T paddings:index -> output:T", numbers, "", meaning::mirror_pad},
    {"SLICE", "", "input:T begin:I size:I -> output:T", "T=float32|byte|int16|index|bool I=index", "", meaning::slice},
    {"STRIDED_SLICE", "StridedSliceOptions", "input:T begin:int32 end:int32 strides:int32 -> output:T", anything,
     "Slice", meaning::strided_slice, spelling::slice},
    {"GATHER", "GatherOptions", "input:T indices:index -> output:T", anything, "Gather",
     meaning::gather, spelling::gather},
    {"GATHER_ND", "", "input:T indices:index -> output:T", anything, "", meaning::gather_by_coordinates},

    {"RESIZE_BILINEAR", "ResizeBilinearOptions", resizing, reals, "Resize",
     meaning::resize_bilinear, spelling::resize, varies},
    {"RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighborOptions", resizing, reals, "Resize",
     meaning::resize_nearest, spelling::resize},
    {"DEPTH_TO_SPACE", "DepthToSpaceOptions", unary, numbers, "", meaning::depth_to_space},
    {"SPACE_TO_DEPTH", "SpaceToDepthOptions", unary, numbers, "", meaning::space_to_depth},
    {"SPACE_TO_BATCH_ND", "", "input:T block:int32 paddings:int32 -> output:T", numbers, "", meaning::space_to_batch},
    {"BATCH_TO_SPACE_ND", "", "input:T block:int32 crops:int32 -> output:T", numbers, "", meaning::batch_to_space},
});
// clang-format on

}  // namespace

const dialect::Dialect& operators() {
  static const dialect::Dialect all{.title = "TFLite",
                                    .domain = "tflite",
                                    .rows = rows,
                                    .wire = {stored::ModelBinarySchema::data(), "nir.tflite.stored."}};
  return all;
}

}  // namespace nir::tflite
