// What tests can see and steer, through ctypes.

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

#include "machine.h"

namespace emulator {
namespace {

struct Ledger {
  std::recursive_mutex mutex;
  std::map<std::string, long> counts;
  std::map<std::string, long> failing;  // The count at which each function fails.
};

Ledger& ledger = *new Ledger;

}  // namespace

void require(bool condition, std::string_view rule) {
  if (condition) return;
  std::fprintf(stderr, "The emulated GPU requires that %s\n", std::string(rule).c_str());
  std::abort();
}

Call::Call(const char* function)
    : lock_(ledger.mutex), fails_(++ledger.counts[function] == ledger.failing[function]) {}

extern "C" [[gnu::visibility("default")]] long count_calls(const char* function) {
  const std::lock_guard lock(ledger.mutex);
  return ledger.counts[function];
}

extern "C" [[gnu::visibility("default")]] void fail_next_call(const char* function) {
  const std::lock_guard lock(ledger.mutex);
  ledger.failing[function] = ledger.counts[function] + 1;
}

}  // namespace emulator
