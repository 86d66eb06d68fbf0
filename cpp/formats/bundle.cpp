// V2 checkpoints: a table, `prefix.index`, says where each tensor's bytes lie in the data files beside it.

#include <algorithm>
#include <filesystem>
#include <mutex>

#include "base/mutex.h"
#include "base/thread_pool.h"
#include "formats/checkpoint.h"
#include "formats/crc32c.h"
#include "formats/table.h"
#include "formats/tensor_proto.h"

namespace tensorrill::core {
namespace {

namespace header_field {
constexpr int kShards = 1, kEndianness = 2, kVersion = 3, kProducer = 1, kMinConsumer = 2;
}
namespace entry_field {
constexpr int kDType = 1, kShape = 2, kShard = 3, kOffset = 4, kSize = 5, kChecksum = 6, kSlices = 7;
}

constexpr int kVersion = 1;
constexpr int kMaxShards = 99'999;

// A tensor or one slice, with its place. Or a partitioned tensor, which has only a list of slices.
struct IndexEntry {
  DType dtype = DType::kInvalid;
  Shape shape;
  int shard = 0;
  uint64_t offset = 0;
  uint64_t size = 0;
  uint32_t checksum = 0;
  std::vector<TensorSlice> slices = {};
};

struct Index {
  int shards = 1;
  std::map<std::string, IndexEntry> entries;
};

std::string data_path(const std::string& prefix, int shard, int shards) {
  return prefix + ".data" + shard_suffix(shard, shards);
}

IndexEntry parse_entry(std::string_view message) {
  using namespace entry_field;
  IndexEntry entry{.dtype = dtype_from_number(find_field(message, kDType).as_int()),
                   .shape = parse_shape(find_field(message, kShape).bytes)};
  if (!entry.shape.is_defined()) fail(Code::kDataLoss, "a tensor has the shape {}", entry.shape);
  for_each_field(message, [&](const Field& field) {
    if (field.number == kShard) entry.shard = field.as_int32();
    if (field.number == kOffset) entry.offset = field.bits;
    if (field.number == kSize) entry.size = field.bits;
    if (field.number == kChecksum) entry.checksum = static_cast<uint32_t>(field.bits);
    if (field.number == kSlices) entry.slices.push_back(TensorSlice::parse(field.bytes, entry.shape));
  });
  return entry;
}

std::string serialize(const IndexEntry& entry) {
  using namespace entry_field;
  MessageWriter message;
  message.add_int(kDType, static_cast<int>(entry.dtype)).add_message(kShape, serialize(entry.shape));
  for (const TensorSlice& slice : entry.slices) message.add_message(kSlices, slice.serialize());
  if (!entry.slices.empty()) return message.take();
  message.add_nonzero(kShard, entry.shard).add_nonzero(kOffset, static_cast<int64_t>(entry.offset));
  message.add_nonzero(kSize, static_cast<int64_t>(entry.size));
  return message.add_fixed32(kChecksum, entry.checksum).take();
}

Index read_index(const std::string& prefix) {
  TableEntries table = TableReader(prefix + ".index").read_all();
  const std::string header = std::move(table[""]);
  table.erase("");
  Index index{find_field(header, header_field::kShards).as_int32(), {}};
  if (index.shards < 1 || index.shards > kMaxShards)
    fail(Code::kDataLoss, "its header gives {} shards", index.shards);
  if (find_field(header, header_field::kEndianness).bits != 0) fail(Code::kUnimplemented, "it is big-endian");
  if (find_field(find_field(header, header_field::kVersion).bytes, header_field::kMinConsumer).as_int() >
      kVersion)
    fail(Code::kUnimplemented, "it needs a reader of a later version");
  for (const auto& [key, value] : table)
    index.entries.emplace_hint(index.entries.end(), key, parse_entry(value));
  return index;
}

std::string serialize(const Index& index, int shards) {
  MessageWriter header;
  header.add_int(header_field::kShards, shards);
  header.add_message(header_field::kVersion, MessageWriter().add_int(header_field::kProducer, kVersion));
  TableEntries table = {{"", header.take()}};
  for (const auto& [key, entry] : index.entries) table.emplace_hint(table.end(), key, serialize(entry));
  return serialize_table(table);
}

// Strings are their lengths, a checksum of those, and their bytes. Checksums take a length as 32 bits.
uint32_t add_length(uint32_t crc, uint64_t length) {
  return crc32c({reinterpret_cast<const char*>(&length), length >> 32 == 0 ? size_t{4} : size_t{8}}, crc);
}

uint32_t write_strings(const Tensor& value, DraftFile& file) {
  const std::span strings(value.data<std::string>(), value.size());
  std::string bytes;
  uint32_t crc = 0;
  for (const std::string& text : strings) {
    put_varint(bytes, text.size());
    crc = add_length(crc, text.size());
  }
  const size_t lengths_end = bytes.size();
  put_fixed(bytes, masked(crc));
  for (const std::string& text : strings) bytes += text;
  file.append(bytes);
  return crc32c(std::string_view(bytes).substr(lengths_end), crc);
}

uint32_t read_strings(std::string_view bytes, int64_t count, Tensor* destination,
                      const std::string& path) try {
  std::vector<uint64_t> lengths(count);
  uint32_t crc = 0;
  for (uint64_t& length : lengths) crc = add_length(crc, length = take_varint(bytes));
  crc = crc32c(bytes, crc);
  take_fixed<uint32_t>(bytes);
  for (int64_t i = 0; i < count; ++i) {
    const std::string_view text = take_bytes(bytes, lengths[i]);
    if (destination != nullptr) destination->data<std::string>()[i] = text;
  }
  return crc;
} catch (const Error&) {
  fail(Code::kDataLoss, "The lengths of the strings do not match their bytes in {}", path);
}

class BundleReader final : public CheckpointReader {
 public:
  explicit BundleReader(const std::string& prefix) : CheckpointReader(prefix), prefix_(prefix) {
    parse_table(prefix + ".index", [&] { index_ = read_index(prefix); });
    for (const auto& [key, stored] : index_.entries) {
      Entry& entry = entries_[key] = {stored.dtype, stored.shape, {}};
      if (stored.slices.empty()) entry.pieces.push_back({TensorSlice::all_of(stored.shape), key});
      for (const TensorSlice& slice : stored.slices) entry.pieces.push_back({slice, slice.key(key)});
    }
    // The index lists each slice like a tensor. Only being referred to sets it apart.
    for (const auto& [key, stored] : index_.entries) {
      for (const TensorSlice& slice : stored.slices) entries_.erase(slice.key(key));
    }
  }

 private:
  const InputFile& file_of(const IndexEntry& entry) const {
    const std::lock_guard lock(mutex_);
    return files_.try_emplace(entry.shard, data_path(prefix_, entry.shard, index_.shards)).first->second;
  }

  void check_size(const Piece& piece, DType dtype, const Shape& shape) const override {
    const auto found = index_.entries.find(piece.key);
    if (found == index_.entries.end()) fail(Code::kDataLoss, "The index lacks one of the slices");
    const IndexEntry& entry = found->second;
    const auto count = static_cast<uint64_t>(shape.size());
    const bool fits = dtype == DType::kString
                          ? count < entry.size
                          : entry.size % size_of(dtype) == 0 && entry.size / size_of(dtype) == count;
    if (!fits)
      fail(Code::kDataLoss, "Invalid size in bundle entry: {} bytes for type {} and shape {}", entry.size,
           dtype, shape);
    const InputFile& file = file_of(entry);
    if (file.size() < entry.offset + entry.size) refuse_lfs_pointer(file);
    file.check_range(entry.offset, entry.size);
  }

  void read_piece(const Piece& piece, DType dtype, const Shape& shape, Tensor* destination,
                  int threads) const override {
    const IndexEntry& entry = index_.entries.at(piece.key);
    const InputFile& file = file_of(entry);
    const auto read_part = [&](uint64_t offset, uint64_t count) {
      std::byte* part = destination != nullptr ? destination->data() + offset : thread_scratch(count);
      file.read(entry.offset + offset, count, part);
      return reinterpret_cast<const char*>(part);
    };
    const uint32_t crc = dtype == DType::kString ? read_strings(file.read(entry.offset, entry.size),
                                                                shape.size(), destination, file.path())
                                                 : crc32c_in_parts(entry.size, threads, read_part);
    if (masked(crc) != entry.checksum) {
      refuse_lfs_pointer(file);
      fail(Code::kDataLoss, "Checksum does not match: {} is damaged, or belongs to another index",
           file.path());
    }
    if (dtype == DType::kBool && destination != nullptr)
      convert(DType::kUInt8, destination->data(), dtype, destination->data(), shape.size());
  }

  const std::string prefix_;
  Index index_;
  mutable Mutex mutex_;
  mutable std::map<int, InputFile> files_;
};

// The slices of one tensor add up.
void add_entry(Index& index, const std::string& key, const IndexEntry& entry) {
  const auto [place, is_new] = index.entries.emplace(key, entry);
  if (is_new) return;
  IndexEntry& earlier = place->second;
  if (earlier.slices.empty() || entry.slices.empty() || earlier.shape != entry.shape ||
      earlier.dtype != entry.dtype)
    fail(Code::kInvalidArgument, "Adding duplicate key: {}", key.starts_with('\0') ? "a slice" : key);
  earlier.slices.insert(earlier.slices.end(), entry.slices.begin(), entry.slices.end());
}

int shards_at(const std::string& prefix) {
  try {
    return read_index(prefix).shards;
  } catch (const Error&) {
    return 0;  // There is no checkpoint to keep whole.
  }
}

void remove_data(const std::string& prefix, int shards) {
  std::error_code ignored;
  for (int shard = 0; shard < shards; ++shard)
    std::filesystem::remove(data_path(prefix, shard, shards), ignored);
}

// Gives the files second names, as shards of a checkpoint with one more. Some file systems cannot.
bool link_as_larger(std::span<const std::string> files, const std::string& prefix) {
  const int shards = static_cast<int>(files.size()) + 1;
  remove_data(prefix, shards);
  std::error_code error;
  for (int shard = 0; shard < shards - 1 && !error; ++shard)
    std::filesystem::create_hard_link(files[shard], data_path(prefix, shard, shards), error);
  return !error;
}

// Moving the index into place makes the checkpoint. But new data must not replace what the old index still
// refers to. The names of data files hold the number of shards, so a third index, which claims one more,
// stands in meanwhile.
void publish(const Index& index, std::span<const std::string> files, const std::string& prefix) {
  const std::string index_path = prefix + ".index";
  DraftFile draft(index_path);
  draft.append(serialize(index, index.shards));
  draft.close();
  int outdated = shards_at(prefix);
  if (outdated == index.shards && link_as_larger(files, prefix)) {
    try {
      write_file(index_path, serialize(index, ++outdated));
    } catch (const Error&) {
      remove_data(prefix, outdated);
      throw;
    }
  }
  for (int shard = 0; shard < index.shards; ++shard)
    move_file(files[shard], data_path(prefix, shard, index.shards));
  move_file(draft.path(), index_path);
  if (outdated != index.shards) remove_data(prefix, outdated);
}

}  // namespace

std::shared_ptr<const CheckpointReader> open_bundle(const std::string& prefix) {
  return std::make_shared<BundleReader>(prefix);
}

void write_bundle(const std::string& prefix, std::span<const SavedTensor> tensors, int threads) {
  DraftFile data(data_path(prefix, 0, 1));
  Index index;
  for (const auto& [name, value, whole, slice] : tensors) {
    IndexEntry entry{.dtype = value.dtype(), .shape = value.shape(), .offset = data.size()};
    if (value.dtype() == DType::kString) {
      entry.checksum = masked(write_strings(value, data));
    } else {
      const char* const bytes = value.data<char>();
      entry.checksum = masked(
          crc32c_in_parts(value.bytes(), threads, [&](uint64_t offset, uint64_t) { return bytes + offset; }));
      data.append({bytes, value.bytes()});
    }
    entry.size = data.size() - entry.offset;
    const bool is_whole = value.shape() == whole;
    add_entry(index, is_whole ? name : slice.key(name), entry);
    if (!is_whole) add_entry(index, name, {.dtype = value.dtype(), .shape = whole, .slices = {slice}});
  }
  data.close();
  publish(index, {&data.path(), 1}, prefix);
}

void merge_bundles(std::span<const std::string> parts, const std::string& prefix) {
  if (parts.empty()) fail(Code::kInvalidArgument, "At least one checkpoint is needed to merge");
  Index merged{0, {}};
  std::vector<std::string> files;
  for (const std::string& part : parts) {
    Index index = read_index(part);
    for (auto& [key, entry] : index.entries) {
      entry.shard += merged.shards;
      add_entry(merged, key, entry);
    }
    for (int shard = 0; shard < index.shards; ++shard) files.push_back(data_path(part, shard, index.shards));
    merged.shards += index.shards;
  }
  if (std::ranges::count(parts, prefix) > 0)
    fail(Code::kInvalidArgument, "Cannot merge {} into itself", prefix);
  publish(merged, files, prefix);
  std::error_code ignored;
  for (const std::string& part : parts) std::filesystem::remove(part + ".index", ignored);
}

}  // namespace tensorrill::core
