#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include <flatbuffers/flatbuffers.h>
#include <nir/load.hpp>

#include "src/dialect/program.hpp"

namespace nir::dialect {

// A FlatBuffers file that is being read.
class File {
 public:
  // `title` is what messages call it.
  File(const Buffer& bytes, std::string title, const Dialect& dialect);

  // Throws unless every offset below the root stays within the file.
  template <class Root>
  const Root& root() const {
    flatbuffers::Verifier verifier = make_verifier();
    if (!verifier.VerifyBuffer<Root>()) throw damaged("its structure leads outside it");
    return *flatbuffers::GetRoot<Root>(bytes_.data.data());
  }
  Error damaged(std::string_view cause) const;

  // Counts what is copied out of the file. Its parts may be shared, so that a small file could stand for a huge one.
  void charge(std::size_t bytes);
  // For a tensor that is made and not copied. Rejects one whose size is open.
  void charge(const Type& type);
  std::string text(const flatbuffers::String* stored);
  // Empty for a list that is not there.
  template <class T>
  const flatbuffers::Vector<T>& list(const flatbuffers::Vector<T>* stored) {
    // An empty list is its length alone.
    static constexpr flatbuffers::uoffset_t zero = 0;
    if (stored == nullptr) return *reinterpret_cast<const flatbuffers::Vector<T>*>(&zero);
    charge(stored->size() * sizeof(std::int64_t));
    return *stored;
  }

  // `number` is of the schema's enumeration of types.
  ElementType element_type(std::string_view enumeration, std::int64_t number) const;
  // A tensor's bytes are within the structure or, in a large file, at an offset from its start.
  std::span<const std::byte> data(const flatbuffers::Vector<std::uint8_t>* within, std::uint64_t offset,
                                  std::uint64_t size) const;
  // `padding` is how many bytes may follow the elements.
  Tensor tensor(const Type& type, std::span<const std::byte> data, std::size_t padding);
  // The options of a known operator. `tag` says which table of the schema's `union_name` is `stored`.
  Options options(const Row& row, std::string_view union_name, std::int64_t tag, const void* stored);

 private:
  flatbuffers::Verifier make_verifier() const;

  Buffer bytes_;
  std::string title_;
  const Dialect& dialect_;
  std::size_t allowance_;
};

// A negative size stands for an unknown one.
Dims declared_dims(const flatbuffers::Vector<std::int32_t>& sizes);
// Calls the unknown dimensions of the inputs N, N1, N2, and so on.
void name_open_dimensions(Program& program);
// The same fault, with the tensor's name.
Error of_tensor(const Error& error, std::string_view name);

}  // namespace nir::dialect
