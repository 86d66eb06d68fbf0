#include "c_api/buffer.h"

#include <algorithm>
#include <memory>

#include "c_api/status.h"

namespace tensorrill::c {

std::string_view contents_of(const TF_Buffer* buffer) {
  if (buffer == nullptr) return {};
  return {static_cast<const char*>(buffer->data), buffer->length};
}

void check_empty(const TF_Buffer* buffer) {
  if (buffer != nullptr && buffer->data != nullptr)
    throw InvalidArgumentError("Passing non-empty TF_Buffer is invalid.");
}

void fill(TF_Buffer& buffer, std::string_view bytes) {
  check_empty(&buffer);
  auto* copy = new char[bytes.size()];
  std::ranges::copy(bytes, copy);
  buffer = {copy, bytes.size(), [](void* data, size_t) { delete[] static_cast<char*>(data); }};
}

}  // namespace tensorrill::c

using namespace tensorrill::c;

TF_Buffer* TF_NewBuffer() { return new (std::nothrow) TF_Buffer{}; }
TF_Buffer TF_GetBuffer(TF_Buffer* buffer) { return *buffer; }

TF_Buffer* TF_NewBufferFromString(const void* bytes, size_t length) {
  return guarded(nullptr, [&] {
    auto buffer = std::make_unique<TF_Buffer>();
    fill(*buffer, {static_cast<const char*>(bytes), length});
    return buffer.release();
  });
}

void TF_DeleteBuffer(TF_Buffer* buffer) {
  if (buffer != nullptr && buffer->data_deallocator != nullptr)
    buffer->data_deallocator(const_cast<void*>(buffer->data), buffer->length);
  delete buffer;
}
