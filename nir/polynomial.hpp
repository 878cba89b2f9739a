#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <nir/dim.hpp>

// The normal form of a symbolic dimension: a sum of products of atoms.
namespace nir {

// The integers that an expression may take. An end is exact, or else further out than the truth.
struct Range {
  double low;
  double high;
};

struct Atom {
  enum class Kind : std::uint8_t { symbol, quotient, minimum, maximum };

  Kind kind;
  std::string name;  // of a symbol
  Dim left;
  Dim right;
  Range range;
  std::string key;  // equal exactly for equal atoms
};

using Atoms = std::vector<std::shared_ptr<const Atom>>;

struct Summand {
  Atoms factors;  // ordered by key; none in the constant term
  std::int64_t coefficient;
};

struct Polynomial {
  std::vector<Summand> terms;  // no two alike and none zero; the constant one is last
  Range range;
  std::string key;

  // These three take any dimension that is not unknown.
  static std::vector<Summand> terms_of(const Dim& dim);
  static Range range_of(const Dim& dim);
  static std::string key_of(const Dim& dim);

  // Brings the terms into normal form.
  static Dim sum(std::vector<Summand> terms);
  static Dim of(Atom atom);
  // The atom, if the dimension is just that.
  static const Atom* atom_of(const Dim& dim);
};

}  // namespace nir
