// Copies and fills boxes of elements. Only the elements' size matters.

#include "kernels/cuda/indexer.cuh"
#include "kernels/cuda/launch.cuh"

namespace tensorrill::core::cuda {
namespace {

using BoxIndexer = Indexer<8>;
constexpr int kTile = 32;

struct alignas(16) Chunk {
  uint32_t words[4];
};

template <class T>
RoutinePointer fill(cudaStream_t stream, const gpu::Copy& copy, T value) {
  return routine_of([stream, value, count = Shape(copy.sizes).size(), offset = copy.to_offset,
                     to = BoxIndexer(copy.sizes, copy.to_strides)](Arrays arrays) {
    T* out = arrays.get<T>(0) + offset;
    for_each(stream, count, [=] __device__(int64_t i) { out[to(i)] = value; });
  });
}

template <class T>
RoutinePointer copy_each(cudaStream_t stream, const gpu::Copy& copy) {
  const BoxIndexer from(copy.sizes, copy.from_strides);
  const BoxIndexer to(copy.sizes, copy.to_strides);
  return routine_of([=](Arrays arrays) {
    const T* in = arrays.get<T>(0) + copy.from_offset;
    T* out = arrays.get<T>(1) + copy.to_offset;
    for_each(stream, Shape(copy.sizes).size(), [=] __device__(int64_t i) { out[to(i)] = in[from(i)]; });
  });
}

// The same copy counted in chunks, if every run of elements is made of whole ones.
std::optional<gpu::Copy> in_chunks(gpu::Copy copy) {
  if (copy.sizes.empty() || copy.from_strides.back() != 1 || copy.to_strides.back() != 1) return {};
  const auto elements = static_cast<int64_t>(sizeof(Chunk) / size_of(copy.dtype));
  bool is_whole = true;
  const auto divide = [&](int64_t& count) {
    is_whole &= count % elements == 0;
    count /= elements;
  };
  divide(copy.sizes.back());
  divide(copy.from_offset);
  divide(copy.to_offset);
  for (size_t axis = 0; axis + 1 < copy.sizes.size(); ++axis) {
    divide(copy.from_strides[axis]);
    divide(copy.to_strides[axis]);
  }
  return is_whole ? std::optional(copy) : std::nullopt;
}

// Matrices whose rows are contiguous in the source, and whose columns are in the destination.
struct Transposition {
  int64_t rows;
  int64_t columns;
  int64_t from_row_stride;
  int64_t to_column_stride;
  Divisor row_tiles;
  Divisor column_tiles;
  BoxIndexer from_matrix;
  BoxIndexer to_matrix;
};

// A tile passes through shared memory, so that both its reads and its writes are coalesced.
template <class T>
__global__ void __launch_bounds__(kBlockThreads)
    transpose_kernel(int64_t tiles, const __grid_constant__ Transposition t, const T* in, T* out) {
  __shared__ T tile[kTile][kTile + 1];  // The extra column spreads a column over the memory's banks.
  const int x = static_cast<int>(threadIdx.x) % kTile;
  const int first_y = static_cast<int>(threadIdx.x) / kTile;
  for (int64_t next = blockIdx.x; next < tiles; next += gridDim.x) {
    int64_t matrix = next;
    const int64_t column = t.column_tiles.peel(matrix) * kTile;
    const int64_t row = t.row_tiles.peel(matrix) * kTile;
    const T* from = in + t.from_matrix(matrix) + row * t.from_row_stride + column;
    T* to = out + t.to_matrix(matrix) + column * t.to_column_stride + row;
    for (int y = first_y; y < kTile; y += kBlockThreads / kTile) {
      if (row + y < t.rows && column + x < t.columns) tile[y][x] = from[y * t.from_row_stride + x];
    }
    __syncthreads();
    for (int y = first_y; y < kTile; y += kBlockThreads / kTile) {
      if (row + x < t.rows && column + y < t.columns) to[y * t.to_column_stride + x] = tile[x][y];
    }
    __syncthreads();
  }
}

template <class T>
RoutinePointer transpose(cudaStream_t stream, gpu::Copy copy, size_t row_axis, size_t column_axis) {
  const int64_t rows = std::exchange(copy.sizes[row_axis], 1);
  const int64_t columns = std::exchange(copy.sizes[column_axis], 1);
  const Transposition t = {rows,
                           columns,
                           copy.from_strides[row_axis],
                           copy.to_strides[column_axis],
                           Divisor(simd::ceil_div(rows, kTile)),
                           Divisor(simd::ceil_div(columns, kTile)),
                           {copy.sizes, copy.from_strides},
                           {copy.sizes, copy.to_strides}};
  const int64_t tiles = Shape(copy.sizes).size() * t.row_tiles.value() * t.column_tiles.value();
  return routine_of([=](Arrays arrays) {
    launch_blocks(stream, tiles, transpose_kernel<T>, tiles, t, arrays.get<const T>(0) + copy.from_offset,
                  arrays.get<T>(1) + copy.to_offset);
  });
}

// Without axes of one element, and with neighbours merged where both sides allow.
gpu::Copy simplified(const gpu::Copy& copy) {
  gpu::Copy result = {copy.dtype, {}, {}, {}, copy.from_offset, copy.to_offset};
  for (size_t axis = 0; axis < copy.sizes.size(); ++axis) {
    const int64_t size = copy.sizes[axis];
    if (size == 1) continue;
    if (result.sizes.empty() || result.from_strides.back() != size * copy.from_strides[axis] ||
        result.to_strides.back() != size * copy.to_strides[axis]) {
      result.sizes.push_back(1);
      result.from_strides.push_back(0);
      result.to_strides.push_back(0);
    }
    result.sizes.back() *= size;
    result.from_strides.back() = copy.from_strides[axis];
    result.to_strides.back() = copy.to_strides[axis];
  }
  return result;
}

// An axis that is contiguous and long enough for tiles.
std::optional<size_t> tiled_axis(const Dims& sizes, const Dims& strides) {
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (strides[axis] == 1 && sizes[axis] >= kTile / 4) return axis;
  }
  return {};
}

template <class T>
RoutinePointer make_copy(cudaStream_t stream, const gpu::Copy& given) {
  if (given.constant) return fill(stream, given, static_cast<T>(*given.constant));
  const gpu::Copy copy = simplified(given);
  if (const std::optional<gpu::Copy> chunks = in_chunks(copy)) return copy_each<Chunk>(stream, *chunks);
  const std::optional<size_t> rows = tiled_axis(copy.sizes, copy.to_strides);
  const std::optional<size_t> columns = tiled_axis(copy.sizes, copy.from_strides);
  if (rows && columns && rows != columns) return transpose<T>(stream, copy, *rows, *columns);
  return copy_each<T>(stream, copy);
}

}  // namespace

RoutinePointer make_routine(Context& context, const gpu::Copy& copy) {
  return dispatch<float, double, bool>(copy.dtype,
                                       [&]<class T>() { return make_copy<T>(context.stream, copy); });
}

}  // namespace tensorrill::core::cuda
