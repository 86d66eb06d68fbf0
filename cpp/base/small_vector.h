#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <type_traits>

namespace tensorrill::core {

// A vector of plain values that allocates only when it holds more than N.
template <class T, size_t N>
class SmallVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  using value_type = T;

  SmallVector() = default;
  explicit SmallVector(size_t count, T value = {}) { resize(count, value); }
  SmallVector(std::initializer_list<T> items) { append(items.begin(), items.end()); }
  template <std::forward_iterator Iterator>
  SmallVector(Iterator first, Iterator last) {
    append(first, last);
  }
  SmallVector(const SmallVector& other) { append(other.begin(), other.end()); }
  SmallVector(SmallVector&& other) noexcept { take(other); }
  ~SmallVector() { release(); }

  SmallVector& operator=(const SmallVector& other) {
    if (this != &other) {
      clear();
      append(other.begin(), other.end());
    }
    return *this;
  }
  SmallVector& operator=(SmallVector&& other) noexcept {
    if (this != &other) {
      release();
      take(other);
    }
    return *this;
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return items_; }
  const T* data() const { return items_; }
  T* begin() { return items_; }
  T* end() { return items_ + size_; }
  const T* begin() const { return items_; }
  const T* end() const { return items_ + size_; }
  T& operator[](size_t i) { return items_[i]; }
  const T& operator[](size_t i) const { return items_[i]; }
  T& back() { return items_[size_ - 1]; }
  const T& back() const { return items_[size_ - 1]; }

  void clear() { size_ = 0; }
  void pop_back() { --size_; }
  void push_back(T item) {
    reserve(size_ + 1);
    items_[size_++] = item;
  }
  void resize(size_t count, T value = {}) {
    reserve(count);
    for (size_t i = size_; i < count; ++i) items_[i] = value;
    size_ = static_cast<uint32_t>(count);
  }
  template <std::forward_iterator Iterator>
  void append(Iterator first, Iterator last) {
    reserve(size_ + std::distance(first, last));
    for (; first != last; ++first) items_[size_++] = *first;
  }
  void insert(size_t position, T item) {
    push_back(item);
    std::rotate(begin() + position, end() - 1, end());
  }
  void erase(size_t position) {
    std::rotate(begin() + position, begin() + position + 1, end());
    pop_back();
  }
  bool contains(const T& item) const { return std::find(begin(), end(), item) != end(); }

  friend bool operator==(const SmallVector& a, const SmallVector& b) {
    if (a.size_ != b.size_) return false;
    for (size_t i = 0; i < a.size_; ++i) {
      if (!(a[i] == b[i])) return false;
    }
    return true;
  }

 private:
  void reserve(size_t count) {
    if (count > capacity_) [[unlikely]]
      grow(std::max(count, size_t{2} * capacity_));
  }
  [[gnu::noinline]] void grow(size_t capacity) {
    T* items = new T[capacity];
    std::copy(begin(), end(), items);
    release();
    items_ = items;
    capacity_ = static_cast<uint32_t>(capacity);
  }
  void release() {
    if (items_ != inline_) delete[] items_;
  }
  void take(SmallVector& other) {
    std::copy_n(other.inline_, N, inline_);
    items_ = other.items_ == other.inline_ ? inline_ : other.items_;
    size_ = other.size_;
    capacity_ = other.capacity_;
    other.items_ = other.inline_;
    other.size_ = 0;
    other.capacity_ = N;
  }

  T inline_[N]{};
  T* items_ = inline_;
  uint32_t size_ = 0;
  uint32_t capacity_ = N;
};

}  // namespace tensorrill::core
