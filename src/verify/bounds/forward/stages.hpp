#pragma once

#include <array>
#include <deque>
#include <optional>
#include <variant>
#include <vector>

#include <nir/network.hpp>

// A Network as a forward pass takes it. No weight is changed or copied.
namespace nir::verifier::forward {

/// An affine layer, with those that it only adds up.
struct Sum {
  struct Part {
    LayerId source = 0;
    const LinearMap* map = nullptr;
    double relative_error = 0;
    double largest_norm = 0;  ///< Of its rows, in L1, up to rounding.
    double mean_norm = 0;
  };

  std::vector<Part> parts;
  std::vector<const layer::Affine*> biases;
  std::size_t length = 0;     ///< No row has more terms.
  bool is_rectified = false;  ///< Nothing but a plain ReLU reads it.
};

/// `q + sign * relu(sign * (p - q))`, as lowering writes a maximum or a minimum. Taken whole, it has the error of one
/// operand and not of three.
struct Extreme {
  const layer::Affine* leads = nullptr;
  const layer::Affine* winners = nullptr;
  LayerId rectified = 0;

  struct Operands {
    LayerElement p;
    LayerElement q;
    double sign = 1;
  };

  /// Nothing if the row is anything else.
  std::optional<Operands> operands(std::size_t row) const;
};

struct Stage {
  LayerId id = 0;
  std::variant<Sum, Extreme, const layer::Activation*, const layer::Product*> operation;
  std::vector<LayerId> last_read;  ///< The layers that no later stage reads.
  double gain = 0;                 ///< About how much an error here has grown at the outputs.
};

/// The first layer that is opaque, or has noise or rounding, or else the number of layers. A pass ends there.
LayerId first_uncertain(const Network& network);

std::deque<Stage> stages_of(const Network& network);

}  // namespace nir::verifier::forward
