#include "base/device_name.h"

#include "base/error.h"
#include "base/text.h"

namespace tensorrill::core {
namespace {

bool parse_index(std::string_view text, std::optional<int>& index) {
  index = parse_number<int>(text);
  return text == "*" || index.value_or(-1) >= 0;
}

bool parse_part(std::string_view part, DeviceName& name) {
  auto [key, value] = split_once(part, ':');
  if (key == "job") {
    if (value != "*") name.job = value;
    return !value.empty();
  }
  if (key == "replica") return parse_index(value, name.replica);
  if (key == "task") return parse_index(value, name.task);
  const bool is_device = key == "device";
  if (is_device) std::tie(key, value) = split_once(value, ':');
  if (key == "cpu" || key == "CPU") {
    name.type = "CPU";
  } else if (key == "gpu" || key == "GPU") {
    name.type = "GPU";
  } else if (!is_device || key.empty()) {
    return false;
  } else if (key != "*") {
    name.type = key;
  }
  return value.empty() || parse_index(value, name.index);
}

}  // namespace

DeviceName DeviceName::parse(std::string_view text) {
  DeviceName name;
  for (const std::string_view part : split(text, '/')) {
    if (!parse_part(part, name)) fail(Code::kInvalidArgument, "Malformed device specification '{}'", text);
  }
  return name;
}

bool DeviceName::matches(const DeviceName& device) const {
  const auto agrees = [](const auto& wanted, const auto& actual) { return !wanted || wanted == actual; };
  return agrees(job, device.job) && agrees(replica, device.replica) && agrees(task, device.task) &&
         agrees(type, device.type) && agrees(index, device.index);
}

std::string to_text(const DeviceName& name) {
  std::string text;
  if (name.job) text += "/job:" + *name.job;
  if (name.replica) text += format("/replica:{}", *name.replica);
  if (name.task) text += format("/task:{}", *name.task);
  if (name.type || name.index) {
    text += format("/device:{}:{}", name.type.value_or("*"), name.index ? to_text(*name.index) : "*");
  }
  return text;
}

}  // namespace tensorrill::core
