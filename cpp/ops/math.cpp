// Element-wise ops and casts.

#include "graph/infer_context.h"
#include "ops/size_arithmetic.h"

namespace tensorrill::core {
namespace {

void infer_add_n(InferContext& c) {
  Shape shape = c.input_shape(0);
  for (int i = 1; i < c.num_inputs(); ++i) {
    if (c.input_shape(i) == shape) continue;
    if (c.running()) {
      fail(Code::kInvalidArgument,
           "Inputs to operation of type {} must have the same size and shape.  Input 0: {} != input {}: {}",
           c.op().name, shape, i, c.input_shape(i));
    }
    shape = merge(shape, c.input_shape(i));
  }
  c.set_output(0, shape);
}

void infer_accumulate(InferContext& c) {
  for (int i = 0; i < c.num_inputs(); ++i) merge(c.input_shape(i), c.attr<Shape>("shape"));
  if (c.running()) return infer_add_n(c);
  c.set_output(0, c.attr<Shape>("shape"));
}

void infer_bias_add(InferContext& c) {
  const bool channels_first = c.attr_or<std::string>("data_format", "") == "NCHW";
  Shape shape = c.input_with_rank_at_least(0, 2);
  const Shape bias = c.input_with_rank(1, 1);
  if (!shape.has_rank()) return;
  int64_t& channels = shape[channels_first ? 1 : shape.rank() - 1];
  if (c.running() && channels != bias[0]) {
    fail(Code::kInvalidArgument,
         "Must provide as many biases as the channel dimension of the input tensor: {} vs. {}", bias, shape);
  }
  channels = merge(channels, bias[0]);
  c.set_output(0, shape);
}

void infer_equality(InferContext& c) {
  if (c.attr<bool>("incompatible_shape_error")) return infer_broadcast(c);
  if (c.input_shape(0).is_defined() && c.input_shape(1).is_defined()) {
    c.set_output(0, broadcast(c.input_shape(0), c.input_shape(1)).value_or(Shape()));
  }
}

void infer_same_shapes(InferContext& c) { c.set_output(0, merge(c.input_shape(0), c.input_shape(1))); }

// The condition is a scalar, has the branches' shape, or is a vector that picks whole rows.
void infer_select(InferContext& c) {
  const Shape& condition = c.input_shape(0);
  Shape shape = merge(c.input_shape(1), c.input_shape(2));
  if (condition.rank() == 1 && shape.rank() >= 1) {
    shape[0] = merge(shape[0], condition[0]);
  } else if (condition.rank() >= 1 && shape.has_rank()) {
    shape = merge(shape, condition);
  }
  c.set_output(0, shape);
}

void infer_clip(InferContext& c) {
  for (const int i : {1, 2}) {
    if (c.input_shape(i).rank() != 0 && !compatible(c.input_shape(0), c.input_shape(i))) {
      fail(Code::kInvalidArgument,
           "A clip value must be a scalar or have the input's shape {}, but has shape {}", c.input_shape(0),
           c.input_shape(i));
    }
  }
  infer_same_as_input(c);
}

// Each input is a scalar or has the output's shape.
void infer_betainc(InferContext& c) {
  std::optional<Shape> shape;
  bool has_ranks = true;
  for (int i = 0; i < c.num_inputs(); ++i) {
    const Shape& input = c.input_shape(i);
    if (input.rank() > 0) shape = merge(shape.value_or(input), input);
    has_ranks &= input.has_rank();
  }
  if (shape || has_ranks) c.set_output(0, shape.value_or(Shape()));
}

// The ops between real and complex numbers keep the precision.
void infer_complex_conversion(InferContext& c) {
  const DType from = c.input_dtype(0);
  const DType to = c.output_dtype(0);
  if (is_complex(from) ? size_of(from) != 2 * size_of(to) : size_of(to) != 2 * size_of(from)) {
    fail(Code::kInvalidArgument, "{} cannot make {} from {}", c.op().name, to, from);
  }
  infer_broadcast(c);
}

void infer_cast(InferContext& c) {
  infer_same_as_input(c);
  if (std::optional<PartialInts> ints = c.trace_ints(0)) {
    for (std::optional<int64_t>& element : *ints) {
      if (element && c.output_dtype(0) == DType::kInt32) element = static_cast<int32_t>(*element);
    }
    c.set_output_ints(0, std::move(*ints));
  }
}

constexpr std::string_view kFloating = "T: floating";
constexpr std::string_view kFloatOrDouble = "T: float32 | float64";
constexpr std::string_view kLeaky = "alpha: float = 0.2; T: floating = float32";
constexpr std::string_view kInexact = "T: floating | complex";
constexpr std::string_view kInteger = "T: integer";
constexpr std::string_view kReal = "T: real";
constexpr std::string_view kNumber = "T: number";
constexpr std::string_view kSigned = "T: floating | complex | int8 | int16 | index";
constexpr std::string_view kEquality =
    "T: number | quantized | string | bool; incompatible_shape_error: bool = true";
constexpr std::string_view kComplexToReal = "T: complex = complex64; Tout: float32 | float64 = float32";

constexpr OpDef elementwise(std::string_view signature, std::string_view attrs = {},
                            void (*infer)(InferContext&) = infer_broadcast) {
  return {.signature = signature, .attrs = attrs, .infer = infer, .flags = kElementwise};
}

// For ops that the `_Fused` kernel has no instruction for.
constexpr OpDef unfused(std::string_view signature, std::string_view attrs = {},
                        void (*infer)(InferContext&) = infer_broadcast) {
  return {.signature = signature, .attrs = attrs, .infer = infer};
}

constexpr OpDef kOps[] = {
    elementwise("Add(x: T, y: T) -> (z: T)", "T: number | string", infer_size_arithmetic),
    elementwise("AddV2(x: T, y: T) -> (z: T)", "T: number | string", infer_size_arithmetic),
    elementwise("Sub(x: T, y: T) -> (z: T)", kNumber, infer_size_arithmetic),
    elementwise("Mul(x: T, y: T) -> (z: T)", kNumber, infer_size_arithmetic),
    elementwise("Div(x: T, y: T) -> (z: T)", kNumber),
    elementwise("RealDiv(x: T, y: T) -> (z: T)", kNumber),
    elementwise("TruncateDiv(x: T, y: T) -> (z: T)", kNumber),
    elementwise("SquaredDifference(x: T, y: T) -> (z: T)", kNumber),
    elementwise("Pow(x: T, y: T) -> (z: T)", kSigned),
    elementwise("FloorDiv(x: T, y: T) -> (z: T)", kReal, infer_size_arithmetic),
    elementwise("Mod(x: T, y: T) -> (z: T)", kReal),
    elementwise("FloorMod(x: T, y: T) -> (z: T)", kReal, infer_size_arithmetic),
    elementwise("TruncateMod(x: T, y: T) -> (z: T)", kReal),
    elementwise("Maximum(x: T, y: T) -> (z: T)", kReal, infer_size_arithmetic),
    elementwise("Minimum(x: T, y: T) -> (z: T)", kReal, infer_size_arithmetic),
    elementwise("DivNoNan(x: T, y: T) -> (z: T)", kInexact),
    elementwise("MulNoNan(x: T, y: T) -> (z: T)", kInexact),
    elementwise("Xlogy(x: T, y: T) -> (z: T)", kInexact),
    elementwise("Xdivy(x: T, y: T) -> (z: T)", kInexact),
    elementwise("Atan2(y: T, x: T) -> (z: T)", kFloating),
    elementwise("AddN(inputs: N * T) -> (sum: T)", "N: int >= 1; T: number", infer_add_n),
    {.signature = "AccumulateNV2(inputs: N * T) -> (sum: T)",
     .attrs = "N: int >= 1; T: number; shape: shape",
     .infer = infer_accumulate},
    elementwise("BiasAdd(value: T, bias: T) -> (output: T)",
                "T: number; data_format: 'NHWC' | 'NCHW' = 'NHWC'", infer_bias_add),
    elementwise("BiasAddV1(value: T, bias: T) -> (output: T)", kNumber, infer_bias_add),
    elementwise("ClipByValue(t: T, clip_value_min: T, clip_value_max: T) -> (output: T)", kReal, infer_clip),

    elementwise("Neg(x: T) -> (y: T)", kSigned),
    elementwise("Sign(x: T) -> (y: T)", kSigned),
    elementwise("Reciprocal(x: T) -> (y: T)", kSigned),
    elementwise("Inv(x: T) -> (y: T)", kSigned),
    elementwise("Square(x: T) -> (y: T)", kNumber),
    elementwise("Abs(x: T) -> (y: T)", "T: floating | int8 | int16 | index"),
    elementwise("Round(x: T) -> (y: T)", kReal),
    elementwise("Sqrt(x: T) -> (y: T)", kInexact),
    elementwise("Rsqrt(x: T) -> (y: T)", kInexact),
    elementwise("Exp(x: T) -> (y: T)", kInexact),
    elementwise("Expm1(x: T) -> (y: T)", kInexact),
    elementwise("Log(x: T) -> (y: T)", kInexact),
    elementwise("Log1p(x: T) -> (y: T)", kInexact),
    elementwise("Sin(x: T) -> (y: T)", kInexact),
    elementwise("Cos(x: T) -> (y: T)", kInexact),
    elementwise("Tan(x: T) -> (y: T)", kInexact),
    elementwise("Asin(x: T) -> (y: T)", kInexact),
    elementwise("Acos(x: T) -> (y: T)", kInexact),
    elementwise("Atan(x: T) -> (y: T)", kInexact),
    elementwise("Sinh(x: T) -> (y: T)", kInexact),
    elementwise("Cosh(x: T) -> (y: T)", kInexact),
    elementwise("Tanh(x: T) -> (y: T)", kInexact),
    elementwise("Asinh(x: T) -> (y: T)", kInexact),
    elementwise("Acosh(x: T) -> (y: T)", kInexact),
    elementwise("Atanh(x: T) -> (y: T)", kInexact),
    elementwise("Sigmoid(x: T) -> (y: T)", kInexact),
    elementwise("Erf(x: T) -> (y: T)", kFloating),
    elementwise("Erfc(x: T) -> (y: T)", kFloating),
    elementwise("Lgamma(x: T) -> (y: T)", kFloating),
    elementwise("Digamma(x: T) -> (y: T)", kFloating),
    elementwise("Floor(x: T) -> (y: T)", kFloating),
    elementwise("Ceil(x: T) -> (y: T)", kFloating),
    elementwise("Rint(x: T) -> (y: T)", kFloating),
    elementwise("Relu(features: T) -> (activations: T)", kReal),
    elementwise("Relu6(features: T) -> (activations: T)", kReal),
    elementwise("LeakyRelu(features: T) -> (activations: T)", kLeaky),
    elementwise("Elu(features: T) -> (activations: T)", kFloating),
    elementwise("Selu(features: T) -> (activations: T)", kFloating),
    elementwise("Softplus(features: T) -> (activations: T)", kFloating),
    elementwise("Softsign(features: T) -> (activations: T)", kFloating),

    elementwise("ReciprocalGrad(y: T, dy: T) -> (z: T)", kInexact, infer_same_shapes),
    elementwise("InvGrad(y: T, dy: T) -> (z: T)", kInexact, infer_same_shapes),
    elementwise("SqrtGrad(y: T, dy: T) -> (z: T)", kInexact, infer_same_shapes),
    elementwise("RsqrtGrad(y: T, dy: T) -> (z: T)", kInexact, infer_same_shapes),
    elementwise("TanhGrad(y: T, dy: T) -> (z: T)", kInexact, infer_same_shapes),
    elementwise("SigmoidGrad(y: T, dy: T) -> (z: T)", kInexact, infer_same_shapes),
    elementwise("ReluGrad(gradients: T, features: T) -> (backprops: T)", kReal, infer_same_shapes),
    elementwise("Relu6Grad(gradients: T, features: T) -> (backprops: T)", kReal, infer_same_shapes),
    elementwise("LeakyReluGrad(gradients: T, features: T) -> (backprops: T)", kLeaky, infer_same_shapes),
    elementwise("EluGrad(gradients: T, outputs: T) -> (backprops: T)", kFloating, infer_same_shapes),
    elementwise("SeluGrad(gradients: T, outputs: T) -> (backprops: T)", kFloating, infer_same_shapes),
    elementwise("SoftplusGrad(gradients: T, features: T) -> (backprops: T)", kFloating, infer_same_shapes),
    elementwise("SoftsignGrad(gradients: T, features: T) -> (backprops: T)", kFloating, infer_same_shapes),

    elementwise("BesselI0e(x: T) -> (y: T)", kFloating),
    elementwise("BesselI1e(x: T) -> (y: T)", kFloating),
    elementwise("Zeta(x: T, q: T) -> (z: T)", kFloatOrDouble),
    elementwise("Polygamma(a: T, x: T) -> (z: T)", kFloatOrDouble),
    elementwise("Igamma(a: T, x: T) -> (z: T)", kFloatOrDouble),
    elementwise("Igammac(a: T, x: T) -> (z: T)", kFloatOrDouble),
    elementwise("IgammaGradA(a: T, x: T) -> (z: T)", kFloatOrDouble),
    elementwise("RandomGammaGrad(alpha: T, sample: T) -> (output: T)", kFloatOrDouble),
    elementwise("NextAfter(x1: T, x2: T) -> (output: T)", "T: float32 | float64 = float32"),
    unfused("Betainc(a: T, b: T, x: T) -> (z: T)", kFloatOrDouble, infer_betainc),

    elementwise("Equal(x: T, y: T) -> (z: bool)", kEquality, infer_equality),
    elementwise("NotEqual(x: T, y: T) -> (z: bool)", kEquality, infer_equality),
    elementwise("Less(x: T, y: T) -> (z: bool)", kReal),
    elementwise("LessEqual(x: T, y: T) -> (z: bool)", kReal),
    elementwise("Greater(x: T, y: T) -> (z: bool)", kReal),
    elementwise("GreaterEqual(x: T, y: T) -> (z: bool)", kReal),
    unfused("ApproximateEqual(x: T, y: T) -> (z: bool)", "T: real; tolerance: float = 0.00001",
            infer_same_shapes),
    unfused("IsNan(x: T) -> (y: bool)", kFloating),
    unfused("IsInf(x: T) -> (y: bool)", kFloating),
    unfused("IsFinite(x: T) -> (y: bool)", kFloating),
    elementwise("LogicalAnd(x: bool, y: bool) -> (z: bool)"),
    elementwise("LogicalOr(x: bool, y: bool) -> (z: bool)"),
    elementwise("LogicalNot(x: bool) -> (y: bool)"),
    unfused("BitwiseAnd(x: T, y: T) -> (z: T)", kInteger),
    unfused("BitwiseOr(x: T, y: T) -> (z: T)", kInteger),
    unfused("BitwiseXor(x: T, y: T) -> (z: T)", kInteger),
    unfused("LeftShift(x: T, y: T) -> (z: T)", kInteger),
    unfused("RightShift(x: T, y: T) -> (z: T)", kInteger),
    unfused("Invert(x: T) -> (y: T)", kInteger),
    elementwise("Select(condition: bool, t: T, e: T) -> (output: T)", "T: type", infer_select),
    elementwise("SelectV2(condition: bool, t: T, e: T) -> (output: T)", "T: type"),

    unfused("Complex(real: T, imag: T) -> (out: Tout)",
            "T: float32 | float64 = float32; Tout: complex = complex64", infer_complex_conversion),
    unfused("Real(input: T) -> (output: Tout)", kComplexToReal, infer_complex_conversion),
    unfused("Imag(input: T) -> (output: Tout)", kComplexToReal, infer_complex_conversion),
    unfused("Angle(input: T) -> (output: Tout)", kComplexToReal, infer_complex_conversion),
    unfused("ComplexAbs(x: T) -> (y: Tout)", kComplexToReal, infer_complex_conversion),
    unfused("Conj(input: T) -> (output: T)", "T: complex = complex64"),

    elementwise("Cast(x: SrcT) -> (y: DstT)", "SrcT: type; DstT: type; Truncate: bool = false", infer_cast),
    {.signature = "CheckNumerics(tensor: T) -> (output: T)",
     .attrs = "T: floating; message: string",
     .infer = infer_same_as_input},
};

}  // namespace

void add_math_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
