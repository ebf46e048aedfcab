/* Transposing matrices of floats, a square of vectors at a time. */
#ifndef BM_RUNTIME_TRANSPOSE_H
#define BM_RUNTIME_TRANSPOSE_H

#include "runtime/kernels/nest.h"
#include "vf.h"

/* y[i * y_step + j] = x[j * x_step + i], for i below `rows` and j below `columns`. */
struct bm_transpose_params {
    struct bm_nest_params nest; /* one matrix for each turn, with x as its a */
    int32_t rows, columns, y_step, x_step;
};

BM_INLINE void bm_transpose_square(const struct bm_transpose_params *p, float *y, const float *x,
                                   ptrdiff_t rows, ptrdiff_t columns)
{
    vf square[VF_LANES];
    BM_UNROLL
    for (ptrdiff_t j = 0; j < VF_LANES; j++)
        square[j] = j < columns ? vf_load_upto(x + j * p->x_step, rows) : vf_zero();
    vf_transpose(square);
    BM_UNROLL
    for (ptrdiff_t i = 0; i < VF_LANES; i++)
        if (i < rows)
            vf_store_upto(y + i * p->y_step, square[i], columns);
}

/* The last square of each side overlaps the one before, if there is one. */
BM_INLINE void bm_transpose_matrix(const struct bm_transpose_params *p, float *y, const float *x,
                                   ptrdiff_t rows, ptrdiff_t columns)
{
    for (ptrdiff_t top = 0; top < p->rows; top += VF_LANES) {
        ptrdiff_t i = BM_MIN(top, p->rows - rows);
        for (ptrdiff_t left = 0; left < p->columns; left += VF_LANES) {
            ptrdiff_t j = BM_MIN(left, p->columns - columns);
            bm_transpose_square(p, y + i * p->y_step + j, x + j * p->x_step + i, rows, columns);
        }
    }
}

/* y and x do not overlap. */
BM_KERNEL void bm_k_transpose(const struct bm_transpose_params *params, float *y, const float *x)
{
    const struct bm_transpose_params p = *params; /* which no store can change */
    for (int32_t turn = 0; turn < p.nest.turns; turn++) {
        struct bm_place place = bm_nest_place(&params->nest, turn);
        if (p.rows >= VF_LANES && p.columns >= VF_LANES)
            bm_transpose_matrix(&p, y + place.y, x + place.a, VF_LANES, VF_LANES);
        else
            bm_transpose_matrix(&p, y + place.y, x + place.a, BM_MIN(p.rows, VF_LANES),
                                BM_MIN(p.columns, VF_LANES));
    }
}

#endif
