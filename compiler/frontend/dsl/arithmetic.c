/* The signs: on numbers, which never wrap; on strings and lists, which join; and on tensors. */
#include <math.h>
#include <string.h>

#include "frontend/dsl/eval.h"
#include "ops/math/math.h"

static const char *spelling(struct bm_ctx *ctx, int op)
{
    static const char *const long_signs[] = {"//", "==", "!=", "<=", ">=", "&&", "||"};
    return op < BM_FLOOR_DIVIDE ? bm_format(ctx, "%c", op) : long_signs[op - BM_FLOOR_DIVIDE];
}

static struct bm_val mismatch(struct bm_dsl *dsl, int op, struct bm_val a, struct bm_val b)
{
    BM_FAIL(dsl->g, "'%s' cannot join %s and %s", spelling(dsl->ctx, op),
            bm_val_describe(dsl->ctx, a), bm_val_describe(dsl->ctx, b));
    if (a.kind == BM_VAL_CALLEE || b.kind == BM_VAL_CALLEE)
        bm_note(dsl->ctx, "a chain starts with a tensor, as in x - relu");
    return BM_FAILED;
}

static struct bm_val on_reals(struct bm_dsl *dsl, int op, struct bm_val a, struct bm_val b)
{
    double x = bm_val_number(a);
    double y = bm_val_number(b);
    switch (op) {
    case '+':
        return bm_val_real(x + y);
    case '-':
        return bm_val_real(x - y);
    case '*':
        return bm_val_real(x * y);
    case '/':
        return bm_val_real(x / y);
    case '<':
        return bm_val_int(x < y);
    case '>':
        return bm_val_int(x > y);
    case BM_AT_MOST:
        return bm_val_int(x <= y);
    case BM_AT_LEAST:
        return bm_val_int(x >= y);
    default:
        return mismatch(dsl, op, a, b);
    }
}

/* Rounds down, as Python does; '/' gives an integer only where it is exact. */
static struct bm_val divide(int op, int64_t x, int64_t y)
{
    int64_t quotient = x / y;
    int64_t remainder = x % y;
    if (op == '/')
        return remainder ? bm_val_real((double)x / (double)y) : bm_val_int(quotient);
    if (remainder && (remainder < 0) != (y < 0)) {
        quotient--;
        remainder += y;
    }
    return bm_val_int(op == '%' ? remainder : quotient);
}

static bool is_division(int op)
{
    return op == '/' || op == '%' || op == BM_FLOOR_DIVIDE;
}

static struct bm_val on_integers(struct bm_dsl *dsl, int op, struct bm_val a, struct bm_val b)
{
    int64_t result = 0;
    bool overflow = true;
    if (op == '+')
        overflow = __builtin_add_overflow(a.integer, b.integer, &result);
    else if (op == '-')
        overflow = __builtin_sub_overflow(a.integer, b.integer, &result);
    else if (op == '*')
        overflow = __builtin_mul_overflow(a.integer, b.integer, &result);
    else if (!is_division(op))
        return on_reals(dsl, op, a, b);
    else if (a.integer != INT64_MIN || b.integer != -1)
        return divide(op, a.integer, b.integer);
    return overflow ? BM_REFUSE(dsl, "the result does not fit in 64 bits") : bm_val_int(result);
}

static bool equal(struct bm_dsl *dsl, struct bm_val a, struct bm_val b)
{
    if (a.kind != b.kind)
        return bm_val_is_number(a) && bm_val_is_number(b) && bm_val_number(a) == bm_val_number(b);
    switch (a.kind) {
    case BM_VAL_INT:
        return a.integer == b.integer;
    case BM_VAL_REAL:
        return a.real == b.real;
    case BM_VAL_STRING:
        return bm_dsl_spend(dsl, (int64_t)strlen(a.string)) && strcmp(a.string, b.string) == 0;
    case BM_VAL_TYPE:
        return bm_same_type(a.type, b.type);
    case BM_VAL_TENSOR:
        return a.tensor == b.tensor;
    case BM_VAL_CALLEE:
        return a.callee->block == b.callee->block && a.callee->op == b.callee->op;
    case BM_VAL_LIST: {
        if (a.list.n != b.list.n || !bm_dsl_spend(dsl, a.list.n) || !bm_dsl_descend(dsl))
            return false;
        bool same = true;
        for (int i = 0; i < a.list.n && same; i++)
            same = equal(dsl, a.list.v[i], b.list.v[i]);
        dsl->depth--;
        return same;
    }
    default:
        return true;
    }
}

static struct bm_val compare(struct bm_dsl *dsl, int op, struct bm_val a, struct bm_val b)
{
    int errors = dsl->ctx->errors;
    bool same = equal(dsl, a, b);
    return dsl->ctx->errors > errors ? BM_FAILED : bm_val_int(same == (op == BM_EQUAL));
}

/* `times` copies of `a`, then `b`. */
static struct bm_val join_lists(struct bm_dsl *dsl, struct bm_vals a, int64_t times,
                                struct bm_vals b)
{
    int64_t repeated = a.n * CLAMP(times, 0, INT32_MAX);
    if (!bm_dsl_spend(dsl, repeated + b.n))
        return BM_FAILED;
    struct bm_val *items = BM_NEW(dsl->ctx, struct bm_val, (size_t)(repeated + b.n));
    for (int64_t i = 0; i < repeated + b.n; i++)
        items[i] = i < repeated ? a.v[i % a.n] : b.v[i - repeated];
    return bm_val_list((int)repeated + b.n, items);
}

static struct bm_val join_text(struct bm_dsl *dsl, struct bm_val a, struct bm_val b)
{
    const char *text = bm_format(dsl->ctx, "%s%s", a.string, bm_val_text(dsl->ctx, b));
    return bm_dsl_spend(dsl, (int64_t)strlen(text)) ? bm_val_string(text) : BM_FAILED;
}

/* A number takes the element type of the tensor that it meets. */
static struct bm_val as_tensor(struct bm_dsl *dsl, struct bm_val value, struct bm_val other)
{
    if (value.kind == BM_VAL_TENSOR)
        return value;
    return bm_dsl_constant(dsl, &(struct bm_type){.dtype = other.tensor->type.dtype},
                           (struct bm_vals){1, &value});
}

static struct bm_val on_tensors(struct bm_dsl *dsl, int op, struct bm_val a, struct bm_val b)
{
    const struct bm_op *primitive = op == '+'   ? &bm_op_add
                                    : op == '-' ? &bm_op_sub
                                    : op == '*' ? &bm_op_mul
                                    : op == '/' ? &bm_op_div
                                                : NULL;
    if (!primitive)
        return mismatch(dsl, op, a, b);
    struct bm_val x = as_tensor(dsl, a, b);
    struct bm_val y = as_tensor(dsl, b, a);
    if (!x.kind || !y.kind)
        return BM_FAILED;
    const char *outer_name = dsl->g->loc.node;
    if (!dsl->layer)
        dsl->g->loc.node = bm_dsl_next_layer_name(dsl, primitive->name);
    struct bm_node *result = bm_binary(dsl->g, primitive, x.tensor, y.tensor);
    dsl->g->loc.node = outer_name;
    return bm_val_tensor(result);
}

static bool is_operand(struct bm_val value)
{
    return value.kind == BM_VAL_TENSOR || bm_val_is_number(value);
}

struct bm_val bm_dsl_binary(struct bm_dsl *dsl, int op, struct bm_val a, struct bm_val b)
{
    if (op == BM_EQUAL || op == BM_UNEQUAL)
        return compare(dsl, op, a, b);
    if (is_division(op) && bm_val_is_number(b) && bm_val_number(b) == 0)
        return BM_REFUSE(dsl, "this divides by zero");
    if (a.kind == BM_VAL_INT && b.kind == BM_VAL_INT)
        return on_integers(dsl, op, a, b);
    if (bm_val_is_number(a) && bm_val_is_number(b))
        return on_reals(dsl, op, a, b);
    if (is_operand(a) && is_operand(b))
        return on_tensors(dsl, op, a, b);
    if (op == '+' && a.kind == BM_VAL_STRING && (b.kind == BM_VAL_STRING || b.kind == BM_VAL_INT))
        return join_text(dsl, a, b);
    if (op == '+' && a.kind == BM_VAL_LIST && b.kind == BM_VAL_LIST)
        return join_lists(dsl, a.list, 1, b.list);
    if (op == '*' && a.kind == BM_VAL_LIST && b.kind == BM_VAL_INT)
        return join_lists(dsl, a.list, b.integer, (struct bm_vals){0});
    return mismatch(dsl, op, a, b);
}

struct bm_val bm_dsl_unary(struct bm_dsl *dsl, int op, struct bm_val a)
{
    if (op == '!')
        return bm_val_expect(dsl->g, a, BM_VAL_INT, "a condition") ? bm_val_int(!a.integer)
                                                                   : BM_FAILED;
    if (a.kind == BM_VAL_TENSOR)
        return bm_val_tensor(bm_unary(dsl->g, &bm_op_neg, a.tensor));
    if (!bm_val_expect(dsl->g, a, BM_VAL_REAL, "what is negated"))
        return BM_FAILED;
    return a.kind == BM_VAL_REAL ? bm_val_real(-a.real) : on_integers(dsl, '-', bm_val_int(0), a);
}
