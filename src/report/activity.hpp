#pragma once

#include <string>

#include <nir/activity.hpp>

#include "src/report/json.hpp"
#include "src/report/text.hpp"

/// What `nir bounds --all` says of neurons and quantizers.
namespace nir::report {

/// A table for each, if there are any, and a blank line after it.
std::string summary(const Activity& activity, const Style& style);
Json::Object describe(const Activity& activity);

/// In a few words; empty if the value is neither.
std::string note_on(const Activity& activity, const std::string& name);
bool was_seen_to_saturate(const Activity& activity, const std::string& name);

}  // namespace nir::report
