/* Elementwise functions of one operand. y may be x. */
#ifndef BM_RUNTIME_UNARY_H
#define BM_RUNTIME_UNARY_H

#include "runtime/kernels/arithmetic.h"
#include "runtime/kernels/vector_math.h"

/* Those up to BM_UNARY_SIGN take integers too. */
enum bm_unary_op {
    BM_UNARY_RELU,
    BM_UNARY_NEG,
    BM_UNARY_ABS,
    BM_UNARY_SIGN,
    BM_UNARY_SQRT,
    BM_UNARY_EXP,
    BM_UNARY_TANH,
    BM_UNARY_SIGMOID,
    BM_UNARY_LOG,
    BM_UNARY_SOFTPLUS,
    BM_UNARY_ERF
};

struct bm_unary_params {
    enum bm_unary_op op;
    enum bm_dtype type;
    int32_t count;
};

BM_INLINE vf vf_unary(enum bm_unary_op op, vf x)
{
    switch (op) {
    case BM_UNARY_RELU:
        return vf_max(vf_zero(), x);
    case BM_UNARY_NEG:
        return vf_neg(x);
    case BM_UNARY_ABS:
        return vf_abs(x);
    case BM_UNARY_SIGN:
        return vf_select(vf_less(vf_zero(), vf_abs(x)), vf_copysign(vf_splat(1.0F), x), x);
    case BM_UNARY_SQRT:
        return vf_sqrt(x);
    case BM_UNARY_EXP:
        return vf_exp(x);
    case BM_UNARY_TANH:
        return vf_tanh(x);
    case BM_UNARY_LOG:
        return vf_log(x);
    case BM_UNARY_SOFTPLUS:
        return vf_softplus(x);
    case BM_UNARY_ERF:
        return vf_erf(x);
    default:
        return vf_sigmoid(x);
    }
}

BM_INLINE void bm_unary_loop(enum bm_unary_op op, ptrdiff_t count, float *y, const float *x)
{
    ptrdiff_t whole = count - count % VF_LANES;
    for (ptrdiff_t i = 0; i < whole; i += VF_LANES)
        vf_store(y + i, vf_unary(op, vf_load(x + i)));
    if (whole < count)
        vf_store_upto(y + whole, vf_unary(op, vf_load_upto(x + whole, count - whole)),
                      count - whole);
}

/* ReLU has a loop of its own, for the interpreter's sake. */
BM_KERNEL void bm_k_unary(const struct bm_unary_params *p, float *y, const float *x)
{
    if (p->op == BM_UNARY_RELU)
        bm_unary_loop(BM_UNARY_RELU, p->count, y, x);
    else
        bm_unary_loop(p->op, p->count, y, x);
}

BM_KERNEL void bm_k_unary_int(const struct bm_unary_params *p, void *y, const void *x)
{
    for (ptrdiff_t i = 0; i < p->count; i++) {
        int64_t value = bm_load_int(x, p->type, i);
        int negative = bm_int_less(p->type, value, 0);
        if (p->op == BM_UNARY_SIGN)
            value = negative ? -1 : value != 0;
        else if (p->op == BM_UNARY_RELU)
            value = negative ? 0 : value;
        else if (p->op == BM_UNARY_NEG || negative)
            value = bm_int_binary(BM_BINARY_SUB, p->type, 0, value);
        bm_store_int(y, p->type, i, value);
    }
}

#endif
