#include "src/verify/reduce/restated_graph.hpp"

#include <algorithm>
#include <cstddef>
#include <limits>
#include <map>
#include <optional>
#include <ranges>
#include <string>

#include <boost/pending/disjoint_sets.hpp>
#include <nir/diagnostic.hpp>
#include <nir/expressions.hpp>

#include "src/passes/equal_weights.hpp"

namespace nir::verifier {
namespace {

using Positions = std::vector<std::int64_t>;

std::int64_t size_of(const Type& type) {
  if (const std::optional<Extents> extents = type.extents()) return element_count(*extents);
  throw Error(Failure::unsupported, "open-shape",
              "a query with products or equal inputs needs values of fixed shapes, but one is " + to_string(type));
}

Value power(Value base, std::uint32_t exponent) {
  if (exponent == 1) return base;
  const Value half = power(base, exponent / 2);
  return exponent % 2 == 0 ? half * half : half * half * base;
}

/// The products that have the same exponents, such as all of the form `a * a * b`. They are computed together.
struct Form {
  std::vector<std::size_t> products;
  std::vector<Positions> factors;  ///< For each exponent, the variable that each product raises to it.
};

std::map<std::vector<std::uint32_t>, Form> by_form(std::span<const Monomial> products, std::int64_t input_size) {
  std::map<std::vector<std::uint32_t>, Form> forms;
  for (std::size_t position = 0; position < products.size(); ++position) {
    std::map<std::int64_t, std::uint32_t> exponents;
    for (const std::uint32_t index : products[position].inputs) ++exponents[index];
    for (const std::uint32_t index : products[position].outputs) ++exponents[input_size + index];
    Form& form = forms[{std::from_range, std::views::values(exponents)}];
    form.products.push_back(position);
    form.factors.resize(exponents.size());
    for (const auto& [list, factor] : std::views::zip(form.factors, std::views::keys(exponents))) {
      list.push_back(factor);
    }
  }
  return forms;
}

/// How many binary digits a product needs, and how far from zero its exponent can be.
struct Demand {
  std::int64_t digits = 0;
  std::int64_t exponent = 0;
};

Demand demand_of(ElementType type) {
  if (type == ElementType::float64) return {.digits = 53, .exponent = 1074};
  if (is_float(type)) return {.digits = std::min(bit_width(type), 24), .exponent = 149};
  return {.digits = bit_width(type), .exponent = bit_width(type)};
}

class Restater {
 public:
  Restater(ProofBy proof, std::span<const std::uint32_t> integers) : proof_(proof), integers_(integers) {}

  RestatedGraph run(const Graph& graph, std::span<const IndexPair> equal_inputs, std::span<const Monomial> products) {
    Values variables = gather_inputs(graph, place_inputs(graph, equal_inputs));
    for (const Value result :
         builder_.splice(graph, variables, {.keep_names = false, .rewrite = share_equal_weights()})) {
      result_.output_of.append_range(add_output(result));
      variables.push_back(result);
    }
    if (!products.empty()) add_products(variables, products);
    result_.graph = builder_.finish();
    return std::move(result_);
  }

 private:
  /// One flat input holds all the distinct elements of a type.
  struct Pool {
    std::map<std::size_t, std::int64_t> place_of_class;
    std::int64_t offset = 0;
    Value value;
  };

  /// Declares the pools, and returns each element's index in its own.
  Positions place_inputs(const Graph& graph, std::span<const IndexPair> equal_inputs) {
    std::vector<ElementType>& types = pool_types_;
    for (const ValueId input : graph.inputs()) {
      types.insert(types.end(), size_of(graph.type(input)), graph.type(input).element);
    }
    for (const std::uint32_t input : integers_) types[input] = ElementType::int64;
    boost::disjoint_sets_with_storage<> classes(types.size());
    for (const auto& [left, right] : equal_inputs) {
      if (types[left] == types[right]) classes.union_set(std::size_t{left}, std::size_t{right});
    }
    Positions places;
    for (std::size_t i = 0; i < types.size(); ++i) {
      auto& known = pools_[types[i]].place_of_class;
      places.push_back(known.try_emplace(classes.find_set(i), std::ssize(known)).first->second);
    }
    std::int64_t offset = 0;
    for (auto& [type, pool] : pools_) {
      const std::int64_t size = std::ssize(pool.place_of_class);
      pool.value = builder_.input(std::string(to_string(type)) + " inputs", Type::tensor(type, Dims{size}));
      pool.offset = std::exchange(offset, offset + size);
    }
    for (const auto& [type, place] : std::views::zip(types, places)) {
      result_.input_of.push_back(static_cast<std::uint32_t>(pools_[type].offset + place));
    }
    return places;
  }

  Values gather_inputs(const Graph& graph, const Positions& places) {
    Values inputs;
    std::map<Positions, Tensor> lists;  // Equal lists share their storage, so that the builder merges what follows.
    std::size_t next = 0;
    for (const ValueId input : graph.inputs()) {
      const Type& type = graph.type(input);
      const auto own_types = std::span(pool_types_).subspan(next, size_of(type));
      // The pools that it draws on, one after the other.
      std::map<ElementType, std::int64_t> starts;
      std::vector<Argument> parts;
      std::int64_t size = 0;
      Positions own;
      for (const ElementType from : own_types) {
        if (starts.try_emplace(from, size).second) {
          parts.emplace_back(from == type.element ? pools_[from].value : cast(pools_[from].value, type.element));
          size += std::ssize(pools_[from].place_of_class);
        }
        own.push_back(starts[from] + places[next++]);
      }
      if (own.empty()) {
        inputs.push_back(builder_.constant(Tensor::of<double>(type.extents().value(), {}).as(type.element)));
        continue;
      }
      const Tensor& list = lists.try_emplace(own, Tensor::list(own)).first->second;
      inputs.push_back(
          reshape(gather(parts.size() == 1 ? parts.front() : concat(parts), list), type.extents().value()));
    }
    return inputs;
  }

  /// Returns the indices at which its elements first appear.
  std::vector<std::uint32_t> add_output(Value value) {
    const auto size = static_cast<std::uint32_t>(size_of(value.type()));
    const std::uint32_t first = first_index_.try_emplace(value.id, output_size_).first->second;
    output_size_ += size;
    builder_.output("output " + std::to_string(builder_.graph().outputs().size()), value);
    return {std::from_range, std::views::iota(first, first + size)};
  }

  void add_products(const Values& variables, std::span<const Monomial> products) {
    std::vector<Argument> parts;
    std::vector<ElementType> types;
    for (const Value value : variables) {
      types.insert(types.end(), size_of(value.type()), value.type().element);
      parts.emplace_back(cast(reshape(value, {-1}), ElementType::float64));
    }
    const Value all = concat(parts);
    const std::size_t first = result_.output_of.size();
    result_.output_of.resize(first + products.size());
    for (const auto& [exponents, form] : by_form(products, std::ssize(result_.input_of))) {
      Value product;
      for (const auto& [exponent, factors] : std::views::zip(exponents, form.factors)) {
        const Value factor = power(gather(all, Tensor::list(factors)), exponent);
        product = product ? product * factor : factor;
      }
      const std::vector<std::uint32_t> indices = add_output(product);
      for (const auto& [position, index] : std::views::zip(form.products, indices)) {
        result_.output_of[first + position] = index;
      }
      if (proof_ == ProofBy::bounds_and_runs) note_rounding(product, indices, exponents, form, types);
    }
  }

  void note_rounding(Value product, std::span<const std::uint32_t> indices, std::span<const std::uint32_t> exponents,
                     const Form& form, std::span<const ElementType> types) {
    std::vector<std::uint32_t> magnitudes;
    for (std::size_t i = 0; i < indices.size(); ++i) {
      Demand total;
      for (const auto& [exponent, factors] : std::views::zip(exponents, form.factors)) {
        const Demand own = demand_of(types[factors[i]]);
        total.digits += exponent * own.digits;
        total.exponent += exponent * own.exponent;
      }
      result_.may_overflow = result_.may_overflow || total.exponent > -std::numeric_limits<double>::min_exponent;
      if (total.digits <= std::numeric_limits<double>::digits) continue;
      if (magnitudes.empty()) magnitudes = add_output(abs(product));
      result_.magnitude_of[indices[i]] = magnitudes[i];
    }
  }

  ProofBy proof_;
  std::span<const std::uint32_t> integers_;
  std::vector<ElementType> pool_types_;  // By input.
  Builder builder_;
  std::map<ElementType, Pool> pools_;
  std::map<ValueId, std::uint32_t> first_index_;
  std::uint32_t output_size_ = 0;
  RestatedGraph result_;
};

}  // namespace

RestatedGraph restate_graph(const Graph& graph, std::span<const IndexPair> equal_inputs,
                            std::span<const Monomial> products, ProofBy proof,
                            std::span<const std::uint32_t> integers) {
  return Restater(proof, integers).run(graph, equal_inputs, products);
}

}  // namespace nir::verifier
