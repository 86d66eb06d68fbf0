#include "formats/checkpoint.h"

#include <algorithm>

#include "base/file.h"

namespace tensorrill::core {
namespace {

std::string five_digits(int number) {
  const std::string digits = to_text(number);
  return std::string(5 - std::min<size_t>(digits.size(), 5), '0') + digits;
}

}  // namespace

std::shared_ptr<const CheckpointReader> CheckpointReader::open(const std::string& path) {
  return file_exists(path + ".index") ? open_bundle(path) : open_saved_slices(path);
}

void CheckpointReader::parse_table(const std::string& path, FunctionRef<void()> parse) {
  try {
    parse();
  } catch (const Error& error) {
    const bool is_damage = error.code() == Code::kInvalidArgument || error.code() == Code::kOutOfRange;
    fail(is_damage ? Code::kDataLoss : error.code(), "Unable to open table file {}: {}", path,
         error.message());
  }
}

const CheckpointReader::Entry& CheckpointReader::at(std::string_view name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) fail(Code::kNotFound, "Key {} not found in checkpoint {}", name, path_);
  return found->second;
}

void CheckpointReader::for_each_piece(std::string_view name, const TensorSlice& slice,
                                      FunctionRef<void(const Piece&, DType, const Shape&)> visit) const {
  const Entry& entry = at(name);
  try {
    if (!is_plain(entry.dtype) && entry.dtype != DType::kString)
      fail(Code::kUnimplemented, "A tensor of type {} cannot be read", entry.dtype);
    std::vector<const Piece*> needed;
    int64_t missing = slice.shape_in(entry.shape).size();
    for (const Piece& piece : entry.pieces) {
      const int64_t shared = overlap(entry.shape, piece.slice, slice);
      if (shared == 0) continue;
      for (const Piece* other : needed) {
        if (overlap(entry.shape, piece.slice, other->slice) > 0) fail(Code::kDataLoss, "Its slices overlap");
      }
      missing -= shared;
      needed.push_back(&piece);
    }
    if (missing != 0) fail(Code::kInvalidArgument, "Does not have sufficient slices for partitioned tensor");
    for (const Piece* piece : needed) visit(*piece, entry.dtype, piece->slice.shape_in(entry.shape));
  } catch (const Error& error) {
    fail(error.code(), "{}; while reading tensor {} of checkpoint {}", error.message(), name, path_);
  }
}

Tensor CheckpointReader::read(std::string_view name, const TensorSlice& slice, int threads) const {
  for_each_piece(name, slice, [&](const Piece& piece, DType dtype, const Shape& shape) {
    check_size(piece, dtype, shape);
  });
  Tensor value(at(name).dtype, slice.shape_in(at(name).shape));
  read_into(name, slice, value, threads);
  return value;
}

void CheckpointReader::read_into(std::string_view name, const TensorSlice& slice, Tensor& destination,
                                 int threads) const {
  for_each_piece(name, slice, [&](const Piece& piece, DType dtype, const Shape& shape) {
    if (shape == destination.shape() && piece.slice.starts == slice.starts)
      return read_piece(piece, dtype, shape, &destination, threads);
    Tensor part(dtype, shape);
    read_piece(piece, dtype, shape, &part, threads);
    copy_overlap(at(name).shape, piece.slice, part, slice, destination);
  });
}

void CheckpointReader::verify(std::string_view name, const TensorSlice& slice, int threads) const {
  for_each_piece(name, slice, [&](const Piece& piece, DType dtype, const Shape& shape) {
    check_size(piece, dtype, shape);
    read_piece(piece, dtype, shape, nullptr, threads);
  });
}

SavedTensor::SavedTensor(std::string name, std::string_view spec, Tensor value)
    : name(std::move(name)),
      value(std::move(value)),
      whole(this->value.shape()),
      slice(TensorSlice::all_of(whole)) {
  const DType dtype = this->value.dtype();
  if (this->name.empty()) fail(Code::kInvalidArgument, "A tensor cannot be saved under an empty name");
  if (!is_plain(dtype) && dtype != DType::kString)
    fail(Code::kUnimplemented, "Tensor {} of type {} cannot be saved", this->name, dtype);
  const std::optional<SliceSpec> parsed = SliceSpec::parse(spec);
  if (!parsed) return;
  if (parsed->slice.shape_in(parsed->whole) != whole) {
    fail(Code::kInvalidArgument,
         "Slice in shape_and_slice specification does not match the shape of the tensor to save: '{}', but "
         "{} is {}",
         spec, this->name, whole);
  }
  whole = parsed->whole;
  slice = parsed->slice;
}

std::string shard_suffix(std::optional<int> shard, int shards) {
  return format("-{}-of-{}", shard ? five_digits(*shard) : "?????", five_digits(shards));
}

}  // namespace tensorrill::core
