#pragma once

namespace tensorrill::core {

// Regular expressions are Python's work. But TensorFlow 2's savers test their path against "^s3://.*", so
// without Python, StaticRegexFullMatch gets a kernel for patterns of that form. Later calls do nothing.
void add_prefix_match_kernel();

}  // namespace tensorrill::core
