#pragma once

#include <initializer_list>
#include <span>

namespace tensorrill {

// A parameter that takes braces, a vector, an array or a span. It only refers to them, so do not store one.
template <class T>
class List : public std::span<const T> {
 public:
  using std::span<const T>::span;
  List(std::span<const T> items) : std::span<const T>(items) {}
  List(std::initializer_list<T> items) : std::span<const T>(items.begin(), items.size()) {}
};

}  // namespace tensorrill
