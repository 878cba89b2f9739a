#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace nir {

/// A matrix with every entry stored, row by row. A row is an output, and a column an input.
struct DenseMap {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<double> weights;
};

/// A matrix in compressed rows: data movement, element-wise scaling, pooling. Entries that share a place add up.
struct SparseMap {
  struct Entry {
    std::size_t column = 0;
    double weight = 0;
  };

  std::size_t columns = 0;
  std::vector<std::size_t> row_starts{0};  ///< Row `i` is `entries[row_starts[i]]` up to `entries[row_starts[i + 1]]`.
  std::vector<Entry> entries;

  /// Makes a row of the entries appended since the last call.
  void end_row() { row_starts.push_back(entries.size()); }

  static SparseMap diagonal(std::span<const double> weights);
  static SparseMap identity(std::size_t size, double scale = 1);
};

/// A convolution of `[batch, input_channels, height, width]`, padded with zeros, as ONNX defines it.
struct ConvolutionMap {
  /// Output `o` meets place `o * stride + k * dilation - padding` through kernel element `k`. Input `i` is at
  /// place `i * spread`.
  struct Axis {
    std::size_t input = 1;
    std::size_t output = 1;
    std::size_t kernel = 1;
    std::size_t stride = 1;
    std::size_t dilation = 1;
    std::size_t padding = 0;  ///< Before the first input. What follows the last one is implied by `output`.
    std::size_t spread = 1;   ///< Inputs lie so far apart, with zeros between them: a transposed convolution's stride.
  };

  std::size_t batch = 1;
  std::size_t groups = 1;
  std::size_t input_channels = 1;
  std::size_t output_channels = 1;
  Axis height;
  Axis width;
  std::vector<double> weights;  ///< `[output_channels, input_channels / groups, height.kernel, width.kernel]`
};

using LinearMap = std::variant<DenseMap, SparseMap, ConvolutionMap>;

std::size_t row_count(const LinearMap& map);
std::size_t column_count(const LinearMap& map);

struct CurveRule;

/// A function that an activation can apply: a row of the verifier's table of curves.
///
/// Most are named after their operator, such as "sigmoid" or "hard_swish". The others are "square", "gelu_tanh",
/// "power" and "elu" (whose parameter is the exponent, and alpha), "positive" (one where `z > 0`, else zero) and
/// "trunc" (towards zero, and defined between its two parameters).
class Curve {
 public:
  /// `max(z, 0)`. Max, Min, Clip and MaxPool are written in it: `max(p, q) = q + relu(p - q)`.
  static const Curve relu;
  /// `z` where `z >= 0`, else `parameter * z`, for any parameter: LeakyRelu, PRelu, and Abs with -1.
  static const Curve leaky_relu;
  /// The nearest integer, or the even one of two, held between two parameters, which are integers.
  static const Curve quantize;

  /// Throws `Error` if no curve has this name.
  explicit Curve(std::string_view name);

  bool operator==(const Curve&) const = default;

 private:
  constexpr explicit Curve(const CurveRule* rule) : rule_(rule) {}
  friend const CurveRule& rule_of(Curve curve);

  const CurveRule* rule_;
};

/// How a model is taken to compute.
enum class Arithmetic : std::uint8_t {
  real,
  float32,    ///< In its own float types, with each sum in any order, with or without fused multiply-adds.
  quantized,  ///< In its codes, with the float kernels between them as under `float32`.
};

/// A layer's place in its Network.
using LayerId = std::size_t;

/// One element of a layer.
struct LayerElement {
  std::uint32_t layer = 0;
  std::uint32_t index = 0;

  auto operator<=>(const LayerElement&) const = default;
};

namespace layer {

/// All of the model's inputs, flattened and joined in order.
struct Input {};

/// `sum(term.map * term.source) + bias`. Without terms it is a constant.
struct Affine {
  struct Term {
    LayerId source = 0;
    LinearMap map;
  };

  /// What the model's own arithmetic does to a sum, whose size is that of its terms' and its bias's magnitudes.
  struct Rounding {
    double relative = 0;  ///< It errs by at most this share of the size, and by what underflows in float32.
    double ceiling = std::numeric_limits<double>::infinity();  ///< From this size on it may overflow, and be anything.

    bool operator==(const Rounding&) const = default;
  };

  std::vector<Term> terms;
  std::vector<double> bias;  ///< One for each element, or empty for none.
  /// The error radius: each weight and bias `w` is within `relative_error * |w|` of the real number that the model
  /// means, such as a ninth in a pool. Zero when they are the file's own numbers.
  double relative_error = 0;
  /// If not empty, the layer has no bias, and each weight of row `i` stands for exactly `1 / divisors[i]`.
  std::vector<double> divisors;
  /// If not empty, element `i` is only known to be within `noise[i]` of the sum. Bounds and proofs hold for any such
  /// deviation, and evaluation takes none.
  std::vector<double> noise;
  Rounding rounding;  ///< Bounds and proofs hold for this too.

  bool is_certain() const { return noise.empty() && rounding == Rounding{}; }
};

/// A curve applied to each element.
struct Activation {
  LayerId source = 0;
  Curve curve = Curve::relu;
  std::vector<double> parameters;  ///< As many as the curve takes, for one element after another.
};

/// Each element is the product of two earlier ones.
struct Product {
  std::vector<std::array<LayerElement, 2>> factors;
};

/// A part of a model that can be run, but not bounded.
struct Opaque {
  /// The results, if the ranges of the arguments are so narrow that the part cannot tell their values apart, and it
  /// does not fail on them. Any thread may call it.
  using Run =
      std::function<std::optional<std::vector<double>>(std::span<const double> lower, std::span<const double> upper)>;

  std::vector<LayerElement> arguments;
  Run run;
};

}  // namespace layer

/// One flat vector of a Network, and how it is computed.
struct Layer {
  /// A value of the Graph that this layer's elements, from `offset` on, are equal to in row-major order.
  struct Value {
    std::string name;
    std::vector<std::int64_t> shape;
    std::size_t offset = 0;

    std::size_t size() const;
  };

  /// The node that rounds this layer when the model runs, and by how much. Only a real network has these notes, from
  /// which the verifier tells whether rounding is ordinary noise. Its bounds and proofs leave them out.
  struct Origin {
    std::string node;
    std::string op;
    double of_terms = 0;  ///< Each addition errs by this share of the terms' magnitudes.
    double of_value = 0;
    double absolute = 0;
    double ceiling = std::numeric_limits<double>::infinity();  ///< Past this, it overflows.
    /// If not zero, the node began at this layer and is a Softmax or its logarithm, whose parts are far more
    /// sensitive than the whole.
    LayerId softmax_from = 0;
  };

  std::size_t size = 0;
  std::variant<layer::Input, layer::Affine, layer::Activation, layer::Product, layer::Opaque> operation;
  std::vector<Value> values;
  Origin origin;
};

/// The layers that it reads, each once and in order.
std::vector<LayerId> sources_of(const Layer& layer);

/// A model as a verifier sees it: a function between flat vectors of reals, as layers in topological order.
/// Layer 0 is the input. Sizes that do not fit together throw `Error`. Copies share their layers until one is changed.
class Network {
 public:
  static constexpr LayerId input = 0;

  explicit Network(std::size_t input_size, Arithmetic arithmetic = Arithmetic::real);

  LayerId add(std::size_t size, layer::Affine affine);
  LayerId add(layer::Activation activation);
  LayerId add(layer::Product product);
  LayerId add(std::size_t size, layer::Opaque opaque);

  /// Both are for affine layers.
  void add_noise(LayerId id, std::span<const double> noise);
  void set_rounding(LayerId id, layer::Affine::Rounding rounding);

  void set_origin(LayerId id, Layer::Origin origin);

  /// Records that a layer stands for a value of the Graph.
  void name(LayerId id, Layer::Value value);

  /// Picks the layer that holds all of the model's outputs, flattened and joined in order, and says which they are.
  /// Until then the output is the input.
  void set_output(LayerId id, std::vector<Layer::Value> values = {});

  std::span<const Layer> layers() const { return *layers_; }
  const Layer& operator[](LayerId id) const { return layers_->at(id); }
  /// What its noise and rounding cover.
  Arithmetic arithmetic() const { return arithmetic_; }
  LayerId output() const { return output_; }
  std::span<const Layer::Value> output_values() const { return output_values_; }
  std::size_t input_size() const { return layers()[input].size; }
  std::size_t output_size() const { return layers()[output_].size; }

  /// Every layer's elements at one input, computed in float64. They are NaN where an opaque part fails.
  std::vector<std::vector<double>> evaluate(std::span<const double> point) const;

 private:
  std::vector<Layer>& unshared_layers();
  LayerId append(Layer layer);
  layer::Affine& affine_at(LayerId id);

  Arithmetic arithmetic_;
  std::shared_ptr<std::vector<Layer>> layers_;
  LayerId output_ = input;
  std::vector<Layer::Value> output_values_;
};

}  // namespace nir
