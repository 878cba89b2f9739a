#include <algorithm>
#include <charconv>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <string_view>

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <miniz/miniz.h>
#include <nir/data_file.hpp>
#include <nir/diagnostic.hpp>
#include <nir/npy.hpp>
#include <nir/points.hpp>

#include "src/io/csv.hpp"
#include "src/io/file.hpp"
#include "src/model/image.hpp"

namespace nir {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(Failure failure, const fs::path& path, std::string_view why) {
  throw Error(failure, failure == Failure::usage ? "input-mismatch" : "bad-points",
              fmt::format("{}: {}", path.string(), why));
}

bool has_extension(const fs::path& path, std::initializer_list<std::string_view> extensions) {
  return std::ranges::any_of(extensions, [&](std::string_view extension) {
    return boost::iends_with(path.string(), extension) ||
           boost::iends_with(path.string(), fmt::format("{}.gz", extension));
  });
}

/// The nearest double, as other programs read it. Beside semicolons, a comma is the decimal point.
std::optional<double> number_in(std::string field, char separator) {
  if (separator == ';') std::ranges::replace(field, ',', '.');
  const std::string_view text = std::string_view(field).substr(field.starts_with('+') ? 1 : 0);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

Points read_table(const fs::path& path, const Graph& model) {
  io::Csv csv = io::read_csv(path);
  Points points;
  const auto is_number = [&](const std::string& field) { return number_in(field, csv.separator).has_value(); };
  if (!csv.rows.empty() && std::ranges::none_of(csv.rows.front().fields, is_number)) {
    points.feature_names = std::move(csv.rows.front().fields);
    csv.rows.erase(csv.rows.begin());
  }
  if (csv.rows.empty()) fail(Failure::unreadable, path, "it has no row of numbers");
  const std::size_t columns =
      points.feature_names.empty() ? csv.rows.front().fields.size() : points.feature_names.size();
  std::vector<double> values;
  for (const io::CsvRow& row : csv.rows) {
    if (row.fields.size() != columns) {
      fail(Failure::unreadable, path,
           fmt::format("line {} has {} fields, but the first has {}", row.line, row.fields.size(), columns));
    }
    for (const std::string& field : row.fields) {
      const std::optional<double> value = number_in(field, csv.separator);
      if (!value) {
        fail(Failure::unreadable, path,
             fmt::format("line {} has \"{}\", which is no number", row.line, field.substr(0, 100)));
      }
      values.push_back(*value);
    }
  }
  points.values = Tensor::of<double>({std::ssize(csv.rows), static_cast<std::int64_t>(columns)}, values);
  // A table has no types, so it takes the input's own if that loses nothing but digits.
  if (model.inputs().size() == 1) {
    const ElementType type = model.type(model.inputs().front()).element;
    if (is_float(type) || (is_integer(type) && points.values.as(type).to_reals() == values)) {
      points.values = points.values.as(type);
    }
  }
  return points;
}

std::map<std::string, Tensor> read_arrays(const fs::path& path) {
  constexpr std::uint64_t most_bytes = 1U << 31U;
  const Buffer bytes = io::read_file(path);
  mz_zip_archive zip{};
  const auto check = [&](mz_bool succeeded) {
    if (succeeded == MZ_FALSE) fail(Failure::unreadable, path, mz_zip_get_error_string(mz_zip_get_last_error(&zip)));
  };
  check(mz_zip_reader_init_mem(&zip, bytes.text().data(), bytes.text().size(), 0));
  const std::unique_ptr<mz_zip_archive, decltype(&mz_zip_reader_end)> owner(&zip, mz_zip_reader_end);
  std::map<std::string, Tensor> arrays;
  std::uint64_t total = 0;
  for (mz_uint index = 0; index < mz_zip_reader_get_num_files(&zip); ++index) {
    mz_zip_archive_file_stat entry;
    check(mz_zip_reader_file_stat(&zip, index, &entry));
    total += std::min<std::uint64_t>(entry.m_uncomp_size, most_bytes + 1);
    if (total > most_bytes) {
      fail(Failure::unreadable, path, fmt::format("its arrays are past the limit of {} bytes", most_bytes));
    }
    std::string contents(entry.m_uncomp_size, '\0');
    check(mz_zip_reader_extract_to_mem(&zip, index, contents.data(), contents.size(), 0));
    const std::string_view name(static_cast<const char*>(entry.m_filename));
    arrays.emplace(name.substr(0, name.rfind(".npy")), decode_npy(contents));
  }
  return arrays;
}

Tensor read_archive(const fs::path& path, const Graph& model) {
  const std::map<std::string, Tensor> arrays = read_arrays(path);
  if (arrays.size() == 1) return arrays.begin()->second;
  std::vector<double> joined;
  for (const ValueId input : model.inputs()) {
    const auto found = arrays.find(model.name(input));
    if (found == arrays.end()) {
      fail(Failure::usage, path,
           fmt::format("it has the arrays {}, but none is named \"{}\", as the model's input is",
                       arrays | std::views::keys, model.name(input)));
    }
    if (model.inputs().size() == 1) return found->second;
    const Type& type = model.type(input);
    if (type.extents() && element_count(*type.extents()) != found->second.size()) {
      fail(Failure::usage, path,
           fmt::format("\"{}\" is {}, but the model's is {}", found->first, to_string(found->second.type()),
                       to_string(type)));
    }
    joined.append_range(found->second.to_reals());
  }
  return Tensor::of<double>({std::ssize(joined)}, joined);
}

/// Whether the dimensions can be these, give or take those of size one at either end.
bool admits(const Dims& dims, Extents extents) {
  while (extents.size() > dims.size() && std::ranges::contains(extents, 1)) {
    extents.erase(std::ranges::find(extents, 1));
  }
  if (extents.size() < dims.size()) extents.insert(extents.begin(), dims.size() - extents.size(), 1);
  return std::ranges::equal(
      dims, extents, [](const Dim& dim, std::int64_t extent) { return dim.number().value_or(extent) == extent; });
}

Tensor read_picture(const fs::path& path, const Graph& model) {
  const Tensor image = read_image(path);
  if (model.inputs().size() != 1) {
    fail(Failure::usage, path, fmt::format("an image is one input, but the model has {}", model.inputs().size()));
  }
  const Type& type = model.type(model.inputs().front());
  const Dims dims = type.shape.value_or(Dims());
  const std::int64_t height = image.extents()[0];
  const std::int64_t width = image.extents()[1];
  const std::int64_t channels = image.extents()[2];
  Extents extents{1, channels, height, width};
  std::vector<double> values = image.to_reals();
  if (admits(dims, extents)) {
    const std::vector<double> by_pixel = values;
    for (std::int64_t at = 0; at < image.size(); ++at) {
      values[(at % channels * height * width) + (at / channels)] = by_pixel[at];
    }
  } else if (admits(dims, {height, width, channels})) {
    extents = {1, height, width, channels};
  } else if (channels == 1 && (admits(dims, {height * width}) || admits(dims, {height * width, 1}))) {
    extents = {height * width};  // With colours, nothing would tell the order of a flat input.
  } else {
    fail(Failure::usage, path,
         fmt::format("the image is {} wide and {} high, with {} channel{}, but the model's input is {}", width, height,
                     channels, channels == 1 ? "" : "s", to_string(type)));
  }
  if (type.element == ElementType::uint8) return Tensor::of(extents, values).as(ElementType::uint8);
  for (double& value : values) value /= UINT8_MAX;
  return Tensor::of(extents, values).as(is_float(type.element) ? type.element : ElementType::float32);
}

}  // namespace

Points read_points(const fs::path& path, const Graph& model) {
  if (has_extension(path, {".csv", ".tsv"})) return read_table(path, model);
  if (has_extension(path, {".npz"})) return {.values = read_archive(path, model)};
  if (has_extension(path, {".png", ".jpg", ".jpeg"})) return {.values = read_picture(path, model), .is_image = true};
  return {.values = read_data(path).tensor()};
}

}  // namespace nir
