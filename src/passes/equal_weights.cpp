#include "src/passes/equal_weights.hpp"

#include <algorithm>
#include <functional>
#include <memory>
#include <string_view>
#include <unordered_map>

#include <nir/ops/structure.hpp>

namespace nir {
namespace {

class WeightPool {
 public:
  Tensor first_equal(const Tensor& tensor) {
    if (tensor.element_type() == ElementType::string) return tensor;
    const std::span<const std::byte> bytes = tensor.unaligned_bytes();
    const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    std::vector<Tensor>& alike = by_hash_[std::hash<std::string_view>()(text)];
    const auto found = std::ranges::find(alike, tensor);
    return found == alike.end() ? alike.emplace_back(tensor) : *found;
  }

 private:
  std::unordered_map<std::size_t, std::vector<Tensor>> by_hash_;
};

}  // namespace

Rewrite share_equal_weights() {
  return [weights = std::make_shared<WeightPool>()](Builder& scope, const Graph&, const Node& node, const Values&) {
    const auto* constant = node.op.as<op::Constant>();
    return constant ? std::optional(Values{scope.constant(weights->first_equal(constant->value))}) : std::nullopt;
  };
}

}  // namespace nir
