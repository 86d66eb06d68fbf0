#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>

// Prints the least seconds per call in any batch, and then the last call's result.
template <class Call>
void print_timing(const Call& call) {
  using Clock = std::chrono::steady_clock;
  constexpr int kBatch = 1000;
  std::chrono::duration<double> best = std::chrono::hours(1);
  float result = 0;
  for (const auto end = Clock::now() + std::chrono::milliseconds(500); Clock::now() < end;) {
    const auto start = Clock::now();
    for (int i = 0; i < kBatch; ++i) result = call(static_cast<float>(i));
    best = std::min<std::chrono::duration<double>>(best, Clock::now() - start);
  }
  std::printf("%g %g\n", best.count() / kBatch, result);
}
