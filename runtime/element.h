/* Element types, and access to an element whose type is a parameter. Where the parameter is a
 * constant, as it is in generated code, the switch compiles to one load or store. */
#ifndef BM_RUNTIME_ELEMENT_H
#define BM_RUNTIME_ELEMENT_H

#include "runtime/kernel.h"

/* The values are ONNX's. A bool is one byte, 0 or 1. Only ports hold BM_F16 and BM_F64. */
enum bm_dtype {
    BM_F32 = 1,
    BM_U8 = 2,
    BM_I8 = 3,
    BM_U16 = 4,
    BM_I16 = 5,
    BM_I32 = 6,
    BM_I64 = 7,
    BM_BOOL = 9,
    BM_F16 = 10,
    BM_F64 = 11,
    BM_U32 = 12,
    BM_U64 = 13
};

/* Element i of an array of integers or bools. */
BM_INLINE int64_t bm_load_int(const void *array, enum bm_dtype type, ptrdiff_t i)
{
    switch (type) {
    case BM_I8:
        return ((const int8_t *)array)[i];
    case BM_U16:
        return ((const uint16_t *)array)[i];
    case BM_I16:
        return ((const int16_t *)array)[i];
    case BM_U32:
        return ((const uint32_t *)array)[i];
    case BM_I32:
        return ((const int32_t *)array)[i];
    case BM_U64:
    case BM_I64:
        return ((const int64_t *)array)[i];
    default:
        return ((const uint8_t *)array)[i];
    }
}

/* Stores the low bits of `value`. */
BM_INLINE void bm_store_int(void *array, enum bm_dtype type, ptrdiff_t i, int64_t value)
{
    switch (type) {
    case BM_U16:
    case BM_I16:
        ((uint16_t *)array)[i] = (uint16_t)value;
        break;
    case BM_U32:
    case BM_I32:
        ((uint32_t *)array)[i] = (uint32_t)value;
        break;
    case BM_U64:
    case BM_I64:
        ((int64_t *)array)[i] = value;
        break;
    default:
        ((uint8_t *)array)[i] = (uint8_t)value;
    }
}

#endif
