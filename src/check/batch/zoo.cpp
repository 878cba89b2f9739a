#include <algorithm>
#include <chrono>
#include <cmath>
#include <list>
#include <thread>
#include <utility>

#include <fmt/format.h>
#include <nir/zoo.hpp>
#include <poll.h>

#include "src/check/batch/process.hpp"
#include "src/check/batch/wire.hpp"
#include "src/check/batch/worker.hpp"

namespace nir {
namespace checking {
namespace {

using Clock = std::chrono::steady_clock;

// What a worker is busy with, and is charged with if it ends.
struct Activity {
  std::size_t job = 0;
  std::string title;
  bool is_whole_file = true;
  Sources sources;
  Clock::time_point start = Clock::now();

  double seconds() const { return std::chrono::duration<double>(Clock::now() - start).count(); }
};

struct Worker {
  ChildProcess process;
  std::string received;
  std::optional<Activity> activity;
  bool has_worked = false;

  Worker(std::int64_t memory, const std::function<void(const ChildProcess::Send&)>& work) : process(memory, work) {}
};

class Supervisor {
 public:
  Supervisor(std::span<const std::filesystem::path> files, const ZooOptions& options) : options_(options) {
    if (!options.results.empty()) results_file_.emplace(files, options);
    for (const std::filesystem::path& file : files) {
      Job& job = jobs_.emplace_back(file);
      if (auto earlier = results_file_ ? results_file_->earlier(file) : std::nullopt) {
        job.results = std::move(*earlier);
        announce(job);
      }
    }
  }

  // A job is left over from a round if its worker ended partway through a bundle, or before it could name the job.
  std::vector<CheckResult> run() {
    for (std::vector<std::size_t> left = unfinished(); !left.empty(); left = unfinished()) run_round(left);
    std::vector<CheckResult> results;
    for (Job& job : jobs_) std::ranges::move(job.results, std::back_inserter(results));
    return results;
  }

 private:
  std::vector<std::size_t> unfinished() const {
    std::vector<std::size_t> positions;
    for (std::size_t position = 0; position < jobs_.size(); ++position) {
      if (!jobs_[position].is_done) positions.push_back(position);
    }
    return positions;
  }

  void run_round(const std::vector<std::size_t>& positions) {
    const std::size_t cores =
        options_.check.threads > 0 ? options_.check.threads : std::max(std::thread::hardware_concurrency(), 1U);
    const std::size_t wanted = std::min(cores, positions.size());
    CheckOptions each = options_.check;
    each.threads = static_cast<int>(cores / wanted);
    const std::int64_t memory = options_.memory > 0 ? options_.memory : physical_memory() / 2;

    JobQueue queue(positions);
    std::list<Worker> workers;
    do {
      while (workers.size() < wanted && !queue.is_empty()) {
        workers.emplace_back(memory, [&](const ChildProcess::Send& send) { work(jobs_, queue, each, send); });
      }
      // Waking for each small model would take a core from the workers. Their pipes hold what they say meanwhile.
      if (!queue.is_empty()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
      const std::vector<pollfd> polled = wait_for(workers);
      // Before anything is heard, since a worker that was forked after the stop has seen it too.
      if (options_.check.stop.stop_requested()) throw Error(Failure::unsupported, "stopped", "the check was stopped");
      auto events = polled.begin();
      for (auto worker = workers.begin(); worker != workers.end(); ++events) {
        const bool lives = events->revents != 0 ? listen_to(*worker) : is_in_time(*worker);
        worker = lives ? std::next(worker) : workers.erase(worker);
      }
    } while (!workers.empty() || !queue.is_empty());
  }

  // Until a worker has something to say, or runs out of time.
  std::vector<pollfd> wait_for(const std::list<Worker>& workers) const {
    std::vector<pollfd> polled;
    double seconds = options_.check.stop.stop_possible() ? 0.1 : 60;
    for (const Worker& worker : workers) {
      polled.push_back({.fd = worker.process.descriptor(), .events = POLLIN, .revents = 0});
      if (worker.activity) seconds = std::clamp(options_.timeout - worker.activity->seconds(), 0.0, seconds);
    }
    poll(polled.data(), polled.size(), static_cast<int>(std::ceil(seconds * 1000)));
    return polled;
  }

  bool listen_to(Worker& worker) {
    if (!worker.process.receive(worker.received)) {
      note_end(worker);
      return false;
    }
    for (Message& message : unpack_all<Message>(worker.received)) handle(worker, std::move(message));
    return true;
  }

  void note_end(Worker& worker) {
    const std::string end = worker.process.stop();
    if (worker.activity) {
      charge(*worker.activity, Status::crashed, {.code = "worker-died", .message = "the process checking it " + end});
    }
    // Such a worker has merely found the queue empty, unless none gets any further.
    idle_ends_ = worker.has_worked ? 0 : idle_ends_ + 1;
    if (idle_ends_ > most_idle_ends) {
      throw Error(Failure::unsupported, "cannot-start-worker", "the workers end before they begin; the last " + end);
    }
  }

  bool is_in_time(const Worker& worker) {
    if (!worker.activity || worker.activity->seconds() < options_.timeout) return true;
    charge(*worker.activity, Status::timeout,
           {.code = "timeout", .message = fmt::format("checking it took more than {} s", options_.timeout)});
    return false;
  }

  void handle(Worker& worker, Message message) {
    Job& job = jobs_.at(message.job);
    worker.has_worked = true;
    switch (message.kind) {
      case Message::Kind::began_file:
        worker.activity = {.job = message.job, .title = job.file.native()};
        break;
      case Message::Kind::began_member:
        worker.activity = {.job = message.job, .title = message.model.path, .is_whole_file = false};
        break;
      case Message::Kind::began_reading:
        if (worker.activity) worker.activity->sources.stamps.append_range(message.model.sources.stamps);
        break;
      case Message::Kind::cut_short:
        if (worker.activity) charge(*worker.activity, Status::unreadable, message.model.diagnostics.front());
        worker.activity.reset();
        break;
      case Message::Kind::result:
        job.results.push_back(std::move(message.model));
        worker.activity.reset();
        break;
      case Message::Kind::finished_file:
        worker.activity.reset();
        finish(job);
        break;
    }
  }

  void charge(const Activity& activity, Status status, Diagnostic cause) {
    Job& job = jobs_[activity.job];
    job.results.push_back(
        {.path = activity.title, .status = status, .diagnostics = {std::move(cause)}, .sources = activity.sources});
    if (activity.is_whole_file) finish(job);
  }

  void finish(Job& job) {
    if (results_file_) results_file_->append(job.file, job.results);
    announce(job);
  }

  void announce(Job& job) const {
    job.is_done = true;
    if (options_.on_checked) options_.on_checked(job.file, job.results);
  }

  static constexpr int most_idle_ends = 1000;

  const ZooOptions& options_;
  std::optional<ResultsFile> results_file_;
  std::vector<Job> jobs_;
  int idle_ends_ = 0;
};

}  // namespace
}  // namespace checking

std::vector<CheckResult> check_zoo(std::span<const std::filesystem::path> files, const ZooOptions& options) {
  return checking::Supervisor(files, options).run();
}

}  // namespace nir
