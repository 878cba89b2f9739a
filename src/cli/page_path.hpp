#pragma once

#include <string>

namespace nir::cli {

/// Before a run, which may be long: throws `Error` if a page cannot go there, or would replace a model, a query or
/// data. An empty path passes.
void check_page_path(const std::string& path);

}  // namespace nir::cli
