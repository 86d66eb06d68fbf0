#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "formats/tensor_slice.h"

// Checkpoints of both formats: V2 in bundle.cpp, and V1 in saved_slices.cpp.
namespace tensorrill::core {

// Every error names the file, and the tensor if there is one. Several threads may read at once.
class CheckpointReader {
 public:
  struct Piece {
    TensorSlice slice;
    std::string key;
    int file = 0;
  };
  struct Entry {
    DType dtype = DType::kInvalid;
    Shape shape;
    std::vector<Piece> pieces;
  };
  using Entries = std::map<std::string, Entry, std::less<>>;

  // `path` is the prefix of a V2 checkpoint, or else a V1 checkpoint's file or a pattern for its shards.
  static std::shared_ptr<const CheckpointReader> open(const std::string& path);
  virtual ~CheckpointReader() = default;

  const Entries& entries() const { return entries_; }
  const Entry& at(std::string_view name) const;

  // These take a slice that lies within the tensor.
  Tensor read(std::string_view name, const TensorSlice& slice, int threads) const;
  // `destination` has the slice's shape and dtype. A failure may leave it half written, so `verify` first.
  void read_into(std::string_view name, const TensorSlice& slice, Tensor& destination, int threads) const;
  // Fails if `read` would, but keeps nothing in memory.
  void verify(std::string_view name, const TensorSlice& slice, int threads) const;

 protected:
  explicit CheckpointReader(std::string path) : path_(std::move(path)) {}
  // Runs `parse`, and reports whatever is wrong with the table's contents as kDataLoss.
  static void parse_table(const std::string& path, FunctionRef<void()> parse);

  Entries entries_;

 private:
  // Fails unless the files are large enough to hold the piece.
  virtual void check_size(const Piece& piece, DType dtype, const Shape& shape) const = 0;
  // Without a destination, only checks it.
  virtual void read_piece(const Piece& piece, DType dtype, const Shape& shape, Tensor* destination,
                          int threads) const = 0;

  void for_each_piece(std::string_view name, const TensorSlice& slice,
                      FunctionRef<void(const Piece&, DType, const Shape&)> visit) const;

  std::string path_;
};

struct SavedTensor {
  // Fails unless `value` can be saved, and has the shape that `spec`, as for `SliceSpec::parse`, asks for.
  SavedTensor(std::string name, std::string_view spec, Tensor value);

  std::string name;
  Tensor value;
  Shape whole;
  TensorSlice slice;
};

std::shared_ptr<const CheckpointReader> open_bundle(const std::string& prefix);
// Whenever these two stop, `prefix` names a whole checkpoint: the old one or the new.
void write_bundle(const std::string& prefix, std::span<const SavedTensor> tensors, int threads);
void merge_bundles(std::span<const std::string> parts, const std::string& prefix);

std::shared_ptr<const CheckpointReader> open_saved_slices(const std::string& pattern);
void write_saved_slices(const std::string& path, std::span<const SavedTensor> tensors);

// "-00001-of-00004". Without a shard, a pattern for all of them.
std::string shard_suffix(std::optional<int> shard, int shards);

}  // namespace tensorrill::core
