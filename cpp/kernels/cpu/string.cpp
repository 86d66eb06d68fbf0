// Kernels that make, parse, join and split strings.

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>

#include "base/text.h"
#include "device/kernel.h"

namespace tensorrill {
namespace {

constexpr std::string_view kWhitespace = " \t\n\v\f\r";

std::span<const std::string> strings_of(const StepContext& s, int input) {
  return {s.input<std::string>(input), static_cast<size_t>(s.input_tensor(input).size())};
}

// The printf conversion for one real number of the input.
std::string number_pattern(const PrepareContext& c) {
  constexpr int64_t kMaxDigits = 1 << 16;
  const DType dtype = c.input_dtype(0);
  const bool has_fraction = is_floating(dtype) || is_complex(dtype);
  const auto& fill = c.attr<std::string>("fill");
  const int64_t width = c.attr<int64_t>("width");
  const int64_t precision = c.attr<int64_t>("precision");
  const bool scientific = c.attr<bool>("scientific");
  const bool shortest = c.attr<bool>("shortest");
  if (!has_fraction && (scientific || shortest || precision >= 0)) {
    fail(Code::kInvalidArgument, "scientific, shortest and precision are not supported for datatype {}",
         dtype);
  }
  if (scientific && shortest)
    fail(Code::kInvalidArgument, "Cannot select both scientific and shortest notation");
  if (fill.size() > 1 || fill.find_first_not_of(" +-0#") != std::string::npos) {
    fail(Code::kInvalidArgument, "Fill string must be empty or one of the characters ' +-0#', but is '{}'",
         fill);
  }
  if (std::max(width, precision) > kMaxDigits)
    fail(Code::kInvalidArgument, "width and precision must be at most {}", kMaxDigits);
  std::string pattern = "%";
  if (width >= 0) pattern += fill + to_text(width);
  if (precision >= 0) pattern.append(".").append(to_text(precision));
  if (!has_fraction) return pattern + (dtype == DType::kUInt64 ? "llu" : "lld");
  return pattern + (shortest ? 'g' : scientific ? 'e' : 'f');
}

template <class... Numbers>
std::string print(const std::string& pattern, Numbers... numbers) {
  std::string text(std::snprintf(nullptr, 0, pattern.c_str(), numbers...), '\0');
  std::snprintf(text.data(), text.size() + 1, pattern.c_str(), numbers...);
  return text;
}

Step prepare_as_string(PrepareContext& c) {
  const DType dtype = c.input_dtype(0);
  std::string pattern = number_pattern(c);
  if (is_complex(dtype)) pattern = tensorrill::format("({},{})", pattern, pattern);
  const DType wide = is_complex(dtype)    ? DType::kComplex128
                     : is_floating(dtype) ? DType::kFloat64
                                          : DType::kInt64;
  c.set_cost({500 * static_cast<double>(c.input_shape(0).size())});
  return [=](const StepContext& s) {
    const Tensor numbers = s.input_tensor(0).converted(wide);
    auto* out = s.output<std::string>(0);
    for (int64_t i = 0; i < numbers.size(); ++i) {
      if (dtype == DType::kBool) {
        out[i] = numbers.data<int64_t>()[i] != 0 ? "true" : "false";
      } else if (wide == DType::kInt64) {
        out[i] = print(pattern, static_cast<long long>(numbers.data<int64_t>()[i]));
      } else if (wide == DType::kFloat64) {
        out[i] = print(pattern, numbers.data<double>()[i]);
      } else {
        out[i] = print(pattern, numbers.data<Complex128>()[i].real(), numbers.data<Complex128>()[i].imag());
      }
    }
  };
}

template <class T>
std::optional<T> parse(const std::string& text) {
  const size_t first = text.find_first_not_of(kWhitespace);
  if (first == std::string::npos) return std::nullopt;
  const size_t end = text.find_last_not_of(kWhitespace) + 1;
  if constexpr (std::is_integral_v<T>) {
    return parse_number<T>(std::string_view(text).substr(first, end - first));
  } else {
    char* stop = nullptr;
    const T value =
        std::is_same_v<T, float> ? std::strtof(text.c_str(), &stop) : std::strtod(text.c_str(), &stop);
    return stop == text.c_str() + end ? std::optional(value) : std::nullopt;
  }
}

template <class T>
void parse_all(const StepContext& s) {
  T* out = s.output<T>(0);
  for (const std::string& text : strings_of(s, 0)) {
    const std::optional<T> value = parse<T>(text);
    if (!value) fail(Code::kInvalidArgument, "StringToNumberOp could not correctly convert string: {}", text);
    *out++ = *value;
  }
}

Step prepare_string_to_number(PrepareContext& c) {
  return dispatch<float, double, int32_t, int64_t>(c.output_dtype(0),
                                                   []<class T>() { return &parse_all<T>; });
}

Step prepare_string_join(PrepareContext& c) {
  return
      [separator = c.attr<std::string>("separator"), count = c.output_shape(0).size()](const StepContext& s) {
        for (int64_t i = 0; i < count; ++i) {
          std::string joined;
          for (int input = 0; input < s.num_inputs(); ++input) {
            if (input > 0) joined += separator;
            joined += s.input<std::string>(input)[s.input_tensor(input).shape().rank() == 0 ? 0 : i];
          }
          s.output<std::string>(0)[i] = std::move(joined);
        }
      };
}

Step prepare_decode_raw(PrepareContext& c) {
  const DType dtype = c.output_dtype(0);
  const bool swaps = c.attr<bool>("little_endian") != (std::endian::native == std::endian::little);
  return [dtype, swaps](const StepContext& s) {
    const std::span<const std::string> strings = strings_of(s, 0);
    const size_t length = strings.empty() ? 0 : strings[0].size();
    if (length % size_of(dtype) != 0) {
      fail(Code::kInvalidArgument,
           "Input to DecodeRaw has length {} that is not a multiple of {}, the size of {}", length,
           size_of(dtype), dtype);
    }
    const auto count = static_cast<int64_t>(length / size_of(dtype));
    char* const start = s.allocate_output<char>(0, concatenate(s.input_tensor(0).shape(), {count}));
    char* end = start;
    for (const std::string& text : strings) {
      if (text.size() != length) {
        fail(Code::kInvalidArgument,
             "DecodeRaw requires input strings to all be the same size, but they have sizes {} and {}",
             length, text.size());
      }
      end = std::ranges::copy(text, end).out;
    }
    if (dtype == DType::kBool) std::transform(start, end, start, [](char byte) { return byte != 0; });
    const size_t word = is_complex(dtype) ? size_of(dtype) / 2 : size_of(dtype);
    for (char* at = start; swaps && at < end; at += word) std::reverse(at, at + word);
  };
}

using Pieces = std::vector<std::string_view>;

// Provides the sparse matrix whose rows are the pieces of each string.
void output_pieces(const StepContext& s, FunctionRef<void(std::string_view, std::string_view, Pieces&)> cut) {
  const std::span<const std::string> strings = strings_of(s, 0);
  Pieces pieces;
  std::vector<int64_t> indices;
  int64_t widest = 0;
  for (int64_t row = 0; row < std::ssize(strings); ++row) {
    const int64_t before = std::ssize(pieces);
    cut(strings[row], *s.input<std::string>(1), pieces);
    const int64_t width = std::ssize(pieces) - before;
    for (int64_t col = 0; col < width; ++col) indices.insert(indices.end(), {row, col});
    widest = std::max(widest, width);
  }
  std::ranges::copy(indices, s.allocate_output<int64_t>(0, {std::ssize(pieces), 2}));
  std::ranges::copy(pieces, s.allocate_output<std::string>(1, {std::ssize(pieces)}));
  s.output<int64_t>(2)[0] = std::ssize(strings);
  s.output<int64_t>(2)[1] = widest;
}

Step prepare_string_split(PrepareContext& c) {
  return [skip_empty = c.attr<bool>("skip_empty")](const StepContext& s) {
    output_pieces(s, [&](std::string_view text, std::string_view delimiters, Pieces& pieces) {
      if (delimiters.empty() || text.empty()) {
        for (const char& byte : text) pieces.emplace_back(&byte, 1);
        return;
      }
      for (size_t begin = 0, end = 0; begin <= text.size(); begin = end + 1) {
        end = std::min(text.find_first_of(delimiters, begin), text.size());
        if (end > begin || !skip_empty) pieces.push_back(text.substr(begin, end - begin));
      }
    });
  };
}

Step prepare_string_split_v2(PrepareContext& c) {
  return [limit = c.attr<int64_t>("maxsplit")](const StepContext& s) {
    output_pieces(s, [&](std::string_view text, std::string_view separator, Pieces& pieces) {
      for (int64_t cuts = 0;; ++cuts) {
        if (separator.empty()) {
          text.remove_prefix(std::min(text.find_first_not_of(kWhitespace), text.size()));
          if (text.empty()) return;
        }
        const size_t end = separator.empty() ? text.find_first_of(kWhitespace) : text.find(separator);
        if (cuts == limit || end == std::string_view::npos) return pieces.push_back(text);
        pieces.push_back(text.substr(0, end));
        text.remove_prefix(end + separator.size());
      }
    });
  };
}

}  // namespace

void add_string_kernels(KernelTable& table) {
  table.add("AsString", prepare_as_string);
  table.add("StringToNumber", prepare_string_to_number);
  table.add("StringJoin", prepare_string_join);
  table.add("DecodeRaw", prepare_decode_raw);
  table.add("StringSplit", prepare_string_split);
  table.add("StringSplitV2", prepare_string_split_v2);
}

}  // namespace tensorrill
