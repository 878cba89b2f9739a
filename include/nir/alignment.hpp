#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <nir/compare.hpp>
#include <nir/data.hpp>
#include <nir/graph.hpp>
#include <nir/model.hpp>
#include <nir/number.hpp>

/// Holding a model against another export of it.
namespace nir {

struct Aligned {
  Graph first;
  Graph second;
  /// The second model's inputs and outputs whose channels were moved, by its own names.
  std::vector<std::string> transposed;
};

/// Gives two graphs one interface, as far as they differ only as exports do. The second takes the first one's order,
/// symbols and layout: channels after the batch, or last. A size that only one of them fixes holds for both.
/// Where shapes fit as they are, no layout changes. `compare` and `measure_drift` do this themselves.
Aligned align(const Graph& first, const Graph& second);

/// What `measure_drift` takes.
struct Sampling {
  enum class Source : std::uint8_t {
    given,       ///< Every input is given, so there is one sample.
    calibrated,  ///< The range of a model's quantized inputs.
    random,      ///< As by `random_inputs`.
  };

  Aligned models;
  Sampler sampler;
  Source source = Source::random;
};

/// Both models `at_real_values`, and samples of their inputs. `given` has, by position, those of the first to keep.
Sampling pose_sampling(const Model& first, const Model& second, std::span<const std::optional<Data>> given = {});

/// Whether no output differed by more than `limit` on the samples. That is a test, and no proof.
bool stays_within(const DriftReport& report, const Number& limit);

/// The position in `report.values` of the first that departs from its counterpart: the differences exceed 0.01% of it,
/// in root mean square, and no value that is computed from it agrees again. `first` is the graph that was measured.
std::optional<std::size_t> first_departure(const Graph& first, const DriftReport& report);

}  // namespace nir
