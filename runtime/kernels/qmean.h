/* Mean pooling in integers, where a shift is all that scales the sums: it multiplies no data. */
#ifndef BM_RUNTIME_QMEAN_H
#define BM_RUNTIME_QMEAN_H

#include "runtime/kernels/word_patch.h"
#include "runtime/kernels/word_result.h"

/* The patch is one group of all the channels. */
struct bm_qmean_params {
    struct bm_patch_params patch;
    struct bm_result_params result;
};

/* `patch` is scratch for fan_in values. Its first pixel collects the sums. */
BM_KERNEL void bm_k_qmean(const struct bm_qmean_params *p, void *y, const void *x,
                          const int8_t *shift, int64_t *patch, int32_t *overflow)
{
    const int32_t channels = p->patch.channels;
    ptrdiff_t out = 0;
    for (int32_t position = 0; position < bm_patch_count(&p->patch); position++) {
        bm_load_patch(&p->patch, patch, NULL, x, position, 0);
        for (int32_t pixel = channels; pixel < p->patch.fan_in; pixel += channels)
            for (int32_t c = 0; c < channels; c++)
                patch[c] += patch[pixel + c];
        for (int32_t c = 0; c < channels; c++)
            bm_store_int(y, p->result.type, out++,
                         bm_sum_to_word(&p->result, patch[c], shift[c], overflow));
    }
}

#endif
