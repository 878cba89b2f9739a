#include "src/check/batch/worker.hpp"

#include <new>
#include <utility>

#include <sys/mman.h>

#include "src/check/batch/wire.hpp"
#include "src/check/model_file.hpp"
#include "src/io/mapping.hpp"

namespace nir::checking {
namespace {

// Messages wait until the worker is about to do something that may take long, or end it.
class Outbox {
 public:
  explicit Outbox(const ChildProcess::Send& send) : send_(send) {}

  void add(const Message& message) { waiting_ += pack(message); }
  void flush() { send_(std::exchange(waiting_, {})); }

 private:
  const ChildProcess::Send& send_;
  std::string waiting_;
};

// Returns whether the process is fit for more.
bool check_file(const Job& job, std::size_t position, const CheckOptions& options, Outbox& outbox) {
  outbox.add({Message::Kind::began_file, position});
  outbox.flush();
  io::on_file_cut_short([&outbox, position](const Error& error) {
    outbox.add({Message::Kind::cut_short, position, {.diagnostics = error.diagnostics()}});
    outbox.flush();
  });
  ModelFile file(job.file, io::Access::map, [&](const Stamp& stamp) {
    outbox.add({Message::Kind::began_reading, position, {.sources = {{stamp}}}});
    outbox.flush();
  });
  bool is_fit = true;
  std::size_t model = job.results.size();
  for (; is_fit && model < file.size(); ++model) {
    if (file.size() > 1) {
      outbox.add({Message::Kind::began_member, position, {.path = file.title(model)}});
      outbox.flush();
    }
    const Message checked{Message::Kind::result, position, file.check(model, options)};
    outbox.add(checked);
    is_fit = checked.model.status != Status::crashed;
  }
  if (model >= file.size()) outbox.add({Message::Kind::finished_file, position});
  return is_fit;
}

}  // namespace

JobQueue::JobQueue(std::vector<std::size_t> jobs) : jobs_(std::move(jobs)) {
  using Counter = std::atomic<std::size_t>;
  static_assert(Counter::is_always_lock_free);
  void* shared = mmap(nullptr, sizeof(Counter), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) throw std::bad_alloc();
  taken_.reset(new (shared) Counter(0), [](Counter* counter) { munmap(counter, sizeof(Counter)); });
}

std::optional<std::size_t> JobQueue::take() {
  const std::size_t next = (*taken_)++;
  return next < jobs_.size() ? std::optional(jobs_[next]) : std::nullopt;
}

void work(const std::vector<Job>& jobs, JobQueue& queue, const CheckOptions& options, const ChildProcess::Send& send) {
  Outbox outbox(send);
  while (const std::optional<std::size_t> position = queue.take()) {
    if (!check_file(jobs[*position], *position, options, outbox)) break;
  }
  outbox.flush();
}

}  // namespace nir::checking
