// A list that may be larger than memory. It keeps its last page of items in memory, and the others in a scratch file.
#pragma once

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <queue>
#include <type_traits>
#include <utility>
#include <vector>

#include "models/support/scratch_file.h"

namespace hardwire {

// Items are read by value. Copies share a file, whose pages never change. So any thread or forked process may read a
// copy, but only one at a time may add to them.
template <typename T, size_t kPageItems = 65'536>
class Spool {
  static_assert(std::is_trivially_copyable_v<T>);
  static constexpr size_t kWindowItems = std::min<size_t>(kPageItems, 512);  // That an iterator reads at once.
  static_assert(kPageItems % kWindowItems == 0);

 public:
  class Iterator {
   public:
    using value_type = T;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    Iterator(const Spool* spool, size_t index) : spool_(spool), index_(index) {}

    T operator*() const {
      if (index_ >= spool_->written()) return (*spool_)[index_];
      if (!window_) {
        window_ = std::make_shared<T[]>(kWindowItems);
        spool_->read(index_ - index_ % kWindowItems, {window_.get(), kWindowItems});
      }
      return window_[index_ % kWindowItems];
    }
    Iterator& operator++() {
      if (++index_ % kWindowItems == 0) window_.reset();
      return *this;
    }
    Iterator operator++(int) { return std::exchange(*this, ++Iterator(*this)); }
    bool operator==(const Iterator& other) const { return index_ == other.index_; }
    size_t index() const { return index_; }

   private:
    const Spool* spool_ = nullptr;
    size_t index_ = 0;
    mutable std::shared_ptr<T[]> window_;
  };

  Spool() = default;
  Spool(std::initializer_list<T> items) {
    for (const T& item : items) push_back(item);
  }
  Spool(size_t count, const T& item) {
    while (size() < count) push_back(item);
  }

  void push_back(const T& item) {
    if (last_page_.size() == kPageItems) write_page();
    last_page_.push_back(item);
  }

  size_t size() const { return written() + last_page_.size(); }
  bool empty() const { return last_page_.empty(); }
  Iterator begin() const { return {this, 0}; }
  Iterator end() const { return {this, size()}; }
  T front() const { return (*this)[0]; }
  const T& back() const { return last_page_.back(); }
  bool operator==(const Spool& other) const { return std::ranges::equal(*this, other); }

  T operator[](size_t index) const {
    if (index >= written()) return last_page_[index - written()];
    T item;
    read(index, {&item, 1});
    return item;
  }

  // Calls `change` with a reference to each item, in order.
  void change_each(auto&& change) {
    Spool changed;
    for (T item : *this) {
      change(item);
      changed.push_back(item);
    }
    *this = std::move(changed);
  }

  // Items with equal keys keep their order.
  template <typename Key = std::identity>
  void sort(Key key = {}) {
    if (std::ranges::is_sorted(*this, {}, key)) return;
    Spool runs;
    for (const T& item : *this) {
      runs.push_back(item);
      if (runs.last_page_.size() == kPageItems || runs.size() == size()) {
        std::ranges::stable_sort(runs.last_page_, {}, key);
      }
    }
    *this = Spool();
    merge_pages(runs, key);
  }

 private:
  size_t written() const { return offsets_.size() * kPageItems; }

  void write_page() {
    if (!file_) file_ = std::make_shared<ScratchFile>();
    offsets_.push_back(file_->append(std::as_bytes(std::span(last_page_))));
    last_page_.clear();
  }

  void read(size_t first, std::span<T> items) const {
    const auto within_page = static_cast<int64_t>(first % kPageItems * sizeof(T));
    file_->read(offsets_[first / kPageItems] + within_page, std::as_writable_bytes(items));
  }

  void merge_pages(const Spool& runs, const auto& key) {
    std::vector<Iterator> heads;
    using Head = std::pair<std::decay_t<std::invoke_result_t<decltype(key), T>>, size_t>;
    std::priority_queue<Head, std::vector<Head>, std::greater<>> least;
    for (size_t first = 0; first < runs.size(); first += kPageItems) {
      least.emplace(std::invoke(key, *heads.emplace_back(&runs, first)), first / kPageItems);
    }
    while (!least.empty()) {
      const size_t run = least.top().second;
      least.pop();
      Iterator& head = heads[run];
      push_back(*head);
      if (++head != runs.end() && head.index() % kPageItems != 0) least.emplace(std::invoke(key, *head), run);
    }
  }

  std::shared_ptr<ScratchFile> file_;
  std::vector<int64_t> offsets_;  // Of the written pages.
  std::vector<T> last_page_;
};

}  // namespace hardwire
