#include "base/error.h"

#include <cstdio>

namespace tensorrill::core {

std::string to_text(double value) {
  char text[32];
  std::snprintf(text, sizeof text, "%g", value);
  return text;
}

std::string substitute(std::string_view pattern, std::initializer_list<std::string> arguments) {
  std::string text;
  for (const std::string& argument : arguments) {
    const size_t hole = pattern.find("{}");
    if (hole == std::string_view::npos) break;
    text.append(pattern.substr(0, hole)).append(argument);
    pattern.remove_prefix(hole + 2);
  }
  return text.append(pattern);
}

}  // namespace tensorrill::core
