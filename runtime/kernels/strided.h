/* The copy behind transpose, slice, broadcast, pad and concat: runs of bytes, picked from one grid
 * and put down on another. */
#ifndef BM_RUNTIME_STRIDED_H
#define BM_RUNTIME_STRIDED_H

#include "runtime/kernel.h"

#define BM_STRIDED_AXES 10
#define BM_STRIDED_LOOPS 4  /* axes with a loop of their own; the rest share one */
#define BM_STRIDED_STRIP 32 /* runs; a transpose keeps this many cache lines open */

/* Axis 0 varies fastest. Steps are in bytes. Axes from `rank` to BM_STRIDED_LOOPS have count 1. */
struct bm_strided_params {
    int32_t run_bytes, rank;
    int32_t count[BM_STRIDED_AXES], y_step[BM_STRIDED_AXES], x_step[BM_STRIDED_AXES];
};

BM_INLINE void bm_strided_plane(const struct bm_strided_params *p, char *y, const char *x,
                                size_t run_bytes)
{
    const ptrdiff_t width = p->count[0], y_across = p->y_step[0], x_across = p->x_step[0];
    const ptrdiff_t height = p->count[1], y_down = p->y_step[1], x_down = p->x_step[1];
    for (ptrdiff_t from = 0; from < width; from += BM_STRIDED_STRIP) {
        const ptrdiff_t to = BM_MIN(from + BM_STRIDED_STRIP, width);
        for (ptrdiff_t j = 0; j < height; j++)
            for (ptrdiff_t i = from; i < to; i++)
                memcpy(y + (j * y_down + i * y_across), x + (j * x_down + i * x_across), run_bytes);
    }
}

/* Makes the size of a single element a constant, so that its copy is one move. */
BM_INLINE void bm_strided_sized(const struct bm_strided_params *p, char *y, const char *x)
{
    if (p->run_bytes == 4)
        bm_strided_plane(p, y, x, 4);
    else if (p->run_bytes == 1)
        bm_strided_plane(p, y, x, 1);
    else if (p->run_bytes == 2)
        bm_strided_plane(p, y, x, 2);
    else if (p->run_bytes == 8)
        bm_strided_plane(p, y, x, 8);
    else
        bm_strided_plane(p, y, x, (size_t)p->run_bytes);
}

/* y and x do not overlap. Steps may be negative, and those of x zero. */
BM_KERNEL void bm_k_strided(const struct bm_strided_params *p, void *y, const void *x)
{
    ptrdiff_t blocks = 1;
    for (int axis = BM_STRIDED_LOOPS; axis < p->rank; axis++)
        blocks *= p->count[axis];
    for (ptrdiff_t block = 0; block < blocks; block++) {
        char *to = (char *)y;
        const char *from = (const char *)x;
        ptrdiff_t rest = block;
        for (int axis = BM_STRIDED_LOOPS; axis < p->rank; rest /= p->count[axis++]) {
            to += rest % p->count[axis] * p->y_step[axis];
            from += rest % p->count[axis] * p->x_step[axis];
        }
        for (ptrdiff_t l = 0; l < p->count[3]; l++)
            for (ptrdiff_t k = 0; k < p->count[2]; k++)
                bm_strided_sized(p, to + (l * p->y_step[3] + k * p->y_step[2]),
                                 from + (l * p->x_step[3] + k * p->x_step[2]));
    }
}

#endif
