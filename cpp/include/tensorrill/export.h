#pragma once

// Marks what the shared library exports.
#define TENSORRILL_API __attribute__((visibility("default")))
