#include "src/onnx/identify.hpp"

#include <algorithm>
#include <array>
#include <cstddef>

namespace nir::onnx {
namespace {

using namespace std::string_view_literals;

struct Magic {
  std::size_t offset;
  std::string_view bytes;
  std::string_view kind;
};

constexpr std::array magics{
    Magic{0, "version https://git-lfs", "a Git LFS pointer; `git lfs pull` fetches the file that it stands for"},
    Magic{0, "/annex/objects/", "a git-annex pointer; `git annex get` fetches the file that it stands for"},
    Magic{0, "PK\3\4", "a zip archive, as PyTorch and Keras checkpoints are"},
    Magic{0, "\x89HDF", "an HDF5 file, as Keras models are"},
    Magic{0, "\x93NUMPY", "a NumPy array"},
    Magic{0, "GGUF", "a GGUF file"},
    Magic{0, "\x80\2", "a Python pickle"},
    Magic{0, "\x80\3", "a Python pickle"},
    Magic{0, "\x80\4", "a Python pickle"},
    Magic{0, "\x80\5", "a Python pickle"},
    Magic{0, "\x1f\x8b", "compressed with gzip more than once"},
    Magic{0, "BZh", "compressed with bzip2"},
    Magic{1, "7zXZ", "compressed with xz"},
    Magic{0, "\x28\xb5\x2f\xfd", "compressed with zstd"},
    Magic{0, "\xff\xfe", "UTF-16 text"},
    Magic{0, "\xfe\xff", "UTF-16 text"},
    Magic{4, "ORTM", "a model in onnxruntime's own format"},
    Magic{6, "\0\0{\""sv, "a safetensors file, which holds weights but no graph"},
    Magic{257, "ustar", "a tar archive"},
};

bool is_text(std::string_view bytes) {
  return std::ranges::all_of(bytes, [](unsigned char c) { return c >= ' ' || c == '\n' || c == '\r' || c == '\t'; });
}

std::string_view identify_text(std::string_view text) {
  const auto has = [&](std::string_view part) { return text.contains(part); };
  if (has("<html") || has("<HTML") || has("<!DOCTYPE") || has("<!doctype")) return "a web page";
  if (has("ir_version") && has("=>")) return "ONNX's text form, which is read from a file named *.onnxtxt";
  return "text";
}

}  // namespace

std::optional<std::string_view> identify(std::string_view bytes) {
  if (bytes.empty()) return "empty";
  std::string_view start = bytes.substr(0, 1024);
  if (start.starts_with("\xef\xbb\xbf")) start.remove_prefix(3);
  for (const Magic& magic : magics) {
    if (start.substr(std::min(magic.offset, start.size())).starts_with(magic.bytes)) return magic.kind;
  }
  if (is_text(start)) return identify_text(start);
  return std::nullopt;
}

}  // namespace nir::onnx
