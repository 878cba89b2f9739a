#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include <strings.h>

/// What the name of a file says it holds.
namespace nir::checking {

inline bool ends_in(std::string_view name, std::initializer_list<std::string_view> endings) {
  return std::ranges::any_of(endings, [&](std::string_view ending) {
    return name.size() >= ending.size() &&
           strncasecmp(&name[name.size() - ending.size()], ending.data(), ending.size()) == 0;
  });
}

inline bool is_binary_model(std::string_view name) {
  return ends_in(name, {".onnx", ".onnx.gz", ".tflite", ".tflite.gz", ".tosa", ".tosa.gz"});
}
inline bool is_text_model(std::string_view name) { return ends_in(name, {".onnxtxt", ".onnxtxt.gz"}); }
inline bool is_bundle(std::string_view name) { return ends_in(name, {".tar.gz", ".tgz", ".tar"}); }
inline bool holds_models(std::string_view name) {
  return is_binary_model(name) || is_text_model(name) || is_bundle(name);
}
inline bool is_test_data_set(std::string_view name) { return name.starts_with("test_data_set_"); }
/// macOS keeps a file's attributes in "._NAME", which ends up in archives and on shared drives.
inline bool is_resource_fork(std::string_view name) { return name.starts_with("._"); }

}  // namespace nir::checking
