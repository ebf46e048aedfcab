/* Seeded random numbers that are the same on every machine (SplitMix64). */
#ifndef BM_BASE_RANDOM_H
#define BM_BASE_RANDOM_H

#include <math.h>
#include <stdint.h>

/* Any value is a good seed. */
struct bm_random {
    uint64_t state;
};

static inline uint64_t bm_random_bits(struct bm_random *r)
{
    uint64_t z = r->state += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

/* From 0 to n - 1. */
static inline uint32_t bm_random_below(struct bm_random *r, uint32_t n)
{
    return (uint32_t)(((bm_random_bits(r) >> 32) * n) >> 32);
}

/* In [0, 1). */
static inline float bm_random_uniform(struct bm_random *r)
{
    return (float)(bm_random_bits(r) >> 40) * 0x1p-24F;
}

/* Mean 0, variance 1. */
static inline float bm_random_normal(struct bm_random *r)
{
    float radius = sqrtf(-2 * logf(1 - bm_random_uniform(r)));
    return radius * cosf(6.2831853F * bm_random_uniform(r));
}

#endif
