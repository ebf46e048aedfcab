/* Float functions that are left to libm, one element at a time. */
#ifndef BM_RUNTIME_UNARY_SCALAR_H
#define BM_RUNTIME_UNARY_SCALAR_H

#include "runtime/kernel.h"

enum bm_libm_op {
    BM_LIBM_FLOOR,
    BM_LIBM_CEIL,
    BM_LIBM_ROUND,
    BM_LIBM_SIN,
    BM_LIBM_COS,
    BM_LIBM_TAN,
    BM_LIBM_ASIN,
    BM_LIBM_ACOS,
    BM_LIBM_ATAN,
    BM_LIBM_SINH,
    BM_LIBM_COSH,
    BM_LIBM_ASINH,
    BM_LIBM_ACOSH,
    BM_LIBM_ATANH
};

struct bm_unary_scalar_params {
    enum bm_libm_op op;
    int32_t count;
};

BM_INLINE float bm_libm(enum bm_libm_op op, float x)
{
    switch (op) {
    case BM_LIBM_FLOOR:
        return floorf(x);
    case BM_LIBM_CEIL:
        return ceilf(x);
    case BM_LIBM_ROUND:
        return rintf(x);
    case BM_LIBM_SIN:
        return sinf(x);
    case BM_LIBM_COS:
        return cosf(x);
    case BM_LIBM_TAN:
        return tanf(x);
    case BM_LIBM_ASIN:
        return asinf(x);
    case BM_LIBM_ACOS:
        return acosf(x);
    case BM_LIBM_ATAN:
        return atanf(x);
    case BM_LIBM_SINH:
        return sinhf(x);
    case BM_LIBM_COSH:
        return coshf(x);
    case BM_LIBM_ASINH:
        return asinhf(x);
    case BM_LIBM_ACOSH:
        return acoshf(x);
    default:
        return atanhf(x);
    }
}

/* y = op(x). y may be x. */
BM_KERNEL void bm_k_unary_scalar(const struct bm_unary_scalar_params *p, float *y, const float *x)
{
    for (int32_t i = 0; i < p->count; i++)
        y[i] = bm_libm(p->op, x[i]);
}

#endif
