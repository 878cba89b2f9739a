#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>

#include <nir/buffer.hpp>
#include <nir/diagnostic.hpp>

namespace nir::io {

// Touching a part that has since been cut off the file raises SIGBUS, from which nothing can be thrown. So unless the
// program has its own handler, the process then says which file it was, and exits with 2.
Buffer map_file(int descriptor, std::size_t size, const std::filesystem::path& path);

// Replaces that message on stderr, for the whole process. `last_words` must not map or unmap a file.
void on_file_cut_short(std::function<void(const Error&)> last_words);

// Lets go of the memory of a mapped file, which is read again when it is next used. Other buffers are left alone.
void release_pages(const Buffer& file);

}  // namespace nir::io
