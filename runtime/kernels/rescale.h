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
    int32_t in_halves; /* it adds bytes and gives bytes, and all values fit 16 bits */
    struct bm_byte_result_params bytes;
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

/* The shifted sums, from element i of one row of each term. */
BM_INLINE vi bm_rescale_vector(const struct bm_rescale_params *p, const void *a, const void *b,
                               ptrdiff_t i)
{
    vi sum = bm_term_vector(&p->a, a, i);
    if (p->multiplies)
        sum = vi_mul_i32(sum, bm_term_vector(&p->b, b, i));
    else if (p->b.multiplier)
        sum = vi_add_i32(sum, bm_term_vector(&p->b, b, i));
    if (p->shift == 0)
        return sum;
    int32_t even = p->result.ties_to_even;
    vi odd = vi_and(vi_right_i32(sum, p->shift), vi_splat_i32(even));
    vi half = vi_add_i32(vi_splat_i32(((int32_t)1 << (p->shift - 1)) - even), odd);
    return vi_right_i32(vi_add_i32(sum, half), p->shift);
}

/* The same for the low or the high bytes of 16-bit lanes, with ties going up. */
BM_INLINE vi bm_rescale_halves(const struct bm_rescale_params *p, vi a, vi b, int high)
{
    const int64_t start =
        ((int64_t)1 << p->shift >> 1) - p->a.zero * p->a.multiplier - p->b.zero * p->b.multiplier;
    a = high ? bm_high_bytes(a, p->a.type == BM_I8) : bm_low_bytes(a, p->a.type == BM_I8);
    b = high ? bm_high_bytes(b, p->b.type == BM_I8) : bm_low_bytes(b, p->b.type == BM_I8);
    vi sum = vi_add_i16(vi_mul_i16(a, vi_splat_i16((int32_t)p->a.multiplier)),
                        vi_mul_i16(b, vi_splat_i16((int32_t)p->b.multiplier)));
    return vi_right_i16(vi_add_i16(sum, vi_splat_i16((int32_t)start)), p->shift);
}

/* The first `in_vectors` of one row. */
BM_INLINE void bm_rescale_vectors(const struct bm_rescale_params *p, uint8_t *y, const uint8_t *a,
                                  const uint8_t *b, int32_t *overflow)
{
    const ptrdiff_t lanes = BM_WORD_LANES;
    const int32_t in_bytes =
        bm_word_bytes(p->result.type) == 1 ? p->in_vectors - p->in_vectors % VI_BYTES : 0;
    for (ptrdiff_t i = 0; p->in_halves && i < in_bytes; i += VI_BYTES)
        bm_store_byte_pairs(
            &p->bytes, y + i, bm_rescale_halves(p, vi_load(a + i), vi_load(b + i), 0),
            bm_rescale_halves(p, vi_load(a + i), vi_load(b + i), 1), VI_BYTES, overflow);
    for (ptrdiff_t i = 0; !p->in_halves && i < in_bytes; i += VI_BYTES)
        vi_store(y + i, bm_four_as_bytes(&p->result, bm_rescale_vector(p, a, b, i),
                                         bm_rescale_vector(p, a, b, i + lanes),
                                         bm_rescale_vector(p, a, b, i + 2 * lanes),
                                         bm_rescale_vector(p, a, b, i + 3 * lanes), overflow));
    for (ptrdiff_t i = in_bytes; i < p->in_vectors; i += lanes)
        bm_store_words(&p->result, y, i, bm_rescale_vector(p, a, b, i), lanes, overflow);
}

BM_KERNEL void bm_k_rescale(const struct bm_rescale_params *params, void *y, const void *a,
                            const void *b, int32_t *overflow)
{
    const struct bm_rescale_params own = *params; /* which stores of bytes cannot alias */
    const struct bm_rescale_params *p = &own;
    for (int32_t out = 0, row = 0; out < p->count; row++, out += p->dim[0]) {
        int32_t at_a = 0;
        int32_t at_b = 0;
        for (int32_t axis = 1, rest = row; axis < p->rank; rest /= params->dim[axis++]) {
            at_a += rest % params->dim[axis] * params->a.step[axis];
            at_b += rest % params->dim[axis] * params->b.step[axis];
        }
        if (p->in_vectors)
            bm_rescale_vectors(p, (uint8_t *)y + (ptrdiff_t)out * bm_word_bytes(p->result.type),
                               (const uint8_t *)a + (ptrdiff_t)at_a * bm_word_bytes(p->a.type),
                               (const uint8_t *)b + (ptrdiff_t)at_b * bm_word_bytes(p->b.type),
                               overflow);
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
