#include "src/verify/bounds/forward/form_products.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "src/verify/network/blocks.hpp"
#include "src/verify/network/entries.hpp"
#include "src/verify/network/vector_products.hpp"
#include "src/verify/resources/threads.hpp"

namespace nir::verifier::forward {
namespace {

/// A panel with fewer rows is not worth laying out.
constexpr std::size_t least_rows = 4;
/// Of a dense or a sparse map, for one job.
constexpr std::size_t most_rows = 192;
/// Coefficients that justify one more thread.
constexpr std::size_t coefficients_per_thread = 1 << 16;

/// Rows that read the same sources, of which only those that vary are listed.
struct Panel {
  const double* weights = nullptr;
  std::size_t row_length = 0;
  std::vector<Neuron> rows;  ///< In `weights`, as are the columns.
  std::vector<Neuron> columns;
  std::vector<std::size_t> targets;  ///< In the layers, as are the sources.
  std::vector<std::size_t> sources;
};

/// Lays out the coefficients of some forms side by side, a block of their joint support at a time.
class Layout {
 public:
  void start(std::span<const Form* const> forms, const Support& joint) {
    forms_ = forms;
    placements_.clear();
    placement_of_.clear();
    for (const Form* form : forms) {
      const auto [place, is_new] = placements_.try_emplace(form->support.get());
      Placement& placement = place->second;
      if (is_new) for_each_piece(form->support, joint, [&](Piece piece) { placement.pieces.push_back(piece); });
      placement_of_.push_back(&placement);
    }
  }

  /// For rising `first`. Calls `used(k)` for each form that has a coefficient there, and leaves the others' lanes.
  void fill(std::size_t first, std::size_t lanes, double* block, auto&& used) {
    for (std::size_t k = 0; k < forms_.size(); ++k) {
      auto& [pieces, next] = *placement_of_[k];
      while (next < pieces.size() && pieces[next].to + pieces[next].count <= first) ++next;
      if (next == pieces.size() || pieces[next].to >= first + lanes) continue;
      double* to = block + (used(k) * lanes);
      if (pieces[next].to > first || pieces[next].to + pieces[next].count < first + lanes) std::fill_n(to, lanes, 0);
      for (std::size_t at = next; at < pieces.size() && pieces[at].to < first + lanes; ++at) {
        const std::size_t begin = std::max(first, pieces[at].to);
        const std::size_t end = std::min(first + lanes, pieces[at].to + pieces[at].count);
        std::copy_n(&forms_[k]->coefficients[pieces[at].from + (begin - pieces[at].to)], end - begin,
                    to + (begin - first));
      }
    }
  }

 private:
  struct Placement {
    std::vector<Piece> pieces;
    std::size_t next = 0;
  };

  std::span<const Form* const> forms_;
  std::unordered_map<const void*, Placement> placements_;
  std::vector<Placement*> placement_of_;
};

/// One thread's part of a product.
class Multiplier {
 public:
  Multiplier(const FormProduct& product, Zonotope& to) : product_(product), to_(to) {}

  void run(const DenseMap& map, std::size_t job) {
    start(map.weights.data(), map.columns);
    for (std::size_t row = job * most_rows; row < std::min(map.rows, (job + 1) * most_rows); ++row) add_row(row, row);
    for (std::size_t column = 0; column < map.columns && !panel_.rows.empty(); ++column) add_column(column, column);
    finish();
  }

  void run(const ConvolutionMap& map, std::size_t site) {
    const std::size_t plane = map.height.output * map.width.output;
    const std::size_t channels = map.output_channels / map.groups;
    const std::size_t length = map.weights.size() / map.output_channels;
    start(map.weights.data() + (site / plane % map.groups * channels * length), length);
    const std::size_t first = (site / plane * channels * plane) + (site % plane);
    for (std::size_t channel = 0; channel < channels; ++channel) add_row(channel, first + (channel * plane));
    if (panel_.rows.empty()) return;
    const std::size_t depth = map.input_channels / map.groups;
    const std::size_t taps = map.height.kernel * map.width.kernel;
    const std::size_t input_plane = map.height.input * map.width.input;
    for_each_tap(map.height, site % plane / map.width.output, [&](std::size_t tap_y, std::size_t y) {
      for_each_tap(map.width, site % map.width.output, [&](std::size_t tap_x, std::size_t x) {
        for (std::size_t channel = 0; channel < depth; ++channel) {
          add_column((channel * taps) + (tap_y * map.width.kernel) + tap_x,
                     (((site / plane * depth) + channel) * input_plane) + (y * map.width.input) + x);
        }
      });
    });
    finish();
  }

  // Neighbouring rows with the same columns make a panel, as those of a matrix product do.
  void run(const SparseMap& map, std::size_t job) {
    const auto entries = [&](std::size_t row) {
      return std::span(map.entries).subspan(map.row_starts[row], map.row_starts[row + 1] - map.row_starts[row]);
    };
    constexpr auto column = &SparseMap::Entry::column;
    const std::size_t end = std::min(to_.size(), (job + 1) * most_rows);
    for (std::size_t row = job * most_rows; row < end;) {
      if (product_.radii[row] == 0) {
        ++row;
        continue;
      }
      const auto pattern = entries(row);
      start(nullptr, pattern.size());
      weights_.clear();
      for (std::size_t k = 0; row < end && std::ranges::equal(entries(row), pattern, {}, column, column); ++k, ++row) {
        add_row(k, row);
        for (const SparseMap::Entry& entry : entries(row)) weights_.push_back(entry.weight);
      }
      for (std::size_t k = 0; k < pattern.size(); ++k) add_column(k, pattern[k].column);
      panel_.weights = weights_.data();
      finish();
    }
  }

  std::size_t take_coefficients_made() { return std::exchange(made_, 0); }
  double multiply_adds() const { return multiply_adds_; }

 private:
  void start(const double* weights, std::size_t row_length) {
    panel_.weights = weights;
    panel_.row_length = row_length;
    panel_.rows.clear();
    panel_.columns.clear();
    panel_.targets.clear();
    panel_.sources.clear();
  }

  void add_row(std::size_t row, std::size_t target) {
    if (product_.radii[target] == 0) return;
    panel_.rows.emplace_back(row);
    panel_.targets.push_back(target);
  }

  void add_column(std::size_t column, std::size_t source) {
    if (!product_.from.forms[source]) return;
    panel_.columns.emplace_back(column);
    panel_.sources.push_back(source);
  }

  void finish() {
    if (panel_.rows.empty() || panel_.columns.empty()) return;
    const bool is_scaling = panel_.row_length == 1;
    if (is_scaling || (panel_.rows.size() < least_rows && !product_.is_compensated)) {
      multiply_row_by_row();
    } else {
      multiply_together();
    }
  }

  void multiply_row_by_row() {
    for (std::size_t t = 0; t < panel_.rows.size(); ++t) {
      const std::size_t target = panel_.targets[t];
      multiples_.assign(1, {.form = &to_.forms[target], .factor = 1});
      for (std::size_t k = 0; k < panel_.sources.size(); ++k) {
        multiples_.push_back({.form = &product_.from.forms[panel_.sources[k]],
                              .factor = panel_.weights[(panel_.rows[t] * panel_.row_length) + panel_.columns[k]]});
      }
      set(target, sum_of(multiples_));
    }
  }

  void set(std::size_t target, Approximation sum) {
    if (sum.form.use_count() == 1) made_ += sum.form->coefficients.size();
    if (to_.forms[target].use_count() == 1) made_ -= std::min(made_, to_.forms[target]->coefficients.size());
    to_.forms[target] = std::move(sum.form);
    to_.error[target] = rounded_up(to_.error[target] + sum.error);
  }

  void multiply_together() {
    forms_.clear();
    double largest = 0;
    for (const std::size_t source : panel_.sources) {
      largest = std::max(largest, forms_.emplace_back(product_.from.forms[source].get())->radius);
    }
    const Support support = joint_support(forms_);
    const std::size_t size = size_of(support);
    const double offset = product_.is_compensated ? offset_for(product_.part.largest_norm * largest) : 0;
    std::vector<std::vector<double>> results(panel_.rows.size());
    for (std::vector<double>& result : results) result.reserve(size);
    layout_.start(forms_, support);
    for (std::size_t first = 0; first < size; first += max_block_lanes) {
      multiply_block(first, std::min(max_block_lanes, size - first), offset, results);
    }
    for (std::size_t t = 0; t < results.size(); ++t) {
      const std::size_t target = panel_.targets[t];
      SharedForm form = std::make_shared<const Form>(support, std::move(results[t]));
      const double error =
          product_.is_compensated
              ? (0x1p-53 * form->radius) + (static_cast<double>(size) * compensated_error(forms_.size(), offset))
              : sum_error(forms_.size()) * product_.radii[target];
      Approximation sum = sum_of(std::array{Multiple{&to_.forms[target], 1}, Multiple{&form, 1}});
      form.reset();
      sum.error += error;
      set(target, std::move(sum));
    }
  }

  /// Appends `count` coefficients to each result.
  void multiply_block(std::size_t first, std::size_t count, double offset, std::span<std::vector<double>> results) {
    const std::size_t width = vectors_for(count);
    const std::size_t lanes = width * lane_count;
    while (counting_.size() < std::max(forms_.size(), results.size())) counting_.emplace_back(counting_.size());
    block_.resize(std::max(block_.size(), forms_.size() * width));
    columns_.clear();
    layout_.fill(first, lanes, reinterpret_cast<double*>(block_.data()), [&](std::size_t k) {
      columns_.push_back(panel_.columns[k]);
      return columns_.size() - 1;
    });
    sums_.assign(results.size() * width, broadcast(offset));
    const GatheredGemm<double> gemm{.weights = panel_.weights,
                                    .row_length = panel_.row_length,
                                    .lanes = lanes,
                                    .from = reinterpret_cast<double*>(block_.data()),
                                    .sources = {counting_.data(), columns_.size()},
                                    .columns = columns_.data(),
                                    .to = reinterpret_cast<double*>(sums_.data()),
                                    .targets = {counting_.data(), results.size()},
                                    .rows = panel_.rows.data()};
    if (product_.is_compensated) {
      corrections_.assign(sums_.size(), Lanes{});
      auto* corrections = reinterpret_cast<double*>(corrections_.data());
      in_blocks(gemm, [&](const auto& part) { multiply_compensated(part, nullptr, corrections); });
      for (std::size_t v = 0; v < sums_.size(); ++v) sums_[v] = (sums_[v] - offset) + corrections_[v];
    } else {
      in_blocks(gemm, [](const auto& part) { multiply(part); });
    }
    for (std::size_t t = 0; t < results.size(); ++t) results[t].append_range(std::span(gemm.to + (t * lanes), count));
    multiply_adds_ += static_cast<double>(columns_.size() * results.size() * count);
  }

  const FormProduct& product_;
  Zonotope& to_;
  Panel panel_;
  Layout layout_;
  std::vector<double> weights_;
  std::vector<Multiple> multiples_;
  std::vector<const Form*> forms_;
  std::vector<Neuron> counting_;
  std::vector<Neuron> columns_;
  Blocks<Lanes> block_;
  Blocks<Lanes> sums_;
  Blocks<Lanes> corrections_;
  std::size_t made_ = 0;
  double multiply_adds_ = 0;
};

std::size_t count_jobs(const LinearMap& map) {
  const auto* convolution = std::get_if<ConvolutionMap>(&map);
  if (convolution == nullptr) return (row_count(map) + most_rows - 1) / most_rows;
  return row_count(map) == 0 ? 0 : row_count(map) / (convolution->output_channels / convolution->groups);
}

}  // namespace

void add_forms(const FormProduct& product, Zonotope& to, Resources& resources) {
  std::size_t given = 0;
  for (const SharedForm& form : product.from.forms) given += form ? form->coefficients.size() : 0;
  const std::size_t threads = std::min(resources.threads, 1 + (given / coefficients_per_thread));
  std::vector<Multiplier> multipliers;
  while (multipliers.size() < threads) multipliers.emplace_back(product, to);
  std::atomic<std::size_t> made = 0;
  const auto is_spent = [&] { return made > resources.coefficients || resources.stop.stop_requested(); };
  share_among_threads(count_jobs(*product.part.map), threads, [&](std::size_t job, std::size_t thread) {
    if (is_spent()) return;
    std::visit([&](const auto& map) { multipliers[thread].run(map, job); }, *product.part.map);
    if (const std::size_t own = multipliers[thread].take_coefficients_made(); own > 0) made += own;
  });
  resources.is_spent = resources.is_spent || is_spent();
  resources.coefficients -= std::min<std::size_t>(resources.coefficients, made);
  for (const Multiplier& multiplier : multipliers) resources.multiply_adds += multiplier.multiply_adds();
}

}  // namespace nir::verifier::forward
