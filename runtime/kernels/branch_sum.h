/* A BM layer in floats, and its gradient, for tuning.
 *
 * Samples lie across the vector, so a window's shape, stride and groups are only a list of offsets:
 * x is [rows, samples] and y is [pixels, filters, samples]. Weight i of pixel j reads x from
 * origin[j] + offset[i]. Neither x nor a weight is negative. */
#ifndef BM_RUNTIME_BRANCH_SUM_H
#define BM_RUNTIME_BRANCH_SUM_H

#include "vf.h"

struct bm_branch_params {
    int32_t rows, samples, pixels, filters; /* samples is a multiple of VF_LANES */
    int32_t branches, length;               /* for each sign; of each branch */
    float ceiling; /* if not 0, a maximum stops here, and is rounded as an exp table rounds it */
};

/* How many vectors are worked on together: `width`, below. An fc layer has too few for a tile. */
enum { BM_BRANCH_TILE = VF_REGISTERS / 4, BM_BRANCH_LARGEST_TILE = 8, BM_BRANCH_NARROW = 2 };

/* Keeps a p-norm's slope finite where all its terms vanish, and a zero from winning a maximum. */
#define BM_BRANCH_FLOOR 0x1p-48F

/* a to the power e, to about 0.1% for each unit of e, between 2^-126 and 2^126. */
BM_INLINE vf bm_rough_power(vf a, vf e)
{
    vf f = vf_sub(vf_mantissa(a), vf_splat(1));
    vf slope = vf_fma(f, vf_splat(0.15922006F), vf_splat(-0.58208536F));
    vf t = vf_mul(e, vf_fma(f, vf_fma(f, slope, vf_splat(1.4228653F)), vf_exponent(a)));
    t = vf_max(vf_min(t, vf_splat(126)), vf_splat(-126));
    vf whole = vf_floor(t);
    f = vf_sub(t, whole);
    slope = vf_fma(f, vf_fma(f, vf_splat(0.0785516F), vf_splat(0.2262698F)), vf_splat(0.6951786F));
    return vf_mul(vf_pow2(whole), vf_fma(f, slope, vf_splat(1)));
}

/* y = x^e, or y *= x^e. */
BM_INLINE void bm_raise(float *y, const float *x, float e, int32_t count, int multiply)
{
    for (int32_t i = 0; i < count; i += VF_LANES) {
        vf v = bm_rough_power(vf_load_upto(x + i, count - i), vf_splat(e));
        vf_store_upto(y + i, multiply ? vf_mul(v, vf_load_upto(y + i, count - i)) : v, count - i);
    }
}

BM_INLINE int32_t bm_branch_weights(const struct bm_branch_params *p)
{
    return p->filters * 2 * p->branches * p->length;
}

/* Where the vectors that are worked on together start, in x and y. Past the end, the last repeats.
 */
struct bm_branch_tile {
    ptrdiff_t x[BM_BRANCH_TILE], y[BM_BRANCH_TILE];
    int32_t count;
};

BM_INLINE struct bm_branch_tile bm_branch_tile_at(const struct bm_branch_params *p,
                                                  const int32_t *origin, int32_t first)
{
    struct bm_branch_tile tile;
    tile.count = BM_MIN(BM_BRANCH_TILE, (p->pixels * p->samples - first) / VF_LANES);
    BM_UNROLL
    for (int32_t t = 0; t < BM_BRANCH_TILE; t++) {
        int32_t at = first + BM_MIN(t, tile.count - 1) * VF_LANES;
        int32_t pixel = at / p->samples, sample = at % p->samples;
        tile.x[t] = origin[pixel] + sample;
        tile.y[t] = (ptrdiff_t)pixel * p->filters * p->samples + sample;
    }
    return tile;
}

/* Keeps a compiler from adding a row's offset to each of a tile's, which addressing does for free.
 */
BM_INLINE float *bm_opaque_row(const float *row)
{
#ifdef __GNUC__
    __asm__("" : "+r"(row));
#endif
    return (float *)row;
}

/* The sum of one branch's products if `soft`, and else the largest. */
BM_INLINE void bm_branch_gather(const struct bm_branch_params *p, int soft, int width, vf *result,
                                const struct bm_branch_tile *tile, const float *x, const float *w,
                                const int32_t *offset)
{
    BM_UNROLL
    for (int t = 0; t < width; t++)
        result[t] = vf_splat(BM_BRANCH_FLOOR);
    for (int32_t l = 0; l < p->length; l++) {
        vf weight = vf_splat(w[l]);
        const float *row = bm_opaque_row(x + offset[l]);
        BM_UNROLL
        for (int t = 0; t < width; t++) {
            vf v = vf_load(row + tile->x[t]);
            result[t] = soft ? vf_fma(v, weight, result[t]) : vf_max(vf_mul(v, weight), result[t]);
        }
    }
}

/* An exp table's first entry is 0, where its neighbour stands for a little more than 1. */
BM_INLINE vf bm_branch_round(vf v, float ceiling)
{
    return vf_select(vf_less(v, vf_splat(1.02F)), vf_zero(),
                     vf_round(vf_min(v, vf_splat(ceiling))));
}

/* If `soft`, x and w have been raised to the power 1 / root. */
BM_INLINE void bm_branch_forward_by(const struct bm_branch_params *p, int soft, int width,
                                    float root, float *y, const float *x, const float *w,
                                    const int32_t *offset, const int32_t *origin)
{
    for (int32_t first = 0; first < p->pixels * p->samples; first += BM_BRANCH_TILE * VF_LANES) {
        struct bm_branch_tile tile = bm_branch_tile_at(p, origin, first);
        for (int32_t f = 0, i = 0; f < p->filters; f++) {
            vf sum[BM_BRANCH_TILE], branch[BM_BRANCH_TILE];
            BM_UNROLL
            for (int t = 0; t < width; t++)
                sum[t] = vf_zero();
            for (int32_t k = 0; k < 2 * p->branches; k++, i += p->length) {
                vf sign = vf_splat(k < p->branches ? 1.0F : -1.0F);
                bm_branch_gather(p, soft, width, branch, &tile, x, w + i, offset + i);
                BM_UNROLL
                for (int t = 0; t < width; t++) {
                    if (soft)
                        branch[t] = bm_rough_power(branch[t], vf_splat(root));
                    else if (p->ceiling != 0)
                        branch[t] = bm_branch_round(branch[t], p->ceiling);
                    sum[t] = vf_fma(branch[t], sign, sum[t]);
                }
            }
            BM_UNROLL
            for (int t = 0; t < width; t++)
                vf_store(y + tile.y[t] + f * p->samples, sum[t]);
        }
    }
}

/* A tile is stored only once all of it is loaded, since a load waits for a store that is just 4 KB
 * from it. Repeats go first, so that the true value is left. */
BM_INLINE void bm_branch_store(int width, float *row, const struct bm_branch_tile *tile,
                               const vf *values)
{
    BM_UNROLL
    for (int t = width - 1; t >= 0; t--)
        vf_store(row + tile->x[t], values[t]);
}

/* Shares `dy` out over one branch's terms: to all if `soft`, and else to those that equal `best`.
 * Each weight has a vector of partial sums; or just its whole sum, if this narrow tile is all. */
BM_INLINE void bm_branch_scatter(const struct bm_branch_params *p, int soft, int width, float *dx,
                                 float *partial, const vf *dy, const vf *best,
                                 const struct bm_branch_tile *tile, const float *x, const float *w,
                                 const int32_t *offset)
{
    for (int32_t l = 0; l < p->length; l++) {
        vf weight = vf_splat(w[l]),
           sum = width == BM_BRANCH_NARROW ? vf_zero() : vf_load(partial + l * VF_LANES);
        const float *row = bm_opaque_row(x + offset[l]);
        float *into = dx ? bm_opaque_row(dx + offset[l]) : NULL;
        vf moved[BM_BRANCH_TILE];
        BM_UNROLL
        for (int t = 0; t < width; t++) {
            vf v = vf_load(row + tile->x[t]), share = dy[t];
            if (!soft)
                share = vf_select(vf_equal(vf_mul(v, weight), best[t]), share, vf_zero());
            sum = vf_fma(share, v, sum);
            moved[t] = dx ? vf_fma(share, weight, vf_load(into + tile->x[t])) : share;
        }
        if (dx)
            bm_branch_store(width, into, tile, moved);
        if (width == BM_BRANCH_NARROW)
            partial[l] = vf_sum(sum);
        else
            vf_store(partial + l * VF_LANES, sum);
    }
}

/* The tile's dy for one filter, with 0 for repeats. */
BM_INLINE void bm_branch_given(const struct bm_branch_params *p, int width, vf *given,
                               const struct bm_branch_tile *tile, const float *dy, int32_t filter)
{
    BM_UNROLL
    for (int t = 0; t < width; t++)
        given[t] = t < tile->count ? vf_load(dy + tile->y[t] + filter * p->samples) : vf_zero();
}

/* What branch k passes back to its terms. It changes a saturated maximum, so that no term equals
 * it.
 */
BM_INLINE void bm_branch_share(const struct bm_branch_params *p, int soft, int width, float root,
                               vf *share, vf *branch, const vf *given, int32_t k)
{
    vf sign = vf_splat(k < p->branches ? 1.0F : -1.0F);
    BM_UNROLL
    for (int t = 0; t < width; t++) {
        share[t] = vf_mul(given[t], sign);
        if (soft)
            share[t] = vf_mul(share[t], bm_rough_power(branch[t], vf_splat(root - 1)));
        else if (p->ceiling != 0)
            branch[t] = vf_min(branch[t], vf_splat(p->ceiling));
    }
}

/* dx may be NULL. `partial` is scratch of a vector for each weight. */
BM_INLINE void bm_branch_backward_by(const struct bm_branch_params *p, int soft, int width,
                                     float root, float *dx, float *dw, float *partial,
                                     const float *dy, const float *x, const float *w,
                                     const int32_t *offset, const int32_t *origin)
{
    if (dx)
        memset(dx, 0, sizeof *dx * (size_t)(p->rows * p->samples));
    if (width != BM_BRANCH_NARROW)
        memset(partial, 0, sizeof *partial * VF_LANES * (size_t)bm_branch_weights(p));
    for (int32_t first = 0; first < p->pixels * p->samples; first += BM_BRANCH_TILE * VF_LANES) {
        struct bm_branch_tile tile = bm_branch_tile_at(p, origin, first);
        for (int32_t f = 0, i = 0; f < p->filters; f++) {
            vf given[BM_BRANCH_TILE], share[BM_BRANCH_TILE], branch[BM_BRANCH_TILE];
            bm_branch_given(p, width, given, &tile, dy, f);
            for (int32_t k = 0; k < 2 * p->branches; k++, i += p->length) {
                bm_branch_gather(p, soft, width, branch, &tile, x, w + i, offset + i);
                bm_branch_share(p, soft, width, root, share, branch, given, k);
                float *sums =
                    width == BM_BRANCH_NARROW ? dw + i : partial + (ptrdiff_t)i * VF_LANES;
                bm_branch_scatter(p, soft, width, dx, sums, share, branch, &tile, x, w + i,
                                  offset + i);
            }
        }
    }
    for (int32_t i = 0; width != BM_BRANCH_NARROW && i < bm_branch_weights(p); i++)
        dw[i] = vf_sum(vf_load(partial + (ptrdiff_t)i * VF_LANES));
}

BM_INLINE int bm_branch_is_narrow(const struct bm_branch_params *p)
{
    return p->pixels * p->samples <= BM_BRANCH_NARROW * VF_LANES;
}

BM_INLINE void bm_branch_forward(const struct bm_branch_params *p, int soft, float root, float *y,
                                 const float *x, const float *w, const int32_t *offset,
                                 const int32_t *origin)
{
    const struct bm_branch_params q = *p; /* which no store can change */
    if (bm_branch_is_narrow(p))
        bm_branch_forward_by(&q, soft, BM_BRANCH_NARROW, root, y, x, w, offset, origin);
    else
        bm_branch_forward_by(&q, soft, BM_BRANCH_TILE, root, y, x, w, offset, origin);
}

BM_INLINE void bm_branch_backward(const struct bm_branch_params *p, int soft, float root, float *dx,
                                  float *dw, float *partial, const float *dy, const float *x,
                                  const float *w, const int32_t *offset, const int32_t *origin)
{
    const struct bm_branch_params q = *p;
    if (bm_branch_is_narrow(p))
        bm_branch_backward_by(&q, soft, BM_BRANCH_NARROW, root, dx, dw, partial, dy, x, w, offset,
                              origin);
    else if (dx)
        bm_branch_backward_by(&q, soft, BM_BRANCH_TILE, root, dx, dw, partial, dy, x, w, offset,
                              origin);
    else
        bm_branch_backward_by(&q, soft, BM_BRANCH_TILE, root, NULL, dw, partial, dy, x, w, offset,
                              origin);
}

/* Each branch is its largest product. */
BM_KERNEL void bm_k_branch_max(const struct bm_branch_params *p, float *y, const float *x,
                               const float *w, const int32_t *offset, const int32_t *origin)
{
    bm_branch_forward(p, 0, 0, y, x, w, offset, origin);
}

BM_KERNEL void bm_k_branch_max_grad(const struct bm_branch_params *p, float *dx, float *dw,
                                    float *partial, const float *dy, const float *x, const float *w,
                                    const int32_t *offset, const int32_t *origin)
{
    bm_branch_backward(p, 0, 0, dx, dw, partial, dy, x, w, offset, origin);
}

/* Puts x and then w, each to the given power, in `raised`, and returns where w is. */
BM_INLINE const float *bm_branch_raise(const struct bm_branch_params *p, float *raised,
                                       const float *x, const float *w, float power)
{
    float *raised_w = raised + p->rows * p->samples;
    bm_raise(raised, x, power, p->rows * p->samples, 0);
    bm_raise(raised_w, w, power, bm_branch_weights(p), 0);
    return raised_w;
}

/* From the gradients at the raised x and w to those at x and w. The factor p of this slope, and
 * the factor 1 / p of the root's, cancel. */
BM_INLINE void bm_branch_lower(const struct bm_branch_params *p, float *dx, float *dw,
                               const float *x, const float *w, float power)
{
    if (dx)
        bm_raise(dx, x, power - 1, p->rows * p->samples, 1);
    bm_raise(dw, w, power - 1, bm_branch_weights(p), 1);
}

/* Each branch is the p-norm of its products. `raised` is scratch as large as x and w together. */
BM_KERNEL void bm_k_branch_norm(const struct bm_branch_params *p, float *y, const float *x,
                                const float *w, const int32_t *offset, const int32_t *origin,
                                const float *power, float *raised)
{
    const float *raised_w = bm_branch_raise(p, raised, x, w, *power);
    bm_branch_forward(p, 1, 1 / *power, y, raised, raised_w, offset, origin);
}

BM_KERNEL void bm_k_branch_norm_grad(const struct bm_branch_params *p, float *dx, float *dw,
                                     float *partial, const float *dy, const float *x,
                                     const float *w, const int32_t *offset, const int32_t *origin,
                                     const float *power, float *raised)
{
    const float *raised_w = bm_branch_raise(p, raised, x, w, *power);
    bm_branch_backward(p, 1, 1 / *power, dx, dw, partial, dy, raised, raised_w, offset, origin);
    bm_branch_lower(p, dx, dw, x, w, *power);
}

#endif
