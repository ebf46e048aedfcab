/* Batch norm with stored statistics, for the channels in the middle of [outer, count, inner]. */
#ifndef BM_RUNTIME_BATCH_NORM_H
#define BM_RUNTIME_BATCH_NORM_H

#include "runtime/kernels/binary.h"

struct bm_batch_norm_params {
    int32_t outer, count, inner;
    float epsilon;
};

/* y may be x. `gain` is scratch for one float a channel. */
BM_KERNEL void bm_k_batch_norm(const struct bm_batch_norm_params *p, float *y, const float *x,
                               const float *scale, const float *bias, const float *mean,
                               const float *variance, float *gain)
{
    for (ptrdiff_t c = 0; c < p->count; c++)
        gain[c] = scale[c] / sqrtf(variance[c] + p->epsilon);
    /* A row is all the channels of a pixel, or all the pixels of a channel. */
    const int32_t step = p->inner == 1;
    const ptrdiff_t length = step ? p->count : p->inner;
    const ptrdiff_t rows = step ? p->outer : (ptrdiff_t)p->outer * p->count;
    for (ptrdiff_t row = 0; row < rows; row++, x += length, y += length) {
        ptrdiff_t c = step ? 0 : row % p->count;
        for (ptrdiff_t i = 0; i < length; i += VF_LANES) {
            ptrdiff_t left = length - i;
            vf centred = vf_sub(vf_load_upto(x + i, left), vf_operand(mean + c, step, i, left));
            vf_store_upto(y + i,
                          vf_fma(centred, vf_operand(gain + c, step, i, left),
                                 vf_operand(bias + c, step, i, left)),
                          left);
        }
    }
}

#endif
