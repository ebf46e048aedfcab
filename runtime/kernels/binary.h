/* Float arithmetic on two operands that broadcast. y may be an operand of its own shape. */
#ifndef BM_RUNTIME_BINARY_H
#define BM_RUNTIME_BINARY_H

#include "runtime/kernels/arithmetic.h"
#include "runtime/kernels/operands.h"
#include "runtime/kernels/vector_math.h"

struct bm_binary_params {
    enum bm_binary_op op; /* up to BM_BINARY_GATE */
    struct bm_operands_params loops;
};

BM_INLINE vf vf_binary(enum bm_binary_op op, vf a, vf b)
{
    switch (op) {
    case BM_BINARY_ADD:
        return vf_add(a, b);
    case BM_BINARY_SUB:
        return vf_sub(a, b);
    case BM_BINARY_MUL:
        return vf_mul(a, b);
    case BM_BINARY_DIV:
        return vf_div(a, b);
    case BM_BINARY_MIN:
        return vf_select(vf_is_nan(a), a, vf_min(a, b));
    case BM_BINARY_MAX:
        return vf_larger(a, b);
    default:
        return vf_select(vf_less(vf_zero(), b), a, vf_zero());
    }
}

BM_INLINE vf vf_operand(const float *x, int32_t step, ptrdiff_t i, ptrdiff_t count)
{
    return step ? vf_load_upto(x + i, count) : vf_splat(*x);
}

BM_INLINE void bm_binary_loops(enum bm_binary_op op, const struct bm_operands_params *p, float *y,
                               const float *a, const float *b)
{
    const int32_t a_step = p->in[0].step, b_step = p->in[1].step;
    const ptrdiff_t length = p->length, tail = length % VF_LANES, whole = length - tail;
    for (int32_t row = 0; row < p->planes * p->rows; row++, y += length) {
        const float *u = a + bm_row_start(p, 0, row), *v = b + bm_row_start(p, 1, row);
        for (ptrdiff_t i = 0; i < whole; i += VF_LANES)
            vf_store(y + i, vf_binary(op, vf_operand(u, a_step, i, VF_LANES),
                                      vf_operand(v, b_step, i, VF_LANES)));
        if (tail)
            vf_store_upto(y + whole,
                          vf_binary(op, vf_operand(u, a_step, whole, tail),
                                    vf_operand(v, b_step, whole, tail)),
                          tail);
    }
}

/* What training uses most has loops of its own, for the interpreter's sake. */
BM_KERNEL void bm_k_binary(const struct bm_binary_params *p, float *y, const float *a,
                           const float *b)
{
    if (p->op == BM_BINARY_ADD)
        bm_binary_loops(BM_BINARY_ADD, &p->loops, y, a, b);
    else if (p->op == BM_BINARY_MUL)
        bm_binary_loops(BM_BINARY_MUL, &p->loops, y, a, b);
    else if (p->op == BM_BINARY_GATE)
        bm_binary_loops(BM_BINARY_GATE, &p->loops, y, a, b);
    else
        bm_binary_loops(p->op, &p->loops, y, a, b);
}

#endif
