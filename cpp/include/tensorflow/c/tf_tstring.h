// An element of a string tensor. Hosts test for this header's guard, and depend on the layout.
#ifndef TENSORFLOW_C_TF_TSTRING_H_
#define TENSORFLOW_C_TF_TSTRING_H_

#include <stddef.h>
#include <stdint.h>

#include "tensorflow/c/c_api_macros.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum TF_TString_Type {
  TF_TSTR_SMALL = 0,
  TF_TSTR_LARGE = 1,
  TF_TSTR_OFFSET = 2,
  TF_TSTR_VIEW = 3,
  TF_TSTR_TYPE_MASK = 3,
} TF_TString_Type;

// Each `size` is the length times four, plus the type. All zeros make an empty string.
typedef struct TF_TString {
  union {
    struct {
      uint8_t size;
      char str[23];
    } smll;
    struct {
      size_t size;
      size_t cap;
      char* ptr;  // From malloc.
    } large;
    struct {
      uint32_t size;
      uint32_t offset;  // From the start of this struct.
      uint32_t count;
    } offset;
    struct {
      size_t size;
      const char* ptr;
    } view;
  } u;
} TF_TString;

TF_CAPI_EXPORT void TF_StringInit(TF_TString* string);
TF_CAPI_EXPORT void TF_StringCopy(TF_TString* string, const char* bytes, size_t size);
// Refers to the bytes without copying them.
TF_CAPI_EXPORT void TF_StringAssignView(TF_TString* string, const char* bytes, size_t size);
TF_CAPI_EXPORT const char* TF_StringGetDataPointer(const TF_TString* string);
TF_CAPI_EXPORT TF_TString_Type TF_StringGetType(const TF_TString* string);
TF_CAPI_EXPORT size_t TF_StringGetSize(const TF_TString* string);
TF_CAPI_EXPORT size_t TF_StringGetCapacity(const TF_TString* string);
// Leaves it empty.
TF_CAPI_EXPORT void TF_StringDealloc(TF_TString* string);

// Other names for the same.
TF_CAPI_EXPORT void TF_TString_Init(TF_TString* string);
TF_CAPI_EXPORT void TF_TString_Copy(TF_TString* string, const char* bytes, size_t size);
TF_CAPI_EXPORT void TF_TString_AssignView(TF_TString* string, const char* bytes, size_t size);
TF_CAPI_EXPORT const char* TF_TString_GetDataPointer(const TF_TString* string);
TF_CAPI_EXPORT size_t TF_TString_GetSize(const TF_TString* string);
TF_CAPI_EXPORT void TF_TString_Dealloc(TF_TString* string);

#ifdef __cplusplus
}
#endif

#endif
