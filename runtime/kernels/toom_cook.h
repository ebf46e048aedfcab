/* Winograd's transforms along one axis, on 1, 4, 6 or 8 points.
 *
 * A filter of r taps gives m outputs from m + r - 1 products, one at each point: 0, then pairs p
 * and -p, then infinity. Inputs are spread over the points, and products collected into outputs.
 * One point is an axis with no window. */
#ifndef BM_RUNTIME_TOOM_COOK_H
#define BM_RUNTIME_TOOM_COOK_H

#include "vf.h"

#define BM_MOST_POINTS 8

/* The positive point of a pair. Their powers are exact, and they keep rounding errors small. */
BM_INLINE float bm_toom_point(int points, int pair)
{
    if (points == 6)
        return pair == 0 ? 0.75F : 1.5F;
    return pair == 0 ? 1.0F : pair == 1 ? 0.5F : 2.0F;
}

/* a + factor * b, for a constant factor. */
BM_INLINE vf vf_add_times(vf a, float factor, vf b)
{
    return factor == 1    ? vf_add(a, b)
           : factor == -1 ? vf_sub(a, b)
                          : vf_fma(vf_splat(factor), b, a);
}

/* Weights d[0], d[2], d[4]... by the coefficients of the product of (x^2 - p^2), over every pair
 * but `without`, which may be -1. */
BM_INLINE vf bm_toom_factors(int points, int without, const vf *d)
{
    int pairs = points / 2 - 1;
    int terms = pairs + (without < 0);
    vf rest[BM_MOST_POINTS / 2];
    BM_UNROLL
    for (ptrdiff_t i = 0; i < terms; i++)
        rest[i] = d[2 * i];
    BM_UNROLL
    for (int pair = 0; pair < pairs; pair++) {
        float p = bm_toom_point(points, pair);
        terms -= pair != without;
        BM_UNROLL
        for (int i = 0; i < pairs; i++)
            if (pair != without && i < terms)
                rest[i] = vf_add_times(rest[i + 1], -p * p, rest[i]);
    }
    return rest[0];
}

/* From as many inputs as points. v is not d. */
BM_INLINE void bm_toom_spread(int points, vf *v, const vf *d)
{
    v[0] = d[0];
    if (points == 1)
        return;
    v[0] = bm_toom_factors(points, -1, d);
    v[points - 1] = bm_toom_factors(points, -1, d + 1);
    int pairs = points / 2 - 1;
    BM_UNROLL
    for (int pair = 0; pair < pairs; pair++) {
        vf odd = bm_toom_factors(points, pair, d + 1);
        vf even = bm_toom_factors(points, pair, d + 2);
        v[2 * pair + 1] = vf_add_times(even, bm_toom_point(points, pair), odd);
        v[2 * pair + 2] = vf_add_times(even, -bm_toom_point(points, pair), odd);
    }
}

/* Turns each pair's products into their sum and difference, for bm_toom_output(). */
BM_INLINE void bm_toom_fold(int points, vf *v)
{
    BM_UNROLL
    for (int i = 1; i < points - 1; i += 2) {
        vf sum = vf_add(v[i], v[i + 1]);
        v[i + 1] = vf_sub(v[i], v[i + 1]);
        v[i] = sum;
    }
}

/* Output i of `outputs`: each product times its point to the power i. */
BM_INLINE vf bm_toom_output(int points, const vf *v, int i, int outputs)
{
    vf sum = i == 0 ? v[0] : i == outputs - 1 ? v[points - 1] : vf_splat(-0.0F);
    int pairs = points / 2 - 1;
    BM_UNROLL
    for (int pair = 0; pair < pairs; pair++) {
        float power = 1;
        BM_UNROLL
        for (int k = 0; k < BM_MOST_POINTS; k++)
            power *= k < i ? bm_toom_point(points, pair) : 1;
        sum = vf_add_times(sum, power, v[2 * pair + 1 + i % 2]);
    }
    return sum;
}

#endif
