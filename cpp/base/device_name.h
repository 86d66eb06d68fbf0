#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tensorrill::core {

// A device's full name, or a request that leaves some parts open, such as "/gpu:0" or "/device:CPU:*".
struct DeviceName {
  std::optional<std::string> job;
  std::optional<int> replica;
  std::optional<int> task;
  std::optional<std::string> type;
  std::optional<int> index;

  static DeviceName parse(std::string_view text);
  // Whether every part that this request sets is the same in `device`.
  bool matches(const DeviceName& device) const;
};

std::string to_text(const DeviceName& name);

}  // namespace tensorrill::core
