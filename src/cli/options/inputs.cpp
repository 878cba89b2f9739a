#include "src/cli/options/inputs.hpp"

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nir/data_file.hpp>
#include <nir/random_inputs.hpp>

#include "src/cli/command.hpp"

namespace nir::cli {
namespace {

namespace fs = std::filesystem;

std::string quoted_names(const Graph& graph) {
  std::vector<std::string> names;
  for (const ValueId input : graph.inputs()) names.push_back(fmt::format("\"{}\"", graph.name(input)));
  return names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "));
}

// The input's position, and its file. Both a name and a path may hold "=", so this looks for the names.
std::pair<std::size_t, fs::path> assignment(const Graph& graph, const std::string& text) {
  for (std::size_t position = 0; position < graph.inputs().size(); ++position) {
    const std::string prefix = graph.name(graph.inputs()[position]) + '=';
    if (text.starts_with(prefix)) return {position, text.substr(prefix.size())};
  }
  if (graph.inputs().size() == 1 && (!text.contains('=') || fs::exists(text))) return {0, text};
  reject_usage(fmt::format("--input {} names no input of the model, which has {}", text, quoted_names(graph)));
}

std::vector<std::optional<fs::path>> paths_of(const InputOptions& options, const Graph& graph) {
  std::vector<std::optional<fs::path>> paths(graph.inputs().size());
  for (const std::string& text : options.files) {
    const auto [position, path] = assignment(graph, text);
    if (paths[position]) reject_usage(fmt::format("--input gives \"{}\" twice", graph.name(graph.inputs()[position])));
    paths[position] = path;
  }
  if (options.folder.empty()) return paths;
  if (!fs::is_directory(options.folder)) reject_usage(fmt::format("--inputs {} is no folder", options.folder));
  if (const std::optional<fs::path> surplus = numbered_input(options.folder, paths.size())) {
    reject_usage(fmt::format("{} is one input too many: the model has {}", surplus->string(), quoted_names(graph)));
  }
  for (std::size_t position = 0; position < paths.size(); ++position) {
    if (!paths[position]) paths[position] = numbered_input(options.folder, position);
  }
  return paths;
}

}  // namespace

std::vector<std::optional<Data>> InputOptions::read(const Graph& graph, const Convert& convert) const {
  std::vector<std::optional<Data>> given;
  for (const std::optional<fs::path>& path : paths_of(*this, graph)) {
    const Type& type = graph.type(graph.inputs()[given.size()]);
    std::optional<Data> data = path ? std::optional(read_data(*path, type)) : std::nullopt;
    if (convert && data && data->is_tensor()) data = convert(given.size(), data->tensor(), *path);
    given.push_back(std::move(data));
  }
  return given;
}

std::vector<Data> InputOptions::gather(const Graph& graph, const std::map<std::string, Tensor>& defaults) const {
  std::vector<std::optional<Data>> given = read(graph);
  std::vector<Diagnostic> missing;
  for (std::size_t position = 0; position < given.size(); ++position) {
    const ValueId input = graph.inputs()[position];
    if (!given[position] && defaults.contains(graph.name(input))) given[position] = defaults.at(graph.name(input));
    if (given[position] || seed) continue;
    const std::string remedy =
        folder.empty() ? fmt::format("give --input {}=FILE, --inputs DIR or --random SEED", graph.name(input))
                       : fmt::format("{} has no input_{}.pb", folder, position);
    missing.push_back({.code = "input-missing",
                       .message = fmt::format("input \"{}\" ({}) has no data: {}", graph.name(input),
                                              to_string(graph.type(input)), remedy)});
  }
  if (!missing.empty()) throw Error(Failure::usage, std::move(missing));
  return random_inputs(graph, static_cast<std::uint64_t>(seed.value_or(0)), given);
}

std::optional<fs::path> numbered_input(const fs::path& folder, std::size_t position) {
  for (const char* extension : {"pb", "npy", "pb.gz", "npy.gz"}) {
    fs::path path = folder / fmt::format("input_{}.{}", position, extension);
    if (fs::exists(path)) return path;
  }
  return std::nullopt;
}

}  // namespace nir::cli
