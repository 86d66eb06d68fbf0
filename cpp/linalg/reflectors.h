// Householder reflections, for double and Complex128. They act on vectors that are stored as rows, so
// callers work on the transpose of their matrix.
#pragma once

#include <vector>

#include "linalg/matrix.h"

namespace tensorrill::core::linalg {

// Turns `x` into the reflector I - scale * v * adjoint(v) that zeroes its tail and makes its head real, and
// returns the scale. `x[0]` becomes the reflected head; v starts with 1. The signs are LAPACK's.
template <class T>
T make_reflector(T* x, int64_t count);

// Reflects each row of `x`. `v[0]` is not read.
template <class T>
void reflect(int threads, const T* v, T scale, View<T> x);

// A sequence of reflectors. Reflector k starts at `vectors(k, k)`.
template <class T>
struct Reflectors {
  View<T> vectors;
  std::vector<T> scales = {};

  // Multiplies each row of `x` by the unitary matrix that undoes them all.
  void undo(int threads, View<T> x) const;
};

// QR decomposition of the matrix whose columns are the rows of `columns`. Leaves the transpose of R in the
// lower triangle and the reflectors in the rest.
template <class T>
Reflectors<T> triangularize(int threads, View<T> columns);

// The shapes of `q` and `r` choose between the full and the reduced decomposition.
template <class T>
void decompose_qr(int threads, View<T> a, View<T> q, View<T> r);

}  // namespace tensorrill::core::linalg
