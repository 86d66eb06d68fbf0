#include "formats/wav.h"

#include <algorithm>
#include <cmath>

#include "formats/wire.h"

namespace tensorrill::core {
namespace {

constexpr float kFullScale = 1 << 15;

struct Format {
  uint16_t encoding = 1;  // Plain integers.
  uint16_t channels = 0;
  int32_t sample_rate = 0;
  uint32_t bytes_per_second = 0;
  uint16_t bytes_per_frame = 0;
  uint16_t bits = 16;
};

// A file is a series of chunks, each with a name and an even number of bytes.
std::string_view find_chunk(std::string_view chunks, std::string_view name) {
  while (chunks.size() >= 8) {
    const bool is_wanted = take_bytes(chunks, 4) == name;
    const size_t size = take_fixed<uint32_t>(chunks);
    if (size > chunks.size())
      fail(Code::kInvalidArgument, "Data too short when trying to read a WAV chunk of {} bytes", size);
    if (is_wanted) return chunks.substr(0, size);
    chunks.remove_prefix(std::min(size + size % 2, chunks.size()));
  }
  fail(Code::kInvalidArgument, "No {} chunk found in WAV", name);
}

}  // namespace

Sound parse_wav(std::string_view file) {
  if (file.size() < 12 || !file.starts_with("RIFF") || file.substr(8, 4) != "WAVE")
    fail(Code::kInvalidArgument, "Header mismatch: Expected RIFF and WAVE, so this is no WAV file");
  std::string_view header = find_chunk(file.substr(12), "fmt ");
  const auto format = take_fixed<Format>(header);
  if (format.encoding != Format().encoding || format.bits != Format().bits || format.channels == 0) {
    fail(Code::kInvalidArgument,
         "Can only read 16-bit PCM WAV files, but received {} bits, format {} and {} channels", format.bits,
         format.encoding, format.channels);
  }
  std::string_view data = find_chunk(file.substr(12), "data");
  Tensor samples(DType::kFloat32, {std::ssize(data) / 2 / format.channels, format.channels});
  std::generate_n(samples.data<float>(), samples.size(),
                  [&] { return static_cast<float>(take_fixed<int16_t>(data)) / kFullScale; });
  return {samples, format.sample_rate};
}

std::string serialize_wav(const Sound& sound) {
  const int64_t channels = sound.samples.shape()[1];
  const int64_t bytes = 2 * sound.samples.size();
  if (sound.sample_rate <= 0 || channels < 1 || channels > INT16_MAX || bytes > INT32_MAX)
    fail(Code::kInvalidArgument, "A WAV file cannot hold shape {} at sample_rate {}", sound.samples.shape(),
         sound.sample_rate);
  std::string file = "RIFF";
  put_fixed(file, static_cast<uint32_t>(bytes + 20 + sizeof(Format)));
  put_fixed(file += "WAVEfmt ", static_cast<uint32_t>(sizeof(Format)));
  put_fixed(file, Format{.channels = static_cast<uint16_t>(channels),
                         .sample_rate = sound.sample_rate,
                         .bytes_per_second = static_cast<uint32_t>(2 * channels * sound.sample_rate),
                         .bytes_per_frame = static_cast<uint16_t>(2 * channels)});
  put_fixed(file += "data", static_cast<uint32_t>(bytes));
  for (const float sample : std::span(sound.samples.data<float>(), sound.samples.size()))
    put_fixed(file, static_cast<int16_t>(
                        std::fmin(std::fmax(std::round(sample * kFullScale), -kFullScale), kFullScale - 1)));
  return file;
}

}  // namespace tensorrill::core
