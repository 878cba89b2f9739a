#include "src/verify/proof/recorder.hpp"

#include <cstdlib>
#include <filesystem>
#include <ranges>

#include <fcntl.h>
#include <nir/verify.hpp>
#include <unistd.h>

#include "src/io/zstd.hpp"
#include "src/verify/proof/encoder.hpp"

namespace nir {

namespace verifier {
namespace {

constexpr std::size_t buffer_bytes = std::size_t{16} << 20;

std::filesystem::path temporary_folder() {
  std::error_code missing;
  const std::filesystem::path folder = std::filesystem::temp_directory_path(missing);
  return missing ? "." : folder;
}

/// It has no name, so that nothing stays behind.
io::Stream temporary_file() {
  std::string name = temporary_folder() / "nir-proof-XXXXXX";
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0) io::fail_to("write", temporary_folder());
  unlink(name.c_str());
  return io::Stream(fdopen(descriptor, "wb"));
}

}  // namespace

Recorder::Recorder(const Problem& problem) : neuron_numbers_(problem.fused.neuron_count) {
  // A product counts as two layers: its factors, and a copy of its results. Last comes a copy of the output.
  std::vector<std::uint64_t> first_neurons;
  std::vector<std::uint64_t> first_layers;
  const auto add_layer = [&](std::size_t size) {
    first_neurons.push_back(std::exchange(neuron_count_, neuron_count_ + size));
  };
  for (const Layer& layer : problem.network.layers()) {
    first_layers.push_back(first_neurons.size());
    if (std::holds_alternative<layer::Product>(layer.operation)) add_layer(2 * layer.size);
    add_layer(layer.size);
  }
  first_layers.push_back(first_neurons.size());
  add_layer(problem.network.output_size());
  first_layers.push_back(first_neurons.size());

  for (const FusedLayer& layer : problem.fused.layers) {
    const std::uint64_t number =
        layer.kind == LayerKind::product ? first_layers[layer.origin] : first_layers[layer.origin + 1] - 1;
    layer_numbers_.push_back(number);
    for (std::size_t i = 0; i < layer.size; ++i) neuron_numbers_[layer.offset + i] = first_neurons[number] + i;
  }
}

Recorder::Chunk Recorder::store(std::string_view bytes) {
  const std::scoped_lock lock(mutex_);
  if (buffer_.size() >= buffer_bytes) {
    if (!file_) file_ = temporary_file();
    if (!file_ || std::fwrite(buffer_.data(), buffer_.size(), 1, file_.get()) != 1 || std::fflush(file_.get()) != 0) {
      io::fail_to("write", temporary_folder());
    }
    file_size_ += buffer_.size();
    buffer_.clear();
  }
  const Chunk chunk{.offset = file_size_ + buffer_.size(), .size = bytes.size()};
  buffer_ += bytes;
  return chunk;
}

std::string_view Recorder::load(Chunk chunk, std::string& storage) const {
  if (chunk.offset >= file_size_) return std::string_view(buffer_).substr(chunk.offset - file_size_, chunk.size);
  storage.resize(chunk.size);
  if (pread(fileno(file_.get()), storage.data(), chunk.size, static_cast<off_t>(chunk.offset)) != std::ssize(storage)) {
    io::fail_to("read", temporary_folder());
  }
  return storage;
}

Recorder::Block Recorder::add_blocks(std::size_t count) {
  const std::scoped_lock lock(mutex_);
  blocks_.resize(blocks_.size() + count);
  return blocks_.size() - count;
}

void Recorder::fill(Block block, std::span<const Chunk> steps, Block halves) {
  const std::scoped_lock lock(mutex_);
  blocks_[block] = {.first_chunk = chunks_.size(), .chunk_count = steps.size(), .halves = halves};
  chunks_.append_range(steps);
}

std::span<const Recorder::Chunk> Recorder::chunks_of(Block block) const {
  return std::span(chunks_).subspan(blocks_[block].first_chunk, blocks_[block].chunk_count);
}

// Halves are added after the block that they split.
std::vector<std::uint64_t> Recorder::block_sizes() const {
  std::vector<std::uint64_t> sizes(blocks_.size());
  for (Block block = blocks_.size(); block-- > 0;) {
    for (const Chunk& chunk : chunks_of(block)) sizes[block] += chunk.size;
    if (const Block lower = blocks_[block].halves; lower != 0) {
      sizes[block] += Encoder().natural(sizes[lower]).bytes.size() + sizes[lower] + sizes[lower + 1];
    }
  }
  return sizes;
}

void Recorder::write(const std::function<void(std::string_view)>& sink) const {
  const std::vector<std::uint64_t> sizes = block_sizes();
  sink(Encoder{"nirproof"}.natural(proof_version).natural(neuron_count_).bytes);
  std::string storage;
  for (const Root& root : roots_) {
    sink(Encoder().natural(root.cases).natural(sizes[root.block]).bytes);
    for (std::vector<Block> stack{root.block}; !stack.empty();) {
      const Block block = stack.back();
      stack.pop_back();
      for (const Chunk& chunk : chunks_of(block)) sink(load(chunk, storage));
      if (const Block lower = blocks_[block].halves; lower != 0) {
        sink(Encoder().natural(sizes[lower]).bytes);
        stack.insert(stack.end(), {lower + 1, lower});
      }
    }
  }
}

}  // namespace verifier

void Proof::save(const std::filesystem::path& path) const {
  io::write_zstd_file(path, [&](const io::Sink& sink) { recorder_->write(sink); });
}

}  // namespace nir
