#pragma once

#include <atomic>
#include <cstddef>
#include <list>
#include <map>
#include <memory>
#include <mutex>

namespace gridfold {

/// A thread-safe cache that drops its least recently used entry when full. Values are shared, so one that is
/// dropped lives on with those who hold it.
template <class Key, class Value> class Memo {
public:
  explicit Memo(std::size_t capacity) : capacity_(capacity) {}

  /// The value for `key`, from `make()` if there is none. Threads that ask for one key wait for one `make`,
  /// while other keys proceed. If `make` throws, the next caller tries again.
  template <class Make> std::shared_ptr<Value> get(const Key &key, const Make &make) {
    const std::shared_ptr<Slot> slot = find_slot(key);
    const std::scoped_lock lock(slot->mutex);
    if (!slot->value) {
      slot->value = make();
      slot->is_made = slot->value != nullptr;
    }
    return slot->value;
  }

  /// Null unless the value has been made. It waits for no `make`.
  std::shared_ptr<Value> find(const Key &key) {
    const std::scoped_lock lock(mutex_);
    const auto found = slots_.find(key);
    if (found == slots_.end() || !found->second->is_made)
      return nullptr;
    by_age_.splice(by_age_.end(), by_age_, found->second->age);
    return found->second->value;
  }

private:
  struct Slot {
    std::mutex mutex;
    std::shared_ptr<Value> value;
    std::atomic<bool> is_made = false;
    typename std::list<const Key *>::iterator age;
  };

  std::shared_ptr<Slot> find_slot(const Key &key) {
    std::shared_ptr<Slot> dropped; // Outlives the lock, because a value's destructor may be slow.
    const std::scoped_lock lock(mutex_);
    if (const auto found = slots_.find(key); found != slots_.end()) {
      by_age_.splice(by_age_.end(), by_age_, found->second->age);
      return found->second;
    }
    if (slots_.size() >= capacity_) {
      const auto oldest = slots_.find(*by_age_.front());
      dropped = std::move(oldest->second);
      by_age_.pop_front();
      slots_.erase(oldest);
    }
    const auto added = slots_.emplace(key, std::make_shared<Slot>()).first;
    added->second->age = by_age_.insert(by_age_.end(), &added->first);
    return added->second;
  }

  std::size_t capacity_;
  std::mutex mutex_;
  std::map<Key, std::shared_ptr<Slot>> slots_;
  std::list<const Key *> by_age_;
};

} // namespace gridfold
