#pragma once

#include <vector>

#include "src/verify/search/task.hpp"

namespace nir::verifier {

/// How a method bounds and splits the tasks that one worker holds.
class Strategy {
 public:
  virtual ~Strategy() = default;

  /// Whether every part of its last task has been proved, passed on or given up.
  virtual bool idle() const = 0;

  /// Takes a task's contents, and may leave others whose storage can be used again.
  virtual void start(Task& task) = 0;

  /// Does a little work. Returns the share of the query that this proved.
  virtual double advance() = 0;

  /// Passes on a part of its work, if it has enough.
  virtual void share_work() = 0;

  /// An estimate of the least margin in what it holds, which is quick to find.
  virtual double lowest_estimate() const = 0;

  virtual void report(OpenWork& open) const = 0;

  /// Where the attack should look.
  virtual std::vector<const Domain*> open_domains() = 0;
};

}  // namespace nir::verifier
