#include "src/eval/compute/buffer_pool.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <mutex>
#include <optional>
#include <ranges>
#include <span>
#include <utility>

#include <boost/container/static_vector.hpp>

namespace nir {
namespace {

// `malloc` reuses smaller blocks well.
constexpr std::int64_t least_pooled_bytes = std::int64_t{1} << 14;
constexpr std::int64_t most_idle_bytes = std::int64_t{1} << 28;
constexpr std::size_t most_idle_buffers = 64;

}  // namespace

// Tensors of bytes, in the order in which they came back.
class BufferPool::Idle {
 public:
  // The latest is the likeliest to be in the cache. It may be up to twice as large as needed.
  std::optional<Tensor> take(std::int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find_if(std::views::reverse(buffers_), [bytes](const Tensor& buffer) {
      return buffer.size() >= bytes && buffer.size() <= 2 * bytes;
    });
    if (found.base() == buffers_.begin()) return std::nullopt;
    return remove(std::prev(found.base()));
  }

  void put(Tensor buffer) {
    const std::scoped_lock lock(mutex_);
    bytes_ += buffer.size();
    buffers_.push_back(std::move(buffer));
    while (bytes_ > most_idle_bytes || buffers_.size() > most_idle_buffers) remove(buffers_.begin());
  }

 private:
  // Destructors call `put`, so it must not allocate.
  using Buffers = boost::container::static_vector<Tensor, most_idle_buffers + 1>;

  Tensor remove(const Buffers::iterator& place) {
    Tensor buffer = std::move(*place);
    buffers_.erase(place);
    bytes_ -= buffer.size();
    return buffer;
  }

  std::mutex mutex_;
  Buffers buffers_;
  std::int64_t bytes_ = 0;
};

BufferPool::BufferPool() : idle_(std::make_shared<Idle>()) {}

Tensor BufferPool::take(ElementType type, Extents extents) {
  const std::int64_t bytes = std::min(element_count(extents), most_idle_bytes + 1) * byte_width(type);
  if (bytes < least_pooled_bytes || bytes > most_idle_bytes || type == ElementType::string) {
    return Tensor::uninitialized(type, std::move(extents));
  }
  std::optional<Tensor> idle = idle_->take(bytes);
  Tensor buffer = idle ? std::move(*idle) : Tensor::uninitialized(ElementType::uint8, {bytes});
  const std::span<const std::byte> memory = buffer.bytes().first(bytes);
  auto give_back = [pool = std::weak_ptr(idle_), buffer = std::move(buffer)](const void*) mutable {
    if (const std::shared_ptr<Idle> alive = pool.lock()) alive->put(std::move(buffer));
  };
  return Tensor::view(type, std::move(extents), memory,
                      std::shared_ptr<const void>(memory.data(), std::move(give_back)));
}

}  // namespace nir
