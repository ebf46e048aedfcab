/* Making values, and naming them in messages. */
#include "frontend/dsl/value.h"

#include <inttypes.h>

#include "base/text.h"

struct bm_val bm_val_int(int64_t integer)
{
    return (struct bm_val){BM_VAL_INT, .integer = integer};
}

struct bm_val bm_val_real(double real)
{
    return (struct bm_val){BM_VAL_REAL, .real = real};
}

struct bm_val bm_val_string(const char *string)
{
    return (struct bm_val){BM_VAL_STRING, .string = string};
}

struct bm_val bm_val_list(int count, const struct bm_val *items)
{
    return (struct bm_val){BM_VAL_LIST, .list = {count, items}};
}

struct bm_val bm_val_tensor(struct bm_node *tensor)
{
    return tensor ? (struct bm_val){BM_VAL_TENSOR, .tensor = tensor} : BM_FAILED;
}

bool bm_val_is_number(struct bm_val value)
{
    return value.kind == BM_VAL_INT || value.kind == BM_VAL_REAL;
}

double bm_val_number(struct bm_val value)
{
    return value.kind == BM_VAL_INT ? (double)value.integer : value.real;
}

const char *bm_val_kind_name(enum bm_val_kind kind)
{
    static const char *const names[] = {
        [BM_VAL_FAILED] = "error", [BM_VAL_NONE] = "none",     [BM_VAL_INT] = "integer",
        [BM_VAL_REAL] = "number",  [BM_VAL_STRING] = "string", [BM_VAL_LIST] = "list",
        [BM_VAL_TYPE] = "type",    [BM_VAL_TENSOR] = "tensor", [BM_VAL_CALLEE] = "block",
    };
    return names[kind];
}

/* Leaves out what a list holds. */
static const char *brief_text(struct bm_ctx *ctx, struct bm_val value)
{
    switch (value.kind) {
    case BM_VAL_INT:
        return bm_format(ctx, "%" PRId64, value.integer);
    case BM_VAL_REAL: {
        GString *text = bm_string(ctx);
        bm_append_float(text, (float)value.real);
        return text->str;
    }
    case BM_VAL_STRING:
        return value.string;
    case BM_VAL_LIST:
        return "[...]";
    case BM_VAL_TYPE:
        return bm_type_text(ctx, value.type);
    case BM_VAL_TENSOR:
        return bm_type_text(ctx, &value.tensor->type);
    default:
        return bm_val_kind_name(value.kind);
    }
}

const char *bm_val_text(struct bm_ctx *ctx, struct bm_val value)
{
    if (value.kind != BM_VAL_LIST || value.list.n > BM_MAX_RANK)
        return brief_text(ctx, value);
    GString *text = g_string_append_c(bm_string(ctx), '[');
    for (int i = 0; i < value.list.n; i++)
        g_string_append_printf(text, "%s%s", i ? "," : "", brief_text(ctx, value.list.v[i]));
    return g_string_append_c(text, ']')->str;
}

const char *bm_val_describe(struct bm_ctx *ctx, struct bm_val value)
{
    if (value.kind == BM_VAL_NONE)
        return "none";
    if (value.kind == BM_VAL_CALLEE)
        return "the name of a layer, block or operator";
    if (value.kind == BM_VAL_STRING)
        return bm_format(ctx, "the string \"%.60s\"", value.string);
    return bm_format(ctx, "the %s %s", bm_val_kind_name(value.kind), bm_val_text(ctx, value));
}

bool bm_val_expect(struct bm_graph *g, struct bm_val value, enum bm_val_kind kind, const char *what)
{
    if (value.kind == BM_VAL_FAILED)
        return false;
    if (value.kind == kind || (kind == BM_VAL_REAL && value.kind == BM_VAL_INT))
        return true;
    return BM_FAIL(g, "%s must be %s %s, but is %s", what, kind == BM_VAL_INT ? "an" : "a",
                   bm_val_kind_name(kind), bm_val_describe(g->ctx, value));
}
