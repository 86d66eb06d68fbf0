// V1 checkpoints: tables whose first entry lists the tensors, and whose others each hold a slice's values.

#include <deque>

#include "formats/checkpoint.h"
#include "formats/table.h"
#include "formats/tensor_proto.h"

namespace tensorrill::core {
namespace {

namespace saved_field {
constexpr int kMeta = 1, kData = 2, kTensor = 1, kVersions = 2, kProducer = 1;
}
namespace meta_field {
constexpr int kName = 1, kShape = 2, kDType = 3, kSlice = 4;
}
namespace data_field {
constexpr int kName = 1, kSlice = 2, kValues = 3;
}

// TensorFlow reads no larger message.
constexpr int64_t kMaxMessageBytes = (int64_t{1} << 31) - 1024;

class SavedSlicesReader final : public CheckpointReader {
 public:
  explicit SavedSlicesReader(const std::string& pattern) : CheckpointReader(pattern) {
    for (const std::string& path : matching_files(pattern)) {
      parse_table(path, [&] {
        const std::string first = tables_.emplace_back(path).find("").value_or("");
        const Field meta = find_field(first, saved_field::kMeta);
        if (meta.type != WireType::kBytes)
          fail(Code::kDataLoss, "it is no V1 checkpoint. For a V2 one, give the prefix without '.index'");
        for_each_field(meta.bytes, [&](const Field& field) {
          if (field.number == saved_field::kTensor) add_tensor(field.bytes);
        });
      });
    }
    if (!tables_.empty()) return;
    fail(Code::kNotFound,
         "Unsuccessful TensorSliceReader constructor: Failed to find any matching files for {}", pattern);
  }

 private:
  void add_tensor(std::string_view meta) {
    const std::string name(find_field(meta, meta_field::kName).bytes);
    const Entry described = {dtype_from_number(find_field(meta, meta_field::kDType).as_int()),
                             parse_shape(find_field(meta, meta_field::kShape).bytes),
                             {}};
    Entry& entry = entries_.try_emplace(name, described).first->second;
    if (!entry.shape.is_defined() || entry.shape != described.shape || entry.dtype != described.dtype)
      fail(Code::kDataLoss, "tensor {} has no one shape and type", name);
    for_each_field(meta, [&](const Field& field) {
      if (field.number != meta_field::kSlice) return;
      const TensorSlice slice = TensorSlice::parse(field.bytes, entry.shape);
      entry.pieces.push_back({slice, slice.key(name), static_cast<int>(tables_.size()) - 1});
    });
  }

  // A value takes at least a byte, and compression saves less than this factor.
  void check_size(const Piece& piece, DType, const Shape& shape) const override {
    constexpr uint64_t kMaxCompression = 32;
    if (shape.size() / kMaxCompression > tables_[piece.file].file().size())
      fail(Code::kDataLoss, "The file is too small for a tensor of shape {}", shape);
  }

  void read_piece(const Piece& piece, DType dtype, const Shape& shape, Tensor* destination,
                  int) const override {
    const TableReader& table = tables_[piece.file];
    Tensor value = destination != nullptr ? *destination : Tensor(dtype, shape);
    parse_table(table.file().path(), [&] {
      const std::string saved = table.find(piece.key).value_or("");
      const std::string_view data = find_field(saved, saved_field::kData).bytes;
      if (parse_value_list(find_field(data, data_field::kValues).bytes, value) < value.size())
        fail(Code::kDataLoss, "it has too few values for shape {}", shape);
    });
  }

  std::deque<TableReader> tables_;
};

}  // namespace

std::shared_ptr<const CheckpointReader> open_saved_slices(const std::string& pattern) {
  return std::make_shared<SavedSlicesReader>(pattern);
}

void write_saved_slices(const std::string& path, std::span<const SavedTensor> tensors) {
  TableEntries table;
  std::map<std::string, MessageWriter> described;
  for (const auto& [name, value, whole, slice] : tensors) {
    const auto [meta, is_new] = described.try_emplace(name);
    if (is_new) {
      meta->second.add_bytes(meta_field::kName, name).add_message(meta_field::kShape, serialize(whole));
      meta->second.add_int(meta_field::kDType, static_cast<int>(value.dtype()));
    }
    meta->second.add_message(meta_field::kSlice, slice.serialize());
    MessageWriter data;
    data.add_bytes(data_field::kName, name).add_message(data_field::kSlice, slice.serialize());
    data.add_message(data_field::kValues, serialize_value_list(value));
    const auto [entry, is_first] =
        table.emplace(slice.key(name), MessageWriter().add_message(saved_field::kData, data).take());
    if (!is_first) fail(Code::kInvalidArgument, "Adding duplicate key: {}", name);
    if (std::ssize(entry->second) > kMaxMessageBytes)
      fail(Code::kInvalidArgument, "Tensor slice is too large to serialize: {} needs the V2 format", name);
  }
  MessageWriter meta;
  for (const auto& [name, tensor] : described) meta.add_message(saved_field::kTensor, tensor);
  meta.add_message(saved_field::kVersions, MessageWriter().add_int(saved_field::kProducer, 1));
  table[""] = MessageWriter().add_message(saved_field::kMeta, meta).take();
  write_file(path, serialize_table(table));
}

}  // namespace tensorrill::core
