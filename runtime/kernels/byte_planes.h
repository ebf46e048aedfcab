/* Planes of bytes: copies that pick pixels out of them, and max pooling. */
#ifndef BM_RUNTIME_BYTE_PLANES_H
#define BM_RUNTIME_BYTE_PLANES_H

#include "runtime/kernels/byte_vector.h"

/* Some runs of pixels from each plane, which land one after another. Both sides need two vectors
 * to spare after their last plane. */
struct bm_pick_params {
    int32_t planes, from_plane, to_plane; /* the last two are sizes */
    int32_t runs, run_step;
    int32_t length, step; /* of a run */
};

#define BM_SHORT_RUN 16

/* Wide vectors would straddle cache lines for the sake of a few bytes. */
BM_INLINE void bm_pick_short_run(ptrdiff_t bytes, uint8_t *y, const uint8_t *x, const uint8_t *mask)
{
    uint64_t pixels[BM_SHORT_RUN / 8] = {0};
    uint64_t kept[BM_SHORT_RUN / 8] = {0};
    memcpy(pixels, x, (size_t)bytes);
    if (mask) {
        memcpy(kept, mask, (size_t)bytes);
        for (int i = 0; i < BM_SHORT_RUN / 8; i++)
            pixels[i] &= kept[i];
    }
    memcpy(y, pixels, (size_t)bytes);
}

BM_INLINE void bm_pick_run(const struct bm_pick_params *p, uint8_t *y, const uint8_t *x,
                           const uint8_t *mask)
{
    if (p->step == 1 && p->length <= BM_SHORT_RUN / 2) {
        bm_pick_short_run(BM_SHORT_RUN / 2, y, x, mask);
    } else if (p->step == 1 && p->length <= BM_SHORT_RUN) {
        bm_pick_short_run(BM_SHORT_RUN, y, x, mask);
    } else if (p->step <= 2) {
        for (ptrdiff_t i = 0; i < p->length; i += VI_BYTES) {
            vi a = vi_load(x + i * p->step);
            if (p->step == 2)
                a = vi_even_u8(a, p->length > VI_BYTES / 2 ? vi_load(x + 2 * i + VI_BYTES) : a);
            a = mask ? vi_and(a, vi_load(mask + i)) : a;
            bm_store_upto(y + i, a, p->length > BM_SHORT_RUN ? VI_BYTES : BM_SHORT_RUN);
        }
    } else {
        for (ptrdiff_t i = 0; i < p->length; i++)
            y[i] = (uint8_t)(x[i * p->step] & (mask ? mask[i] : 255));
    }
}

/* `mask` is null, or holds 255 for each pixel of a run that is copied, and 0 for each that is
 * cleared, in whole vectors. */
BM_INLINE void bm_pick(const struct bm_pick_params *p, uint8_t *y, const uint8_t *x,
                       const uint8_t *mask)
{
    for (ptrdiff_t plane = 0; plane < p->planes; plane++, x += p->from_plane, y += p->to_plane)
        for (ptrdiff_t run = 0; run < p->runs; run++)
            bm_pick_run(p, y + run * p->length, x + run * p->run_step, mask);
}

struct bm_pool_planes_params {
    int32_t bytes;             /* of x */
    int32_t flip;              /* 128 for signed bytes, which then compare as unsigned */
    int32_t taps[2], apart[2]; /* of a window: rows, then columns */
    struct bm_pick_params pick;
};

BM_INLINE vi bm_window_peaks(const struct bm_pool_planes_params *p, const uint8_t *x,
                             ptrdiff_t room, int near_end)
{
    vi best = vi_splat_i32(0);
    for (ptrdiff_t i = 0; i < p->taps[0]; i++) {
        for (ptrdiff_t j = 0; j < p->taps[1]; j++) {
            ptrdiff_t at = i * p->apart[0] + j * p->apart[1];
            vi tap = near_end ? bm_load_upto(x + at, room - at) : vi_load(x + at);
            best = vi_max_u8(best, vi_xor(tap, bm_splat_u8(p->flip)));
        }
    }
    return vi_xor(best, bm_splat_u8(p->flip));
}

/* Pools without padding. `peaks` is scratch, for the window that starts at every byte of x. */
BM_KERNEL void bm_k_pool_planes(const struct bm_pool_planes_params *params, uint8_t *y,
                                const uint8_t *x, uint8_t *peaks)
{
    const struct bm_pool_planes_params p = *params; /* which stores of bytes cannot alias */
    const int32_t windows = p.bytes - (p.taps[0] - 1) * p.apart[0] - (p.taps[1] - 1) * p.apart[1];
    const int32_t whole = windows - windows % VI_BYTES;
    for (ptrdiff_t i = 0; i < whole; i += VI_BYTES)
        vi_store(peaks + i, bm_window_peaks(&p, x + i, 0, 0));
    if (whole < windows)
        vi_store(peaks + whole, bm_window_peaks(&p, x + whole, p.bytes - whole, 1));
    bm_pick(&p.pick, y, peaks, NULL);
}

#endif
