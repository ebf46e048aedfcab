/* IEEE 754 half precision, held in a uint16_t. */
#ifndef BM_RUNTIME_HALF_H
#define BM_RUNTIME_HALF_H

#include "runtime/kernel.h"

BM_INLINE float bm_from_half(uint16_t half)
{
    int exponent = (half >> 10) & 31;
    int fraction = half & 1023;
    float size = exponent == 31 ? (fraction ? NAN : INFINITY)
                 : exponent     ? ldexpf((float)(1024 + fraction), exponent - 25)
                                : ldexpf((float)fraction, -24);
    return half >> 15 ? -size : size;
}

/* Rounds to even. */
BM_INLINE uint16_t bm_to_half(float value)
{
    int sign = signbit(value) ? 0x8000 : 0;
    float size = fabsf(value);
    if (!(size < 65520.0F))
        return (uint16_t)(sign | (isnan(value) ? 0x7e00 : 0x7c00));
    /* A fraction that rounds up to 2048 carries into the exponent, as it should. */
    int exponent = size < 0x1p-14F ? -14 : ilogbf(size);
    return (uint16_t)(sign | (((exponent + 14) << 10) + (int)rintf(ldexpf(size, 10 - exponent))));
}

#endif
