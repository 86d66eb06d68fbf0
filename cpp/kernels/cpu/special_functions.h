// Special functions that the C library lacks. Each gives NaN outside its domain.
#pragma once

namespace tensorrill::core::special {

// The modified Bessel functions of the first kind, times exp(-|x|).
double bessel_i0e(double x);
double bessel_i1e(double x);

// Hurwitz's zeta function: the sum of (q + k)^-x over all k from 0.
double zeta(double x, double q);
// The n-th derivative of the digamma function.
double polygamma(double n, double x);

// The regularized incomplete gamma functions P and Q = 1 - P, and the derivative of P by `a`.
double igamma(double a, double x);
double igammac(double a, double x);
double igamma_by_a(double a, double x);
// How fast a draw from Gamma(alpha, 1) moves with alpha, if its quantile stays the same.
double gamma_sample_by_alpha(double alpha, double sample);

// The regularized incomplete beta function.
double betainc(double a, double b, double x);

}  // namespace tensorrill::core::special
