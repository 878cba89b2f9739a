#include <array>

#include <tflite_bfbs_generated.h>

#include "src/tflite/defects.hpp"
#include "src/tflite/from_ir.hpp"
#include "src/tflite/tflite.hpp"
#include "src/tflite/to_ir.hpp"

namespace nir::tflite {
namespace {

using dialect::one_to_one;
using dialect::Row;

constexpr auto types = std::to_array<dialect::NamedType>({
    {"FLOAT32", ElementType::float32},
    {"FLOAT16", ElementType::float16},
    {"FLOAT64", ElementType::float64},
    {"BFLOAT16", ElementType::bfloat16},
    {"INT8", ElementType::int8},
    {"INT16", ElementType::int16},
    {"INT32", ElementType::int32},
    {"INT64", ElementType::int64},
    {"UINT8", ElementType::uint8},
    {"UINT16", ElementType::uint16},
    {"UINT32", ElementType::uint32},
    {"UINT64", ElementType::uint64},
    {"BOOL", ElementType::boolean},
});

constexpr std::string_view unary = "input:T -> output:T";
constexpr std::string_view binary = "a:T b:T -> output:T";
constexpr std::string_view comparing = "a:T b:T -> output:bool";
constexpr std::string_view filtering = "input:T filter:W bias?:B -> output:T";
constexpr std::string_view reducing = "input:T axes:index -> output:T";
constexpr std::string_view finding = "input:T axis:index -> output:index";
constexpr std::string_view resizing = "input:T size:int32 -> output:T";

// Each group of weights is in the order of the gates: input, forget, cell and output.
constexpr std::string_view remembering =
    "input:T wi?:W wf:W wc:W wo:W ri?:W rf:W rc:W ro:W pi?:P pf?:P po?:P bi?:B bf:B bc:B bo:B projection?:W "
    "projection_bias?:B hidden:T cell:C ni?:N nf?:N nc?:N no?:N -> output:T new_hidden:T new_cell:C";

constexpr std::string_view floats = "T=float32";
constexpr std::string_view reals = "T=float32|byte";
constexpr std::string_view wide_reals = "T=float32|byte|int16";
constexpr std::string_view wide_numbers = "T=float32|byte|int16|index";
constexpr std::string_view plain_numbers = "T=float32|index";
constexpr std::string_view numbers = "T=float32|byte|index";
constexpr std::string_view booleans = "T=bool";
constexpr std::string_view anything = "T=float32|byte|int16|index|bool";
constexpr std::string_view filters = "T=float32|byte|int16 W=float32|byte B=float32|index";
constexpr std::string_view gates =
    "T=float32|int8 W=float32|int8 P=float32|int8|int16 B=float32|int32 C=float32|int16 N=float32|int16";

// Where several rows name an IR operator, the first that can write a node does.
// clang-format off
constexpr auto rows = std::to_array<Row>({
    {"DEPTHWISE_CONV_2D", "DepthwiseConv2DOptions", filtering, filters, "Conv",
     to_ir::weighted_sums, from_ir::depthwise_convolution, defects::depthwise_convolution},
    {"CONV_2D", "Conv2DOptions", filtering, filters, "Conv", to_ir::weighted_sums, from_ir::convolution},
    {"TRANSPOSE_CONV", "TransposeConvOptions", "shape:int32 filter:W input:T bias?:B -> output:T", filters,
     "ConvTranspose", to_ir::weighted_sums, from_ir::transposed_convolution},
    {"FULLY_CONNECTED", "FullyConnectedOptions", filtering, filters, "Gemm MatMul",
     to_ir::weighted_sums, from_ir::fully_connected},
    {"BATCH_MATMUL", "BatchMatMulOptions", "a:T b:W -> output:T", "T=float32|int8 W=float32|int8", "MatMul",
     to_ir::weighted_sums, one_to_one, defects::batch_matmul},
    {"AVERAGE_POOL_2D", "Pool2DOptions", unary, wide_reals, "AveragePool", to_ir::average_pool, from_ir::pool},
    {"L2_POOL_2D", "Pool2DOptions", unary, floats, "", to_ir::l2_pool},
    {"MAX_POOL_2D", "Pool2DOptions", unary, wide_reals, "MaxPool", to_ir::max_pool, from_ir::pool},

    {"ADD", "AddOptions", binary, wide_numbers, "Add", to_ir::sum_or_difference},
    {"SUB", "SubOptions", binary, wide_numbers, "Sub", to_ir::sum_or_difference},
    {"MUL", "MulOptions", binary, wide_numbers, "Mul", to_ir::product},
    {"DIV", "DivOptions", binary, "T=float32|int32", "Div Reciprocal", to_ir::plain_arithmetic, from_ir::division},
    {"FLOOR_DIV", "", binary, "T=float32|int32", "", to_ir::floor_division},
    {"FLOOR_MOD", "", binary, "T=index", "", to_ir::remainder},
    {"SQUARED_DIFFERENCE", "", binary, "T=float32|int8|int32", "", to_ir::squared_difference},
    {"POW", "", binary, floats, "Pow"},
    {"MAXIMUM", "", binary, wide_numbers, "Max"},
    {"MINIMUM", "", binary, wide_numbers, "Min"},
    {"ADD_N", "", "first:T others+:T -> output:T", floats, "", to_ir::sum_of_all},
    {"EQUAL", "", comparing, "T=float32|byte|index|bool", "Equal", to_ir::comparison},
    {"NOT_EQUAL", "", comparing, "T=float32|byte|index|bool", "", to_ir::not_equal},
    {"LESS", "", comparing, numbers, "Less", to_ir::comparison},
    {"LESS_EQUAL", "", comparing, numbers, "LessOrEqual", to_ir::comparison},
    {"GREATER", "", comparing, numbers, "Greater", to_ir::comparison},
    {"GREATER_EQUAL", "", comparing, numbers, "GreaterOrEqual", to_ir::comparison},
    {"LOGICAL_AND", "", binary, booleans, "And"},
    {"LOGICAL_OR", "", binary, booleans, "Or"},
    {"LOGICAL_NOT", "", unary, booleans, "Not"},
    {"SELECT", "", "condition:bool a:T b:T -> output:T", anything, "", to_ir::select},
    {"SELECT_V2", "", "condition:bool a:T b:T -> output:T", anything, "Where"},

    {"ABS", "", unary, "T=float32|int8|int32", "Abs", to_ir::absolute},
    {"NEG", "", unary, plain_numbers, "Neg"},
    {"SIGN", "", unary, floats, "Sign"},
    {"SQUARE", "", unary, floats, "", to_ir::square},
    {"SQRT", "", unary, floats, "Sqrt"},
    {"RSQRT", "", unary, "T=float32|int8", "", to_ir::reciprocal_root},
    {"EXP", "", unary, "T=float32|int8", "Exp", to_ir::curve},
    {"LOG", "", unary, "T=float32|int8", "Log", to_ir::curve},
    {"SIN", "", unary, floats, "Sin"},
    {"COS", "", unary, floats, "Cos"},
    {"FLOOR", "", unary, floats, "Floor"},
    {"CEIL", "", unary, floats, "Ceil"},
    {"ROUND", "", unary, floats, "Round"},

    {"RELU", "", unary, wide_reals, "Relu", to_ir::clamp},
    {"RELU6", "", unary, wide_reals, "Clip", to_ir::clamp, from_ir::clamp},
    {"RELU_N1_TO_1", "", unary, reals, "Clip", to_ir::clamp, from_ir::clamp},
    {"RELU_0_TO_1", "", unary, reals, "", to_ir::clamp},
    {"LEAKY_RELU", "LeakyReluOptions", unary, wide_reals, "LeakyRelu", to_ir::leaky_relu, from_ir::leaky_relu},
    {"PRELU", "", "input:T alpha:T -> output:T", reals, "PRelu", to_ir::prelu},
    {"ELU", "", unary, "T=float32|int8", "Elu", to_ir::curve, from_ir::elu},
    {"GELU", "GeluOptions", unary, reals, "Gelu", to_ir::gelu, from_ir::gelu},
    {"LOGISTIC", "", unary, wide_reals, "Sigmoid", to_ir::curve},
    {"TANH", "", unary, wide_reals, "Tanh", to_ir::curve},
    {"HARD_SWISH", "", unary, reals, "HardSwish", to_ir::hard_swish},
    {"SOFTMAX", "SoftmaxOptions", "input:T -> output:float32|byte|int16", wide_reals, "Softmax",
     to_ir::softmax, from_ir::softmax, defects::softmax},
    {"LOG_SOFTMAX", "", unary, reals, "LogSoftmax", to_ir::log_softmax, from_ir::softmax, defects::softmax},
    {"L2_NORMALIZATION", "L2NormOptions", unary, reals, "", to_ir::l2_normalization},

    {"MEAN", "ReducerOptions", reducing, wide_numbers, "ReduceMean", to_ir::reduction, from_ir::reduction},
    {"SUM", "ReducerOptions", reducing, numbers, "ReduceSum", to_ir::reduction, from_ir::reduction, defects::sum},
    {"REDUCE_PROD", "ReducerOptions", reducing, plain_numbers, "ReduceProd", to_ir::reduction, from_ir::reduction},
    {"REDUCE_MAX", "ReducerOptions", reducing, wide_numbers, "ReduceMax",
     to_ir::reduction, from_ir::reduction},
    {"REDUCE_MIN", "ReducerOptions", reducing, wide_numbers, "ReduceMin",
     to_ir::reduction, from_ir::reduction},
    {"REDUCE_ANY", "ReducerOptions", reducing, booleans, "ReduceMax", to_ir::reduction, from_ir::reduction},
    {"REDUCE_ALL", "ReducerOptions", reducing, booleans, "ReduceMin", to_ir::reduction, from_ir::reduction},
    {"ARG_MAX", "ArgMaxOptions", finding, "T=float32|byte|int32", "ArgMax",
     to_ir::position_of_extreme, from_ir::position_of_extreme},
    {"ARG_MIN", "ArgMinOptions", finding, "T=float32|byte|int32", "ArgMin",
     to_ir::position_of_extreme, from_ir::position_of_extreme},
    {"CUMSUM", "CumsumOptions", "input:T axis:int32 -> output:T", plain_numbers, "", to_ir::cumulative_sum},
    {"TOPK_V2", "", "input:T k:int32 -> values:T indices:int32", numbers, "", to_ir::top_k},

    {"QUANTIZE", "", "input:float32|byte|int16 -> output:byte|int16|int32", "", "", to_ir::quantize},
    {"DEQUANTIZE", "", "input:float16|byte|int16 -> output:float32", "", "", to_ir::dequantize},
    {"CAST", "", "input:T -> output:U", "T=float32|byte|int16|index|bool U=float32|byte|int16|index|bool", "Cast",
     to_ir::cast},

    {"SHAPE", "ShapeOptions", "input:T -> output:index", anything, "", to_ir::shape},
    {"RESHAPE", "ReshapeOptions", "input:T shape?:int32 -> output:T", anything, "Reshape Flatten Squeeze Unsqueeze",
     to_ir::reshape, from_ir::reshape},
    {"SQUEEZE", "SqueezeOptions", unary, anything, "", to_ir::squeeze},
    {"EXPAND_DIMS", "", "input:T axis:index -> output:T", anything, "", to_ir::expand_dims},
    {"TILE", "", "input:T multiples:index -> output:T", anything, "Tile", to_ir::tile},
    {"BROADCAST_TO", "", "input:T shape:index -> output:T", anything, "", to_ir::broadcast},
    {"FILL", "", "shape:index value:T -> output:T", anything, "", to_ir::fill},
    {"ZEROS_LIKE", "", unary, plain_numbers, "", to_ir::zeros_like},
    {"RANGE", "", "start:T limit:T delta:T -> output:T", plain_numbers, "", to_ir::range},
    {"ONE_HOT", "OneHotOptions", "indices:index depth:int32 on:T off:T -> output:T", anything, "", to_ir::one_hot},
    {"TRANSPOSE", "", "input:T order:int32 -> output:T", anything, "Transpose",
     to_ir::transpose, from_ir::transpose},
    {"REVERSE_V2", "", "input:T axes:int32 -> output:T", anything, "", to_ir::reverse},
    {"CONCATENATION", "ConcatenationOptions", "inputs+:T -> output:T", anything, "Concat",
     to_ir::concatenation, from_ir::concatenation},
    {"PACK", "PackOptions", "inputs+:T -> output:T", anything, "", to_ir::pack},
    {"UNPACK", "UnpackOptions", "input:T -> outputs+:T", anything, "", to_ir::unpack},
    {"SPLIT", "SplitOptions", "axis:int32 input:T -> outputs+:T", anything, "", to_ir::split},
    {"SPLIT_V", "SplitVOptions", "input:T sizes:index axis:int32 -> outputs+:T", anything, "", to_ir::split_by_sizes},
    {"PAD", "", "input:T paddings:index value?:T -> output:T", wide_numbers, "", to_ir::pad},
    {"PADV2", "", "input:T paddings:index value?:T -> output:T", wide_numbers, "Pad", to_ir::pad, from_ir::pad},
    {"MIRROR_PAD", "MirrorPadOptions", "input:T paddings:index -> output:T", numbers, "", to_ir::mirror_pad},
    {"SLICE", "", "input:T begin:I size:I -> output:T", "T=float32|byte|int16|index|bool I=index", "", to_ir::slice},
    {"STRIDED_SLICE", "StridedSliceOptions", "input:T begin:int32 end:int32 strides:int32 -> output:T", anything,
     "Slice", to_ir::strided_slice, from_ir::slice},
    {"GATHER", "GatherOptions", "input:T indices:index -> output:T", anything, "Gather",
     to_ir::gather, from_ir::gather},
    {"GATHER_ND", "", "input:T indices:index -> output:T", anything, "", to_ir::gather_by_coordinates},
    {"EMBEDDING_LOOKUP", "", "indices:int32 table:T -> output:float32|byte", reals, "", to_ir::embedding},

    {"RESIZE_BILINEAR", "ResizeBilinearOptions", resizing, reals, "Resize",
     to_ir::resize_bilinear, from_ir::resize},
    {"RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighborOptions", resizing, wide_reals, "Resize",
     to_ir::resize_nearest, from_ir::resize},
    {"DEPTH_TO_SPACE", "DepthToSpaceOptions", unary, numbers, "", to_ir::depth_to_space},
    {"SPACE_TO_DEPTH", "SpaceToDepthOptions", unary, numbers, "", to_ir::space_to_depth},
    {"SPACE_TO_BATCH_ND", "", "input:T block:int32 paddings:int32 -> output:T", numbers, "", to_ir::space_to_batch},
    {"BATCH_TO_SPACE_ND", "", "input:T block:int32 crops:int32 -> output:T", numbers, "", to_ir::batch_to_space},

    // In a graph, state is passed in and out, and weights are dense. A file has these in another way.
    {"LSTM", "LSTMOptions", remembering, gates, "", to_ir::lstm, one_to_one, nullptr, false},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", "UnidirectionalSequenceLSTMOptions", remembering, gates, "",
     to_ir::lstm_over_time, one_to_one, nullptr, false},
    {"SVDF", "SVDFOptions", "input:T feature_weights:W time_weights:P bias?:B state:C -> output:T new_state:C", gates,
     "", to_ir::svdf, one_to_one, nullptr, false},
    {"READ_VARIABLE", "", unary, "T=tensor", "", to_ir::copy, one_to_one, nullptr, false},
    {"ASSIGN_VARIABLE", "", unary, "T=tensor", "", to_ir::copy, one_to_one, nullptr, false},
    {"DENSIFY", "", unary, "T=float32|float16|int8", "", to_ir::copy, one_to_one, nullptr, false},
});
// clang-format on

}  // namespace

const dialect::Dialect& operators() {
  static const dialect::Dialect all{.title = "TFLite",
                                    .domain = "tflite",
                                    .rows = rows,
                                    .types = types,
                                    .schema = {stored::ModelBinarySchema::data(), "nir.tflite.stored."}};
  return all;
}

}  // namespace nir::tflite
