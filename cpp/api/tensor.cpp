#include "tensorrill/tensor.h"

#include "api/access.h"
#include "api/boundary.h"

namespace tensorrill {
namespace {

using detail::Access;

static_assert(sizeof(core::Tensor) <= sizeof(Tensor) && alignof(core::Tensor) <= alignof(Tensor));

core::Shape checked_shape(DType dtype, List<int64_t> dims) {
  if (dtype != DType::kString && element_size(dtype) == 0)
    core::fail(Code::kInvalidArgument, "A Tensor holds numbers, bools or strings, not dtype number {}",
               static_cast<int>(dtype));
  core::Shape shape = core::Dims(dims.begin(), dims.end());
  if (!shape.is_defined()) core::fail(Code::kInvalidArgument, "Shape {} is not fully defined", shape);
  shape.validate();
  return shape;
}

size_t alignment_of(DType dtype) {
  if (dtype == DType::kString) return alignof(std::string);
  return core::size_of(dtype) / (core::is_complex(dtype) ? 2 : 1);
}

}  // namespace

size_t element_size(DType dtype) noexcept {
  return static_cast<int>(dtype) < core::kDTypeCount && core::is_plain(dtype) ? core::size_of(dtype) : 0;
}

Tensor::Tensor() noexcept { new (state_) core::Tensor(); }
Tensor::Tensor(const Tensor& other) { new (state_) core::Tensor(Access::core_of(other)); }
Tensor::Tensor(Tensor&& other) noexcept {
  new (state_) core::Tensor(std::exchange(Access::core_of(other), {}));
}
Tensor::~Tensor() { std::destroy_at(&Access::core_of(*this)); }

Tensor& Tensor::operator=(const Tensor& other) {
  if (this != &other) Access::core_of(*this) = Access::core_of(other);
  return *this;
}

Tensor& Tensor::operator=(Tensor&& other) noexcept {
  Access::core_of(*this) = std::exchange(Access::core_of(other), {});
  return *this;
}

Tensor Tensor::zeros(DType dtype, List<int64_t> dims) {
  return guarded([&] { return Access::wrap(core::Tensor::zeros(dtype, checked_shape(dtype, dims))); });
}

Tensor Tensor::borrow(DType dtype, List<int64_t> dims, std::span<const std::byte> bytes) {
  return guarded([&] {
    core::Shape shape = checked_shape(dtype, dims);
    size_t needed = 0;
    if (__builtin_mul_overflow(shape.size(), core::size_of(dtype), &needed) || needed != bytes.size()) {
      core::fail(Code::kInvalidArgument, "Shape {} has {} elements, but {} were given", shape, shape.size(),
                 static_cast<double>(bytes.size()) / static_cast<double>(core::size_of(dtype)));
    }
    if ((reinterpret_cast<uintptr_t>(bytes.data()) & (alignment_of(dtype) - 1)) != 0)
      core::fail(Code::kInvalidArgument, "The elements are not aligned for {}", dtype);
    return Access::wrap(core::Tensor::borrow(dtype, std::move(shape), bytes.data()));
  });
}

DType Tensor::dtype() const noexcept { return Access::core_of(*this).dtype(); }
std::span<const int64_t> Tensor::dims() const noexcept { return Access::core_of(*this).shape().dims(); }
int64_t Tensor::size() const noexcept { return Access::core_of(*this) ? Access::core_of(*this).size() : 0; }

std::span<const std::byte> Tensor::bytes() const {
  if (dtype() == DType::kString) refuse(Code::kInvalidArgument, "Strings do not lie in one run of bytes");
  return {Access::core_of(*this).data(), Access::core_of(*this).bytes()};
}

std::span<std::byte> Tensor::mutable_bytes() {
  return {static_cast<std::byte*>(mutable_data_as(dtype())), bytes().size()};
}

Tensor Tensor::clone() const {
  if (!Access::core_of(*this)) return {};
  return guarded([&] { return Access::wrap(Access::core_of(*this).clone()); });
}

const void* Tensor::data_as(DType wanted) const {
  if (wanted != dtype())
    refuse(Code::kInvalidArgument, "A tensor of type {} was read as {}", dtype(), wanted);
  return Access::core_of(*this).data();
}

void* Tensor::mutable_data_as(DType wanted) {
  if (Access::core_of(*this).is_borrowed())
    refuse(Code::kFailedPrecondition, "A tensor that does not own its elements cannot change them");
  return const_cast<void*>(data_as(wanted));
}

void Tensor::check_one_element() const {
  if (size() != 1) refuse(Code::kInvalidArgument, "Expected one element, but the tensor has {}", size());
}

}  // namespace tensorrill
