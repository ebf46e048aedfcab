/* Padding, a band at a time: the few lines of an image that some outputs read are copied among
 * zeros, so the product tests no bounds and the workspace holds no padded image. */
#ifndef BM_RUNTIME_BAND_H
#define BM_RUNTIME_BAND_H

#include "vf.h"

/* An image has three axes, and bands cut the first. The last counts floats, channels included. */
struct bm_band_params {
    int32_t turns;          /* of the product's nest, for each band; 0 if there is no padding */
    int32_t bands, advance; /* in each image, and how many lines apart they start */
    int32_t image[3], before[3], size[3];
    int32_t step[2]; /* along the image's first two axes */
};

BM_INLINE void bm_band_copy(float *y, const float *x, ptrdiff_t count)
{
    for (ptrdiff_t i = 0; i + VF_LANES <= count; i += VF_LANES)
        vf_store(y + i, vf_load(x + i));
    ptrdiff_t rest = count % VF_LANES;
    if (rest > 0)
        vf_store_upto(y + count - rest, vf_load_upto(x + count - rest, rest), rest);
}

/* Bands are numbered through all the images, and filled in order: a `fresh` one clears the margins.
 */
BM_INLINE void bm_band_fill(const struct bm_band_params *p, float *band, const float *x,
                            int32_t number, int fresh)
{
    ptrdiff_t line_size = (ptrdiff_t)p->size[1] * p->size[2];
    ptrdiff_t rows = BM_MIN(p->image[1], p->size[1] - p->before[1]);
    ptrdiff_t width = BM_MIN(p->image[2], p->size[2] - p->before[2]);
    ptrdiff_t image = number / p->bands;
    ptrdiff_t first = (ptrdiff_t)(number % p->bands) * p->advance - p->before[0];
    if (fresh)
        memset(band, 0, (size_t)(p->size[0] * line_size) * sizeof *band);
    for (ptrdiff_t line = 0; line < p->size[0] && width > 0; line++) {
        float *to = band + line * line_size;
        if (first + line < 0 || first + line >= p->image[0]) {
            if (!fresh && p->bands > 1)
                memset(to, 0, (size_t)line_size * sizeof *to);
            continue;
        }
        const float *from =
            x + image * p->image[0] * p->image[1] * p->image[2] + (first + line) * p->step[0];
        for (ptrdiff_t row = 0; row < rows; row++)
            bm_band_copy(to + (p->before[1] + row) * p->size[2] + p->before[2],
                         from + row * p->step[1], width);
    }
}

#endif
