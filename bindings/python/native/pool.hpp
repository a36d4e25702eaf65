// Pools reuse the library's memory without ever overwriting an array that someone still holds.
//
// Each search takes a C result from its grid's pool, and the result's arrays keep it alive. When
// the last array is freed the result returns to the pool, so a stepping loop soon stops allocating.
// Tickets are reused in the same way. No Python code runs when a handle returns to its pool,
// because a finalizer would swallow a KeyboardInterrupt.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

using PoolKey = std::array<uint64_t, 6>;

// A pool keeps at most one idle handle for each key. Destroying a handle releases the GIL, so that
// is never done under the mutex.
template <typename Item>
class Pool {
  using Items = std::map<PoolKey, Item>;
  std::mutex mutex;
  Items idle;

public:
  using Node = typename Items::node_type;

  // Removes and returns the idle handle for `key`, or else a new one that is empty.
  Node take(const PoolKey &key) {
    std::lock_guard guard(mutex);
    return idle.extract(idle.try_emplace(key).first);
  }

  // Stores `node`, and returns the idle handle that it displaces. It does not allocate.
  Node put(Node node) {
    std::lock_guard guard(mutex);
    Node displaced = idle.extract(node.key());
    idle.insert(std::move(node));
    return displaced;
  }

  void clear() {
    Items dropped;
    std::lock_guard guard(mutex);
    idle.swap(dropped);
  }
};

// Owns a handle from a pool, and puts it back when destroyed.
template <typename Item>
class Pooled {
  std::weak_ptr<Pool<Item>> pool; // A result must not keep its grid's idle handles alive.
  typename Pool<Item>::Node node;

public:
  Pooled(const std::shared_ptr<Pool<Item>> &from, const PoolKey &key)
      : pool(from), node(from->take(key)) {}
  Pooled(const Pooled &) = delete;
  Pooled &operator=(const Pooled &) = delete;
  ~Pooled() {
    if (auto alive = pool.lock()) alive->put(std::move(node));
  }

  Item *operator->() const { return &node.mapped(); }
  bool is_from(const std::shared_ptr<Pool<Item>> &other) const { return pool.lock() == other; }
};
