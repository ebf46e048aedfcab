/* The loops of an elementwise kernel whose operands broadcast. The result is dense: `planes` of
 * `rows` of `length` elements. Neighbouring axes that broadcast alike have been merged, so most
 * calls have one plane, and many one row. Steps count elements, and are 0 where an operand repeats.
 */
#ifndef BM_RUNTIME_OPERANDS_H
#define BM_RUNTIME_OPERANDS_H

#include "runtime/kernel.h"

enum { BM_PLANE_AXES = 8 };

struct bm_operand_params {
    int32_t step; /* 0 or 1 */
    int32_t row_step;
    int32_t plane_step[BM_PLANE_AXES];
};

struct bm_operands_params {
    int32_t planes, rows, length;
    int32_t plane_axes;
    int32_t plane_dim[BM_PLANE_AXES]; /* innermost first */
    struct bm_operand_params in[3];
};

/* Where operand k's part of a plane starts. */
BM_INLINE ptrdiff_t bm_plane_start(const struct bm_operands_params *p, int k, int32_t plane)
{
    ptrdiff_t start = 0;
    for (int32_t axis = 0; axis < p->plane_axes; axis++) {
        start += (ptrdiff_t)(plane % p->plane_dim[axis]) * p->in[k].plane_step[axis];
        plane /= p->plane_dim[axis];
    }
    return start;
}

/* The same for a row, counted through all the planes. */
BM_INLINE ptrdiff_t bm_row_start(const struct bm_operands_params *p, int k, int32_t row)
{
    if (p->planes == 1)
        return (ptrdiff_t)row * p->in[k].row_step;
    return bm_plane_start(p, k, row / p->rows) + (ptrdiff_t)(row % p->rows) * p->in[k].row_step;
}

#endif
