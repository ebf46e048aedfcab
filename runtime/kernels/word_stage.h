/* Scaling a layer's 32-bit sums, with a filter in each lane. Every way gives the exact result;
 * lowering takes the cheapest that the layer's constants allow. */
#ifndef BM_RUNTIME_WORD_STAGE_H
#define BM_RUNTIME_WORD_STAGE_H

#include "runtime/kernels/word_vector.h"

enum bm_scaling {
    BM_SCALING_SHIFT, /* every multiplier is 1 */
    BM_SCALING_HIGH,  /* from the products' high halves; no tie may have to go to even */
    BM_SCALING_WIDE   /* in 64 bits */
};

struct bm_stage_params {
    enum bm_scaling scaling;
    int32_t gives_bytes; /* bm_stage_bytes() serves: the words are bytes, and scaling is not wide */
    struct bm_result_params result;
};

/* Each vector of filters has these rows of constants. */
#define BM_STAGE_BIAS 0
#define BM_STAGE_MULTIPLIER 1 /* for a mere shift: 1 where a tie can occur and must go to even */
#define BM_STAGE_HALF 2
#define BM_STAGE_SHIFT 3
#define BM_STAGE_ROWS 4
#define BM_STAGE_SIZE ((ptrdiff_t)BM_STAGE_ROWS * BM_WORD_LANES)

BM_INLINE vi bm_stage_row(const int32_t *stage, ptrdiff_t row)
{
    return vi_load(stage + row * BM_WORD_LANES);
}

BM_INLINE vi bm_scale_sums(enum bm_scaling scaling, int ties_to_even, vi sums, const int32_t *stage)
{
    const vi multiplier = bm_stage_row(stage, BM_STAGE_MULTIPLIER);
    const vi shift = bm_stage_row(stage, BM_STAGE_SHIFT);
    if (scaling == BM_SCALING_WIDE)
        return vi_scale_i32(sums, multiplier, shift, ties_to_even);
    if (scaling == BM_SCALING_HIGH)
        sums = vi_mul_high_i32(sums, multiplier);
    else if (ties_to_even)
        sums = vi_add_i32(sums, vi_and(vi_right_each_i32(sums, shift), multiplier));
    return vi_right_each_i32(vi_add_i32(sums, bm_stage_row(stage, BM_STAGE_HALF)), shift);
}

BM_INLINE void bm_scale_all(enum bm_scaling scaling, int ties_to_even, vi *sums, int count,
                            int vectors, const int32_t *stage)
{
    BM_UNROLL
    for (int i = 0; i < count; i++)
        sums[i] =
            bm_scale_sums(scaling, ties_to_even, sums[i], stage + i % vectors * BM_STAGE_SIZE);
}

/* The words of `count` sums, which are `vectors` of filters for one pixel after another. `bytes`
 * is filled in whole vectors. */
BM_INLINE void bm_stage_bytes(const struct bm_stage_params *p, uint8_t *bytes, vi *sums, int count,
                              int vectors, const int32_t *stage, int32_t *overflow)
{
    if (p->scaling == BM_SCALING_HIGH)
        bm_scale_all(BM_SCALING_HIGH, 0, sums, count, vectors, stage);
    else
        bm_scale_all(BM_SCALING_SHIFT, p->result.ties_to_even, sums, count, vectors, stage);
    BM_UNROLL
    for (ptrdiff_t i = 0; i < count; i += 4)
        vi_store(bytes + i * BM_WORD_LANES,
                 bm_four_as_bytes(&p->result, sums[i], sums[(i + 1) % count], sums[(i + 2) % count],
                                  sums[(i + 3) % count], overflow));
}

/* One pixel's words from a block of `size` filters, of which the layer's last may be short. */
BM_INLINE void bm_copy_block(uint8_t *y, const uint8_t *bytes, int32_t size, int32_t first,
                             int32_t filters)
{
    if (filters % size == 0 || first + size <= filters)
        memcpy(y, bytes, (size_t)size);
    else
        memcpy(y, bytes, (size_t)(filters % size));
}

#endif
