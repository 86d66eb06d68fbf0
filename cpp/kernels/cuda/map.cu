// Interprets a chain of element-wise ops. A thread takes several elements through each instruction, which
// pays for decoding it and keeps several loads in flight.

#include "kernels/cuda/indexer.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/functors.h"

namespace tensorrill::core::cuda {
namespace {

using gpu::Map;
using gpu::MapOp;

constexpr int kLanes = 4;  // Elements per thread.

struct Operand {
  const void* array = nullptr;  // Null for a constant.
  double constant = 0;
  DType dtype = DType::kInvalid;
  Indexer<6> offset;
};

struct Instruction {
  MapOp op;
  bool is_kept;  // An instruction other than the next reads its result.
  uint8_t arity;
  uint8_t sources[3];
  float parameter;
};

struct Program {
  int64_t count = 0;
  int operand_count = 0;
  int instruction_count = 0;
  DType dtype = DType::kInvalid;
  void* result = nullptr;
  Operand operands[Map::kMaxOperands];
  Instruction instructions[Map::kMaxInstructions] = {};
};

template <class Functor, class T>
__device__ T call(Functor functor, T x, T y, T z, float parameter) {
  if constexpr (std::is_invocable_v<Functor, T>) {
    return functor(x);
  } else if constexpr (std::is_invocable_v<Functor, T, T>) {
    return functor(x, y);
  } else if constexpr (std::is_invocable_v<Functor, T, T, T>) {
    return functor(x, y, z);
  } else if constexpr (std::is_invocable_v<Functor, T, functors::Parameter>) {
    return functor(x, functors::Parameter{parameter});
  } else {
    return functor(x, y, functors::Parameter{parameter});
  }
}

template <class T>
__attribute__((noinline)) __device__ T call_rare(MapOp op, T x, T y, T z, float parameter) {
  switch (op) {
#define TENSORRILL_CASE(name) \
  case MapOp::k##name: return call(TENSORRILL_FUNCTOR(k##name), x, y, z, parameter);
    TENSORRILL_RARE_MAP_OPS(TENSORRILL_CASE)
#undef TENSORRILL_CASE
    default: return 0;
  }
}

template <class T>
class Interpreter {
 public:
  __device__ Interpreter(const Program& program, int64_t first) : program_(program), first_(first) {}

  __device__ __forceinline__ void run() const {
    Values kept[Map::kMaxInstructions];  // In memory, unlike all other values.
    Values result = {};
#pragma unroll 1
    for (int n = 0; n < program_.instruction_count; ++n) {
      const Instruction& instruction = program_.instructions[n];
      Values arguments[3] = {};
#pragma unroll
      for (int k = 0; k < 3; ++k) {
        if (k >= instruction.arity) break;
        const int earlier = instruction.sources[k] - program_.operand_count;
        if (earlier < 0) {
          arguments[k] = load(program_.operands[instruction.sources[k]]);
        } else if (earlier == n - 1) {
          arguments[k] = result;
        } else {
          arguments[k] = kept[earlier];
        }
      }
      result = apply(instruction, arguments[0], arguments[1], arguments[2]);
      if (instruction.is_kept) kept[n] = result;
    }
    switch (program_.dtype) {
      case DType::kBool: return store<bool>(result);
      case DType::kFloat32: return store<float>(result);
      default: return store<T>(result);
    }
  }

 private:
  struct Values {
    T lanes[kLanes];
  };

  template <class Make>
  __device__ __forceinline__ static Values each(const Make& make) {
    Values values;
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) values.lanes[lane] = make(lane);
    return values;
  }

  // Neighbouring threads have neighbouring elements.
  __device__ int64_t position(int lane) const { return first_ + lane * kBlockThreads; }

  template <class Stored>
  __device__ __forceinline__ Values load_as(const Operand& operand) const {
    const auto* array = static_cast<const Stored*>(operand.array);
    return each([&](int lane) {
      return position(lane) < program_.count ? static_cast<T>(array[operand.offset(position(lane))]) : T{0};
    });
  }

  __device__ __forceinline__ Values load(const Operand& operand) const {
    if (operand.array == nullptr) return each([&](int) { return static_cast<T>(operand.constant); });
    switch (operand.dtype) {
      case DType::kBool: return load_as<bool>(operand);
      case DType::kFloat32: return load_as<float>(operand);
      default: return load_as<T>(operand);
    }
  }

  __device__ __forceinline__ static Values apply(const Instruction& instruction, const Values& x,
                                                 const Values& y, const Values& z) {
    const float parameter = instruction.parameter;
    switch (instruction.op) {
#define TENSORRILL_CASE(name)                                                                           \
  case MapOp::k##name:                                                                                  \
    return each([&](int lane) {                                                                         \
      return call(TENSORRILL_FUNCTOR(k##name), x.lanes[lane], y.lanes[lane], z.lanes[lane], parameter); \
    });
      TENSORRILL_COMMON_MAP_OPS(TENSORRILL_CASE)
#undef TENSORRILL_CASE
      default:
        return each([&](int lane) {
          return call_rare(instruction.op, x.lanes[lane], y.lanes[lane], z.lanes[lane], parameter);
        });
    }
  }

  template <class Stored>
  __device__ __forceinline__ void store(const Values& values) const {
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      if (position(lane) >= program_.count) break;
      static_cast<Stored*>(program_.result)[position(lane)] = static_cast<Stored>(values.lanes[lane]);
    }
  }

  const Program& program_;
  int64_t first_;
};

template <class T>
__global__ void __launch_bounds__(kBlockThreads) map_kernel(const __grid_constant__ Program program) {
  constexpr int64_t kBlockElements = kBlockThreads * kLanes;
  for (int64_t first = blockIdx.x * kBlockElements + threadIdx.x; first < program.count;
       first += gridDim.x * kBlockElements) {
    Interpreter<T>(program, first).run();
  }
}

Program compile(const Map& map) {
  Program program;
  program.count = map.shape.size();
  program.dtype = map.dtype;
  for (const Map::Operand& given : map.operands) {
    Operand& operand = program.operands[program.operand_count++];
    operand.dtype = given.dtype;
    operand.constant = given.constant.value_or(0);
    operand.offset = {map.shape.dims(), broadcast_strides(given.shape, map.shape.rank())};
  }
  for (const Map::Instruction& given : map.instructions) {
    const int n = program.instruction_count++;
    Instruction& instruction = program.instructions[n];
    instruction = {given.op, false, 0, {}, given.parameter};
    for (const int source : given.operands) {
      instruction.sources[instruction.arity++] = static_cast<uint8_t>(source);
      const int earlier = source - program.operand_count;
      if (earlier >= 0 && earlier != n - 1) program.instructions[earlier].is_kept = true;
    }
  }
  return program;
}

}  // namespace

RoutinePointer make_routine(Context& context, const Map& map) {
  if (map.operands.size() > Map::kMaxOperands || map.instructions.size() > Map::kMaxInstructions) {
    fail(Code::kUnimplemented, "A chain of element-wise ops is too long");
  }
  bool has_doubles = map.dtype == DType::kFloat64;
  SmallVector<int, 8> array_operands;
  for (int i = 0; i < std::ssize(map.operands); ++i) {
    has_doubles |= map.operands[i].dtype == DType::kFloat64;
    if (!map.operands[i].constant) array_operands.push_back(i);
  }
  return routine_of([=, stream = context.stream, compiled = compile(map)](Arrays arrays) {
    Program program = compiled;
    size_t next = 0;
    for (const int i : array_operands) program.operands[i].array = arrays.get(next++);
    program.result = arrays.get(next);
    launch_blocks(stream, simd::ceil_div(program.count, kBlockThreads * kLanes),
                  has_doubles ? map_kernel<double> : map_kernel<float>, program);
  });
}

}  // namespace tensorrill::core::cuda
