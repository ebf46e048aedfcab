/* The inputs of one neuron of an integer layer, in any shape and word size. */
#ifndef BM_RUNTIME_WORD_PATCH_H
#define BM_RUNTIME_WORD_PATCH_H

#include "runtime/element.h"

/* A layer with fewer than three spatial axes has leading ones of size 1. */
struct bm_patch_params {
    enum bm_dtype type;
    int64_t zero;
    int32_t batch, groups;
    int32_t channels, filters, fan_in; /* of one group */
    int32_t in[3], out[3], kernel[3], stride[3], dilation[3], pad[3];
};

/* Output positions, over the whole batch. */
BM_INLINE int32_t bm_patch_count(const struct bm_patch_params *p)
{
    return p->batch * p->out[0] * p->out[1] * p->out[2];
}

/* The input pixel that a tap reads along one axis, given the pixel along the axes before it. Both
 * are -1 in the padding. */
BM_INLINE ptrdiff_t bm_patch_pixel(const struct bm_patch_params *p, int axis, ptrdiff_t outer,
                                   int32_t position, int32_t tap)
{
    int64_t at =
        (int64_t)position * p->stride[axis] + (int64_t)tap * p->dilation[axis] - p->pad[axis];
    return outer < 0 || at < 0 || at >= p->in[axis] ? -1 : outer * p->in[axis] + (ptrdiff_t)at;
}

/* `count` words from element `first` of x, or padding if that is negative. */
BM_INLINE void bm_load_run(const struct bm_patch_params *p, int64_t *centred, uint8_t *bytes,
                           ptrdiff_t at, const void *x, ptrdiff_t first, int32_t count)
{
    if (!bytes)
        for (int32_t c = 0; c < count; c++)
            /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): one of the two is given */
            centred[at + c] = first < 0 ? 0 : bm_load_int(x, p->type, first + c) - p->zero;
    else if (first < 0)
        memset(bytes + at, (int)(p->zero & 255), (size_t)count);
    else
        memcpy(bytes + at, (const uint8_t *)x + first, (size_t)count);
}

/* The taps along the last axis, in one run if they lie together. */
BM_INLINE void bm_load_line(const struct bm_patch_params *p, int64_t *centred, uint8_t *bytes,
                            ptrdiff_t at, const void *x, ptrdiff_t row, int32_t column,
                            int32_t group)
{
    const int32_t taps = p->kernel[2];
    const ptrdiff_t first = bm_patch_pixel(p, 2, row, column, 0);
    const int is_inside = first >= 0 && bm_patch_pixel(p, 2, row, column, taps - 1) >= 0;
    if (is_inside && p->groups == 1 && p->dilation[2] == 1) {
        bm_load_run(p, centred, bytes, at, x, first * p->channels, taps * p->channels);
        return;
    }
    for (int32_t k = 0; k < taps; k++, at += p->channels) {
        ptrdiff_t pixel = is_inside ? first + (ptrdiff_t)k * p->dilation[2]
                                    : bm_patch_pixel(p, 2, row, column, k);
        bm_load_run(p, centred, bytes, at, x, (pixel * p->groups + group) * p->channels,
                    p->channels);
    }
}

/* The fan_in words under the window, with the zero point in the padding: as they are in `bytes`
 * or, if that is null, as x - zero in `centred`. */
BM_INLINE void bm_load_patch(const struct bm_patch_params *p, int64_t *centred, uint8_t *bytes,
                             const void *x, int32_t position, int32_t group)
{
    int32_t line = position / p->out[2];
    int32_t sheet = line / p->out[1];
    ptrdiff_t at = 0;
    for (int32_t i = 0; i < p->kernel[0]; i++) {
        ptrdiff_t plane = bm_patch_pixel(p, 0, sheet / p->out[0], sheet % p->out[0], i);
        for (int32_t j = 0; j < p->kernel[1]; j++) {
            ptrdiff_t row = bm_patch_pixel(p, 1, plane, line % p->out[1], j);
            bm_load_line(p, centred, bytes, at, x, row, position % p->out[2], group);
            at += (ptrdiff_t)p->kernel[2] * p->channels;
        }
    }
}

#endif
