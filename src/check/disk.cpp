#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <nir/load.hpp>

#include "src/check/store.hpp"
#include "src/io/read_log.hpp"

namespace nir::checking {
namespace {

namespace fs = std::filesystem;

class Disk final : public Store {
 public:
  Disk(fs::path model, io::Access access) : model_(std::move(model)), access_(access) {}

  std::vector<fs::path> models() const override { return {model_}; }

  Model load(const fs::path& model) const override {
    return nir::load(model, {.keep_faulty = true, .map_files = access_ == io::Access::map});
  }

  std::vector<std::string> list(const fs::path& folder) const override {
    const fs::path listed = folder.empty() ? "." : folder;
    io::ReadLog::announce(listed);
    std::vector<std::string> names;
    std::error_code error;
    fs::directory_iterator entry(listed, error);
    for (; !error && entry != end(entry); entry.increment(error)) names.push_back(entry->path().filename());
    if (error && error != std::errc::not_a_directory) {
      throw Error(Failure::unreadable, "cannot-read",
                  fmt::format("cannot list \"{}\": {}", folder.string(), error.message()));
    }
    return names;
  }

  Buffer read(const fs::path& file) const override { return io::read_file(file, access_); }

 private:
  fs::path model_;
  io::Access access_;
};

}  // namespace

std::unique_ptr<Store> open_on_disk(const fs::path& model, io::Access access) {
  return std::make_unique<Disk>(model, access);
}

}  // namespace nir::checking
