#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "src/cli/command.hpp"

namespace nir::cli {

/// Fills in the command that the arguments name, and returns it. Returns null once it has printed help or a version.
/// Throws `Error` for bad usage.
Command* parse(std::span<const std::unique_ptr<Command>> commands, std::vector<std::string> arguments);

}  // namespace nir::cli
