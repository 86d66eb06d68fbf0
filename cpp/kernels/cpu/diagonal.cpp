// Kernels on the diagonals of matrices.

#include <algorithm>
#include <cstring>

#include "device/kernel.h"
#include "kernels/cpu/moves.h"

namespace tensorrill::core {
namespace {

struct Matrices {
  int64_t count;
  int64_t rows;
  int64_t cols;

  static Matrices batch(const Shape& shape) {
    return {shape.size(0, shape.rank() - 2), shape[shape.rank() - 2], shape.back()};
  }
  static Matrices square(int64_t side) { return {1, side, side}; }

  int64_t size() const { return count * rows * cols; }
  Dims diagonal_sizes() const { return {count, std::min(rows, cols)}; }
  BoxLayout diagonals() const { return {.strides = {rows * cols, cols + 1}}; }
};

// A string output starts empty already.
void clear(DType dtype, std::byte* elements, int64_t count) {
  if (dtype != DType::kString) std::memset(elements, 0, count * size_of(dtype));
}

// The last input holds the diagonals. The rest of each matrix comes from an earlier input, or is zero.
Step prepare_with_diagonals(PrepareContext& c, const Matrices& matrices) {
  if (matrices.size() == 0) return {};
  const DType dtype = c.output_dtype(0);
  const Dims sizes = matrices.diagonal_sizes();
  const StridedCopy diagonals(dtype, sizes, row_major(sizes), matrices.diagonals());
  return [dtype, diagonals, count = matrices.size()](const StepContext& s) {
    if (s.num_inputs() > 1) {
      copy_elements(dtype, s.input(0), s.output(0), count);
    } else {
      clear(dtype, s.output(0), count);
    }
    diagonals.copy(s.input(s.num_inputs() - 1), s.output(0));
  };
}

Step prepare_diagonals(PrepareContext& c, const Matrices& matrices) {
  return prepare_copy(c, matrices.diagonal_sizes(), matrices.diagonals());
}

Step prepare_diag(PrepareContext& c) {
  return prepare_with_diagonals(c, Matrices::square(c.input_shape(0).size()));
}
Step prepare_diag_part(PrepareContext& c) {
  return prepare_diagonals(c, Matrices::square(c.output_shape(0).size()));
}
Step prepare_matrix_diag(PrepareContext& c) {
  return prepare_with_diagonals(c, Matrices::batch(c.output_shape(0)));
}
Step prepare_matrix_diag_part(PrepareContext& c) {
  return prepare_diagonals(c, Matrices::batch(c.input_shape(0)));
}

// The later versions, which take any band of diagonals, and pad the short ones on one side.
template <bool kExtracts>
Step prepare_band(PrepareContext& c) {
  if (c.output_shape(0).size() == 0) return {};
  const bool is_set = !kExtracts && c.num_inputs() == 3;
  const int band_input = is_set ? 1 : 0;
  const std::vector<int64_t> k = c.input_value(band_input + 1).ints();
  const Matrices m = Matrices::batch(kExtracts ? c.input_shape(0) : c.output_shape(0));
  const int64_t longest = (kExtracts ? c.output_shape(0) : c.input_shape(band_input)).back();
  return [=, align = c.attr_or<std::string>("align", "LEFT_LEFT"),
          dtype = c.output_dtype(0)](const StepContext& s) {
    const auto copy = [&](int input, int64_t from, int64_t to) {
      copy_elements(dtype, s.input(input) + from * size_of(dtype), s.output(0) + to * size_of(dtype), 1);
    };
    for (int64_t i = 0; i < s.output_tensor(0).size(); ++i)
      is_set ? copy(0, i, i) : copy(s.num_inputs() - 1, 0, i);
    for (int64_t matrix = 0, line = 0; matrix < m.count; ++matrix) {
      for (int64_t d = k.back(); d >= k[0]; --d, ++line) {
        const int64_t row = std::max<int64_t>(-d, 0), col = std::max<int64_t>(d, 0);
        const int64_t length = std::min(m.rows - row, m.cols - col);
        const bool is_left = d > 0 ? align.starts_with("LEFT") : align.ends_with("LEFT");
        for (int64_t i = 0; i < length; ++i) {
          const int64_t in_band = line * longest + (is_left ? 0 : longest - length) + i;
          const int64_t in_matrix = (matrix * m.rows + row + i) * m.cols + col + i;
          kExtracts ? copy(0, in_matrix, in_band) : copy(band_input, in_band, in_matrix);
        }
      }
    }
  };
}

// How many diagonals to keep on one side, where a negative number means all.
int64_t band_width(const Tensor& requested, int64_t limit, std::string_view name) {
  const int64_t width = requested.as_int();
  if (width > limit)
    fail(Code::kInvalidArgument, "{} must be negative or at most {}, but is {}", name, limit, width);
  return width < 0 ? limit : width;
}

Step prepare_matrix_band_part(PrepareContext& c) {
  const Matrices matrices = Matrices::batch(c.input_shape(0));
  if (matrices.size() == 0) return {};
  return [matrices, dtype = c.input_dtype(0)](const StepContext& s) {
    const int64_t lower = band_width(s.input_tensor(1), matrices.rows, "num_lower");
    const int64_t upper = band_width(s.input_tensor(2), matrices.cols, "num_upper");
    const int64_t cols = matrices.cols;
    const Cost cost = Cost::per_item(30 + static_cast<double>(cols));
    s.parallel_for(matrices.count * matrices.rows, cost, [&](int64_t begin, int64_t end) {
      clear(dtype, s.output(0) + begin * cols * size_of(dtype), (end - begin) * cols);
      for (int64_t line = begin; line < end; ++line) {
        const int64_t row = line % matrices.rows;
        const int64_t first = std::clamp<int64_t>(row - lower, 0, cols);
        const size_t offset = (line * cols + first) * size_of(dtype);
        copy_elements(dtype, s.input(0) + offset, s.output(0) + offset,
                      std::min(row + upper + 1, cols) - first);
      }
    });
  };
}

}  // namespace

void add_diagonal_kernels(KernelTable& table) {
  table.add("Diag", prepare_diag);
  table.add("DiagPart", prepare_diag_part);
  table.add({"MatrixDiag", "MatrixSetDiag"}, prepare_matrix_diag);
  table.add("MatrixDiagPart", prepare_matrix_diag_part);
  table.add({"MatrixDiagV2", "MatrixDiagV3", "MatrixSetDiagV2", "MatrixSetDiagV3"}, prepare_band<false>);
  table.add({"MatrixDiagPartV2", "MatrixDiagPartV3"}, prepare_band<true>);
  table.add("MatrixBandPart", prepare_matrix_band_part);
}

}  // namespace tensorrill::core
