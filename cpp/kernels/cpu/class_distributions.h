#pragma once

#include <memory>
#include <span>

#include "graph/infer_context.h"
#include "kernels/philox.h"

namespace tensorrill::core {

// The odds of each class in [0, range_max). Equal words give the same classes as in TensorFlow.
class ClassDistribution {
 public:
  virtual ~ClassDistribution() = default;

  virtual int64_t draw(RandomWords& words) const = 0;
  virtual float probability(int64_t id) const = 0;
  // How many classes can be drawn at all.
  virtual int64_t support() const = 0;
  // Call it only with classes whose probability was given.
  virtual void observe(std::span<const int64_t> /*ids*/) {}
};

// That of a candidate sampler's node.
std::unique_ptr<ClassDistribution> make_class_distribution(const NodeContext& c);

}  // namespace tensorrill::core
