#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <nir/load.hpp>

#include "src/check/store.hpp"

namespace nir::checking {
namespace {

namespace fs = std::filesystem;

class Disk final : public Store {
 public:
  explicit Disk(fs::path model) : model_(std::move(model)) {}

  std::vector<fs::path> models() const override { return {model_}; }

  Model load(const fs::path& model) const override {
    return nir::load(model, {.keep_faulty = true, .map_files = true});
  }

  std::vector<std::string> list(const fs::path& folder) const override {
    std::vector<std::string> names;
    std::error_code error;
    fs::directory_iterator entry(folder.empty() ? "." : folder, error);
    for (; !error && entry != end(entry); entry.increment(error)) names.push_back(entry->path().filename());
    if (error && error != std::errc::not_a_directory) {
      throw Error(Failure::unreadable, "cannot-read",
                  fmt::format("cannot list \"{}\": {}", folder.string(), error.message()));
    }
    return names;
  }

  Buffer read(const fs::path& file) const override { return io::read_file(file); }

 private:
  fs::path model_;
};

}  // namespace

std::unique_ptr<Store> open_on_disk(const fs::path& model) { return std::make_unique<Disk>(model); }

}  // namespace nir::checking
