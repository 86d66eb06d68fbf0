// Kernels on checkpoints and other files.

#include "base/file.h"

#include <algorithm>
#include <filesystem>

#include "device/kernel.h"
#include "device/variable.h"
#include "formats/checkpoint.h"

namespace tensorrill::core {
namespace {

// A disk may keep a step waiting, so other threads and the host should get on meanwhile.
constexpr Cost kFileCost = {1e6};

const std::string& path_of(const StepContext& s) { return *s.input<std::string>(0); }

std::vector<SavedTensor> tensors_to_save(const StepContext& s, int first) {
  std::vector<SavedTensor> tensors;
  for (int i = 0; first + i < s.num_inputs(); ++i) {
    const std::string spec = first > 2 ? s.input<std::string>(2)[i] : "";
    tensors.emplace_back(s.input<std::string>(1)[i], spec, s.input_tensor(first + i));
  }
  return tensors;
}

Step prepare_save(PrepareContext& c) {
  c.set_cost(kFileCost);
  return [is_v2 = c.op().name == "SaveV2",
          first = static_cast<int>(c.op().inputs.size()) - 1](const StepContext& s) {
    const std::vector<SavedTensor> tensors = tensors_to_save(s, first);
    is_v2 ? write_bundle(path_of(s), tensors, s.threads()) : write_saved_slices(path_of(s), tensors);
  };
}

Step prepare_merge(PrepareContext& c) {
  c.set_cost(kFileCost);
  return [removes_folders = c.attr<bool>("delete_old_dirs"),
          allows_missing = c.attr<bool>("allow_missing_files")](const StepContext& s) {
    std::vector<std::string> parts;
    std::ranges::copy_if(
        s.input_span<std::string>(0), std::back_inserter(parts),
        [&](const std::string& part) { return !allows_missing || file_exists(part + ".index"); });
    merge_bundles(parts, *s.input<std::string>(1));
    std::error_code not_empty;
    for (const std::filesystem::path part : parts) {
      if (removes_folders && !std::filesystem::is_symlink(part.parent_path(), not_empty))
        std::filesystem::remove(part.parent_path(), not_empty);
    }
  };
}

// One tensor to restore. It is either read, or else checked and left in its file.
struct Restored final : Payload {
  std::shared_ptr<const CheckpointReader> reader;
  std::string name;
  TensorSlice slice;
  Shape shape;
  Tensor value;
};

class Restorer {
 public:
  explicit Restorer(const PrepareContext& c)
      : dtypes_(c.attr_or("dtypes", std::vector{c.attr_or("dt", DType::kInvalid)})),
        shapes_(c.attr_or("shapes", std::vector(dtypes_.size(), Shape::unknown()))),
        variables_(c.attr_or("variables", std::vector(dtypes_.size(), Tensor(DType::kResource, {})))) {}

  void operator()(const StepContext& s) const {
    const std::shared_ptr<const CheckpointReader> reader = CheckpointReader::open(path_of(s));
    std::vector<std::unique_ptr<Restored>> all;
    all.reserve(dtypes_.size());
    for (int i = 0; i < std::ssize(dtypes_); ++i) all.push_back(locate(s, i, reader));
    s.parallel_for(std::ssize(all), kFileCost, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) fetch(*all[i], *variables_[i].data<Variable*>(), s.threads());
    });
    for (int i = 0; i < std::ssize(all); ++i) {
      const bool is_joined = *variables_[i].data<Variable*>() != nullptr;
      s.output_tensor(i) =
          is_joined ? Tensor::handle_to(std::move(all[i]), DType::kVariant, {}) : all[i]->value;
    }
  }

 private:
  std::unique_ptr<Restored> locate(const StepContext& s, int i,
                                   std::shared_ptr<const CheckpointReader> reader) const {
    auto restored = std::make_unique<Restored>();
    const std::string& name = restored->name = s.input<std::string>(1)[i];
    const CheckpointReader::Entry& entry = reader->at(name);
    const auto refuse = [&](const std::string& why) {
      fail(Code::kInvalidArgument, "{}; while restoring tensor {} of checkpoint {}", why, name, path_of(s));
    };
    if (entry.dtype != dtypes_[i])
      refuse(format("tensor_name = {}; expected dtype {} does not equal original dtype {}", name, dtypes_[i],
                    entry.dtype));
    const std::optional<SliceSpec> spec =
        SliceSpec::parse(s.num_inputs() > 2 ? s.input<std::string>(2)[i] : "");
    if (spec && spec->whole != entry.shape) {
      refuse(format("Shape in shape_and_slice spec {} does not match the shape stored in checkpoint: {}",
                    spec->whole, entry.shape));
    }
    restored->slice = spec ? spec->slice : TensorSlice::all_of(entry.shape);
    restored->shape = restored->slice.shape_in(entry.shape);
    if (!compatible(shapes_[i], restored->shape)) {
      refuse(format("Assign requires shapes of both tensors to match. lhs shape= {} rhs shape= {}",
                    shapes_[i], restored->shape));
    }
    restored->reader = std::move(reader);
    return restored;
  }

  // No variable may change before all is known to be sound. A large one is not held twice meanwhile: its
  // bytes are read once for their checksum, and later again into the variable.
  static void fetch(Restored& restored, const Variable* variable, int threads) {
    if (variable != nullptr && variable->is_initialized() && restored.shape.size() > kHeldElements) {
      restored.reader->verify(restored.name, restored.slice, threads);
    } else {
      restored.value = restored.reader->read(restored.name, restored.slice, threads);
    }
  }

  static constexpr int64_t kHeldElements = 4096;

  std::vector<DType> dtypes_;
  std::vector<Shape> shapes_;
  std::vector<Tensor> variables_;
};

Step prepare_restore(PrepareContext& c) {
  c.set_cost(kFileCost);
  return Restorer(c);
}

Step prepare_assign_restored(PrepareContext& c) {
  c.set_cost(kFileCost);
  return [](const StepContext& s) {
    Variable& variable = Variable::from_handle(s.input_tensor(0));
    const auto& restored = dynamic_cast<const Restored&>(*s.input_tensor(1).payload());
    if (restored.value) return variable.assign(restored.value, /*keep_shape=*/false);
    variable.overwrite(restored.shape, [&](Tensor& elements) {
      restored.reader->read_into(restored.name, restored.slice, elements, s.threads());
    });
  };
}

Step prepare_sharded_name(PrepareContext&) {
  return [](const StepContext& s) {
    const int last = s.num_inputs() - 1;
    const auto shard = last > 1 ? std::optional(*s.input<int32_t>(1)) : std::nullopt;
    *s.output<std::string>(0) = path_of(s) + shard_suffix(shard, *s.input<int32_t>(last));
  };
}

Step prepare_read_file(PrepareContext& c) {
  c.set_cost(kFileCost);
  return [](const StepContext& s) { *s.output<std::string>(0) = read_file(path_of(s)); };
}

Step prepare_write_file(PrepareContext& c) {
  c.set_cost(kFileCost);
  return [](const StepContext& s) { write_file(path_of(s), *s.input<std::string>(1)); };
}

Step prepare_matching_files(PrepareContext& c) {
  c.set_cost(kFileCost);
  return [](const StepContext& s) {
    std::vector<std::string> paths;
    for (const std::string& pattern : s.input_span<std::string>(0))
      std::ranges::move(matching_files(pattern), std::back_inserter(paths));
    std::ranges::sort(paths);
    std::ranges::move(paths, s.allocate_output<std::string>(0, {std::ssize(paths)}));
  };
}

}  // namespace

void add_file_kernels(KernelTable& table) {
  table.add({"SaveV2", "Save", "SaveSlices"}, prepare_save);
  table.add("MergeV2Checkpoints", prepare_merge);
  table.add({"RestoreV2", "Restore", "RestoreSlice", "_RestoreVariables"}, prepare_restore);
  table.add("_AssignRestored", prepare_assign_restored);
  table.add({"ShardedFilename", "ShardedFilespec"}, prepare_sharded_name);
  table.add("ReadFile", prepare_read_file);
  table.add("WriteFile", prepare_write_file);
  table.add("MatchingFiles", prepare_matching_files);
}

}  // namespace tensorrill::core
