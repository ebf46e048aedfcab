/* Matrix products of integer tensors. */
#ifndef BM_RUNTIME_MATMUL_INT_H
#define BM_RUNTIME_MATMUL_INT_H

#include "runtime/element.h"
#include "runtime/kernels/nest.h"

struct bm_matmul_int_params {
    struct bm_nest_params nest;
    int32_t rows, depth, columns;
    enum bm_dtype type;
};

/* Products of dense integer matrices, which wrap as their type does. */
BM_KERNEL void bm_k_matmul_int(const struct bm_matmul_int_params *p, void *y, const void *a,
                               const void *b)
{
    for (int32_t turn = 0; turn < p->nest.turns; turn++) {
        struct bm_place at = bm_nest_place(&p->nest, turn);
        for (ptrdiff_t i = 0; i < p->rows; i++) {
            for (ptrdiff_t j = 0; j < p->columns; j++) {
                uint64_t sum = 0;
                for (ptrdiff_t k = 0; k < p->depth; k++)
                    sum += (uint64_t)bm_load_int(a, p->type, at.a + i * p->depth + k) *
                           (uint64_t)bm_load_int(b, p->type, at.b + k * p->columns + j);
                bm_store_int(y, p->type, at.y + i * p->columns + j, (int64_t)sum);
            }
        }
    }
}

#endif
