#include "src/eval/compute/contraction.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "src/eval/compute/matrix_product.hpp"
#include "src/eval/compute/strided.hpp"

namespace nir {
namespace {

struct LetterAxis {
  std::size_t label;
  std::int64_t size;
};
using Axes = std::vector<LetterAxis>;

// A tensor whose axes are known by their labels. Those of size 1, which broadcast, are left out.
class Term {
 public:
  Term(Tensor values, const Axes& axes) : values_(std::move(values)) {
    std::int64_t stride = values_.size();
    for (const LetterAxis& axis : axes) {
      stride /= axis.size;
      if (axis.size == 1) continue;
      if (!has(axis.label)) axes_.push_back(axis);
      strides_[axis.label] += stride;  // a label that repeats walks the diagonal
    }
  }

  const Axes& axes() const { return axes_; }
  bool has(std::size_t label) const { return strides_.contains(label); }

  // A copy with one dimension for each group of axes. It repeats along an axis that the term does not have.
  Tensor arranged(std::initializer_list<Axes> groups) const {
    Extents box;
    Extents extents;
    Layout layout;
    for (const Axes& group : groups) {
      for (const LetterAxis& axis : group) {
        box.push_back(axis.size);
        layout.strides.push_back(has(axis.label) ? strides_.at(axis.label) : 0);
      }
      extents.push_back(element_count(std::span(box).last(group.size())));
    }
    Tensor result = Tensor::uninitialized(values_.element_type(), extents);
    StridedCopy(box, layout)(values_, result);
    return result;
  }

 private:
  Tensor values_;
  Axes axes_;
  std::map<std::size_t, std::int64_t> strides_;
};

// The product, summed over the labels that are not needed. Each of those is among the right term's.
template <class IsNeeded>
Term multiply(const Term& left, const Term& right, const IsNeeded& is_needed) {
  Axes batch;
  Axes rows;
  Axes summed;
  Axes columns;
  for (const LetterAxis& axis : left.axes()) {
    if (!right.has(axis.label)) rows.push_back(axis);
  }
  for (const LetterAxis& axis : right.axes()) {
    Axes& kept = left.has(axis.label) ? batch : columns;
    (is_needed(axis.label) ? kept : summed).push_back(axis);
  }
  const Tensor a = left.arranged({batch, rows, summed});
  const Tensor b = right.arranged({batch, summed, columns});
  Tensor product = Tensor::uninitialized(a.element_type(), {a.extents()[0], a.extents()[1], b.extents()[2]});
  MatrixProduct(a.extents(), b)(a, product);
  batch.append_range(rows);
  batch.append_range(columns);
  return {product, batch};
}

Axes axes_of(const EinsumEquation::Labels& labels, const Extents& extents) {
  Axes axes;
  for (const std::size_t label : labels) axes.push_back({label, extents[axes.size()]});
  return axes;
}

}  // namespace

Tensor contract(const EinsumEquation& equation, std::span<const Tensor> operands, const Extents& extents) {
  const ElementType type = operands.front().element_type();
  if (std::ranges::any_of(operands, [](const Tensor& operand) { return operand.size() == 0; })) {
    return Tensor::zeros(type, extents);
  }

  std::vector<Term> terms;
  std::map<std::size_t, std::size_t> last_use;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    terms.emplace_back(operands[i], axes_of(equation.operands[i], operands[i].extents()));
    for (const LetterAxis& axis : terms.back().axes()) last_use[axis.label] = i;
  }
  for (const std::size_t label : equation.result) last_use[label] = operands.size();

  const Term one(Tensor::scalar(1.0F).as(type), {});
  Term product = one;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const auto is_needed = [&](std::size_t label) { return last_use.at(label) > i; };
    const auto is_shared = [&](std::size_t label) { return is_needed(label) || product.has(label); };
    // A label of this operand alone is summed first, while that is cheap.
    const Term term = std::ranges::all_of(terms[i].axes(), is_shared, &LetterAxis::label)
                          ? terms[i]
                          : multiply(one, terms[i], is_shared);
    product = i == 0 ? term : multiply(product, term, is_needed);
  }
  return product.arranged({axes_of(equation.result, extents)}).reshaped(extents);
}

}  // namespace nir
