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

/* Cuts matrices into panels, [turns][panels][depth][width], filling the last with zeros. */
BM_KERNEL void bm_k_panels(const struct bm_panels_params *p, float *y, const float *b)
{
    for (int32_t turn = 0; turn < p->nest.turns; turn++) {
        const float *matrix = b + bm_nest_place(&p->nest, turn).b;
        for (ptrdiff_t first = 0; first < p->columns; first += p->width) {
            ptrdiff_t count = BM_MIN(p->width, p->columns - first);
            for (ptrdiff_t k = 0; k < p->depth; k++, y += p->width) {
                const float *row = matrix + k * p->row_step + first * p->column_step;
                if (p->column_step == 1)
                    for (ptrdiff_t j = 0; j < p->width; j += VF_LANES)
                        vf_store(y + j, j < count ? vf_load_upto(row + j, count - j) : vf_zero());
                else
                    for (ptrdiff_t j = 0; j < p->width; j++)
                        y[j] = j < count ? row[j * p->column_step] : 0.0F;
            }
        }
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
