#pragma once

#include <map>
#include <string>
#include <vector>

#include <nir/graph.hpp>

namespace nir::review {

struct Setting {
  std::string key;   // equal exactly for equal values
  std::string text;  // for a person
};

// All that decides what a node computes, apart from its operator, its operands and its bodies.
std::map<std::string, Setting> settings_of(const Node& node);

// A warning if the file has settings that the graph lacks, as those of an unknown TFLite operator.
std::vector<Diagnostic> unread_settings(const Graph& graph);

// Its type and its elements, of which a large tensor gives only a few kilobytes unless `whole` is set.
std::string key_of(const Tensor& tensor, bool whole);

}  // namespace nir::review
