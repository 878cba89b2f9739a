#pragma once

#include <string>
#include <string_view>

#include <nir/dim.hpp>

namespace nir::io {

/// What comes before the elements in a .npy file.
struct NpyHeader {
  std::string dtype;  ///< As NumPy spells it, such as "<f4".
  bool fortran_order = false;
  Extents extents;
};

/// Takes the header off the front of `bytes`.
NpyHeader take_npy_header(std::string_view& bytes);
std::string encode_npy_header(const NpyHeader& header);

[[noreturn]] void reject_npy(std::string message);

}  // namespace nir::io
