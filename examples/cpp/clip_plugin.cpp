// An op as a plug-in. In Python:  tf.load_op_library("./libclip_plugin.so").clip_to(x, limit=2)

#include <tensorrill/op.h>

#include <algorithm>

namespace tr = tensorrill;

namespace {

void same_shape(tr::ShapeContext& c) {
  if (c.attr<float>("limit") < 0) throw tr::InvalidArgumentError("The limit must not be negative");
  c.set_output_shape(0, c.input_shape(0));
}

void clip(tr::KernelContext& c) {
  const float limit = c.attr<float>("limit");
  std::ranges::transform(c.input<float>(0), c.output<float>(0).begin(),
                         [=](float x) { return std::clamp(x, -limit, limit); });
}

}  // namespace

TENSORRILL_PLUGIN(ops) {
  ops.push_back({.signature = "ClipTo(x: float32) -> (y: float32)",
                 .attrs = "limit: float = 1",
                 .shape_rule = same_shape,
                 .kernel = clip});
}
