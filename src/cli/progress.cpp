#include "src/cli/progress.hpp"

#include <string>

#include "src/cli/console.hpp"
#include "src/report/zoo_report.hpp"

namespace nir::cli {
namespace {

constexpr const char* erase_line = "\r\x1b[K";
constexpr std::chrono::milliseconds between_drawings(50);
// Any of the last items may be slow, and the bar would then stand at a stale count.
constexpr std::int64_t always_drawn = 100;

}  // namespace

Progress::Progress(std::int64_t total) : total_(total), is_shown_(total > 0 && stderr_is_terminal()) { draw(); }

Progress::~Progress() {
  if (is_shown_) tell(erase_line);
}

void Progress::advance(std::int64_t faulty) {
  ++done_;
  faulty_ += faulty;
  if (total_ - done_ < always_drawn || std::chrono::steady_clock::now() - drawn_ >= between_drawings) draw();
}

void Progress::draw() {
  drawn_ = std::chrono::steady_clock::now();
  if (is_shown_) tell(erase_line + report::progress_bar(done_, total_, faulty_, stderr_style()));
}

}  // namespace nir::cli
