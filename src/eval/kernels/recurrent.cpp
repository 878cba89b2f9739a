#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <nir/ops/recurrent.hpp>

#include "src/eval/compute/activation_function.hpp"
#include "src/eval/compute/matrix_product.hpp"
#include "src/eval/compute/parallel.hpp"
#include "src/eval/compute/row_combination.hpp"
#include "src/eval/compute/strided.hpp"
#include "src/eval/kernel_table.hpp"

namespace nir {
namespace {

using op::ActivationFunction;
using op::RecurrentDirection;

// The positions of the operands.
constexpr std::size_t input_weights = 1;
constexpr std::size_t recurrence_weights = 2;
constexpr std::size_t biases = 3;
constexpr std::size_t sequence_lengths = 4;
constexpr std::size_t initial_hidden = 5;
constexpr std::size_t initial_cell = 6;
constexpr std::size_t peepholes = 7;

// What the three operators have in common.
struct Layer {
  enum class Cell : std::uint8_t { plain, gru, gru_linear_before_reset, lstm, lstm_coupled };

  Cell cell;
  RecurrentDirection direction;
  bool batch_first;
  std::optional<NamedActivation> clip;
  std::vector<NamedActivation> activations;  // those of each direction in turn
  std::size_t activations_per_direction;
};

template <class Struct>
Layer layer_of(const Struct& op, Layer::Cell cell, std::span<const ActivationFunction> defaults) {
  Layer layer{
      .cell = cell, .direction = op.direction, .batch_first = op.layout, .activations_per_direction = defaults.size()};
  if (op.clip) layer.clip = NamedActivation(ActivationFunction::clip, -*op.clip, op.clip);
  std::span<const float> alphas = op.activation_alpha;
  std::span<const float> betas = op.activation_beta;
  layer.activations.reserve(2 * defaults.size());
  for (std::size_t i = 0; i < 2 * defaults.size(); ++i) {
    const ActivationFunction function = i < op.activations.size() ? op.activations[i] : defaults[i % defaults.size()];
    layer.activations.push_back(NamedActivation::taking(function, alphas, betas));
  }
  return layer;
}

// W and R, transposed to [directions, features or hidden, gates * hidden].
struct Weights {
  Tensor input;
  Tensor recurrence;
};

// The operands and results of one run, with time as the first dimension.
struct Sequences {
  std::int64_t steps, batch, directions, features, hidden, width;
  Tensor x;
  Weights weights;
  std::vector<std::int64_t> lengths;
  Tensor y, last_hidden, last_cell;
};

// One direction's pass over the sequences.
template <class T>
class Pass {
 public:
  Pass(const Layer& layer, const Invocation& call, Sequences& data, std::int64_t direction)
      : layer_(layer),
        data_(data),
        direction_(direction),
        hidden_size_(data.hidden),
        activations_(&layer.activations[direction * layer.activations_per_direction]),
        recurrence_(share_of(data.weights.recurrence)),
        input_bias_(call.has(biases) ? share_of(call.input(biases)) : nullptr),
        peepholes_(call.has(peepholes) ? share_of(call.input(peepholes)) : nullptr),
        storage_(call.scratch(element_type_of<T>, {data.steps + 2, data.batch, data.width})),
        hidden_(data.last_hidden.writable<T>().data() + (direction * data.batch * data.hidden)),
        cell_(data.last_cell.writable<T>().data() + (direction * data.batch * data.hidden)) {}

  void run() {
    const std::int64_t width = data_.width;
    T* const recurred = storage_.writable<T>().data();
    spare_ = recurred + (data_.batch * width);
    T* const projected = spare_ + (data_.batch * width);
    combine_rows<T>({.rows = data_.steps * data_.batch,
                     .depth = data_.features,
                     .columns = width,
                     .weights = data_.x.values<T>().data(),
                     .source = share_of(data_.weights.input),
                     .result = projected});
    if (input_bias_) add_to_rows(projected, data_.steps * data_.batch, input_bias_, width);

    const bool is_reversed = layer_.direction == RecurrentDirection::reverse || direction_ == 1;
    T* const y = data_.y.writable<T>().data();
    for (std::int64_t step = 0; step < data_.steps; ++step) {
      recur(hidden_, data_.batch, 0, layer_.cell == Layer::Cell::gru ? 2 * hidden_size_ : width, recurred);
      for (std::int64_t item = 0; item < data_.batch; ++item) {
        if (step >= data_.lengths[item]) continue;
        const std::int64_t time = is_reversed ? data_.lengths[item] - 1 - step : step;
        T* const hidden = hidden_ + (item * hidden_size_);
        vectorised_on<T>([&] {
          advance(projected + (((time * data_.batch) + item) * width), recurred + (item * width), hidden,
                  cell_ + (item * hidden_size_));
        });
        std::copy_n(hidden, hidden_size_,
                    y + (((((time * data_.directions) + direction_) * data_.batch) + item) * hidden_size_));
      }
    }
  }

 private:
  const T* share_of(const Tensor& operand) const {
    return operand.values<T>().data() + (direction_ * (operand.size() / data_.directions));
  }

  static void add_to_rows(T* __restrict rows, std::int64_t count, const T* __restrict addend, std::int64_t size) {
    vectorised_on<T>([&] {
      for (std::int64_t row = 0; row < count; ++row) {
        for (std::int64_t i = 0; i < size; ++i) rows[(row * size) + i] += addend[i];
      }
    });
  }

  // Some columns of `states` times R, plus R's bias.
  void recur(const T* states, std::int64_t rows, std::int64_t first, std::int64_t columns, T* result) const {
    const std::int64_t width = data_.width;
    combine_rows<T>({.rows = rows,
                     .depth = hidden_size_,
                     .columns = columns,
                     .weights = states,
                     .source = recurrence_ + first,
                     .source_stride = width,
                     .result = result + first,
                     .result_stride = width});
    if (!input_bias_) return;
    for (std::int64_t row = 0; row < rows; ++row) {
      add_to_rows(result + (row * width) + first, 1, input_bias_ + width + first, columns);
    }
  }

  void activate(std::size_t which, T* values, std::int64_t gates) const {
    const std::span<T> all(values, gates * hidden_size_);
    if (layer_.clip) nir::activate(*layer_.clip, all);
    nir::activate(activations_[which], all);
  }

  // `gates` comes from the input, and `recurred` from the hidden state. Both are overwritten.
  void advance(T* gates, T* recurred, T* hidden, T* cell) const {
    if (layer_.cell == Layer::Cell::gru || layer_.cell == Layer::Cell::gru_linear_before_reset) {
      return advance_gru(gates, recurred, hidden);
    }
    add_to_rows(gates, 1, recurred, data_.width);
    if (layer_.cell != Layer::Cell::plain) return advance_lstm(gates, hidden, cell);
    activate(0, gates, 1);
    std::copy_n(gates, hidden_size_, hidden);
  }

  void advance_gru(T* gates, T* recurred, T* hidden) const {
    const std::int64_t size = hidden_size_;
    const T* const update = gates;
    const T* const reset = gates + size;
    T* const candidate = gates + (2 * size);
    add_to_rows(gates, 1, recurred, 2 * size);
    activate(0, gates, 2);
    if (layer_.cell == Layer::Cell::gru_linear_before_reset) {
      add_product(candidate, reset, recurred + (2 * size));
    } else {
      for (std::int64_t i = 0; i < size; ++i) spare_[i] = reset[i] * hidden[i];
      recur(spare_, 1, 2 * size, size, recurred);
      add_to_rows(candidate, 1, recurred + (2 * size), size);
    }
    activate(1, candidate, 1);
    for (std::int64_t i = 0; i < size; ++i) hidden[i] = ((1 - update[i]) * candidate[i]) + (update[i] * hidden[i]);
  }

  void advance_lstm(T* gates, T* hidden, T* cell) const {
    const std::int64_t size = hidden_size_;
    T* const input = gates;
    T* const output = gates + size;
    T* const forget = gates + (2 * size);
    T* const candidate = gates + (3 * size);
    if (peepholes_) {
      add_product(input, peepholes_, cell);
      add_product(forget, peepholes_ + (2 * size), cell);
    }
    activate(0, input, 1);
    activate(0, forget, 1);
    activate(1, candidate, 1);
    if (layer_.cell == Layer::Cell::lstm_coupled) {
      std::transform(input, input + size, forget, [](T gate) { return 1 - gate; });
    }
    for (std::int64_t i = 0; i < size; ++i) cell[i] = (forget[i] * cell[i]) + (input[i] * candidate[i]);
    if (peepholes_) add_product(output, peepholes_ + size, cell);
    activate(0, output, 1);
    std::copy_n(cell, size, hidden);
    nir::activate(activations_[2], std::span<T>(hidden, size));
    for (std::int64_t i = 0; i < size; ++i) hidden[i] *= output[i];
  }

  void add_product(T* __restrict sum, const T* a, const T* b) const {
    for (std::int64_t i = 0; i < hidden_size_; ++i) sum[i] += a[i] * b[i];
  }

  const Layer& layer_;
  Sequences& data_;
  std::int64_t direction_;
  std::int64_t hidden_size_;
  const NamedActivation* activations_;
  const T* recurrence_;
  const T* input_bias_;  // R's bias follows it
  const T* peepholes_;
  Tensor storage_;
  T* hidden_;
  T* cell_;
  T* spare_ = nullptr;
};

Tensor swapped_if(bool swaps, const Tensor& tensor) {
  return swaps ? transposed(tensor, std::array<std::size_t, 3>{1, 0, 2}) : tensor;
}

std::vector<std::int64_t> lengths_of(const Invocation& call, std::int64_t batch, std::int64_t steps) {
  if (!call.has(sequence_lengths)) return std::vector<std::int64_t>(batch, steps);
  const std::vector<std::int64_t> lengths = call.input(sequence_lengths).to_integers();
  for (const std::int64_t length : lengths) {
    require(length >= 0 && length <= steps, Fault::value, "sequence_lens must lie in [0, {}], but holds {}", steps,
            length);
  }
  return lengths;
}

Tensor zeros(const Invocation& call, Extents extents) {
  Tensor tensor = call.scratch(call.input(0).element_type(), std::move(extents));
  fill_with_zeros(tensor);
  return tensor;
}

// The state of an empty sequence stays zero, like all else past a sequence's end.
void load_state(const Layer& layer, const Invocation& call, std::size_t operand, const Sequences& data, Tensor& state) {
  if (!call.has(operand)) return;
  const Tensor given = swapped_if(layer.batch_first, call.input(operand));
  const std::size_t row_bytes = data.hidden * byte_width(state.element_type());
  for (std::int64_t row = 0; row < data.directions * data.batch; ++row) {
    if (data.lengths[row % data.batch] == 0) continue;
    std::ranges::copy(given.bytes().subspan(row * row_bytes, row_bytes), &state.writable_bytes()[row * row_bytes]);
  }
}

Sequences sequences_of(const Layer& layer, Invocation& call) {
  const Tensor x = swapped_if(layer.batch_first, call.input(0));
  const Extents& r = call.input(recurrence_weights).extents();
  const auto transpose = [&] {
    return Weights{transposed_matrices(call.input(input_weights)), transposed_matrices(call.input(recurrence_weights))};
  };
  Sequences data{.steps = x.extents()[0],
                 .batch = x.extents()[1],
                 .directions = r[0],
                 .features = x.extents()[2],
                 .hidden = r[2],
                 .width = r[1],
                 .x = x,
                 .weights = *call.prepared({input_weights, recurrence_weights}, transpose)};
  data.y = zeros(call, {data.steps, data.directions, data.batch, data.hidden});
  data.last_hidden = zeros(call, {data.directions, data.batch, data.hidden});
  data.last_cell = zeros(call, data.last_hidden.extents());
  data.lengths = lengths_of(call, data.batch, data.steps);
  load_state(layer, call, initial_hidden, data, data.last_hidden);
  load_state(layer, call, initial_cell, data, data.last_cell);
  return data;
}

void run_layer(const Layer& layer, Invocation& call) {
  Sequences data = sequences_of(layer, call);
  if (data.y.size() > 0) {
    const std::int64_t cost =
        cost_of_multiply_adds(data.steps * data.batch * data.width * (data.features + data.hidden));
    parallel_for(data.directions, cost, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t direction = begin; direction < end; ++direction) {
        dispatch_floats(data.x.element_type(), [&]<class T>() { Pass<T>(layer, call, data, direction).run(); });
      }
    });
  }
  call.set(0, layer.batch_first ? transposed(data.y, std::array<std::size_t, 4>{2, 0, 1, 3}) : data.y);
  call.set(1, swapped_if(layer.batch_first, data.last_hidden));
  call.set(2, swapped_if(layer.batch_first, data.last_cell));
}

void rnn(const op::RNN& op, Invocation& call) {
  run_layer(layer_of(op, Layer::Cell::plain, std::array{ActivationFunction::tanh}), call);
}

void gru(const op::GRU& op, Invocation& call) {
  const Layer::Cell cell = op.linear_before_reset ? Layer::Cell::gru_linear_before_reset : Layer::Cell::gru;
  run_layer(layer_of(op, cell, std::array{ActivationFunction::sigmoid, ActivationFunction::tanh}), call);
}

void lstm(const op::LSTM& op, Invocation& call) {
  const Layer::Cell cell = op.input_forget ? Layer::Cell::lstm_coupled : Layer::Cell::lstm;
  run_layer(
      layer_of(op, cell, std::array{ActivationFunction::sigmoid, ActivationFunction::tanh, ActivationFunction::tanh}),
      call);
}

}  // namespace

void add_recurrent_kernels(KernelTable& table) {
  table.add<rnn, op::RNN>();
  table.add<gru, op::GRU>();
  table.add<lstm, op::LSTM>();
}

}  // namespace nir
