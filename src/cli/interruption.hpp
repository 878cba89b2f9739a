#pragma once

#include <stop_token>

#include "src/cli/command.hpp"

/// Ctrl-C, SIGTERM and SIGHUP are all the same request.
namespace nir::cli {

/// From now on, such a request ends the process with a message. The main thread must be the first to call it.
void exit_on_interrupts();

/// From now on it does no more than make `was_interrupted` true, for a command that has something to report.
void catch_interrupts();
bool was_interrupted();
/// Stops within the signal handler, so it may only be polled.
std::stop_token interruption();

/// Says that the run is unfinished, and gives the status for that.
Exit end_unfinished();

}  // namespace nir::cli
