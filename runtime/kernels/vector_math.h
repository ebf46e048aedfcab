/* exp, tanh and sigmoid on vectors, good to a few units in the last place. NaN passes through. */
#ifndef BM_RUNTIME_VECTOR_MATH_H
#define BM_RUNTIME_VECTOR_MATH_H

#include "vf.h"

/* Splits x into n ln 2 + r, with r at most ln 2 / 2 in size, and returns exp(r) - 1 by Taylor's
 * series. ln 2 comes in two parts, so that n times the first is exact. */
BM_INLINE vf vf_exp_reduced(vf x, vf *n)
{
    *n = vf_round(vf_mul(vf_max(x, vf_splat(-160.0F)), vf_splat(1.44269504F)));
    vf r = vf_fma(*n, vf_splat(2.12194440e-4F), vf_fma(*n, vf_splat(-0.693359375F), x));
    vf series = vf_fma(r, vf_splat(1.0F / 5040), vf_splat(1.0F / 720));
    series = vf_fma(r, series, vf_splat(1.0F / 120));
    series = vf_fma(r, series, vf_splat(1.0F / 24));
    series = vf_fma(r, series, vf_splat(1.0F / 6));
    series = vf_fma(r, series, vf_splat(0.5F));
    return vf_fma(vf_mul(r, r), series, r);
}

BM_INLINE vf vf_exp(vf x)
{
    vf n;
    vf rest = vf_exp_reduced(vf_min(vf_splat(89.0F), vf_max(vf_splat(-105.0F), x)), &n);
    return vf_scale(vf_add(rest, vf_splat(1.0F)), n);
}

/* m / (m + 2), where m = exp(2 |x|) - 1 is found without cancellation. */
BM_INLINE vf vf_tanh(vf x)
{
    vf n;
    vf size = vf_min(vf_splat(10.0F), vf_abs(x));
    vf rest = vf_exp_reduced(vf_add(size, size), &n);
    vf power = vf_scale(vf_splat(1.0F), n);
    vf m = vf_fma(power, rest, vf_sub(power, vf_splat(1.0F)));
    return vf_copysign(vf_div(m, vf_add(m, vf_splat(2.0F))), x);
}

BM_INLINE vf vf_sigmoid(vf x)
{
    vf one = vf_splat(1.0F);
    vf e = vf_exp(vf_neg(vf_abs(x)));
    return vf_div(vf_select(vf_less(x, vf_zero()), e, one), vf_add(one, e));
}

#endif
