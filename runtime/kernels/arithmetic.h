/* Arithmetic on one pair of integers. A value is held as bm_load_int() gives it, so a u64 above
 * INT64_MAX looks negative. Every operation is defined for all operands: results wrap, dividing by
 * zero gives 0, and shifting by the whole width or more shifts everything out. */
#ifndef BM_RUNTIME_ARITHMETIC_H
#define BM_RUNTIME_ARITHMETIC_H

#include "runtime/element.h"

enum bm_binary_op {
    BM_BINARY_ADD,
    BM_BINARY_SUB,
    BM_BINARY_MUL,
    BM_BINARY_DIV,
    BM_BINARY_MIN,
    BM_BINARY_MAX,
    BM_BINARY_GATE,
    BM_BINARY_POW,
    BM_BINARY_REM,
    BM_BINARY_AND,
    BM_BINARY_OR,
    BM_BINARY_XOR,
    BM_BINARY_SHIFT_LEFT,
    BM_BINARY_SHIFT_RIGHT,
    BM_BINARY_EQUAL,
    BM_BINARY_LESS,
    BM_BINARY_LESS_EQUAL
};

BM_INLINE int bm_int_less(enum bm_dtype type, int64_t a, int64_t b)
{
    return type == BM_U64 ? (uint64_t)a < (uint64_t)b : a < b;
}

/* Rounds towards zero. */
BM_INLINE int64_t bm_int_quotient(enum bm_dtype type, int64_t a, int64_t b)
{
    if (b == 0)
        return 0;
    if (type == BM_U64)
        return (int64_t)((uint64_t)a / (uint64_t)b);
    return b == -1 ? (int64_t)(0 - (uint64_t)a) : a / b;
}

/* A negative power is the quotient that it stands for. */
BM_INLINE int64_t bm_int_power(enum bm_dtype type, int64_t base, int64_t exponent)
{
    if (bm_int_less(type, exponent, 0) && base != 1 && base != -1)
        return 0;
    uint64_t power = 1, factor = (uint64_t)base;
    for (uint64_t bits = (uint64_t)exponent; bits; bits >>= 1, factor *= factor)
        power *= bits & 1 ? factor : 1;
    return (int64_t)power;
}

BM_INLINE int64_t bm_int_shift_right(enum bm_dtype type, int64_t a, uint64_t count)
{
    uint64_t sign = bm_int_less(type, a, 0) ? UINT64_MAX : 0;
    return (int64_t)(count < 64 ? (((uint64_t)a ^ sign) >> count) ^ sign : sign);
}

BM_INLINE int64_t bm_int_binary(enum bm_binary_op op, enum bm_dtype type, int64_t a, int64_t b)
{
    uint64_t u = (uint64_t)a, v = (uint64_t)b;
    switch (op) {
    case BM_BINARY_ADD:
        return (int64_t)(u + v);
    case BM_BINARY_SUB:
        return (int64_t)(u - v);
    case BM_BINARY_MUL:
        return (int64_t)(u * v);
    case BM_BINARY_DIV:
        return bm_int_quotient(type, a, b);
    case BM_BINARY_MIN:
        return bm_int_less(type, a, b) ? a : b;
    case BM_BINARY_MAX:
        return bm_int_less(type, a, b) ? b : a;
    case BM_BINARY_POW:
        return bm_int_power(type, a, b);
    case BM_BINARY_REM:
        return b ? (int64_t)(u - v * (uint64_t)bm_int_quotient(type, a, b)) : 0;
    case BM_BINARY_AND:
        return (int64_t)(u & v);
    case BM_BINARY_OR:
        return (int64_t)(u | v);
    case BM_BINARY_XOR:
        return (int64_t)(u ^ v);
    case BM_BINARY_SHIFT_LEFT:
        return v < 64 ? (int64_t)(u << v) : 0;
    case BM_BINARY_SHIFT_RIGHT:
        return bm_int_shift_right(type, a, v);
    case BM_BINARY_EQUAL:
        return a == b;
    case BM_BINARY_LESS:
        return bm_int_less(type, a, b);
    default:
        return !bm_int_less(type, b, a);
    }
}

#endif
