#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <nir/query.hpp>

#include "src/vnnlib/lexer.hpp"

namespace nir::vnnlib {

enum class Side : std::uint8_t { input, output, magnitude, constant };

/// One element of the flat inputs or outputs, an `abs` of the comparison that is being read, or the number 1.
struct Variable {
  Side side = Side::constant;
  std::uint32_t index = 0;

  auto operator<=>(const Variable&) const = default;
};

/// Reads the declarations of either version, and knows their names.
class Declarations {
 public:
  explicit Declarations(Lexer& lexer) : lexer_(lexer) {}

  /// Reads the rest of the form that `keyword` opens, up to and with its closing parenthesis.
  void read(Token keyword);

  /// The variable that `name` begins, with its indices taken from the lexer.
  Variable read_variable(Token name);

  /// Whether a tensor has been declared with a float type, as opposed to `real`.
  bool has_floats() const { return has_floats_; }

  /// A query with the tensors declared and nothing asserted.
  Query finish() &&;

 private:
  struct Tensor {
    Variable first;
    std::vector<std::int64_t> shape;
  };

  void read_version();
  void read_scalar(bool as_function);
  void read_network(Token keyword);
  std::size_t read_original();
  void read_tensor(Token keyword);
  void require_alike(Token name, std::size_t original, bool same_types) const;
  std::string read_element_type();
  std::vector<std::int64_t> read_shape(std::size_t room);
  QueryTensor flat_tensor(Side side) const;

  Lexer& lexer_;
  Query query_;
  bool first_form_ = true;
  bool has_floats_ = false;
  std::array<std::vector<bool>, 2> scalars_;  // Version 1: which X_i and Y_j there are.
  std::array<std::size_t, 2> sizes_{};        // Version 2: the elements so far on each side.
  std::unordered_map<std::string_view, Tensor> tensors_;
  std::vector<bool> is_copy_;  // By network: whether it is `equal-to` or `isomorphic-to` another.
};

/// As the query spells it: `X_3` or `x[0,3]`.
std::string input_name(const Query& query, std::size_t index);

}  // namespace nir::vnnlib
