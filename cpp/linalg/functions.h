// Functions of square matrices. Each fills `out` with NaN if an element of `a` is not finite.
#pragma once

#include "linalg/matrix.h"

namespace tensorrill::core::linalg {

// For double and Complex128.
template <class T>
void exponential(int threads, View<T> a, View<T> out);

// The principal root and logarithm. A real matrix whose root is not real gets NaN.
void square_root(int threads, View<double> a, View<double> out);
void square_root(int threads, View<Complex128> a, View<Complex128> out);
void logarithm(int threads, View<Complex128> a, View<Complex128> out);

}  // namespace tensorrill::core::linalg
