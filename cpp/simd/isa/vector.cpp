#include "simd/isa/derived_math.h"
#include "simd/vector_routines.h"

// The accumulator stays in registers only if every lambda that touches it is inlined.
#define TENSORRILL_LAMBDA __attribute__((always_inline))

namespace tensorrill::core::simd::TENSORRILL_ISA {
namespace {

// Enough to hide the cost of decoding an operation, and the latency of a polynomial.
constexpr int kBlockVectors = 8;
static_assert(kBlockVectors * kWidth <= kMaxBlock);

TENSORRILL_INLINE Ints bits(Floats x) { return bit_cast<Ints>(x); }
TENSORRILL_INLINE Floats from_bits(Ints x) { return bit_cast<Floats>(x); }

TENSORRILL_INLINE Floats load_masks(const uint8_t* bools, int64_t lanes) {
#if defined(__AVX512F__)
  const __m128i bytes = _mm_maskz_loadu_epi8(first_lanes<float>(lanes), bools);
  return from_bits(bit_cast<Ints>(_mm512_movm_epi32(_mm_test_epi8_mask(bytes, bytes))));
#else
  Ints words{};
  for (int i = 0; i < kWidth; ++i) words[i] = i < lanes ? bools[i] : 0;
  return from_bits(words != 0);
#endif
}

// `Count` vectors of elements, from `position` on. Only a lone vector may have fewer `lanes` than kWidth.
template <int Count>
class Block {
 public:
  TENSORRILL_INLINE Block(const VectorProgram& program, int64_t position, int64_t lanes)
      : program_(program), position_(position), lanes_(Count == 1 ? lanes : kWidth) {}

  TENSORRILL_INLINE void run(float* out) {
    const Operation* end = program_.end;
    for (const Operation* operation = program_.begin; operation != end;) {
      // Most loads and stores stand around one other operation, and here cost no indirect jump.
      if (operation->opcode == Opcode::kLoad && operation + 1 != end) load_operand(*operation++);
      execute(*operation++);
      if (operation != end && operation->opcode == Opcode::kStore) {
        store_all(program_.temporaries + operation++->offset);
      }
    }
    if (lanes_ < kWidth) return store_partial(out + position_, values_[0], lanes_);
    store_all(out + position_);
  }

 private:
  template <class Action>
  static TENSORRILL_INLINE void for_each_vector(Action action) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < Count; ++i) action(i);
  }

  TENSORRILL_INLINE void store_all(float* to) const {
    for_each_vector([&](int64_t i) TENSORRILL_LAMBDA { store(to + i * kWidth, values_[i]); });
  }

  template <class Function>
  TENSORRILL_INLINE void apply(Function function) {
    for_each_vector([&](int64_t i) TENSORRILL_LAMBDA { values_[i] = function(values_[i]); });
  }

  template <Floats (*kFunction)(Floats)>
  TENSORRILL_INLINE void apply() {
    apply([](Floats a) TENSORRILL_LAMBDA { return kFunction(a); });
  }

  template <class Function>
  TENSORRILL_INLINE void combine(const Operation& operation, Function function) {
    const float* from = program_.sources[operation.source] + operation.offset;
    if (operation.kind == OperandKind::kScalar) {
      const Floats b = broadcast(*from);
      return apply([&](Floats a) TENSORRILL_LAMBDA { return function(a, b); });
    }
    const bool is_array = operation.kind == OperandKind::kArray;
    from += is_array ? position_ : 0;
    if (lanes_ < kWidth && is_array) {
      values_[0] = function(values_[0], load_partial(from, lanes_));
      return;
    }
    for_each_vector([&](int64_t i)
                        TENSORRILL_LAMBDA { values_[i] = function(values_[i], load(from + i * kWidth)); });
  }

  TENSORRILL_INLINE void load_operand(const Operation& operation) {
    combine(operation, [](Floats, Floats b) { return b; });
  }

  TENSORRILL_INLINE void load_bools(const Operation& operation) {
    const auto* from = reinterpret_cast<const uint8_t*>(program_.sources[operation.source]);
    if (operation.kind == OperandKind::kScalar) {
      return apply([mask = from_bits(broadcast<int32_t>(*from) != 0)](Floats) { return mask; });
    }
    for_each_vector(
        [&](int64_t i) TENSORRILL_LAMBDA { values_[i] = load_masks(from + position_ + i * kWidth, lanes_); });
  }

  TENSORRILL_INLINE void call(const Operation& operation) {
    float first[Count * kWidth];
    float second[Count * kWidth];
    store_all(first);
    load_operand(operation);
    store_all(second);
    const void* arguments[] = {first, second};
    program_.calls[operation.call](arguments, first, Count * lanes_, 0);
    for_each_vector([&](int64_t i) TENSORRILL_LAMBDA { values_[i] = load(first + i * kWidth); });
  }

  TENSORRILL_INLINE void execute(const Operation& o) {
    switch (o.opcode) {
      case Opcode::kLoad: return load_operand(o);
      case Opcode::kLoadBools: return load_bools(o);
      case Opcode::kAdd: return combine(o, [](Floats a, Floats b) { return a + b; });
      case Opcode::kSubtract: return combine(o, [](Floats a, Floats b) { return a - b; });
      case Opcode::kSubtractFrom: return combine(o, [](Floats a, Floats b) { return b - a; });
      case Opcode::kMultiply: return combine(o, [](Floats a, Floats b) { return a * b; });
      case Opcode::kDivide: return combine(o, [](Floats a, Floats b) { return a / b; });
      case Opcode::kDivideInto: return combine(o, [](Floats a, Floats b) { return b / a; });
      case Opcode::kMaximum: return combine(o, [](Floats a, Floats b) { return maximum(a, b); });
      case Opcode::kMinimum: return combine(o, [](Floats a, Floats b) { return minimum(a, b); });
      case Opcode::kLess: return combine(o, [](Floats a, Floats b) { return from_bits(a < b); });
      case Opcode::kLessEqual: return combine(o, [](Floats a, Floats b) { return from_bits(a <= b); });
      case Opcode::kGreater: return combine(o, [](Floats a, Floats b) { return from_bits(a > b); });
      case Opcode::kGreaterEqual: return combine(o, [](Floats a, Floats b) { return from_bits(a >= b); });
      case Opcode::kEqual: return combine(o, [](Floats a, Floats b) { return from_bits(a == b); });
      case Opcode::kAnd: return combine(o, [](Floats a, Floats b) { return from_bits(bits(a) & bits(b)); });
      case Opcode::kOr: return combine(o, [](Floats a, Floats b) { return from_bits(bits(a) | bits(b)); });
      case Opcode::kLeakyRelu: return combine(o, [](Floats a, Floats b) { return a > 0.0F ? a : a * b; });
      case Opcode::kCall: return call(o);
      case Opcode::kStore: return store_all(program_.temporaries + o.offset);
      case Opcode::kNot: return apply([](Floats a) { return from_bits(~bits(a)); });
      case Opcode::kNegate: return apply([](Floats a) { return -a; });
      case Opcode::kAbs: return apply<abs>();
      case Opcode::kSquare: return apply([](Floats a) { return a * a; });
      case Opcode::kCube: return apply([](Floats a) { return a * a * a; });
      case Opcode::kSqrt: return apply<sqrt>();
      case Opcode::kRsqrt: return apply([](Floats a) { return 1.0F / sqrt(a); });
      case Opcode::kFloor: return apply<floor>();
      case Opcode::kRound: return apply<round>();
      case Opcode::kExp: return apply<exp>();
      case Opcode::kExpm1: return apply<expm1>();
      case Opcode::kLog: return apply<log>();
      case Opcode::kLog1p: return apply<log1p>();
      case Opcode::kTanh: return apply<tanh>();
      case Opcode::kSigmoid: return apply<sigmoid>();
      case Opcode::kErf: return apply<erf>();
      case Opcode::kSoftplus: return apply<softplus>();
      case Opcode::kElu: return apply<elu>();
      case Opcode::kSelu: return apply<selu>();
      case Opcode::kRelu: return apply([](Floats a) { return max(Floats{}, a); });
      case Opcode::kRelu6: return apply([](Floats a) { return min(broadcast(6.0F), max(Floats{}, a)); });
      case Opcode::kSoftsign: return apply([](Floats a) { return a / (abs(a) + 1.0F); });
    }
    __builtin_unreachable();
  }

  const VectorProgram program_;
  const int64_t position_;
  const int64_t lanes_;
  Floats values_[Count] = {};
};

void interpret(const VectorProgram& program, float* out, int64_t count) {
  constexpr int64_t kBlock = int64_t{kBlockVectors} * kWidth;
  int64_t position = 0;
  for (; position + kBlock <= count; position += kBlock) {
    Block<kBlockVectors>(program, position, kWidth).run(out);
  }
  for (; position < count; position += kWidth) {
    Block<1>(program, position, min<int64_t>(count - position, kWidth)).run(out);
  }
}

}  // namespace

const VectorRoutines kVectorRoutines = {.interpret = interpret};

}  // namespace tensorrill::core::simd::TENSORRILL_ISA
