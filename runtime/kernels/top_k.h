/* The positions of the k best elements along the middle axis of [outer, count, inner]. The result
 * doubles as a heap with the worst of the best at its root, so no scratch is needed. */
#ifndef BM_RUNTIME_TOP_K_H
#define BM_RUNTIME_TOP_K_H

#include "runtime/kernels/arithmetic.h"

struct bm_top_k_params {
    enum bm_dtype type;
    int32_t outer, count, inner;
    int32_t k;
    int32_t smallest; /* is best */
    int32_t last;     /* wins a tie */
};

/* Whether position a beats position b, on the line of x that begins at element `start`. NaN sorts
 * as the largest; but where one element is wanted, it is the answer either way. */
BM_INLINE int bm_beats(const struct bm_top_k_params *p, const void *x, ptrdiff_t start, int64_t a,
                       int64_t b)
{
    ptrdiff_t i = start + (ptrdiff_t)a * p->inner, j = start + (ptrdiff_t)b * p->inner;
    int order;
    if (p->type == BM_F32) {
        float u = ((const float *)x)[i], v = ((const float *)x)[j];
        int nan_order = !isnan(v) - !isnan(u);
        order = (u > v) - (u < v) + (p->smallest && p->k == 1 ? -nan_order : nan_order);
    } else {
        int64_t u = bm_load_int(x, p->type, i), v = bm_load_int(x, p->type, j);
        order = bm_int_less(p->type, v, u) - bm_int_less(p->type, u, v);
    }
    if (order == 0)
        return p->last ? a > b : a < b;
    return p->smallest ? order < 0 : order > 0;
}

/* Puts `position` in the heap, at `hole` or below. */
BM_INLINE void bm_sift(const struct bm_top_k_params *p, const void *x, ptrdiff_t start,
                       int64_t *heap, ptrdiff_t size, ptrdiff_t hole, int64_t position)
{
    const ptrdiff_t step = p->inner;
    for (ptrdiff_t child = 2 * hole + 1; child < size; hole = child, child = 2 * hole + 1) {
        if (child + 1 < size && bm_beats(p, x, start, heap[child * step], heap[(child + 1) * step]))
            child++;
        if (!bm_beats(p, x, start, position, heap[child * step]))
            break;
        heap[hole * step] = heap[child * step];
    }
    heap[hole * step] = position;
}

/* y is [outer, k, inner], and k is at least 1. */
BM_KERNEL void bm_k_top_k(const struct bm_top_k_params *p, int64_t *y, const void *x)
{
    for (int32_t line = 0; line < p->outer * p->inner; line++) {
        ptrdiff_t o = line / p->inner, i = line % p->inner;
        ptrdiff_t start = o * p->count * p->inner + i;
        int64_t *heap = y + o * p->k * p->inner + i;
        for (ptrdiff_t at = p->k - 1; at >= 0; at--)
            bm_sift(p, x, start, heap, p->k, at, at);
        for (int64_t at = p->k; at < p->count; at++)
            if (bm_beats(p, x, start, at, heap[0]))
                bm_sift(p, x, start, heap, p->k, 0, at);
        for (ptrdiff_t size = p->k - 1; size > 0; size--) {
            int64_t leaf = heap[size * p->inner];
            heap[size * p->inner] = heap[0];
            bm_sift(p, x, start, heap, size, 0, leaf);
        }
    }
}

#endif
