#include <algorithm>
#include <map>
#include <new>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>
#include <nir/check.hpp>
#include <nir/limits.hpp>
#include <nir/load.hpp>

#include "src/check/file_names.hpp"
#include "src/check/store.hpp"
#include "src/io/file.hpp"

namespace nir::checking {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t longest_name = 4096;
constexpr int most_links_in_a_row = 8;

fs::path member_path(const fs::path& name) { return name.relative_path().lexically_normal(); }

struct Member {
  /// A view of the archive. Nothing for a link, and for a sparse file, whose holes are not stored.
  std::optional<std::span<const std::byte>> contents;
  /// The member that a link stands for. No link leads out of the bundle.
  std::string target;
};

class Bundle final : public Store {
 public:
  Bundle(const fs::path& path, io::Access access) : name_(path.string()), tar_(io::read_file(path, access)) {
    const std::unique_ptr<archive, decltype(&archive_read_free)> reader(archive_read_new(), archive_read_free);
    if (!reader) throw std::bad_alloc();
    archive_read_support_format_tar(reader.get());
    expect_success(*reader, archive_read_open_memory(reader.get(), tar_.data.data(), tar_.data.size()));
    archive_entry* entry = nullptr;
    std::size_t count = 0;
    while (expect_success(*reader, archive_read_next_header(reader.get(), &entry)) != ARCHIVE_EOF) {
      if (++count > limits::bundle_members) refuse(fmt::format("{} members", limits::bundle_members));
      if (archive_entry_filetype(entry) != AE_IFDIR) add(*reader, *entry);
    }
  }

  std::vector<fs::path> models() const override {
    std::vector<fs::path> found;
    for (const auto& [name, member] : members_) {
      if (is_binary_model(name) && !is_resource_fork(fs::path(name).filename().native())) found.emplace_back(name);
    }
    return found;
  }

  Model load(const fs::path& model, const ShapeChoices& shapes) const override {
    return load_from_memory(read(model), {.shapes = shapes, .keep_faulty = true}, [&](const fs::path& location) {
      return Buffer{stored(model.parent_path() / location), tar_.owner};
    });
  }

  std::vector<std::string> list(const fs::path& folder) const override {
    const std::string prefix = (folder / "").native();
    std::vector<std::string> names;
    for (auto member = members_.lower_bound(prefix); member != members_.end(); ++member) {
      if (!member->first.starts_with(prefix)) break;
      std::string name = member->first.substr(prefix.size(), member->first.find('/', prefix.size()) - prefix.size());
      if (names.empty() || names.back() != name) names.push_back(std::move(name));
    }
    return names;
  }

  Buffer read(const fs::path& file) const override { return io::inflated({stored(file), tar_.owner}, file.native()); }

 private:
  [[noreturn]] void refuse(std::string_view limit) const {
    throw Error(Failure::unsupported, "limit-exceeded",
                fmt::format("\"{}\" has more than the limit of {}; unpack it first", name_, limit));
  }

  // A warning is about such things as a name that the locale cannot express.
  int expect_success(archive& reader, int status) const {
    if (status >= ARCHIVE_OK || status == ARCHIVE_WARN) return status;
    const char* cause = archive_error_string(&reader);
    throw Error(Failure::unreadable, "bad-bundle",
                fmt::format("cannot read \"{}\" as a tar archive: {}", name_, cause ? cause : "it is damaged"));
  }

  fs::path bounded(const char* name) const {
    const std::string_view text = name ? name : "";
    if (text.size() > longest_name) refuse(fmt::format("{} bytes in a name", longest_name));
    return text;
  }

  void add(archive& reader, archive_entry& entry) {
    const fs::path path = member_path(bounded(archive_entry_pathname(&entry)));
    Member member;
    if (const char* hard_link = archive_entry_hardlink(&entry)) {
      member.target = member_path(bounded(hard_link));
    } else if (archive_entry_filetype(&entry) == AE_IFLNK) {
      member.target = (path.parent_path() / bounded(archive_entry_symlink(&entry))).lexically_normal();
    } else if (archive_entry_sparse_count(&entry) == 0) {
      // The reader stands at the start of the contents. If they are cut short, it fails to find the next header.
      const auto start = static_cast<std::size_t>(archive_filter_bytes(&reader, 0));
      const auto size = static_cast<std::size_t>(archive_entry_size(&entry));
      member.contents = tar_.data.subspan(start, std::min(size, tar_.data.size() - start));
    }
    members_.insert_or_assign(path.native(), std::move(member));
  }

  std::span<const std::byte> stored(const fs::path& file) const {
    auto member = members_.find(file.native());
    for (int links = 0; member != members_.end() && links <= most_links_in_a_row; ++links) {
      if (member->second.contents) return *member->second.contents;
      member = members_.find(member->second.target);
    }
    throw Error(Failure::unreadable, "cannot-read",
                fmt::format("cannot read \"{}\": {}", file.string(),
                            members_.contains(file.native()) ? "it is a sparse file, or a link to nothing in the bundle"
                                                             : "the bundle has no such file"));
  }

  std::string name_;
  Buffer tar_;
  std::map<std::string, Member> members_;
};

}  // namespace

std::unique_ptr<Store> open_bundle(const fs::path& bundle, io::Access access) {
  return std::make_unique<Bundle>(bundle, access);
}

}  // namespace nir::checking
