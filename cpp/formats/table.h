#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/file.h"

// Sorted keys and their values, in the layout of LevelDB. It is a checkpoint's index, or all of a V1 one.
namespace tensorrill::core {

using TableEntries = std::map<std::string, std::string, std::less<>>;

// A damaged file gives kDataLoss, or kInvalidArgument where a number or a length cannot be read.
class TableReader {
 public:
  explicit TableReader(std::string path);

  const InputFile& file() const { return file_; }
  TableEntries read_all() const;
  std::optional<std::string> find(std::string_view key) const;

 private:
  void read_block(std::string_view handle, TableEntries& entries) const;

  InputFile file_;
  TableEntries blocks_;  // The handle of each, under a key that is not before its last.
};

// Fails if the file is only the note that Git LFS keeps in place of a large one.
void refuse_lfs_pointer(const InputFile& file);

std::string serialize_table(const TableEntries& entries);

}  // namespace tensorrill::core
