// The optimizers' formulas, for one element. A rule is an aggregate of its op's scalar inputs, in their
// order, and then its bool attribute. It is called with the gradient, the variable and the slots.
//
// Everything has internal linkage, because this is compiled once per instruction set.
#pragma once

#include <cstdint>

namespace tensorrill::core::update_rules {
namespace {

#ifdef __CUDACC__
#define TENSORRILL_RULE __host__ __device__ inline
#else
#define TENSORRILL_RULE inline __attribute__((always_inline))
#endif

TENSORRILL_RULE float root(float x) { return __builtin_sqrtf(x); }
TENSORRILL_RULE double root(double x) { return __builtin_sqrt(x); }

template <class T>
TENSORRILL_RULE T sign(T x) {
  return x > 0 ? T(1) : x < 0 ? T(-1) : x;
}

template <class T>
TENSORRILL_RULE T larger(T a, T b) {
  return a < b ? b : a;
}

// Moves x towards zero by `amount`, but not past it.
template <class T>
TENSORRILL_RULE T shrink(T x, T amount) {
  return amount > 0 ? sign(x) * larger(larger(x, -x) - amount, T(0)) : x;
}

template <class T>
TENSORRILL_RULE void decay(T& average, T value, T rate) {
  average += (value - average) * (1 - rate);
}

template <class T>
struct GradientDescent {
  T rate;
  TENSORRILL_RULE void operator()(T g, T& var) const { var -= g * rate; }
};

template <class T>
struct ProximalGradientDescent {
  T rate, l1, l2;
  TENSORRILL_RULE void operator()(T g, T& var) const {
    var = shrink(var - g * rate, rate * l1) / (1 + l2 * rate);
  }
};

template <class T>
struct Momentum {
  T rate, momentum, nesterov;
  TENSORRILL_RULE void operator()(T g, T& var, T& sum) const {
    sum = sum * momentum + g;
    var -= nesterov != 0 ? g * rate + sum * momentum * rate : sum * rate;
  }
};

template <class T>
struct KerasMomentum {
  T rate, momentum, nesterov;
  TENSORRILL_RULE void operator()(T g, T& var, T& sum) const {
    sum = sum * momentum - g * rate;
    var += nesterov != 0 ? sum * momentum - g * rate : sum;
  }
};

template <class T>
struct Adam {
  T beta1_power, beta2_power, rate, beta1, beta2, epsilon, nesterov;
  TENSORRILL_RULE void operator()(T g, T& var, T& m, T& v) const {
    decay(m, g, beta1);
    decay(v, g * g, beta2);
    const T direction = nesterov != 0 ? g * (1 - beta1) + beta1 * m : m;
    var -= direction * (rate * root(1 - beta2_power) / (1 - beta1_power)) / (root(v) + epsilon);
  }
};

template <class T>
struct AdamWithAmsgrad {
  T beta1_power, beta2_power, rate, beta1, beta2, epsilon;
  TENSORRILL_RULE void operator()(T g, T& var, T& m, T& v, T& peak) const {
    decay(m, g, beta1);
    decay(v, g * g, beta2);
    peak = larger(peak, v);
    var -= m * (rate * root(1 - beta2_power) / (1 - beta1_power)) / (root(peak) + epsilon);
  }
};

template <class T>
struct AdaMax {
  T beta1_power, rate, beta1, beta2, epsilon;
  TENSORRILL_RULE void operator()(T g, T& var, T& m, T& v) const {
    decay(m, g, beta1);
    v = larger(beta2 * v, larger(g, -g));
    var -= rate / (1 - beta1_power) * (m / (v + epsilon));
  }
};

template <class T>
struct AdagradV2 {
  T rate, epsilon, update_slots;
  TENSORRILL_RULE void operator()(T g, T& var, T& squares) const {
    squares += update_slots != 0 ? g * g : 0;
    var -= g * rate / (root(squares) + epsilon);
  }
};

template <class T>
struct Adagrad {
  T rate, update_slots;
  TENSORRILL_RULE void operator()(T g, T& var, T& squares) const {
    AdagradV2<T>{rate, 0, update_slots}(g, var, squares);
  }
};

template <class T>
struct ProximalAdagrad {
  T rate, l1, l2;
  TENSORRILL_RULE void operator()(T g, T& var, T& squares) const {
    squares += g * g;
    ProximalGradientDescent<T>{rate / root(squares), l1, l2}(g, var);
  }
};

template <class T>
struct AdagradDA {
  T rate, l1, l2, step;
  TENSORRILL_RULE void operator()(T g, T& var, T& sum, T& squares) const {
    sum += g;
    squares += g * g;
    var = -rate * shrink(sum, step * l1) / (l2 * step * rate + root(squares));
  }
};

template <class T>
struct Adadelta {
  T rate, rho, epsilon;
  TENSORRILL_RULE void operator()(T g, T& var, T& squares, T& squared_updates) const {
    squares = squares * rho + g * g * (1 - rho);
    const T update = root(squared_updates + epsilon) / root(squares + epsilon) * g;
    var -= update * rate;
    squared_updates = squared_updates * rho + update * update * (1 - rho);
  }
};

template <class T>
struct RMSProp {
  T rate, rho, momentum, epsilon;
  TENSORRILL_RULE void operator()(T g, T& var, T& squares, T& velocity) const {
    decay(squares, g * g, rho);
    velocity = velocity * momentum + g * rate / root(squares + epsilon);
    var -= velocity;
  }
};

template <class T>
struct CenteredRMSProp {
  T rate, rho, momentum, epsilon;
  TENSORRILL_RULE void operator()(T g, T& var, T& mean, T& squares, T& velocity) const {
    decay(squares, g * g, rho);
    decay(mean, g, rho);
    velocity = velocity * momentum + g * rate / root(squares - mean * mean + epsilon);
    var -= velocity;
  }
};

template <class T>
struct FtrlV2 {
  T rate, l1, l2, l2_shrinkage, rate_power;
  TENSORRILL_RULE T power(T x) const {
    return rate_power == T(-0.5) ? root(x) : static_cast<T>(__builtin_pow(x, -rate_power));
  }
  TENSORRILL_RULE void operator()(T g, T& var, T& squares, T& linear) const {
    const T before = power(squares);
    squares += g * g;
    const T after = power(squares);
    linear += g + 2 * l2_shrinkage * var - (after - before) / rate * var;
    var = larger(linear, -linear) > l1 ? (l1 * sign(linear) - linear) / (after / rate + 2 * l2) : 0;
  }
};

template <class T>
struct Ftrl {
  T rate, l1, l2, rate_power;
  TENSORRILL_RULE void operator()(T g, T& var, T& squares, T& linear) const {
    FtrlV2<T>{rate, l1, l2, 0, rate_power}(g, var, squares, linear);
  }
};

template <class T>
struct AddSign {
  T rate, alpha, sign_decay, beta;
  TENSORRILL_RULE void operator()(T g, T& var, T& m) const {
    m = m * beta + g * (1 - beta);
    var -= rate * (alpha + sign_decay * sign(g) * sign(m)) * g;
  }
};

template <class T>
struct PowerSign {
  T rate, log_base, sign_decay, beta;
  TENSORRILL_RULE void operator()(T g, T& var, T& m) const {
    m = m * beta + g * (1 - beta);
    var -= rate * static_cast<T>(__builtin_exp(log_base * sign_decay * sign(g) * sign(m))) * g;
  }
};

// Updates one element of each array that the rule takes.
template <class Rule, class T>
TENSORRILL_RULE void apply(const Rule& rule, T g, T* var, T* a, T* b, T* c, int64_t i) {
  if constexpr (requires { rule(g, *var); }) {
    rule(g, var[i]);
  } else if constexpr (requires { rule(g, *var, *a); }) {
    rule(g, var[i], a[i]);
  } else if constexpr (requires { rule(g, *var, *a, *b); }) {
    rule(g, var[i], a[i], b[i]);
  } else {
    rule(g, var[i], a[i], b[i], c[i]);
  }
}

template <class Rule, class T>
TENSORRILL_RULE Rule make_rule(const T* scalars) {
  Rule rule;
  __builtin_memcpy(&rule, scalars, sizeof(rule));
  return rule;
}

}  // namespace
}  // namespace tensorrill::core::update_rules
