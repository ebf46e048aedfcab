/* The inner loop of choosing inputs by least squares. */
#ifndef BM_RUNTIME_PURSUIT_H
#define BM_RUNTIME_PURSUIT_H

#include "vf.h"

enum { BM_PURSUIT_BLOCK = 64 }; /* floats, and a multiple of every vector's length */

struct bm_pursuit_params {
    int32_t count, width; /* of the rows; the width is a multiple of BM_PURSUIT_BLOCK */
    int32_t column;
};

/* y = x - the sum of each row times its own element in `column`: a step of Cholesky's method. */
BM_KERNEL void bm_k_take_out_rows(const struct bm_pursuit_params *p, float *y, const float *x,
                                  const float *rows)
{
    enum { VECTORS = 4 };
    for (ptrdiff_t i = 0; i < p->width; i += (ptrdiff_t)VECTORS * VF_LANES) {
        vf rest[VECTORS];
        BM_UNROLL
        for (ptrdiff_t v = 0; v < VECTORS; v++)
            rest[v] = vf_load(x + i + v * VF_LANES);
        for (const float *row = rows; row < rows + (ptrdiff_t)p->count * p->width;
             row += p->width) {
            vf factor = vf_splat(-row[p->column]);
            BM_UNROLL
            for (ptrdiff_t v = 0; v < VECTORS; v++)
                rest[v] = vf_fma(vf_load(row + i + v * VF_LANES), factor, rest[v]);
        }
        BM_UNROLL
        for (ptrdiff_t v = 0; v < VECTORS; v++)
            vf_store(y + i + v * VF_LANES, rest[v]);
    }
}

#endif
