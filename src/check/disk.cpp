#include <utility>

#include <nir/load.hpp>

#include "src/check/store.hpp"

namespace nir::checking {
namespace {

namespace fs = std::filesystem;

class Disk final : public Store {
 public:
  Disk(fs::path model, io::Access access, Stamping& stamping)
      : model_(std::move(model)), access_(access), stamping_(stamping) {}

  std::vector<fs::path> models() const override { return {model_}; }

  Model load(const fs::path& model, const ShapeChoices& shapes) const override {
    return nir::load(model, {.shapes = shapes, .keep_faulty = true, .map_files = access_ == io::Access::map});
  }

  std::vector<std::string> list(const fs::path& folder) const override {
    return stamping_.list_test_data(folder.empty() ? "." : folder);
  }

  Buffer read(const fs::path& file) const override { return io::read_file(file, access_); }

 private:
  fs::path model_;
  io::Access access_;
  Stamping& stamping_;
};

}  // namespace

std::unique_ptr<Store> open_on_disk(const fs::path& model, io::Access access, Stamping& stamping) {
  return std::make_unique<Disk>(model, access, stamping);
}

}  // namespace nir::checking
