#include "src/io/mapping.hpp"

#include <csignal>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include "src/io/stream.hpp"

namespace nir::io {
namespace {

struct Mappings {
  std::mutex mutex;
  // The size and the path, by the start, from the highest down.
  std::map<std::uintptr_t, std::pair<std::size_t, std::string>, std::greater<>> files;
  std::function<void(const Error&)> last_words = [](const Error& error) {
    const std::string line = fmt::format("error: {} [file-changed]\n", to_string(error.diagnostics().front()));
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
  };
};

// Never destroyed, since a model may be a static object too.
Mappings& mappings() {
  static auto* const all = new Mappings;
  return *all;
}

// It runs in the thread that touched the file, which is then neither in the allocator nor holds the mutex.
void handle_bus_error(int number, siginfo_t* fault, void* /*context*/) {
  if (fault->si_code == BUS_ADRERR) {
    const std::scoped_lock lock(mappings().mutex);
    const auto address = reinterpret_cast<std::uintptr_t>(fault->si_addr);
    const auto file = mappings().files.lower_bound(address);
    if (file != mappings().files.end() && address - file->first < file->second.first) {
      mappings().last_words({Failure::unreadable, "file-changed",
                             fmt::format("\"{}\" was cut short while it was being read", file->second.second)});
      _exit(2);
    }
  }
  static_cast<void>(std::signal(number, SIG_DFL));
  static_cast<void>(std::raise(number));
}

void catch_bus_errors() {
  struct sigaction action{};
  if (sigaction(SIGBUS, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) return;
  action.sa_sigaction = handle_bus_error;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, nullptr);
}

struct Unmap {
  std::size_t size;

  void operator()(void* address) const {
    const std::scoped_lock lock(mappings().mutex);
    mappings().files.erase(reinterpret_cast<std::uintptr_t>(address));
    munmap(address, size);
  }
};

}  // namespace

Buffer map_file(int descriptor, std::size_t size, const std::filesystem::path& path) {
  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (address == MAP_FAILED) fail_to("read", path);
  const std::shared_ptr<void> owner(address, Unmap{size});
  const std::scoped_lock lock(mappings().mutex);
  catch_bus_errors();
  mappings().files[reinterpret_cast<std::uintptr_t>(address)] = {size, path.string()};
  return {.data = {static_cast<const std::byte*>(address), size}, .owner = owner};
}

void on_file_cut_short(std::function<void(const Error&)> last_words) {
  const std::scoped_lock lock(mappings().mutex);
  mappings().last_words = std::move(last_words);
}

void release_pages(const Buffer& file) {
  if (const auto* mapping = std::get_deleter<Unmap>(file.owner)) {
    madvise(const_cast<void*>(file.owner.get()), mapping->size, MADV_DONTNEED);
  }
}

}  // namespace nir::io
