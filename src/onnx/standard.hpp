#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <nir/type.hpp>
#include <onnx/defs/schema.h>

#include "src/onnx/proto.hpp"

// What libonnx knows of the standard's operators. The first call fills its registry, which takes longer than reading
// most models.
namespace nir::onnx {

inline bool is_standard_domain(const std::string& domain) { return domain.empty() || domain.starts_with("ai.onnx"); }

// The operator at this version of its domain, or null.
const proto::OpSchema* standard_schema(const std::string& domain, const std::string& name, std::int64_t version);

// The last parameter takes all further operands or results.
const proto::OpSchema::FormalParameter& parameter_at(const std::vector<proto::OpSchema::FormalParameter>& parameters,
                                                     std::size_t position);
// The type must be known.
bool accepts(const proto::OpSchema::FormalParameter& parameter, const Type& type);

// Whether the standard defines the operator by a function at this version of its domain.
bool is_standard_function(const std::string& domain, const std::string& name, std::int64_t version);

// That function for this node and these operands, with the defaults of its attributes.
// Throws `Error` if the node does not fit the operator's schema.
proto::FunctionProto standard_function(const proto::NodeProto& node, std::int64_t version,
                                       const std::vector<Type>& operands);

}  // namespace nir::onnx
