#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/function_ref.h"

namespace tensorrill {

// Reads a file that should hold a binary message of this type. Whatever `parse` throws then names the file.
void read_message(const std::filesystem::path& path, std::string_view type,
                  core::FunctionRef<void(std::string_view)> parse);

}  // namespace tensorrill
