#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "src/io/stream.hpp"
#include "src/verify/bounds/problem.hpp"

namespace nir::verifier {

/// Keeps the steps of a search until it is known which of them the proof needs. The bytes go to a temporary file, and
/// only the shape of the tree stays in memory. Any thread may call it.
class Recorder {
 public:
  /// Bytes that have been stored.
  struct Chunk {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
  };

  /// A subproblem's place in the tree.
  using Block = std::size_t;

  struct Root {
    Block block = 0;
    std::size_t cases = 0;
  };

  explicit Recorder(const Problem& problem);

  /// The file counts the layers and neurons of the Network, whatever has been fused.
  std::uint64_t layer_number(std::size_t layer) const { return layer_numbers_[layer]; }
  std::uint64_t neuron_number(NeuronId id) const { return neuron_numbers_[id]; }

  Chunk store(std::string_view bytes);

  /// Returns the first of so many in a row.
  Block add_blocks(std::size_t count);
  /// If the steps end in a split, `halves` is the first of its two blocks.
  void fill(Block block, std::span<const Chunk> steps, Block halves = 0);
  void set_roots(std::vector<Root> roots) { roots_ = std::move(roots); }

  /// The proof, before compression.
  void write(const std::function<void(std::string_view)>& sink) const;

 private:
  struct Contents {
    std::size_t first_chunk = 0;
    std::size_t chunk_count = 0;
    Block halves = 0;
  };

  std::span<const Chunk> chunks_of(Block block) const;
  std::vector<std::uint64_t> block_sizes() const;
  std::string_view load(Chunk chunk, std::string& storage) const;

  std::vector<std::uint64_t> layer_numbers_;
  std::vector<std::uint64_t> neuron_numbers_;
  std::uint64_t neuron_count_ = 0;
  std::vector<Root> roots_;

  std::mutex mutex_;  // Guards all below.
  std::vector<Contents> blocks_;
  std::vector<Chunk> chunks_;
  io::Stream file_;
  std::uint64_t file_size_ = 0;
  std::string buffer_;  // What follows the file's bytes.
};

}  // namespace nir::verifier
