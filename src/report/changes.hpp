#pragma once

#include <string>
#include <vector>

#include <nir/diff.hpp>
#include <nir/model.hpp>

#include "src/report/json.hpp"
#include "src/report/text.hpp"

/// What `nir diff` says.
namespace nir::report {

struct Changes {
  std::string first_path;
  std::string second_path;
  Model first;
  Model second;
  Diff diff = nir::diff(first, second);
};

std::string summary(const Changes& changes, const Style& style);
/// For a comment on a pull request. All that comes from the models stands in a block of code.
std::string to_markdown(const Changes& changes);
Json describe(const Changes& changes);
/// Both models in one graph.
std::string page_of(const Changes& changes);

/// A heading, such as "changed node conv (Conv)", and a line for each detail. All are `printable`.
std::vector<std::string> lines_of(const Change& change);

}  // namespace nir::report
