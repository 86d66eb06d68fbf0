// The kinds of work that a GPU does. No description is of an empty array, and sizes may exceed 32 bits.
// A `dtype` is float32 or float64 unless a comment allows more, and indices are int64 and in range.
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <variant>

#include "gpu/map.h"
#include "simd/window_routines.h"

namespace tensorrill::core::gpu {

// Copies a box of elements from one layout to another. Strides and offsets count elements, and strides may be
// negative, or zero in the source.
// Arrays: the source unless it is a constant, then the destination.
struct Copy {
  DType dtype;  // Or bool.
  Dims sizes;
  Dims from_strides;
  Dims to_strides;
  int64_t from_offset = 0;
  int64_t to_offset = 0;
  std::optional<double> constant = {};
};

// Arrays: input, result.
struct Reduce {
  enum class Kind : uint8_t { kSum, kMean, kHalfSumOfSquares, kProd, kMin, kMax, kArgMin, kArgMax };
  Kind kind;
  DType dtype;  // Or bool, for kMin and kMax.
  Shape shape;
  SmallVector<bool, 8> is_reduced;  // By axis.
  DType result_dtype;               // int32 or int64 for a position, else `dtype`.
};

// Arrays: logits and result, which may be the same; for a loss: logits, labels, losses, gradient.
struct Softmax {
  enum class Kind : uint8_t { kPlain, kLog, kDenseLoss, kSparseLoss };
  Kind kind;
  DType dtype;
  int64_t rows;
  int64_t length;
};

// `count` products of row-major matrices.
// Arrays: left, right, result.
struct MatMul {
  struct Factor {
    bool is_transposed = false;
    bool is_shared = false;  // One matrix serves all products.
  };
  DType dtype;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  Factor left = {};
  Factor right = {};
  int64_t count = 1;
};

// How a window slides over volumes. An image is a volume that is one pixel deep.
struct Windows {
  int64_t images;
  int64_t in_channels;
  int64_t out_channels;
  std::array<simd::WindowAxis, 3> axes;
  bool channels_first;
};

// Each has its own order of arrays.
enum class ConvolutionPass : uint8_t {
  kForward,        // Input, filter, output.
  kInputGradient,  // Filter, output, input.
  kFilterGradient  // Input, output, filter.
};

// The channels come first, and each axis is padded alike at both ends. The filter is laid out like a batch of
// inputs: an image for each output channel, with one group's input channels.
struct Convolve {
  ConvolutionPass pass;
  DType dtype;
  Windows windows;
  int64_t groups;
};

// Of images, with a filter as TensorFlow lays it out.
struct Depthwise {
  ConvolutionPass pass;
  DType dtype;
  Windows windows;
};

// Arrays: input, result; for kMaxGradient: input, gradient, result; for kAverageGradient: gradient, result.
struct Pool {
  enum class Kind : uint8_t { kMax, kAverage, kMaxGradient, kAverageGradient };
  Kind kind;
  DType dtype;
  Windows windows;
};

// Of float32 elements in the shape [rows, channels, plane].
// Arrays: the first five inputs and the first five outputs of FusedBatchNorm or of its gradient. The first
// output may be an input of its size.
struct BatchNorm {
  bool is_gradient;
  bool is_training;
  float epsilon;
  int64_t rows;
  int64_t channels;
  int64_t plane;
};

// From [entries, tables, limit, width] to [entries, tables, picks, width], by indices [entries, picks].
// Arrays: source, indices, result.
struct Gather {
  DType dtype;  // Or bool.
  int64_t entries;
  int64_t tables;
  int64_t limit;
  int64_t picks;
  int64_t width;
};

// Makes [outer, depth, inner] from indices [outer, inner], which need not be in range.
// Arrays: indices, the value that is on, the one that is off, result.
struct OneHot {
  DType dtype;  // Or bool.
  int64_t outer;
  int64_t depth;
  int64_t inner;
};

// Says which row of the updates goes to which row of a table, or nowhere if that is negative. Routes are
// sorted, so that one thread applies a row's updates in their order and results are reproducible.
struct Route {
  int64_t to;
  int64_t from;
  auto operator<=>(const Route&) const = default;
};

// Combines `count` rows of updates into a table.
// Arrays: routes, updates, table.
struct Scatter {
  enum class Kind : uint8_t { kAssign, kAdd, kSub, kMul, kDiv, kMin, kMax };
  Kind kind;
  DType dtype;
  int64_t count;
  int64_t width;
};

// An optimizer's step on `count` rows.
// Arrays: the rule's scalars, the gradient, the routes if it is sparse, the variable, its slots.
struct Update {
  std::string_view rule;
  DType dtype;
  int scalars;
  bool option;  // The rule's bool attribute.
  int variables;
  bool is_sparse;
  int64_t count;
  int64_t width;
};

// Arrays: a `Philox`, result.
struct Random {
  enum class Kind : uint8_t { kUniform, kNormal, kTruncatedNormal };
  Kind kind;
  DType dtype;
  int64_t count;
};

using Description = std::variant<Copy, Map, Reduce, Softmax, MatMul, Convolve, Depthwise, Pool, BatchNorm,
                                 Gather, OneHot, Scatter, Update, Random>;

}  // namespace tensorrill::core::gpu
