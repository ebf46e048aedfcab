/* Preparing the operands of a product. */
#ifndef BM_RUNTIME_PANELS_H
#define BM_RUNTIME_PANELS_H

#include "runtime/kernels/nest.h"
#include "vf.h"

struct bm_panels_params {
    struct bm_nest_params nest; /* one matrix for each turn, at its b */
    int32_t depth, columns, row_step, column_step;
    int32_t width; /* a multiple of VF_LANES */
};

/* `count` floats of one row of a matrix, and zeros to the panel's width. */
BM_INLINE void bm_panel_row(const struct bm_panels_params *p, float *y, const float *row,
                            ptrdiff_t count)
{
    if (p->column_step == 1)
        for (ptrdiff_t j = 0; j < p->width; j += VF_LANES)
            vf_store(y + j, j < count ? vf_load_upto(row + j, count - j) : vf_zero());
    else
        for (ptrdiff_t j = 0; j < p->width; j++)
            y[j] = j < count ? row[j * p->column_step] : 0.0F;
}

/* Cuts matrices into panels, [turns][panels][depth][width], filling the last with zeros. It takes a
 * few whole rows at a time, so that a large matrix is read in order. */
BM_KERNEL void bm_k_panels(const struct bm_panels_params *p, float *y, const float *b)
{
    const struct bm_panels_params q = *p; /* which no store can change */
    ptrdiff_t rows = 8, padded = (ptrdiff_t)(q.columns + q.width - 1) / q.width * q.width;
    for (int32_t turn = 0; turn < q.nest.turns; turn++, y += padded * q.depth) {
        const float *matrix = b + bm_nest_place(&p->nest, turn).b;
        for (ptrdiff_t top = 0; top < q.depth; top += rows)
            for (ptrdiff_t first = 0; first < q.columns; first += q.width)
                for (ptrdiff_t k = top; k < BM_MIN(top + rows, q.depth); k++)
                    bm_panel_row(&q, y + first * q.depth + k * q.width,
                                 matrix + k * q.row_step + first * q.column_step,
                                 q.columns - first);
    }
}

struct bm_clear_params {
    int32_t count;
};

BM_KERNEL void bm_k_clear(const struct bm_clear_params *p, float *y)
{
    memset(y, 0, (size_t)p->count * sizeof *y);
}

#endif
