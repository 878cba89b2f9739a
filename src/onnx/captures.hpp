#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <boost/unordered/unordered_flat_set.hpp>

#include "src/onnx/proto.hpp"

// In a file, a nested graph takes values from around it just by using their names.
namespace nir::onnx {

using NameSet = boost::unordered_flat_set<std::string_view>;
using Renaming = std::map<std::string, std::string, std::less<>>;

// Of the initializers, dense and sparse.
NameSet weight_names(const proto::GraphProto& graph);

// The names that the node's nested graphs take from around it, each once and in alphabetical order.
std::vector<std::string_view> captured_names(const proto::NodeProto& node);

// Changes them where the nested graphs use them.
void rename_captures(proto::NodeProto& node, const Renaming& renaming);

}  // namespace nir::onnx
