/* Conversion between element types. Integers wrap. A float becomes an integer by dropping its
 * fraction; out of range it saturates, and NaN becomes 0. */
#ifndef BM_RUNTIME_CAST_H
#define BM_RUNTIME_CAST_H

#include "runtime/element.h"
#include "runtime/half.h"

struct bm_cast_params {
    enum bm_dtype from, to;
    int32_t count;
    int64_t least, most; /* of an integer `to`, as bm_store_int() takes them */
};

BM_INLINE void bm_cast_real(const struct bm_cast_params *p, void *y, ptrdiff_t i, double value)
{
    if (p->to == BM_F32)
        ((float *)y)[i] = (float)value;
    else if (p->to == BM_F64)
        ((double *)y)[i] = value;
    else if (p->to == BM_F16)
        ((uint16_t *)y)[i] = bm_to_half((float)value);
    else if (p->to == BM_BOOL)
        ((uint8_t *)y)[i] = value != 0;
    else if (value >= 0)
        bm_store_int(y, p->to, i,
                     value < (double)(uint64_t)p->most ? (int64_t)(uint64_t)value : p->most);
    else if (value < 0)
        bm_store_int(y, p->to, i, value > (double)p->least ? (int64_t)value : p->least);
    else
        bm_store_int(y, p->to, i, 0);
}

BM_INLINE void bm_cast_integer(const struct bm_cast_params *p, void *y, ptrdiff_t i, int64_t value)
{
    if (p->to == BM_F32) /* not through double, which would round twice */
        ((float *)y)[i] = p->from == BM_U64 ? (float)(uint64_t)value : (float)value;
    else if (p->to == BM_F64 || p->to == BM_F16)
        bm_cast_real(p, y, i, p->from == BM_U64 ? (double)(uint64_t)value : (double)value);
    else
        bm_store_int(y, p->to, i, p->to == BM_BOOL ? value != 0 : value);
}

/* y and x do not overlap. */
BM_KERNEL void bm_k_cast(const struct bm_cast_params *p, void *y, const void *x)
{
    const struct bm_cast_params cast = *p;
    for (ptrdiff_t i = 0; i < cast.count; i++) {
        if (cast.from == BM_F32)
            bm_cast_real(&cast, y, i, ((const float *)x)[i]);
        else if (cast.from == BM_F64)
            bm_cast_real(&cast, y, i, ((const double *)x)[i]);
        else if (cast.from == BM_F16)
            bm_cast_real(&cast, y, i, bm_from_half(((const uint16_t *)x)[i]));
        else
            bm_cast_integer(&cast, y, i, bm_load_int(x, cast.from, i));
    }
}

#endif
