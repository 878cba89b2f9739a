#include "src/report/graphviz.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <memory>
#include <system_error>
#include <vector>

#include <fmt/format.h>
#include <nir/diagnostic.hpp>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace nir::report {
namespace {

constexpr rlim_t layout_seconds = 120;

[[noreturn]] void fail(std::string message) { throw Error(Failure::unsupported, "layout-failed", std::move(message)); }

// A file without a name. Unlike with pipes, neither side can block the other.
class Scratch {
 public:
  explicit Scratch(std::string_view contents = "") {
    if (!file_ || std::fwrite(contents.data(), 1, contents.size(), file_.get()) != contents.size() ||
        std::fseek(file_.get(), 0, SEEK_SET) != 0) {
      fail("cannot write a temporary file: " + std::generic_category().message(errno));
    }
  }

  int descriptor() const { return fileno(file_.get()); }

  std::string contents() const {
    std::string text(static_cast<std::size_t>(lseek(descriptor(), 0, SEEK_END)), '\0');
    if (pread(descriptor(), text.data(), text.size(), 0) != std::ssize(text)) fail("cannot read a temporary file");
    return text;
  }

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{std::tmpfile(), std::fclose};
};

pid_t start_dot(std::vector<std::string> words, const std::array<Scratch, 3>& standard_streams) {
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t redirections;
  posix_spawn_file_actions_init(&redirections);
  for (int stream = 0; const Scratch& file : standard_streams) {
    posix_spawn_file_actions_adddup2(&redirections, file.descriptor(), stream++);
  }
  pid_t process = 0;
  int error = posix_spawnp(&process, "dot", &redirections, nullptr, arguments.data(), environ);
  if (error == ENOENT) error = posix_spawn(&process, NIR_DOT, &redirections, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&redirections);
  if (error != 0) fail("cannot start Graphviz's `dot`: " + std::generic_category().message(error));
  return process;
}

}  // namespace

std::string lay_out_as_svg(std::string_view dot_text) {
  const std::array streams{Scratch(dot_text), Scratch(), Scratch()};
  const pid_t process = start_dot({"dot", "-Tsvg"}, streams);
  const rlimit patience{.rlim_cur = layout_seconds, .rlim_max = layout_seconds};
  prlimit(process, RLIMIT_CPU, &patience, nullptr);

  int status = 0;
  waitpid(process, &status, 0);
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
    fail(fmt::format("Graphviz was stopped: it gets {} s to lay out a graph", layout_seconds));
  }
  const std::string svg = streams[STDOUT_FILENO].contents();
  const std::size_t start = svg.find("<svg");
  if (status != 0 || start == std::string::npos) {
    fail(fmt::format("Graphviz could not lay out the graph: {:.200}", streams[STDERR_FILENO].contents()));
  }
  return svg.substr(start);
}

}  // namespace nir::report
