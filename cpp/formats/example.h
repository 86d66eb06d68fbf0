#pragma once

#include <string_view>
#include <vector>

#include "base/tensor.h"

// `Example` and `SequenceExample`. All views are into the serialized message.
namespace tensorrill::core {

// A `Feature`: a list of floats, integers or strings.
class Feature {
 public:
  explicit Feature(std::string_view message);

  // Invalid if it holds no list at all.
  DType dtype() const { return dtype_; }
  int64_t size() const { return size_; }
  // `destination` has this dtype, and room from `start` on.
  void copy_to(Tensor& destination, int64_t start) const;

 private:
  DType dtype_ = DType::kInvalid;
  std::string_view list_;
  int64_t size_ = 0;
};

enum class ExamplePart : uint8_t { kFeatures = 1, kFeatureLists = 2 };

// Visits each name with its `Feature` or `FeatureList`. If a name comes twice, the later one counts.
void for_each_named(std::string_view example, ExamplePart part,
                    FunctionRef<void(std::string_view, std::string_view)> visit);
std::vector<Feature> parse_feature_list(std::string_view message);

}  // namespace tensorrill::core
