/* The maximum and common functions on vectors, good to a few units in the last place. NaN passes
 * through. */
#ifndef BM_RUNTIME_VECTOR_MATH_H
#define BM_RUNTIME_VECTOR_MATH_H

#include "vf.h"

BM_INLINE vf vf_larger(vf a, vf b)
{
    return vf_select(vf_is_nan(a), a, vf_max(a, b));
}

/* From the coefficient of the highest power down. */
BM_INLINE vf vf_polynomial(vf x, const float *coefficients, int count)
{
    vf sum = vf_splat(coefficients[0]);
    BM_UNROLL
    for (int i = 1; i < count; i++)
        sum = vf_fma(sum, x, vf_splat(coefficients[i]));
    return sum;
}

/* Splits x into n ln 2 + r, with r at most ln 2 / 2 in size, and returns exp(r) - 1. ln 2 comes in
 * two parts, so that n times the first is exact. The polynomials here are minimax fits. */
BM_INLINE vf vf_exp_reduced(vf x, vf *n)
{
    static const float fit[] = {0.00138825167F, 0.00836653821F, 0.0416672006F, 0.166665435F,
                                0.49999997F};
    *n = vf_round(vf_mul(x, vf_splat(1.44269504F)));
    vf r = vf_fma(*n, vf_splat(2.12194440e-4F), vf_fma(*n, vf_splat(-0.693359375F), x));
    return vf_fma(vf_mul(r, r), vf_polynomial(r, fit, 5), r);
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
    vf power = vf_pow2(n);
    vf m = vf_fma(power, rest, vf_sub(power, vf_splat(1.0F)));
    return vf_copysign(vf_div(m, vf_add(m, vf_splat(2.0F))), x);
}

/* 1 / (1 + exp(-x)), with both sides scaled down, so that the power cannot overflow. */
BM_INLINE vf vf_sigmoid(vf x)
{
    vf n, scale = vf_splat(0x1p-32F);
    vf rest = vf_exp_reduced(vf_min(vf_splat(105.0F), vf_max(vf_splat(-20.0F), vf_neg(x))), &n);
    vf power = vf_pow2(vf_sub(n, vf_splat(32.0F)));
    return vf_div(scale, vf_fma(power, rest, vf_add(power, scale)));
}

/* log(1 + x) for x from -1/2 to 1, as 2 atanh(x / (x + 2)). */
BM_INLINE vf vf_log1p_near(vf x)
{
    static const float fit[] = {0.000547352771F, 0.00218743272F, 0.0125067812F, 0.0833330155F,
                                1.0F};
    vf s = vf_div(x, vf_fma(x, vf_splat(0.5F), vf_splat(1.0F)));
    return vf_mul(s, vf_polynomial(vf_mul(s, s), fit, 5));
}

BM_INLINE vf vf_log(vf x)
{
    vf_mask tiny = vf_less(x, vf_splat(0x1p-126F));
    vf normal = vf_select(tiny, vf_mul(x, vf_splat(0x1p24F)), x), m = vf_mantissa(normal);
    vf_mask high = vf_less(vf_splat(1.4142135F), m);
    vf n = vf_add(vf_select(tiny, vf_splat(-24.0F), vf_zero()), vf_exponent(normal));
    n = vf_select(high, vf_add(n, vf_splat(1.0F)), n);
    m = vf_select(high, vf_mul(m, vf_splat(0.5F)), m);
    vf y = vf_fma(n, vf_splat(-2.12194440e-4F), vf_log1p_near(vf_sub(m, vf_splat(1.0F))));
    y = vf_select(vf_less(x, vf_splat(INFINITY)), vf_fma(n, vf_splat(0.693359375F), y), x);
    y = vf_select(vf_equal(x, vf_zero()), vf_splat(-INFINITY), y);
    return vf_select(vf_less(x, vf_zero()), vf_splat(NAN), y);
}

BM_INLINE vf vf_softplus(vf x)
{
    return vf_add(vf_max(vf_zero(), x), vf_log1p_near(vf_exp(vf_neg(vf_abs(x)))));
}

/* Below 1 in size, from a fit to erf(x) / x; above, from one to log(1 - erf(x)). */
BM_INLINE vf vf_erf(vf x)
{
    static const float inner[] = {7.85385928e-05F, -0.000801019312F, 0.00518832775F, -0.026853811F,
                                  0.112835854F,    -0.37612626F,     1.12837911F};
    static const float outer[] = {0.000185574507F, -0.00293961191F, 0.0218053367F,   -0.103037409F,
                                  -0.638225615F,   -1.12704003F,    -0.000353713636F};
    vf n, one = vf_splat(1.0F), size = vf_min(vf_splat(4.0F), vf_abs(x));
    vf rest = vf_exp_reduced(vf_polynomial(size, outer, 7), &n);
    vf large = vf_sub(one, vf_fma(vf_pow2(n), rest, vf_pow2(n)));
    vf small = vf_mul(size, vf_polynomial(vf_mul(size, size), inner, 7));
    return vf_copysign(vf_select(vf_less(size, one), small, large), x);
}

#endif
