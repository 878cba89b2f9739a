#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <nir/model.hpp>
#include <nir/query.hpp>

namespace nir::verifier {

/// From a region as its user gives it to the values that a graph's inputs take. Each function throws `Error` for a
/// region that holds no input, or that is evidently meant in other units.
class Units {
 public:
  /// The graph's inputs have fixed shapes. With `real`, those that have a scale are given in real units, not in codes.
  Units(const Graph& graph, const CodeScales& scales, bool real);

  /// How far apart distances are, if they count elements, or every input is an integer and that is the same for all.
  std::optional<double> step(Norm norm = Norm::infinity) const;
  /// The most steps that two values can be apart.
  double most_steps() const;

  void check_radius(const Number& radius) const;

  /// The input that a point stands for.
  std::vector<double> encode(std::span<const double> point) const;

  /// In real units, these are the codes that the reals of the region are quantized to.
  std::vector<InputRange> box_around(std::span<const double> point, std::span<const Number> radii,
                                     const std::optional<InputRange>& clip, Norm norm) const;
  /// The part of that box that counts, unless all of it does.
  std::optional<Ball> ball_around(std::span<const double> point, std::span<const Number> radii, Norm norm) const;

  /// For a box in the inputs' own values.
  std::vector<InputRange> own_box(std::vector<InputRange> box) const;

  /// Between two inputs, in the units of a point, and rounded up.
  double distance(std::span<const double> from, std::span<const double> to, Norm norm) const;

 private:
  struct Input {
    std::string name;
    ElementType type = ElementType::unknown;
    std::size_t first = 0;
    std::size_t size = 0;
    std::optional<CodeScale> scale;
    double lowest = 0;  ///< Of its type's finite values.
    double highest = 0;

    /// A real number in codes, not yet rounded.
    double steps(double real) const { return (real / scale->scale) + static_cast<double>(scale->zero_point); }
    double real(double code) const { return scale->scale * (code - static_cast<double>(scale->zero_point)); }
  };

  bool is_real(const Input& input) const { return real_ && input.scale; }
  double step_of(const Input& input) const { return is_real(input) ? input.scale->scale : 1; }
  double summed_distance(std::span<const double> from, std::span<const double> to, Norm norm) const;
  void require_within(std::span<const double> point, const InputRange& clip) const;
  static void quantize(const Input& input, std::span<double> elements);
  static void keep_to_type(const Input& input, std::span<InputRange> ranges);

  std::vector<Input> inputs_;
  bool real_;
};

}  // namespace nir::verifier
