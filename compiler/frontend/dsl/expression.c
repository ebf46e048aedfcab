/* Evaluating expressions, and chains of layers.
 *
 * In `a - b`, where a is a tensor and b names a layer, block or operator, b is a stage: it is
 * called with a as its first argument. Stages combine: `(s - t)` is one after the other, `(s + t)`
 * adds what both give, and `s * n` is n in a row. */
#include <inttypes.h>

#include "frontend/dsl/eval.h"

enum { MAX_DEPTH = 1000, MAX_REPEATS = 10000 };

void bm_dsl_at(struct bm_dsl *dsl, const struct bm_loc *loc)
{
    if (!loc->file)
        return;
    dsl->g->loc.text = loc->text;
    dsl->g->loc.line = loc->line;
    dsl->g->loc.column = loc->column;
}

bool bm_dsl_descend(struct bm_dsl *dsl)
{
    if (dsl->depth == MAX_DEPTH)
        return BM_FAIL(dsl->g, "expressions nest past the limit of %d", MAX_DEPTH);
    if (!bm_dsl_spend(dsl, 1))
        return false;
    dsl->depth++;
    return true;
}

bool bm_dsl_eval_as(struct bm_dsl *dsl, const struct bm_expr *e, enum bm_val_kind kind,
                    const char *what, struct bm_val *value)
{
    *value = bm_dsl_eval(dsl, e);
    bm_dsl_at(dsl, &e->loc);
    return bm_val_expect(dsl->g, *value, kind, what);
}

static bool is_stage(struct bm_dsl *dsl, const struct bm_expr *e)
{
    dsl->steps_left--;
    for (; e->kind == BM_EXPR_BINARY; e = e->left)
        if (is_stage(dsl, e->right))
            return true;
    if (e->kind == BM_EXPR_NAME) {
        const struct bm_val *variable = bm_dsl_variable(dsl, e->name);
        return !variable || variable->kind == BM_VAL_CALLEE;
    }
    if (e->kind != BM_EXPR_CALL)
        return false;
    const struct bm_callee *callee = bm_dsl_callee(dsl, e->name);
    return !callee || !callee->block || callee->block->body;
}

/* People read `a + b - relu` both ways, and either may give a network that runs. */
static bool check_grouping(struct bm_dsl *dsl, const struct bm_expr *chain)
{
    const struct bm_expr *left = chain->left;
    if (left->kind != BM_EXPR_BINARY || left->op != '+' || left->in_parentheses)
        return true;
    bm_dsl_at(dsl, &chain->loc);
    BM_FAIL(dsl->g, "it is not clear whether this layer takes the sum or only its last term");
    return bm_note(dsl->ctx, "write (a + b) - LAYER, or a + (b - LAYER)");
}

static struct bm_val run_stage(struct bm_dsl *dsl, const struct bm_expr *stage, struct bm_val x);

static struct bm_val repeat_stage(struct bm_dsl *dsl, const struct bm_expr *e, struct bm_val x)
{
    bool stage_first = is_stage(dsl, e->left);
    struct bm_val count;
    if (!bm_dsl_eval_as(dsl, stage_first ? e->right : e->left, BM_VAL_INT, "the number of repeats",
                        &count))
        return BM_FAILED;
    if (count.integer < 0 || count.integer > MAX_REPEATS)
        return BM_REFUSE(dsl, "the number of repeats is %" PRId64 ", but must be from 0 to %d",
                         count.integer, MAX_REPEATS);
    for (int i = 0; i < count.integer && x.kind; i++)
        x = run_stage(dsl, stage_first ? e->left : e->right, x);
    return x;
}

static struct bm_val combine_stages(struct bm_dsl *dsl, const struct bm_expr *e, struct bm_val x)
{
    if (e->op == '*')
        return repeat_stage(dsl, e, x);
    if (e->op == '-')
        return check_grouping(dsl, e) ? run_stage(dsl, e->right, run_stage(dsl, e->left, x))
                                      : BM_FAILED;
    struct bm_val a = run_stage(dsl, e->left, x);
    struct bm_val b = a.kind ? run_stage(dsl, e->right, x) : a;
    bm_dsl_at(dsl, &e->loc);
    return b.kind ? bm_dsl_binary(dsl, '+', a, b) : b;
}

static struct bm_val run_stage(struct bm_dsl *dsl, const struct bm_expr *stage, struct bm_val x)
{
    bm_dsl_at(dsl, &stage->loc);
    if (!bm_val_expect(dsl->g, x, BM_VAL_TENSOR, "what goes into a layer") || !bm_dsl_descend(dsl))
        return BM_FAILED;
    if (stage->kind == BM_EXPR_NAME || stage->kind == BM_EXPR_CALL)
        x = bm_dsl_call(dsl, stage, x.tensor, 1);
    else if (stage->kind == BM_EXPR_BINARY &&
             (stage->op == '-' || stage->op == '+' || stage->op == '*'))
        x = combine_stages(dsl, stage, x);
    else
        x = BM_REFUSE(dsl, "expected a layer, block or operator in this chain");
    dsl->depth--;
    return x;
}

/* Finishes a binary expression whose left side gave `left`. */
static struct bm_val eval_operator(struct bm_dsl *dsl, const struct bm_expr *e, struct bm_val left)
{
    if (e->op == '-' && left.kind == BM_VAL_TENSOR && is_stage(dsl, e->right))
        return check_grouping(dsl, e) ? run_stage(dsl, e->right, left) : BM_FAILED;
    bm_dsl_at(dsl, &e->loc);
    if (e->op == BM_AND || e->op == BM_OR) {
        if (!bm_val_expect(dsl->g, left, BM_VAL_INT, "a condition"))
            return BM_FAILED;
        return (left.integer != 0) == (e->op == BM_OR) ? left : bm_dsl_eval(dsl, e->right);
    }
    struct bm_val right = bm_dsl_eval(dsl, e->right);
    bm_dsl_at(dsl, &e->loc);
    return right.kind ? bm_dsl_binary(dsl, e->op, left, right) : right;
}

/* A long chain leans far to the left, so that side is walked without recursion. */
static struct bm_val eval_binary(struct bm_dsl *dsl, const struct bm_expr *e)
{
    g_autoptr(GPtrArray) spine = g_ptr_array_new();
    for (; e->kind == BM_EXPR_BINARY; e = e->left)
        g_ptr_array_add(spine, (void *)e);
    struct bm_val value = bm_dsl_eval(dsl, e);
    for (guint i = spine->len; i-- > 0 && value.kind;)
        value = eval_operator(dsl, g_ptr_array_index(spine, i), value);
    return value;
}

static struct bm_val eval_name(struct bm_dsl *dsl, const struct bm_expr *e)
{
    const struct bm_val *variable = bm_dsl_variable(dsl, e->name);
    if (variable)
        return *variable;
    const struct bm_callee *callee = bm_dsl_callee(dsl, e->name);
    if (callee)
        return (struct bm_val){BM_VAL_CALLEE, .callee = callee};
    bm_dsl_unknown(dsl, e->name, false);
    return BM_FAILED;
}

static struct bm_val eval_list(struct bm_dsl *dsl, const GPtrArray *items)
{
    struct bm_val *values = BM_NEW(dsl->ctx, struct bm_val, items->len);
    for (guint i = 0; i < items->len; i++) {
        values[i] = bm_dsl_eval(dsl, bm_item_at(items, i)->expr);
        if (!values[i].kind)
            return BM_FAILED;
    }
    return bm_val_list((int)items->len, values);
}

static struct bm_val eval_type(struct bm_dsl *dsl, const struct bm_expr *e)
{
    struct bm_type *type = BM_NEW(dsl->ctx, struct bm_type, 1);
    return bm_dsl_type(dsl, e, type) ? (struct bm_val){BM_VAL_TYPE, .type = type} : BM_FAILED;
}

static struct bm_val eval_constant(struct bm_dsl *dsl, const struct bm_expr *e)
{
    struct bm_type type;
    if (!bm_dsl_type(dsl, e->left, &type))
        return BM_FAILED;
    struct bm_val elements = eval_list(dsl, e->items);
    bm_dsl_at(dsl, &e->loc);
    return elements.kind ? bm_dsl_constant(dsl, &type, elements.list) : BM_FAILED;
}

static struct bm_val eval_index(struct bm_dsl *dsl, const struct bm_expr *e)
{
    struct bm_val list;
    struct bm_val index;
    if (!bm_dsl_eval_as(dsl, e->left, BM_VAL_LIST, "what is indexed", &list) ||
        !bm_dsl_eval_as(dsl, e->right, BM_VAL_INT, "an index", &index))
        return BM_FAILED;
    if (index.integer < -list.list.n || index.integer >= list.list.n)
        return BM_REFUSE(dsl, "index %" PRId64 " is out of range for a list of %d", index.integer,
                         list.list.n);
    return list.list.v[index.integer < 0 ? index.integer + list.list.n : index.integer];
}

static struct bm_val eval_unary(struct bm_dsl *dsl, const struct bm_expr *e)
{
    struct bm_val operand = bm_dsl_eval(dsl, e->right);
    bm_dsl_at(dsl, &e->loc);
    return operand.kind ? bm_dsl_unary(dsl, e->op, operand) : operand;
}

static struct bm_val eval_any(struct bm_dsl *dsl, const struct bm_expr *e)
{
    switch (e->kind) {
    case BM_EXPR_LITERAL:
        return e->value;
    case BM_EXPR_NAME:
        return eval_name(dsl, e);
    case BM_EXPR_LIST:
        return eval_list(dsl, e->items);
    case BM_EXPR_TYPE:
        return eval_type(dsl, e);
    case BM_EXPR_CONSTANT:
        return eval_constant(dsl, e);
    case BM_EXPR_CALL:
        return bm_dsl_call(dsl, e, NULL, 1);
    case BM_EXPR_INDEX:
        return eval_index(dsl, e);
    case BM_EXPR_UNARY:
        return eval_unary(dsl, e);
    default:
        return eval_binary(dsl, e);
    }
}

struct bm_val bm_dsl_eval(struct bm_dsl *dsl, const struct bm_expr *e)
{
    bm_dsl_at(dsl, &e->loc);
    if (!bm_dsl_descend(dsl))
        return BM_FAILED;
    struct bm_val value = eval_any(dsl, e);
    dsl->depth--;
    return value;
}
