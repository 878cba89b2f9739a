#include "src/cli/progress_bar.hpp"

#include "src/cli/console.hpp"
#include "src/report/zoo_report.hpp"

namespace nir::cli {
namespace {

constexpr std::chrono::milliseconds between_drawings(50);
// Any of the last items may be slow, and the bar would then stand at a stale count.
constexpr std::int64_t always_drawn = 100;

}  // namespace

ProgressBar::ProgressBar(std::int64_t total) : total_(total) { draw(); }

ProgressBar::~ProgressBar() { clear_progress(); }

void ProgressBar::advance(std::int64_t faulty) {
  ++done_;
  faulty_ += faulty;
  if (total_ - done_ < always_drawn || std::chrono::steady_clock::now() - drawn_ >= between_drawings) draw();
}

void ProgressBar::draw() {
  drawn_ = std::chrono::steady_clock::now();
  show_progress(report::progress_bar(done_, total_, faulty_, stderr_style()));
}

}  // namespace nir::cli
