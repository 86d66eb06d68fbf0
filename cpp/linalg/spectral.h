// Eigenvalues and singular values, for double and Complex128.
//
// Vectors are the columns of their outputs, which may be left without rows to get the values alone. Both
// functions return false, with nothing written, if an element is not finite.
#pragma once

#include "linalg/matrix.h"

namespace tensorrill::core::linalg {

// Reads the lower triangle of a Hermitian matrix. The values ascend.
template <class T>
[[nodiscard]] bool decompose_hermitian(int threads, View<T> a, T* values, View<T> vectors);

// a = u * diag(values) * adjoint(v). The values descend. `u` and `v` may be square or reduced.
template <class T>
[[nodiscard]] bool decompose_singular(int threads, View<T> a, T* values, View<T> u, View<T> v);

}  // namespace tensorrill::core::linalg
