/* A weighted sum or a product of two tensors of words, with broadcasting. */
#ifndef BM_RUNTIME_RESCALE_H
#define BM_RUNTIME_RESCALE_H

#include "runtime/kernels/word_vector.h"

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
    int32_t in_vectors; /* how many of each row: their steps are 1, and all values fit 32 bits */
    int32_t multiplies;
};

BM_INLINE int64_t bm_term_value(const struct bm_term_params *p, const void *x, ptrdiff_t i)
{
    return (bm_load_int(x, p->type, i) - p->zero) * p->multiplier;
}

BM_INLINE vi bm_term_vector(const struct bm_term_params *p, const void *x, ptrdiff_t i)
{
    vi centred = vi_add_i32(bm_load_words(x, p->type, i), vi_splat_i32((int32_t)-p->zero));
    return p->multiplier == 1 ? centred : vi_mul_i32(centred, vi_splat_i32((int32_t)p->multiplier));
}

BM_INLINE vi bm_rescale_vector(const struct bm_rescale_params *p, vi sum)
{
    if (p->shift == 0)
        return sum;
    int32_t even = p->result.ties_to_even;
    vi odd = vi_and(vi_right_i32(sum, p->shift), vi_splat_i32(even));
    vi half = vi_add_i32(vi_splat_i32(((int32_t)1 << (p->shift - 1)) - even), odd);
    return vi_right_i32(vi_add_i32(sum, half), p->shift);
}

BM_KERNEL void bm_k_rescale(const struct bm_rescale_params *p, void *y, const void *a,
                            const void *b, int32_t *overflow)
{
    for (int32_t out = 0, row = 0; out < p->count; row++, out += p->dim[0]) {
        int32_t at_a = 0;
        int32_t at_b = 0;
        for (int32_t axis = 1, rest = row; axis < p->rank; rest /= p->dim[axis++]) {
            at_a += rest % p->dim[axis] * p->a.step[axis];
            at_b += rest % p->dim[axis] * p->b.step[axis];
        }
        for (int32_t i = 0; i < p->in_vectors; i += BM_WORD_LANES) {
            vi sum = bm_term_vector(&p->a, a, at_a + i);
            if (p->multiplies)
                sum = vi_mul_i32(sum, bm_term_vector(&p->b, b, at_b + i));
            else if (p->b.multiplier)
                sum = vi_add_i32(sum, bm_term_vector(&p->b, b, at_b + i));
            bm_store_words(&p->result, y, out + i, bm_rescale_vector(p, sum), BM_WORD_LANES,
                           overflow);
        }
        for (int32_t i = p->in_vectors; i < p->dim[0]; i++) {
            int64_t first = bm_term_value(&p->a, a, at_a + i * p->a.step[0]);
            int64_t second = bm_term_value(&p->b, b, at_b + i * p->b.step[0]);
            int64_t sum = p->multiplies ? first * second : first + second;
            bm_store_int(y, p->result.type, out + i,
                         bm_sum_to_word(&p->result, sum, p->shift, overflow));
        }
    }
}

#endif
