#include <algorithm>
#include <map>
#include <ranges>
#include <string>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nir/diagnostic.hpp>
#include <nir/vnnlib.hpp>
#include <re2/re2.h>

namespace nir {
namespace {

[[noreturn]] void reject(std::string message) { throw Error(Failure::usage, "query-mismatch", std::move(message)); }

/// The standard forbids a model for a network that is equal to another. VNN-COMP's lists repeat it.
enum class Repeats : bool { forbidden, allowed };

std::vector<std::string> assign(const Query& query, std::span<const NamedModel> models, Repeats repeats) {
  if (query.networks.empty()) reject("a VNN-LIB 1.0 query names no network, so its model takes no name");
  std::map<std::string, std::string> given;
  for (const auto& [network, path] : models) {
    if (!std::ranges::contains(query.networks, network, &QueryNetwork::name)) {
      reject(fmt::format("a model is given for \"{}\", but the query declares no such network, only {}", network,
                         fmt::join(query.networks | std::views::transform(&QueryNetwork::name), ", ")));
    }
    if (!given.emplace(network, path).second) reject(fmt::format("the network {} is given two models", network));
  }
  std::vector<std::string> paths;
  for (const auto& [name, equal_to] : query.networks) {
    const auto own = given.find(name);
    if (!equal_to && own == given.end()) {
      reject(fmt::format("the query's network {0} has no model; give it as --network {0}=MODEL", name));
    }
    if (equal_to && own != given.end() && (repeats == Repeats::forbidden || own->second != paths.at(*equal_to))) {
      reject(fmt::format("the network {} is equal to {}, so it takes no model of its own", name,
                         query.networks.at(*equal_to).name));
    }
    paths.push_back(equal_to ? std::string(paths.at(*equal_to)) : own->second);
  }
  return paths;
}

}  // namespace

std::vector<NamedModel> parse_model_list(std::string_view text) {
  if (!text.starts_with('[')) return {};
  text.remove_prefix(1);
  const RE2 pair(R"(\s*\(\s*('[^']*'|"[^"]*")\s*,\s*('[^']*'|"[^"]*")\s*\)\s*,?)");
  const auto unquoted = [](const std::string& literal) { return literal.substr(1, literal.size() - 2); };
  std::vector<NamedModel> models;
  for (std::string name, path; RE2::Consume(&text, pair, &name, &path);) {
    models.push_back({.network = unquoted(name), .path = unquoted(path)});
  }
  return RE2::FullMatch(text, R"(\s*\]\s*)") ? models : std::vector<NamedModel>();
}

std::vector<std::string> model_paths(const Query& query, std::span<const NamedModel> models) {
  return assign(query, models, Repeats::forbidden);
}

std::vector<std::string> model_paths(const Query& query, std::string_view models) {
  if (const auto list = parse_model_list(models); !list.empty()) return assign(query, list, Repeats::allowed);
  if (query.networks.empty()) return {std::string(models)};
  const NamedModel only{.network = query.networks.front().name, .path = std::string(models)};
  return model_paths(query, std::span(&only, 1));
}

}  // namespace nir
