// Kernels on TensorArrays and stacks.

#include <algorithm>
#include <mutex>

#include "device/kernel.h"
#include "kernels/cpu/tensor_array.h"

namespace tensorrill::core {
namespace {

// The step that calls `use(s, array)` under the lock of the container that is input 0.
template <class Use>
Step on_array(const Use& use) {
  return [use](const StepContext& s) {
    TensorArray& array = TensorArray::from_handle(s.input_tensor(0));
    const std::lock_guard lock(array.mutex);
    use(s, array);
  };
}

void pass_flow(PrepareContext& c, int output) { c.view_input(c.num_inputs() - 1, output); }

std::span<const int32_t> indices_of(const StepContext& s) { return s.input_span<int32_t>(1); }

Step prepare_array(PrepareContext& c) {
  c.provide_output(0);
  const TensorArray::Options options = {.dtype = c.attr<DType>("dtype"),
                                        .element_shape = c.attr<Shape>("element_shape"),
                                        .grows = c.attr<bool>("dynamic_size"),
                                        .clears_after_read = c.attr<bool>("clear_after_read"),
                                        .has_identical_shapes = c.attr<bool>("identical_element_shapes")};
  return [options](const StepContext& s) {
    const int32_t size = *s.input<int32_t>(0);
    if (size < 0) fail(Code::kInvalidArgument, "Size should be >= 0, but is {}", size);
    s.output_tensor(0) =
        Tensor::handle_to(std::make_unique<TensorArray>(options, size), DType::kResource, {2});
    *s.output<float>(1) = 0;
  };
}

Step prepare_gradient_array(PrepareContext& c) {
  c.provide_output(0);
  pass_flow(c, 1);
  return on_array([source = c.attr<std::string>("source")](const StepContext& s, TensorArray& array) {
    s.output_tensor(0) = array.gradient(source);
  });
}

Step prepare_write(PrepareContext& c) {
  pass_flow(c, 0);
  return on_array([](const StepContext& s, TensorArray& array) {
    array.write(*s.input<int32_t>(1), array.keep(s.input_tensor(2)));
  });
}

Step prepare_read(PrepareContext& c) {
  c.provide_output(0);
  c.set_cost({100});
  return on_array([dtype = c.output_dtype(0)](const StepContext& s, TensorArray& array) {
    s.output_tensor(0) = array.read(*s.input<int32_t>(1), dtype);
  });
}

// Sets output 0 to the elements of `parts`, one after another.
void output_joined(const StepContext& s, std::span<const Tensor> parts, const Shape& shape) {
  std::byte* out = s.allocate_output(0, shape);
  for (const Tensor& part : parts) {
    copy_elements(part.dtype(), part.data(), out, part.size());
    out += part.bytes();
  }
}

Shape shape_when_empty(const Shape& shape) {
  if (shape.is_defined()) return shape;
  fail(Code::kUnimplemented,
       "Tensor array has size zero, but element shape {} is not fully defined. Only then can it be stacked.",
       shape);
}

Step prepare_gather(PrepareContext& c) {
  c.provide_output(0);
  return on_array([dtype = c.output_dtype(0), declared = c.attr<Shape>("element_shape")](const StepContext& s,
                                                                                         TensorArray& array) {
    array.refine_element_shape(declared);
    std::vector<Tensor> parts;
    for (const int32_t index : indices_of(s)) {
      parts.push_back(array.read(index, dtype));
      if (parts.back().shape() == parts[0].shape()) continue;
      fail(Code::kInvalidArgument,
           "TensorArray has inconsistent shapes. Index {} has shape: {} but index {} has: {}",
           indices_of(s)[0], parts[0].shape(), index, parts.back().shape());
    }
    const Shape element = parts.empty() ? shape_when_empty(array.options().element_shape) : parts[0].shape();
    output_joined(s, parts, concatenate({std::ssize(parts)}, element));
  });
}

Step prepare_scatter(PrepareContext& c) {
  pass_flow(c, 0);
  return on_array([row = c.input_shape(2).slice(1)](const StepContext& s, TensorArray& array) {
    const Tensor rows = array.keep(s.input_tensor(2));
    size_t offset = 0;
    for (const int32_t index : indices_of(s)) {
      array.write(index, rows.view(row, offset));
      offset += row.size() * size_of(rows.dtype());
    }
  });
}

Step prepare_concat(PrepareContext& c) {
  c.provide_output(0);
  return on_array([dtype = c.output_dtype(0), declared = c.attr<Shape>("element_shape_except0")](
                      const StepContext& s, TensorArray& array) {
    std::vector<Tensor> parts;
    Shape rest = declared;
    int64_t rows = 0;
    for (int64_t i = 0; i < array.size(); ++i) {
      const Shape& shape = parts.emplace_back(array.read(i, dtype)).shape();
      if (shape.rank() == 0)
        fail(Code::kInvalidArgument, "Concat saw a scalar shape at index {} but requires at least vectors.",
             i);
      if (!compatible(rest, shape.slice(1))) {
        fail(Code::kInvalidArgument,
             "TensorArray has inconsistent shapes. Index {} has shape {}, but rows are {}", i, shape, rest);
      }
      rest = shape.slice(1);
      rows += shape[0];
    }
    output_joined(s, parts, concatenate({rows}, shape_when_empty(rest)));
    std::ranges::transform(parts, s.allocate_output<int64_t>(1, {std::ssize(parts)}),
                           [](const Tensor& part) { return part.shape()[0]; });
  });
}

Step prepare_split(PrepareContext& c) {
  pass_flow(c, 0);
  return on_array([](const StepContext& s, TensorArray& array) {
    const std::vector<int64_t> lengths = s.input_tensor(2).ints();
    const Tensor whole = array.keep(s.input_tensor(1));
    int64_t left = whole.shape()[0];
    for (const int64_t length : lengths) left = length < 0 || left < 0 ? -1 : left - length;
    if (left != 0) {
      fail(Code::kInvalidArgument,
           "Expected sum of lengths to be equal to values.shape[0], but they are [{}] and {}",
           join(lengths, ","), whole.shape()[0]);
    }
    if (array.size() != std::ssize(lengths) &&
        !(array.options().grows && array.size() < std::ssize(lengths))) {
      fail(Code::kInvalidArgument, "TensorArray's size is not equal to the size of lengths ({} vs. {})",
           array.size(), lengths.size());
    }
    size_t offset = 0;
    for (int64_t i = 0; i < std::ssize(lengths); ++i) {
      const Tensor part = whole.view(concatenate({lengths[i]}, whole.shape().slice(1)), offset);
      offset += part.bytes();
      array.write(i, part);
    }
  });
}

Step prepare_size(PrepareContext&) {
  return on_array([](const StepContext& s, TensorArray& array) {
    *s.output<int32_t>(0) = static_cast<int32_t>(array.size());
  });
}

Step prepare_close(PrepareContext&) {
  return on_array([](const StepContext&, TensorArray& array) { array.close(); });
}

Step prepare_stack(PrepareContext& c) {
  c.provide_output(0);
  const TensorArray::Options options = {.dtype = c.attr<DType>("elem_type"), .grows = true};
  return [options, dtype = c.output_dtype(0)](const StepContext& s) {
    const int32_t limit = s.num_inputs() > 0 ? *s.input<int32_t>(0) : -1;
    s.output_tensor(0) = Tensor::handle_to(std::make_unique<TensorArray>(options, limit), dtype, {2});
  };
}

Step prepare_push(PrepareContext& c) {
  c.view_input(1, 0);
  return on_array([](const StepContext& s, TensorArray& stack) { stack.push(s.input_tensor(1)); });
}

Step prepare_pop(PrepareContext& c) {
  c.provide_output(0);
  c.set_cost({100});
  return on_array([dtype = c.output_dtype(0)](const StepContext& s, TensorArray& stack) {
    s.output_tensor(0) = stack.pop(dtype);
  });
}

}  // namespace

void add_container_kernels(KernelTable& table) {
  table.add("TensorArrayV3", prepare_array);
  table.add("TensorArrayGradV3", prepare_gradient_array);
  table.add("TensorArrayWriteV3", prepare_write);
  table.add("TensorArrayReadV3", prepare_read);
  table.add("TensorArrayGatherV3", prepare_gather);
  table.add("TensorArrayScatterV3", prepare_scatter);
  table.add("TensorArrayConcatV3", prepare_concat);
  table.add("TensorArraySplitV3", prepare_split);
  table.add("TensorArraySizeV3", prepare_size);
  table.add({"TensorArrayCloseV3", "StackCloseV2", "StackClose"}, prepare_close);
  table.add({"StackV2", "Stack"}, prepare_stack);
  table.add({"StackPushV2", "StackPush"}, prepare_push);
  table.add({"StackPopV2", "StackPop"}, prepare_pop);
}

}  // namespace tensorrill::core
