// usage: tensorrill_tests MODELS PLUGIN [PART_OF_A_NAME]

#include "harness.h"

#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <iostream>

namespace tensorrill::testing {
namespace {

struct Test {
  std::string_view name;
  void (*body)();
};

std::vector<Test>& tests() {
  static std::vector<Test> all;
  return all;
}

std::atomic<int64_t> allocation_count{0};
Path models_folder;
Path plugin_file;
Path scratch_folder;

[[noreturn]] void fail(Here here, const std::string& why) {
  throw std::logic_error(std::string(here.file_name()) + ':' + std::to_string(here.line()) + ": " + why);
}

bool passes(const Test& test) {
  std::filesystem::create_directories(scratch_folder);
  bool passed = true;
  try {
    test.body();
  } catch (const std::exception& error) {
    std::cout << "FAILED " << test.name << ": " << error.what() << '\n';
    passed = false;
  }
  std::filesystem::remove_all(scratch_folder);
  return passed;
}

}  // namespace

bool add_test(const char* name, void (*body)()) noexcept {
  tests().push_back({name, body});
  return true;
}

void check(bool condition, Here here) {
  if (!condition) fail(here, "the check failed");
}

void check_contains(std::string_view text, std::string_view words, Here here) {
  if (text.find(words) == std::string_view::npos) fail(here, "unexpected message: " + std::string(text));
}

const Path& models() { return models_folder; }
const Path& plugin() { return plugin_file; }
const Path& scratch() { return scratch_folder; }
int64_t allocations() { return allocation_count; }

}  // namespace tensorrill::testing

#ifdef COUNTS_ALLOCATIONS
[[gnu::noinline]] void* operator new(size_t bytes) {
  ++tensorrill::testing::allocation_count;
  if (void* block = std::malloc(bytes)) return block;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, size_t) noexcept { std::free(block); }
#endif

int main(int argc, char** argv) try {
  using namespace tensorrill::testing;
  if (argc < 3) throw std::invalid_argument("usage: tensorrill_tests MODELS PLUGIN [PART_OF_A_NAME]");
  models_folder = argv[1];
  plugin_file = argv[2];
  scratch_folder =
      std::filesystem::temp_directory_path() / ("tensorrill [tests] " + std::to_string(getpid()));
  int passed = 0;
  int failed = 0;
  for (const Test& test : tests()) {
    if (argc == 3 || test.name.find(argv[3]) != std::string_view::npos) ++(passes(test) ? passed : failed);
  }
  std::cout << passed << " passed, " << failed << " failed\n";
  return failed > 0 ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
