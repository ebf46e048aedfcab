/* Arithmetic on counts and sizes, none of which is negative. */
#ifndef BM_BASE_WHOLE_H
#define BM_BASE_WHOLE_H

#include <stdint.h>

static inline int64_t bm_ceil_div(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

static inline int64_t bm_round_up(int64_t a, int64_t unit)
{
    return bm_ceil_div(a, unit) * unit;
}

static inline int64_t bm_common_divisor(int64_t a, int64_t b)
{
    return b ? bm_common_divisor(b, a % b) : a;
}

#endif
