/* Elementwise kernels that take one element at a time: integers, comparisons and selection. */
#ifndef BM_RUNTIME_BINARY_SCALAR_H
#define BM_RUNTIME_BINARY_SCALAR_H

#include "runtime/kernels/arithmetic.h"
#include "runtime/kernels/operands.h"

struct bm_binary_scalar_params {
    enum bm_binary_op op;
    enum bm_dtype type; /* of a and b */
    struct bm_operands_params loops;
};

/* Element `at` of y, from element i of a and element j of b. */
BM_INLINE void bm_binary_element(enum bm_binary_op op, enum bm_dtype type, void *y, ptrdiff_t at,
                                 const void *a, ptrdiff_t i, const void *b, ptrdiff_t j)
{
    if (type != BM_F32) {
        int64_t result = bm_int_binary(op, type, bm_load_int(a, type, i), bm_load_int(b, type, j));
        bm_store_int(y, op >= BM_BINARY_EQUAL ? BM_BOOL : type, at, result);
        return;
    }
    float u = ((const float *)a)[i], v = ((const float *)b)[j];
    if (op >= BM_BINARY_EQUAL)
        ((uint8_t *)y)[at] = op == BM_BINARY_EQUAL ? u == v : op == BM_BINARY_LESS ? u < v : u <= v;
    else
        ((float *)y)[at] = op == BM_BINARY_POW ? powf(u, v) : fmodf(u, v);
}

/* y = op(a, b); on floats, only POW, REM and comparisons. y may be an operand of its own type and
 * shape. */
BM_KERNEL void bm_k_binary_scalar(const struct bm_binary_scalar_params *p, void *y, const void *a,
                                  const void *b)
{
    const struct bm_operands_params loops = p->loops;
    const enum bm_binary_op op = p->op;
    const enum bm_dtype type = p->type;
    ptrdiff_t at = 0;
    for (int32_t row = 0; row < loops.planes * loops.rows; row++) {
        ptrdiff_t i = bm_row_start(&p->loops, 0, row), j = bm_row_start(&p->loops, 1, row);
        for (ptrdiff_t k = 0; k < loops.length; k++)
            bm_binary_element(op, type, y, at++, a, i + k * loops.in[0].step, b,
                              j + k * loops.in[1].step);
    }
}

struct bm_where_params {
    int32_t size; /* of an element, in bytes */
    struct bm_operands_params loops;
};

/* y = condition ? a : b. y may be a or b, where that has its shape. */
BM_KERNEL void bm_k_where(const struct bm_where_params *p, void *y, const uint8_t *condition,
                          const void *a, const void *b)
{
    const struct bm_operands_params *loops = &p->loops;
    const ptrdiff_t size = p->size, length = loops->length;
    const ptrdiff_t step[] = {loops->in[0].step, loops->in[1].step * size,
                              loops->in[2].step * size};
    char *to = (char *)y;
    for (int32_t row = 0; row < loops->planes * loops->rows; row++) {
        const uint8_t *truth = condition + bm_row_start(loops, 0, row);
        const char *yes = (const char *)a + bm_row_start(loops, 1, row) * size;
        const char *no = (const char *)b + bm_row_start(loops, 2, row) * size;
        for (ptrdiff_t k = 0; k < length; k++, to += size) {
            const char *from = truth[k * step[0]] ? yes + k * step[1] : no + k * step[2];
            /* A size that the compiler knows saves the interpreter a call. */
            if (size == sizeof(float))
                memmove(to, from, sizeof(float));
            else
                memmove(to, from, (size_t)size);
        }
    }
}

#endif
