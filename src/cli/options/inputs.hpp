#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <nir/data.hpp>
#include <nir/graph.hpp>

namespace nir::cli {

/// Where the inputs of a run come from. For each input, the first of these that has it.
struct InputOptions {
  std::vector<std::string> files;  ///< "NAME=FILE" or, for a model with one input, "FILE".
  std::string folder;              ///< With input_0.pb, input_1.pb, ...
  std::optional<std::int64_t> seed;

  /// Turns the tensor in a file into the input at this position.
  using Convert = std::function<Tensor(std::size_t, const Tensor&, const std::filesystem::path&)>;

  /// The inputs that files give, by position.
  std::vector<std::optional<Data>> read(const Graph& graph, const Convert& convert = {}) const;

  /// The graph's inputs, in order. A default comes before the seed. Throws `Error`, naming all that are missing.
  std::vector<Data> gather(const Graph& graph, const std::map<std::string, Tensor>& defaults) const;
};

/// Such as input_0.pb or input_0.npy.gz, if the folder has one.
std::optional<std::filesystem::path> numbered_input(const std::filesystem::path& folder, std::size_t position);

}  // namespace nir::cli
