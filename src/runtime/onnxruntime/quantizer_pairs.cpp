// Two quantizers in a row become one, whose range is what they have in common.
#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>
#include <nir/ops.hpp>

#include "src/runtime/onnxruntime/quantizer.hpp"
#include "src/runtime/onnxruntime/rules.hpp"

namespace nir::runtime::ort {
namespace {

// A quantizer, and the dequantizer that undoes it.
struct Pair {
  Quantizer in;
  Quantizer out;
};

std::optional<Pair> pair_ending_at(const Survey& survey, const Node* last) {
  std::optional<Quantizer> out = as_dequantizer(survey, last);
  if (!out) return {};
  std::optional<Quantizer> in = as_quantizer(survey, &survey.graph().producer(survey.behind(out->codes)));
  if (!in || !in->equals(*out) || !is_integer(in->type) || bit_width(in->type) < 8) return {};
  return Pair{.in = *std::move(in), .out = *std::move(out)};
}

// A Transpose goes away only together with another.
bool may_be_removed(const Survey& survey, const Node& node) {
  return survey.handed_on(node) || (survey.may_transpose(node) && survey.transposing_nodes() > 1);
}

// Any other node that moves codes is fenced in with copies of the quantizers, and so keeps the pairs apart.
std::optional<Pair> pair_before(const Survey& survey, const Pair& next) {
  const ValueId value = next.in.node->inputs.front();
  const Node* last = survey.dequantizer_before(value);
  const Node& mover = survey.graph().producer(value);
  if (last == nullptr || (&mover != last && !may_be_removed(survey, mover))) return {};
  std::optional<Pair> found = pair_ending_at(survey, last);
  return found && found->in.type == next.in.type ? found : std::nullopt;
}

bool has_another_use(const Survey& survey, const Pair& pair) {
  const auto is_lasting = [&](const Node* reader) { return stays_one_reader(survey, *reader); };
  return !pair.in.node->provenance.is_repeated &&
         std::ranges::any_of(survey.readers_after(pair.out.node->outputs.front()), is_lasting);
}

Patch merge_pairs(const Site& site) {
  const Survey& survey = site.survey;
  const std::optional<Pair> second = pair_ending_at(survey, &site.node);
  const std::optional<Pair> first = second ? pair_before(survey, *second) : std::nullopt;
  if (!first || first->in.equals(second->in) || has_another_use(survey, *first)) return {};

  const std::array chain{first->in.node, first->out.node, second->in.node, second->out.node};
  bool is_certain =
      !site.findings.has_departures && !pair_before(survey, *first) && quantizers_after(survey, site.result()).empty();
  for (std::size_t i = 0; i < chain.size(); ++i) {
    is_certain = is_certain && survey.is_as_in_file(*chain[i]) &&
                 (i == 0 || survey.only_reader(chain[i - 1]->outputs.front()) == chain[i]);
  }
  const auto end = [](const Quantizer& of, double code) {
    return static_cast<float>(code - of.zero_point()) * of.scale();
  };
  const Quantizer& one = first->in;
  const float low = std::max(end(one, one.lowest()), end(second->in, one.lowest()));
  const float high = std::min(end(one, one.highest()), end(second->in, one.highest()));
  const float scale = (high - low) / static_cast<float>(one.highest() - one.lowest());
  const std::string names =
      fmt::format(R"(the quantizers "{}" and "{}")", site.graph.label(*one.node), site.graph.label(*second->in.node));
  if (!is_certain || !std::isnormal(scale) || scale < 0 ||
      survey.constant(site.operand(1))->element_type() != ElementType::float32) {
    return site.refuse_defect(fmt::format("may replace {} by one with another scale", names));
  }
  site.warn(fmt::format("replaces {} by one with the scale {:g}", names, scale));
  const Tensor zero_point = Tensor::scalar(std::round(static_cast<float>(one.lowest()) - (low / scale))).as(one.type);
  return [source = one.node->inputs.front(), scale, zero_point](const Editor& editor) {
    const Value step = editor.number(scale);
    const Value zero = editor.constant(zero_point);
    return editor.add(op::DequantizeLinear{},
                      {editor.add(op::QuantizeLinear{}, {editor[source], step, zero}), step, zero});
  };
}

}  // namespace

Rules quantizer_merges() {
  static constexpr auto rules = std::to_array<Rule>({{&op::DequantizeLinear::schema, merge_pairs}});
  return rules;
}

}  // namespace nir::runtime::ort
