#include "formats/tensor_slice.h"

#include <algorithm>

#include "base/text.h"

namespace tensorrill::core {
namespace {

namespace slice_field {
constexpr int kExtent = 1, kStart = 1, kLength = 2;
}

bool lies_within(const TensorSlice& slice, const Shape& whole) {
  if (std::ssize(slice.starts) != whole.rank()) return false;
  for (int axis = 0; axis < whole.rank(); ++axis) {
    const int64_t start = slice.starts[axis];
    const int64_t length = slice.lengths[axis];
    if (length == TensorSlice::kWholeAxis ? start != 0
                                          : start < 0 || length < 0 || length > whole[axis] - start)
      return false;
  }
  return true;
}

// The next two write numbers so that their bytes sort as they do.
void put_ordered_unsigned(std::string& key, uint64_t number) {
  const int bytes = (static_cast<int>(std::bit_width(number)) + 7) / 8;
  key += static_cast<char>(bytes);
  for (int i = bytes - 1; i >= 0; --i) key += static_cast<char>(number >> (8 * i));
}

// Each byte holds seven bits, and the leading bits, flipped, say how many bytes there are.
void put_ordered_signed(std::string& key, int64_t number) {
  const int bytes =
      static_cast<int>(std::bit_width(static_cast<uint64_t>(number < 0 ? ~number : number))) / 7 + 1;
  const size_t first = key.size();
  for (int i = bytes - 1; i >= 0; --i) key += static_cast<char>(number >> std::min(8 * i, 63));
  for (int bit = 0; bit < bytes; ++bit)
    key[first + bit / 8] = static_cast<char>(key[first + bit / 8] ^ (0x80 >> bit % 8));
}

TensorSlice intersect(const Shape& whole, const TensorSlice& a, const TensorSlice& b) {
  const Shape a_shape = a.shape_in(whole);
  const Shape b_shape = b.shape_in(whole);
  TensorSlice both = a;
  for (int axis = 0; axis < whole.rank(); ++axis) {
    const int64_t end = std::min(a.starts[axis] + a_shape[axis], b.starts[axis] + b_shape[axis]);
    both.starts[axis] = std::max(a.starts[axis], b.starts[axis]);
    both.lengths[axis] = std::max<int64_t>(end - both.starts[axis], 0);
  }
  return both;
}

}  // namespace

TensorSlice TensorSlice::all_of(const Shape& whole) {
  return {Dims(whole.rank(), 0), Dims(whole.rank(), kWholeAxis)};
}

TensorSlice TensorSlice::parse(std::string_view message, const Shape& whole) {
  TensorSlice slice;
  for_each_field(message, [&](const Field& extent) {
    if (extent.number != slice_field::kExtent) return;
    const Field length = find_field(extent.bytes, slice_field::kLength);
    slice.starts.push_back(find_field(extent.bytes, slice_field::kStart).as_int());
    slice.lengths.push_back(length.number == 0 ? kWholeAxis : length.as_int());
  });
  if (!lies_within(slice, whole)) fail(Code::kDataLoss, "a slice lies outside its tensor of shape {}", whole);
  return slice;
}

Shape TensorSlice::shape_in(const Shape& whole) const {
  Shape shape = whole;
  for (int axis = 0; axis < whole.rank(); ++axis) {
    if (lengths[axis] != kWholeAxis) shape[axis] = lengths[axis];
  }
  return shape;
}

MessageWriter TensorSlice::serialize() const {
  MessageWriter message;
  for (size_t axis = 0; axis < starts.size(); ++axis) {
    MessageWriter extent;
    if (lengths[axis] != kWholeAxis)
      extent.add_nonzero(slice_field::kStart, starts[axis]).add_int(slice_field::kLength, lengths[axis]);
    message.add_message(slice_field::kExtent, extent);
  }
  return message;
}

std::string TensorSlice::key(std::string_view name) const {
  std::string key;
  put_ordered_unsigned(key, 0);
  for (const char byte : name) {
    key += byte;
    if (byte == '\0' || byte == '\xff') key += static_cast<char>(~byte);
  }
  key += {'\0', '\1'};
  put_ordered_unsigned(key, starts.size());
  for (size_t axis = 0; axis < starts.size(); ++axis) {
    put_ordered_signed(key, starts[axis]);
    put_ordered_signed(key, lengths[axis]);
  }
  return key;
}

std::optional<SliceSpec> SliceSpec::parse(std::string_view text) {
  const std::vector<std::string_view> words = split(text, ' ');
  if (words.empty()) return std::nullopt;
  const auto number = [&](std::string_view digits) {
    const int64_t value = parse_number<int64_t>(digits).value_or(-1);
    if (value < 0)
      fail(Code::kInvalidArgument, "Expected a shape and a slice, such as '10 4 0,5:-', but got '{}'", text);
    return value;
  };
  SliceSpec spec;
  for (const std::string_view word : std::span(words).first(words.size() - 1))
    spec.whole.dims().push_back(number(word));
  spec.whole.validate();
  for (const std::string_view extent : split(words.back(), ':')) {
    const auto [start, length] = split_once(extent, ',');
    spec.slice.starts.push_back(extent == "-" ? 0 : number(start));
    spec.slice.lengths.push_back(extent == "-" ? TensorSlice::kWholeAxis : number(length));
  }
  if (!lies_within(spec.slice, spec.whole))
    fail(Code::kInvalidArgument, "The slice in '{}' lies outside its shape", text);
  return spec;
}

int64_t overlap(const Shape& whole, const TensorSlice& a, const TensorSlice& b) {
  return Shape(intersect(whole, a, b).lengths).size();
}

void copy_overlap(const Shape& whole, const TensorSlice& from, const Tensor& source, const TensorSlice& to,
                  Tensor& destination) {
  const TensorSlice both = intersect(whole, from, to);
  const Dims source_strides = source.shape().strides();
  const Dims destination_strides = destination.shape().strides();
  const int64_t count = Shape(both.lengths).size();
  const int64_t row = both.lengths.empty() ? 1 : both.lengths.back();
  const size_t element = size_of(source.dtype());
  for (int64_t first = 0; first < count; first += row) {
    int64_t read_at = 0;
    int64_t write_at = 0;
    int64_t rest = first;
    for (int axis = whole.rank() - 1; axis >= 0; rest /= both.lengths[axis--]) {
      const int64_t position = both.starts[axis] + rest % both.lengths[axis];
      read_at += (position - from.starts[axis]) * source_strides[axis];
      write_at += (position - to.starts[axis]) * destination_strides[axis];
    }
    copy_elements(source.dtype(), source.data() + read_at * element, destination.data() + write_at * element,
                  row);
  }
}

}  // namespace tensorrill::core
