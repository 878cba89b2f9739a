#include "src/report/activity.hpp"

#include <algorithm>
#include <ranges>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace nir::report {
namespace {

// What keeps the text short. `--json` has everything.
constexpr std::size_t shown_neurons = 8;

Cell count_cell(std::size_t count) { return right(grouped(static_cast<std::int64_t>(count))); }

std::string neuron_table(const Activity& activity, const Style& style) {
  std::vector<Row> rows{{{"neurons", Tone::strong},
                         right("always off", Tone::strong),
                         right("always on", Tone::strong),
                         right("may switch", Tone::strong),
                         {"those always off", Tone::strong}}};
  for (const auto& [name, size, off, on] : activity.neurons) {
    rows.push_back({{name},
                    count_cell(off.size()),
                    count_cell(on.size()),
                    count_cell(size - off.size() - on.size()),
                    {fmt::format("{}{}", fmt::join(off | std::views::take(shown_neurons), " "),
                                 off.size() > shown_neurons ? " ..." : ""),
                     Tone::faint}});
  }
  return table(rows, style) + '\n';
}

Cell end_cell(const Saturation::End& end) {
  if (end.possible.empty()) return {"never", Tone::good};
  if (end.seen.empty()) return {fmt::format("{} may", end.possible.size())};
  if (end.seen.size() == end.possible.size()) return {fmt::format("{} seen", end.seen.size()), Tone::warning};
  return {fmt::format("{} may, {} seen", end.possible.size(), end.seen.size()), Tone::warning};
}

bool acts_as_relu(const Saturation& quantizer) { return quantizer.lowest_is_zero && !quantizer.below.possible.empty(); }

std::string saturation_table(const Activity& activity, const Style& style) {
  std::vector<Row> rows{{{"codes", Tone::strong},
                         right("elements", Tone::strong),
                         {"saturate below", Tone::strong},
                         {"saturate above", Tone::strong}}};
  for (const Saturation& quantizer : activity.quantizers) {
    rows.push_back({{quantizer.name},
                    count_cell(quantizer.size),
                    acts_as_relu(quantizer) ? Cell{"at zero, as a Relu", Tone::faint} : end_cell(quantizer.below),
                    end_cell(quantizer.above)});
  }
  return table(rows, style) + '\n';
}

Json describe_neurons(const NeuronActivity& neurons) {
  return Json::Object{{"name", neurons.name},
                      {"size", neurons.size},
                      {"always_off", neurons.always_off},
                      {"always_on", neurons.always_on}};
}

Json describe_quantizer(const Saturation& quantizer) {
  const auto end = [](const Saturation::End& at) { return Json::Object{{"possible", at.possible}, {"seen", at.seen}}; };
  return Json::Object{{"name", quantizer.name},
                      {"size", quantizer.size},
                      {"below", end(quantizer.below)},
                      {"above", end(quantizer.above)},
                      {"lowest_is_zero", quantizer.lowest_is_zero}};
}

}  // namespace

std::string summary(const Activity& activity, const Style& style) {
  return (activity.neurons.empty() ? "" : neuron_table(activity, style)) +
         (activity.quantizers.empty() ? "" : saturation_table(activity, style));
}

Json::Object describe(const Activity& activity) {
  return {{"neurons", Json::array_of(activity.neurons, describe_neurons)},
          {"quantizers", Json::array_of(activity.quantizers, describe_quantizer)}};
}

std::string note_on(const Activity& activity, const std::string& name) {
  std::vector<std::string> notes;
  for (const NeuronActivity& neurons : activity.neurons) {
    if (neurons.name != name) continue;
    notes.push_back(fmt::format("{} always off, {} always on", neurons.always_off.size(), neurons.always_on.size()));
  }
  for (const Saturation& quantizer : activity.quantizers) {
    if (quantizer.name != name) continue;
    const bool below = !quantizer.lowest_is_zero && !quantizer.below.possible.empty();
    const bool above = !quantizer.above.possible.empty();
    if (below) notes.push_back("saturate below: " + end_cell(quantizer.below).text);
    if (above) notes.push_back("saturate above: " + end_cell(quantizer.above).text);
    if (!above && quantizer.below.possible.empty()) notes.emplace_back("never saturates");
  }
  return fmt::to_string(fmt::join(notes, "; "));
}

bool was_seen_to_saturate(const Activity& activity, const std::string& name) {
  return std::ranges::any_of(activity.quantizers, [&](const Saturation& quantizer) {
    return quantizer.name == name &&
           (!quantizer.above.seen.empty() || (!quantizer.lowest_is_zero && !quantizer.below.seen.empty()));
  });
}

}  // namespace nir::report
