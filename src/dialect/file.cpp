#include "src/dialect/file.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include <nir/limits.hpp>

#include "nir/fault.hpp"

namespace nir::dialect {
namespace {

// What is copied out of a file may take so many times its size, and so many bytes more.
constexpr std::size_t most_expansion = 16;
constexpr std::size_t free_allowance = 32 << 20;

Buffer aligned(const Buffer& bytes) {
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(bytes.data.data()) % alignof(std::uint64_t) == 0;
  return is_aligned ? bytes : Buffer::of(std::string(bytes.text()));
}

}  // namespace

File::File(const Buffer& bytes, std::string title, const Dialect& dialect)
    : bytes_(aligned(bytes)),
      title_(std::move(title)),
      dialect_(dialect),
      allowance_(free_allowance + (most_expansion * bytes.data.size())) {}

flatbuffers::Verifier File::make_verifier() const {
  // Past 2 GB a file has only weights.
  const std::size_t size = std::min<std::size_t>(bytes_.data.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  // A table takes four bytes, and so does a reference to it.
  const auto most_tables = static_cast<flatbuffers::uoffset_t>(size);
  return flatbuffers::Verifier(reinterpret_cast<const std::uint8_t*>(bytes_.data.data()), size,
                               {.max_tables = most_tables});
}

Error File::damaged(std::string_view cause) const {
  return {Failure::unreadable, "not-a-model",
          fmt::format("{} is a {} file that is cut short or damaged: {}", title_, dialect_.title, cause)};
}

void File::charge(std::size_t bytes) {
  if (bytes > allowance_) {
    allowance_ = 0;
    reject(Fault::limit, "the shared or sparse parts of {} expand past the limit of {} times its size", title_,
           most_expansion);
  }
  allowance_ -= bytes;
}

void File::charge(const Type& type) {
  require(type.extents().has_value(), Fault::unsupported, "the size of {} must be known", type);
  const Dim bytes = type.size() * static_cast<std::int64_t>(byte_width(type.element));
  charge(static_cast<std::size_t>(bytes.number().value_or(std::numeric_limits<std::int64_t>::max())));
}

std::string File::text(const flatbuffers::String* stored) {
  if (stored == nullptr) return {};
  charge(stored->size());
  return stored->str();
}

ElementType File::element_type(std::string_view enumeration, std::int64_t number) const {
  const std::optional<std::string_view> name = dialect_.schema.name_of(enumeration, number);
  const auto found = std::ranges::find(dialect_.types, name, &NamedType::name);
  require(found != dialect_.types.end(), Fault::unsupported, "nir cannot read its type, {}",
          name ? std::string(*name) : fmt::to_string(number));
  return found->type;
}

std::span<const std::byte> File::data(const flatbuffers::Vector<std::uint8_t>* within, std::uint64_t offset,
                                      std::uint64_t size) const {
  if (within != nullptr && !within->empty()) return std::as_bytes(std::span(within->data(), within->size()));
  // Writers put 1 there until they know better.
  if (offset <= 1) return {};
  if (offset > bytes_.data.size() || size > bytes_.data.size() - offset) {
    throw Error(Failure::invalid, "bad-tensor",
                fmt::format("its {} bytes at offset {} lie past the end of the file, which has {}", size, offset,
                            bytes_.data.size()));
  }
  return bytes_.data.subspan(offset, size);
}

Tensor File::tensor(const Type& type, std::span<const std::byte> data, std::size_t padding) {
  const std::optional<Extents> extents = type.extents();
  const std::optional<std::int64_t> needed =
      (type.size() * static_cast<std::int64_t>(byte_width(type.element))).number();
  if (!extents || !needed || std::ssize(data) < *needed || data.size() - *needed > padding) {
    throw Error(Failure::invalid, "bad-tensor",
                fmt::format("it is {}, which takes {} bytes, but its buffer has {}", type,
                            needed ? Dim(*needed) : Dim(), data.size()));
  }
  if (type.element != ElementType::boolean) {
    return Tensor::view(type.element, *extents, data.first(*needed), bytes_.owner);
  }
  charge(data.size());
  Tensor flags = Tensor::uninitialized(type.element, *extents);
  std::ranges::transform(data.first(*needed), flags.writable<bool>().begin(),
                         [](std::byte byte) { return byte != std::byte{0}; });
  return flags;
}

Options File::options(const Row& row, std::string_view union_name, std::int64_t tag, const void* stored) {
  if (tag == 0 || row.options.empty()) return dialect_.schema.read(row.options, nullptr);
  require(dialect_.schema.name_of(union_name, tag) == row.options, Fault::attribute,
          "its options must be {}, but are of the kind numbered {}", row.options, tag);
  Options options = dialect_.schema.read(row.options, stored);
  for (const auto& [name, entry] : options.entries) {
    if (const auto* list = std::get_if<Extents>(&entry)) charge(list->size() * sizeof(std::int64_t));
  }
  return options;
}

Dims declared_dims(const flatbuffers::Vector<std::int32_t>& sizes) {
  require(sizes.size() <= limits::rank, Fault::limit, "its {} dimensions are past the limit of {} on rank",
          sizes.size(), limits::rank);
  Dims dims;
  for (const std::int32_t size : sizes) dims.push_back(size < 0 ? Dim() : Dim(size));
  return dims;
}

void name_open_dimensions(Program& program) {
  int count = 0;
  for (const std::size_t input : program.inputs) {
    Shape& shape = program.tensors[input].type.shape;
    if (!shape) continue;
    for (Dim& dim : *shape) {
      if (!dim.is_unknown()) continue;
      dim = Dim::symbol(count == 0 ? "N" : fmt::format("N{}", count));
      ++count;
    }
  }
}

Error of_tensor(const Error& error, std::string_view name) {
  const Diagnostic& first = error.diagnostics().front();
  return {error.failure(), first.code, fmt::format("the tensor \"{}\": {}", name, first.message)};
}

}  // namespace nir::dialect
