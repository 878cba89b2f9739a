#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <nir/graph.hpp>
#include <nir/tensor.hpp>

namespace nir {

/// One point of a model's inputs, or several along the first dimension.
struct Points {
  Tensor values;
  std::vector<std::string> feature_names;  ///< From the header of a table.
  bool is_image = false;
};

/// Reads what `read_data` does, and also:
///
/// - `.csv` and `.tsv`, with a row for each point and perhaps a header.
/// - `.npz` with one array, or with one for each input of `model` by its name, which are then flattened and joined.
/// - `.png`, `.jpg` and `.jpeg`, in the layout of the model's input. Unless that is uint8, pixels go from 0 to 1.
///
/// Throws `Error`, with both sizes for an image that does not fit.
Points read_points(const std::filesystem::path& path, const Graph& model);

}  // namespace nir
