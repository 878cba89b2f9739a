#include <ranges>

#include <nir/data.hpp>

#include "nir/fault.hpp"

namespace nir {
namespace {

[[noreturn]] void reject_kind(std::string_view wanted, const Data& data) {
  reject(Fault::type, "{} is needed, but the value is {}", wanted,
         data.is_nothing() ? "an empty optional" : to_string(data.type()));
}

}  // namespace

const Tensor& Data::tensor() const {
  if (!is_tensor()) reject_kind("a tensor", *this);
  return std::get<Tensor>(held_);
}

const Data::Sequence& Data::sequence() const {
  if (!is_sequence()) reject_kind("a sequence", *this);
  return *std::get<std::shared_ptr<const Sequence>>(held_);
}

const Map& Data::map() const {
  if (!is_map()) reject_kind("a map", *this);
  return *std::get<std::shared_ptr<const Map>>(held_);
}

Type Data::type() const {
  if (is_nothing()) return Type::optional({});
  if (is_tensor()) return tensor().type();
  if (is_map()) return Type::map(map().keys.element_type(), Type::tensor(map().values.element_type(), Dims{}));
  Type item = sequence().empty() ? Type{} : sequence().front().type();
  for (const Data& other : sequence() | std::views::drop(1)) item = join(item, other.type()).value_or(Type{});
  return Type::sequence(std::move(item));
}

}  // namespace nir
