#include "api/prefix_match.h"

#include <algorithm>

#include "kernels/cpu/kernels.h"

namespace tensorrill::core {
namespace {

Step prepare_prefix_match(PrepareContext& c) {
  const auto& pattern = c.attr<std::string>("pattern");
  const size_t start = pattern.starts_with('^') ? 1 : 0;
  const size_t end = pattern.find_first_of("\\^$.|?*+()[]{}", start);
  if (end == std::string::npos || pattern.substr(end) != ".*")
    fail(Code::kUnimplemented, "The pattern '{}' needs Python. C++ matches only 'TEXT.*'", pattern);
  return [prefix = pattern.substr(start, end - start),
          count = c.input_shape(0).size()](const StepContext& s) {
    std::transform(s.input<std::string>(0), s.input<std::string>(0) + count, s.output<bool>(0),
                   [&](const std::string& text) {
                     return text.starts_with(prefix) && text.find('\n', prefix.size()) == std::string::npos;
                   });
  };
}

}  // namespace

void add_prefix_match_kernel() {
  [[maybe_unused]] static const bool added =
      (add_host_kernel("StaticRegexFullMatch", prepare_prefix_match), true);
}

}  // namespace tensorrill::core
