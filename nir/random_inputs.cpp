#include <cmath>
#include <map>
#include <random>
#include <string>
#include <string_view>
#include <utility>

#include <nir/random_inputs.hpp>

#include "nir/fault.hpp"

namespace nir {
namespace {

// The standard fixes its engines' output, but not its distributions', so these use the bits directly.
class Generator {
 public:
  explicit Generator(std::uint64_t seed) : bits_(seed) {}

  void learn_symbols(const Type& type, const Data& data) {
    if (!data.is_tensor() || !type.shape || type.shape->size() != data.tensor().rank()) return;
    for (std::size_t axis = 0; axis < type.shape->size(); ++axis) {
      if (const auto symbol = (*type.shape)[axis].symbol_name()) sizes_.emplace(*symbol, data.tensor().extents()[axis]);
    }
  }

  Data make(const Type& type, const std::string& name, bool is_item = false) {
    if (type.kind == Type::Kind::optional) return make(*type.inner, name, is_item);
    if (type.kind == Type::Kind::sequence) {
      // Two at every depth would grow exponentially.
      Data::Sequence items{make(*type.inner, name, true)};
      if (!is_item) items.push_back(make(*type.inner, name, true));
      return Data(std::move(items));
    }
    if (type.is_tensor() && type.shape) {
      if (type.element == ElementType::string) return words(extents_of(*type.shape));
      if (is_float(type.element)) return reals(type.element, extents_of(*type.shape));
      if (is_integer(type.element) || type.element == ElementType::boolean) {
        return integers(type.element, extents_of(*type.shape));
      }
    }
    throw Error(Failure::usage, "input-missing", fmt::format("cannot make up input \"{}\" of type {}", name, type));
  }

 private:
  Extents extents_of(const Dims& dims) const {
    Extents extents;
    for (const Dim& dim : dims) {
      const auto known = sizes_.find(dim.symbol_name().value_or(""));
      extents.push_back(dim.number().value_or(known != sizes_.end() ? known->second : 1));
    }
    return extents;
  }

  Tensor reals(ElementType type, Extents extents) {
    Tensor tensor = Tensor::uninitialized(ElementType::float32, std::move(extents));
    for (float& element : tensor.writable<float>()) element = std::ldexp(static_cast<float>(bits_() >> 40U), -23) - 1;
    return tensor.as(type);
  }

  Tensor integers(ElementType type, Extents extents) {
    const int width = type != ElementType::boolean && bit_width(type) <= 8 ? bit_width(type) : 1;
    const int lowest = width > 1 && !is_unsigned(type) ? -(1 << (width - 1)) : 0;
    Tensor tensor = Tensor::uninitialized(ElementType::int16, std::move(extents));
    for (std::int16_t& element : tensor.writable<std::int16_t>()) {
      element = static_cast<std::int16_t>(lowest + static_cast<int>(bits_() >> (64 - width)));
    }
    return tensor.as(type);
  }

  Tensor words(Extents extents) {
    constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz";
    Tensor tensor = Tensor::uninitialized(ElementType::string, std::move(extents));
    for (std::string_view& element : tensor.writable<std::string_view>()) {
      element = letters.substr(bits_() % letters.size(), 3);
    }
    return tensor;
  }

  std::mt19937_64 bits_;
  std::map<std::string, std::int64_t, std::less<>> sizes_;
};

}  // namespace

std::vector<Data> random_inputs(const Graph& graph, std::uint64_t seed, std::span<const std::optional<Data>> given) {
  std::vector<std::optional<Data>> kept(given.begin(), given.end());
  kept.resize(graph.inputs().size());
  Generator generator(seed);
  for (std::size_t position = 0; position < kept.size(); ++position) {
    if (const auto& data = kept[position]) generator.learn_symbols(graph.type(graph.inputs()[position]), *data);
  }
  std::vector<Data> inputs;
  for (std::size_t position = 0; position < kept.size(); ++position) {
    const ValueId input = graph.inputs()[position];
    const auto& data = kept[position];
    inputs.push_back(data ? *data : generator.make(graph.type(input), graph.name(input)));
  }
  return inputs;
}

}  // namespace nir
