/* Running sums and products, along the middle axis of [outer, count, inner]. */
#ifndef BM_RUNTIME_SCAN_H
#define BM_RUNTIME_SCAN_H

#include "runtime/kernels/arithmetic.h"

struct bm_scan_params {
    enum bm_binary_op op; /* ADD or MUL */
    enum bm_dtype type;
    int32_t outer, count, inner;
    int32_t exclusive, reverse;
};

BM_INLINE void bm_scan_line(const struct bm_scan_params *p, void *y, const void *x, ptrdiff_t start)
{
    float real = p->op == BM_BINARY_MUL ? 1.0F : 0.0F;
    int64_t integer = p->op == BM_BINARY_MUL;
    for (ptrdiff_t k = 0; k < p->count; k++) {
        ptrdiff_t i = start + (p->reverse ? p->count - 1 - k : k) * p->inner;
        if (p->type == BM_F32) {
            float before = real, term = ((const float *)x)[i];
            real = p->op == BM_BINARY_MUL ? real * term : real + term;
            ((float *)y)[i] = p->exclusive ? before : real;
        } else {
            int64_t before = integer;
            integer = bm_int_binary(p->op, p->type, integer, bm_load_int(x, p->type, i));
            bm_store_int(y, p->type, i, p->exclusive ? before : integer);
        }
    }
}

/* y may be x. */
BM_KERNEL void bm_k_scan(const struct bm_scan_params *p, void *y, const void *x)
{
    for (ptrdiff_t o = 0; o < p->outer; o++)
        for (ptrdiff_t i = 0; i < p->inner; i++)
            bm_scan_line(p, y, x, o * p->count * p->inner + i);
}

#endif
