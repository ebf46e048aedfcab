/* A nest of loops that moves several pointers at once, such as over images, bands and groups. */
#ifndef BM_RUNTIME_NEST_H
#define BM_RUNTIME_NEST_H

#include "runtime/kernel.h"

#define BM_NEST_LOOPS 8

/* From the outermost loop in. Steps count elements. */
struct bm_nest_params {
    int32_t loops, turns; /* `turns` is the product of the counts */
    int32_t count[BM_NEST_LOOPS];
    int32_t y[BM_NEST_LOOPS], a[BM_NEST_LOOPS], bias[BM_NEST_LOOPS];
    int64_t b[BM_NEST_LOOPS]; /* panels may be far larger than their tensor */
};

struct bm_place {
    ptrdiff_t y, a, b, bias;
};

BM_INLINE struct bm_place bm_nest_place(const struct bm_nest_params *p, int32_t turn)
{
    struct bm_place place = {0, 0, 0, 0};
    for (int loop = p->loops - 1; loop >= 0; loop--) {
        ptrdiff_t i = turn % p->count[loop];
        turn /= p->count[loop];
        place.y += i * p->y[loop];
        place.a += i * p->a[loop];
        place.b += i * (ptrdiff_t)p->b[loop];
        place.bias += i * p->bias[loop];
    }
    return place;
}

#endif
