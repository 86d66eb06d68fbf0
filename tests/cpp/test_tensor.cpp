#include "harness.h"

namespace tensorrill::testing {
namespace {

TEST(copies_share_elements_and_clones_do_not) {
  Tensor tensor = Tensor::of<int32_t>({1, 2}, {1, 2});
  const Tensor copy = tensor;
  const Tensor clone = tensor.clone();
  tensor.mutable_values<int32_t>()[0] = 7;
  check_values<int32_t>(copy, {7, 2});
  check_values<int32_t>(clone, {1, 2});
  check(std::ranges::equal(clone.dims(), std::vector<int64_t>{1, 2}) && clone.bytes().size() == 8);
}

TEST(a_borrowed_tensor_is_the_hosts_memory_and_is_not_mutable) {
  std::vector<double> values = {1, 2, 3};
  Tensor tensor = Tensor::borrow({3}, values);
  check(tensor.values<double>().data() == values.data());
  check_throws<FailedPreconditionError>("does not own", [&] { tensor.mutable_values<double>(); });
}

TEST(tensors_hold_strings_halves_nothing_and_many_axes) {
  check(Tensor::scalar("text").item<std::string>() == "text");
  check_values<std::string>(Tensor::zeros(DType::kString, {2}), {"", ""});
  check(Tensor::zeros(DType::kFloat16, {3}).mutable_bytes().size() == 6);
  check(Tensor::of<float>({0, 4}, {}).size() == 0 && Tensor().size() == 0 &&
        Tensor().clone().bytes().empty());
  Tensor deep = Tensor::zeros(DType::kBool, {1, 1, 1, 1, 1, 1, 2});
  const Tensor moved = std::move(deep);
  check(moved.dims().size() == 7 && moved.dims()[6] == 2);
}

TEST(bad_tensors_are_refused) {
  using Invalid = InvalidArgumentError;
  check_throws<Invalid>("has 4 elements, but 3 were given", [] { Tensor::of<float>({2, 2}, {1, 2, 3}); });
  check_throws<Invalid>("not fully defined", [] { Tensor::zeros(DType::kFloat32, {-1}); });
  check_throws<Invalid>("numbers, bools or strings", [] { Tensor::zeros(DType::kResource, {}); });
  check_throws<Invalid>("float32 was read as int32", [] { Tensor::scalar(1.0F).values<int32_t>(); });
  check_throws<Invalid>("has 2", [] { Tensor::zeros(DType::kInt8, {2}).item<int8_t>(); });
  check_throws<ResourceExhaustedError>("OOM", [] { Tensor::zeros(DType::kFloat32, {1 << 30, 1 << 20}); });
  alignas(8) const std::byte bytes[8] = {};
  check_throws<Invalid>("not aligned", [&] { Tensor::borrow(DType::kInt32, {}, std::span(bytes + 1, 4)); });
}

}  // namespace
}  // namespace tensorrill::testing
