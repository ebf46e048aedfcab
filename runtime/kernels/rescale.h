/* A weighted sum of two tensors of words, with broadcasting. */
#ifndef BM_RUNTIME_RESCALE_H
#define BM_RUNTIME_RESCALE_H

#include "runtime/kernels/word_result.h"

struct bm_term_params {
    enum bm_dtype type;
    int64_t zero, multiplier;
    int32_t step[10]; /* in elements, along each axis */
};

struct bm_rescale_params {
    int32_t count, rank;
    int32_t dim[10]; /* innermost first */
    struct bm_term_params a, b;
    int32_t shift;
    struct bm_result_params result;
};

BM_INLINE int64_t bm_term_value(const struct bm_term_params *p, const void *x, ptrdiff_t i)
{
    return (bm_load_int(x, p->type, i) - p->zero) * p->multiplier;
}

BM_KERNEL void bm_k_rescale(const struct bm_rescale_params *p, void *y, const void *a,
                            const void *b, int32_t *overflow)
{
    for (int32_t out = 0, row = 0; out < p->count; row++) {
        int32_t at_a = 0;
        int32_t at_b = 0;
        for (int32_t axis = 1, rest = row; axis < p->rank; rest /= p->dim[axis++]) {
            at_a += rest % p->dim[axis] * p->a.step[axis];
            at_b += rest % p->dim[axis] * p->b.step[axis];
        }
        for (int32_t i = 0; i < p->dim[0]; i++, at_a += p->a.step[0], at_b += p->b.step[0]) {
            int64_t sum = bm_term_value(&p->a, a, at_a) + bm_term_value(&p->b, b, at_b);
            bm_store_int(y, p->result.type, out++,
                         bm_sum_to_word(&p->result, sum, p->shift, overflow));
        }
    }
}

#endif
