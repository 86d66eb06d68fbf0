#include "kernels/custom/contexts.h"

namespace tensorrill::core {
namespace {

// A guess, by which large inputs get a task of their own and Python lets go of the GIL.
constexpr double kCyclesPerElement = 10;
// A stateful op may wait for anything.
constexpr Cost kStatefulCost = {1e6};

int checked(int i, int count, std::string_view side) {
  if (i < 0 || i >= count) fail(Code::kOutOfRange, "The op asked for {} {}, but has {}", side, i, count);
  return i;
}

void check_dtype(const Tensor& tensor, DType asked, std::string_view side, int i) {
  if (tensor.dtype() == asked && (is_plain(asked) || asked == DType::kString)) return;
  fail(Code::kInvalidArgument, "The kernel asked for {} {} as {}, but it is {}", side, i, asked,
       tensor.dtype());
}

template <class Base>
class WithAttrs : public Base {
 public:
  explicit WithAttrs(const Attrs& attrs) : attrs_(attrs) {}

  tensorrill::Shape shape_attr(std::string_view name) const override {
    return to_public(attrs_.get<Shape>(name));
  }

 private:
  const void* find_attr(std::string_view name, const std::type_info& type) const override {
    const AttrValue* value = attrs_.find(name);
    if (value == nullptr) fail(Code::kNotFound, "No attr named '{}'", name);
    const void* held = std::visit(
        [&](const auto& each) -> const void* { return typeid(each) == type ? &each : nullptr; }, *value);
    if (held == nullptr)
      fail(Code::kInvalidArgument, "Attr '{}' is of kind {}, but was read as another", name, kind_of(*value));
    return held;
  }

  const Attrs& attrs_;
};

class ForRule final : public WithAttrs<ShapeContext> {
 public:
  explicit ForRule(InferContext& c) : WithAttrs(c.attrs()), c_(c) {}

  int num_inputs() const override { return c_.num_inputs(); }
  int num_outputs() const override { return c_.num_outputs(); }
  DType input_dtype(int i) const override { return c_.input_dtype(in(i)); }
  DType output_dtype(int i) const override { return c_.output_dtype(out(i)); }
  tensorrill::Shape input_shape(int i) const override { return to_public(c_.input_shape(in(i))); }

  std::optional<std::vector<int64_t>> input_ints(int i) const override {
    if (!is_integer(input_dtype(i))) fail(Code::kInvalidArgument, "Input {} is not of an integer type", i);
    const Tensor* value = c_.input_value(i);
    return value != nullptr ? std::optional(value->ints()) : std::nullopt;
  }

  void set_output_shape(int i, const tensorrill::Shape& shape) override {
    c_.set_output(out(i), from_public(shape));
  }

 private:
  int in(int i) const { return checked(i, num_inputs(), "input"); }
  int out(int i) const { return checked(i, num_outputs(), "output"); }

  InferContext& c_;
};

class ForKernel final : public WithAttrs<KernelContext> {
 public:
  // `shapes` are the outputs', as the rule gave them.
  ForKernel(const Attrs& attrs, std::span<const Shape> shapes, const StepContext& s)
      : WithAttrs(attrs), shapes_(shapes), s_(s) {
    for (const Shape& shape : shapes) is_allocated_.push_back(shape.is_defined());
  }

  int num_inputs() const override { return s_.num_inputs(); }
  int num_outputs() const override { return static_cast<int>(shapes_.size()); }
  DType input_dtype(int i) const override { return in(i).dtype(); }
  DType output_dtype(int i) const override { return out(i).dtype(); }
  std::span<const int64_t> input_dims(int i) const override { return in(i).shape().dims(); }

  std::span<const std::byte> input_bytes(int i, DType dtype) const override {
    check_dtype(in(i), dtype, "input", i);
    return {in(i).data(), in(i).bytes()};
  }

  std::span<std::byte> output_bytes(int i, DType dtype) override {
    check_dtype(out(i), dtype, "output", i);
    check_allocated(i);
    return {out(i).data(), out(i).bytes()};
  }

  void allocate_output(int i, const tensorrill::Shape& wanted) override {
    const Shape shape = from_public(wanted);
    if (!compatible(shape, shapes_[checked(i, num_outputs(), "output")]))
      fail(Code::kInvalidArgument, "Output {} has shape {}, but its rule gave {}", i, shape, shapes_[i]);
    if (!shapes_[i].is_defined()) s_.allocate_output(i, shape);
    is_allocated_[i] = true;
  }

  void parallel_for(int64_t count, double cycles_per_item,
                    const std::function<void(int64_t, int64_t)>& body) const override {
    if (count > 0) s_.parallel_for(count, Cost::per_item(cycles_per_item), body);
  }

  void check_allocated(int i) const {
    if (!is_allocated_[i])
      fail(Code::kInternal, "The kernel must call allocate_output for output {}, of shape {}", i, shapes_[i]);
  }

 private:
  const Tensor& in(int i) const { return s_.input_tensor(checked(i, num_inputs(), "input")); }
  Tensor& out(int i) const { return s_.output_tensor(checked(i, num_outputs(), "output")); }

  std::span<const Shape> shapes_;
  const StepContext& s_;
  SmallVector<bool, 16> is_allocated_;
};

}  // namespace

void infer_custom(InferContext& c) {
  const auto& rule = c.op().def.custom->shape_rule;
  ForRule context(c);
  if (rule) call_host_code([&] { rule(context); });
}

Step prepare_custom(PrepareContext& c) {
  const CustomOp& op = *c.op().def.custom;
  std::vector<Shape> shapes;
  double elements = 0;
  for (int i = 0; i < c.num_inputs(); ++i) elements += static_cast<double>(c.input_shape(i).size());
  for (int i = 0; i < c.num_outputs(); ++i) {
    shapes.push_back(c.output_shape(i));
    if (shapes[i].is_defined()) elements += static_cast<double>(shapes[i].size());
  }
  c.set_cost(op.is_stateful ? kStatefulCost : Cost{kCyclesPerElement * (elements + 1)});
  return [&op, attrs = c.attrs(), shapes](const StepContext& s) {
    ForKernel context(attrs, shapes, s);
    call_host_code([&] { op.kernel(context); });
    for (int i = 0; i < context.num_outputs(); ++i) context.check_allocated(i);
  };
}

void call_host_code(FunctionRef<void()> body) {
  try {
    body();
  } catch (const Error&) {
    throw;
  } catch (const ValueNotKnownYet&) {
    throw;
  } catch (const tensorrill::Error& error) {
    throw Error(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    throw Error(Code::kResourceExhausted, "OOM in the host's code");
  } catch (const std::exception& error) {
    throw Error(Code::kUnknown, error.what());
  } catch (...) {
    throw Error(Code::kUnknown, "The host's code threw something that is no std::exception");
  }
}

tensorrill::Shape to_public(const Shape& shape) {
  return shape.has_rank() ? tensorrill::Shape(shape.dims()) : tensorrill::Shape::unknown();
}

Shape from_public(const tensorrill::Shape& shape) {
  if (shape.rank() < 0) return Shape::unknown();
  Shape own = Dims(shape.dims().begin(), shape.dims().end());
  own.validate();
  return own;
}

}  // namespace tensorrill::core
