// Ops that decode, encode and analyse sound.

#include <bit>

#include "graph/infer_context.h"

namespace tensorrill::core {
namespace {

void infer_decode(InferContext& c) {
  c.input_with_rank(0, 0);
  c.set_output(0, {c.attr<int64_t>("desired_samples"), c.attr<int64_t>("desired_channels")});
  c.set_output(1, {});
}

void infer_encode(InferContext& c) {
  c.input_with_rank(0, 2);
  c.input_with_rank(1, 0);
  c.set_output(0, {});
}

void infer_spectrogram(InferContext& c) {
  constexpr int64_t kMaxWindow = 1 << 24;
  const Shape audio = c.input_with_rank(0, 2);
  const int64_t window = c.attr<int64_t>("window_size");
  if (window > kMaxWindow)
    fail(Code::kInvalidArgument, "window_size must be at most {}, but is {}", kMaxWindow, window);
  const int64_t frames = audio[0] < window ? 0 : 1 + (audio[0] - window) / c.attr<int64_t>("stride");
  const auto bins = static_cast<int64_t>(std::bit_ceil<uint64_t>(window)) / 2 + 1;
  c.set_output(0, {audio[1], audio[0] == kUnknown ? kUnknown : frames, bins});
}

void infer_mfcc(InferContext& c) {
  const Shape spectrogram = c.input_with_rank(0, 3);
  c.input_with_rank(1, 0);
  c.set_output(0, {spectrogram[0], spectrogram[1], c.attr<int64_t>("dct_coefficient_count")});
}

constexpr OpDef kOps[] = {
    {.signature = "DecodeWav(contents: string) -> (audio: float32, sample_rate: int32)",
     .attrs = "desired_channels: int >= -1 = -1; desired_samples: int >= -1 = -1",
     .infer = infer_decode},
    {.signature = "EncodeWav(audio: float32, sample_rate: int32) -> (contents: string)",
     .infer = infer_encode},
    {.signature = "AudioSpectrogram(input: float32) -> (spectrogram: float32)",
     .attrs = "window_size: int >= 2; stride: int >= 1; magnitude_squared: bool = false",
     .infer = infer_spectrogram},
    {.signature = "Mfcc(spectrogram: float32, sample_rate: int32) -> (output: float32)",
     .attrs = "upper_frequency_limit: float = 4000; lower_frequency_limit: float = 20; "
              "filterbank_channel_count: int >= 1 = 40; dct_coefficient_count: int >= 1 = 13",
     .infer = infer_mfcc},
};

}  // namespace

void add_audio_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
