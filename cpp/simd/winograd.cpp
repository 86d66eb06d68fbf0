#include "simd/winograd.h"

#include <algorithm>
#include <array>

#include "base/thread_pool.h"
#include "simd/blocks.h"

namespace tensorrill::simd {
namespace {

constexpr int kPlanes = 16;
constexpr int64_t kMaxBlockTiles = 72;
constexpr int64_t kLineFloats = 16;

int64_t tiles_along(const WindowAxis& axis) { return ceil_div(axis.output, 2); }

// Multiplies three taps by the filter matrix G.
std::array<float, 4> mix_taps(float a, float b, float c) {
  return {a, (a + b + c) * 0.5F, (a - b + c) * 0.5F, c};
}

}  // namespace

bool Winograd::pays_off(const WindowAxis& y, const WindowAxis& x, int64_t in_channels, int64_t out_channels) {
  const auto applies = [](const WindowAxis& axis) {
    return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1 && axis.output >= 7;
  };
  const bool wide = in_channels >= 32 && out_channels >= 16 && in_channels * out_channels >= 1024;
  return applies(y) && applies(x) && wide && in_channels <= 1024;
}

Winograd::Winograd(int64_t images, const WindowAxis& y, const WindowAxis& x, int64_t in_channels,
                   int64_t out_channels)
    : y_(y),
      x_(x),
      in_channels_(in_channels),
      out_channels_(out_channels),
      tiles_(images * tiles_along(y) * tiles_along(x)),
      panels_(ceil_div(out_channels, matrix_->panel_width)) {
  // Each block reads all the weights. While those fit in the cache, small blocks keep the planes there too.
  const int64_t most = in_channels * out_channels <= 64 * 128 ? kMaxBlockTiles / 3 : kMaxBlockTiles;
  block_tiles_ = rows_per_block(tiles_, most, panels_, matrix_->tile_rows(out_channels));
  blocks_ = ceil_div(tiles_, block_tiles_);
  // Each group transforms the inputs again, so there is only one if the blocks give enough tasks.
  group_channels_ = blocks_ >= 16 ? out_channels : std::min<int64_t>(out_channels, kMaxPanelWidth);
  groups_ = ceil_div(out_channels, group_channels_);
}

int64_t Winograd::padded(int64_t channels) const { return round_up(channels, matrix_->lanes); }

// The extra cache line keeps the planes from competing for the same cache sets.
int64_t Winograd::plane_stride(int64_t channels) const {
  return block_tiles_ * padded(channels) + kLineFloats;
}

int64_t Winograd::packed_size() const { return kPlanes * in_channels_ * padded(out_channels_); }

double Winograd::cycles_per_task() const {
  const int64_t vectors = ceil_div(group_channels_, matrix_->lanes);
  return static_cast<double>(kPlanes * std::min(block_tiles_, tiles_) * in_channels_ * vectors);
}

void Winograd::pack(const float* filter, float* packed, int64_t panel) const {
  const int64_t tap = in_channels_ * out_channels_;
  const int64_t first = panel * matrix_->panel_width;
  const int64_t width = std::min<int64_t>(matrix_->panel_width, out_channels_ - first);
  const int64_t stride = padded(width);
  for (int64_t k = 0; k < in_channels_; ++k) {
    const float* from = filter + k * out_channels_ + first;
    std::array<std::array<float, kMaxPanelWidth>, kPlanes> rows{};
    for (int64_t c = 0; c < width; ++c) {
      const auto column = [&](int x) {
        return mix_taps(from[x * tap + c], from[(3 + x) * tap + c], from[(6 + x) * tap + c]);
      };
      const std::array columns = {column(0), column(1), column(2)};
      for (int y = 0; y < 4; ++y) {
        const std::array mixed = mix_taps(columns[0][y], columns[1][y], columns[2][y]);
        for (int x = 0; x < 4; ++x) rows[4 * y + x][c] = mixed[x];
      }
    }
    float* to = packed + first * kPlanes * in_channels_ + k * stride;
    matrix_->copy(rows[0].data(), kMaxPanelWidth, kPlanes, width, to, in_channels_ * stride);
  }
}

Winograd::TileOrigin Winograd::origin_of(int64_t tile) const {
  const int64_t line = tile / tiles_along(x_);
  return {.image = line / tiles_along(y_), .y = line % tiles_along(y_) * 2, .x = tile % tiles_along(x_) * 2};
}

void Winograd::advance(TileOrigin& origin) const {
  origin.x += 2;
  if (origin.x >= x_.output) origin = {origin.image, origin.y + 2, 0};
  if (origin.y >= y_.output) origin = {origin.image + 1, 0, 0};
}

void Winograd::transform_inputs(const float* in, const float* zeros, int64_t first, int64_t count,
                                float* planes) const {
  const int64_t tile_stride = padded(in_channels_);
  const int64_t stride = plane_stride(in_channels_);
  TileOrigin origin = origin_of(first);
  for (int64_t tile = 0; tile < count; ++tile, advance(origin)) {
    std::array<const float*, kPlanes> pixels;
    for (int i = 0; i < kPlanes; ++i) {
      const int64_t y = origin.y + i / 4 - y_.padding;
      const int64_t x = origin.x + i % 4 - x_.padding;
      const bool inside = y >= 0 && y < y_.input && x >= 0 && x < x_.input;
      pixels[i] = inside ? in + ((origin.image * y_.input + y) * x_.input + x) * in_channels_ : zeros;
    }
    routines_->transform_input(pixels.data(), in_channels_, planes + tile * tile_stride, stride);
  }
}

void Winograd::multiply_planes(const float* inputs, const float* weights, int64_t count, int64_t width,
                               float* products) const {
  std::array<const float*, kMaxBlockTiles> rows;
  for (int64_t tile = 0; tile < count; ++tile) rows[tile] = inputs + tile * padded(in_channels_);
  const int64_t stride = padded(width);
  for (int plane = 0; plane < kPlanes; ++plane, weights += in_channels_ * stride) {
    const Run run = {plane * plane_stride(in_channels_), in_channels_};
    matrix_->multiply({
        .rows = rows.data(),
        .row_count = count,
        .runs = &run,
        .run_count = 1,
        .weights = weights,
        .weight_stride = stride,
        .upcoming = weights + in_channels_ * stride,
        .columns = stride,
        .out = products + plane * plane_stride(width),
        .out_stride = stride,
        .accumulate = false,
        .epilogue = {},
    });
  }
}

void Winograd::transform_outputs(const float* products, int64_t first, int64_t count, int64_t width,
                                 const Epilogue<float>& epilogue, float* out) const {
  const int64_t tile_stride = padded(width);
  const int64_t stride = plane_stride(width);
  TileOrigin origin = origin_of(first);
  for (int64_t tile = 0; tile < count; ++tile, advance(origin)) {
    std::array<int64_t, 4> positions;
    for (int i = 0; i < 4; ++i) {
      const int64_t y = origin.y + i / 2;
      const int64_t x = origin.x + i % 2;
      const bool inside = y < y_.output && x < x_.output;
      positions[i] = inside ? ((origin.image * y_.output + y) * x_.output + x) * out_channels_ : -1;
    }
    routines_->transform_output(products + tile * tile_stride, stride, width, epilogue, out,
                                positions.data());
  }
}

void Winograd::run(const float* in, const float* packed, float* out, const Epilogue<float>& epilogue,
                   int64_t task) const {
  const int64_t inputs_size = kPlanes * plane_stride(in_channels_);
  const int64_t products_size = kPlanes * plane_stride(matrix_->panel_width);
  auto* inputs =
      reinterpret_cast<float*>(thread_scratch((inputs_size + products_size + in_channels_) * sizeof(float)));
  float* products = inputs + inputs_size;
  float* zeros = products + products_size;
  std::fill_n(zeros, in_channels_, 0.0F);

  const int64_t first = task / groups_ * block_tiles_;
  const int64_t count = std::min(block_tiles_, tiles_ - first);
  transform_inputs(in, zeros, first, count, inputs);
  const int64_t first_channel = task % groups_ * group_channels_;
  const int64_t end_channel = std::min(first_channel + group_channels_, out_channels_);
  for (int64_t channel = first_channel; channel < end_channel; channel += matrix_->panel_width) {
    const int64_t width = std::min<int64_t>(matrix_->panel_width, end_channel - channel);
    multiply_planes(inputs, packed + channel * kPlanes * in_channels_, count, width, products);
    transform_outputs(products, first, count, width, starting_at(epilogue, channel, channel), out + channel);
  }
}

}  // namespace tensorrill::simd
