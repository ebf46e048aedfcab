/* The blocks that prelude.bmn declares without a body. */
#include <string.h>

#include "frontend/dsl/eval.h"

struct bm_val bm_dsl_argument(const struct bm_dsl *dsl, const char *name)
{
    const struct bm_val *value = bm_dsl_variable(dsl, name);
    assert(value);
    return *value;
}

static struct bm_val kind(struct bm_dsl *dsl)
{
    return bm_val_string(bm_val_kind_name(bm_dsl_argument(dsl, "value").kind));
}

static struct bm_val len(struct bm_dsl *dsl)
{
    struct bm_val list = bm_dsl_argument(dsl, "list");
    return bm_val_expect(dsl->g, list, BM_VAL_LIST, "the argument of len") ? bm_val_int(list.list.n)
                                                                           : BM_FAILED;
}

static struct bm_val shape(struct bm_dsl *dsl)
{
    struct bm_val x = bm_dsl_argument(dsl, "x");
    if (!bm_val_expect(dsl->g, x, BM_VAL_TENSOR, "the argument of shape"))
        return BM_FAILED;
    const struct bm_type *type = &x.tensor->type;
    struct bm_val *dims = BM_NEW(dsl->ctx, struct bm_val, (size_t)type->rank);
    for (int i = 0; i < type->rank; i++)
        dims[i] = bm_val_int(type->dim[i]);
    return bm_val_list(type->rank, dims);
}

static struct bm_val range(struct bm_dsl *dsl)
{
    struct bm_val start = bm_dsl_argument(dsl, "start");
    struct bm_val stop = bm_dsl_argument(dsl, "stop");
    if (stop.kind == BM_VAL_NONE) {
        stop = start;
        start = bm_val_int(0);
    }
    if (!bm_val_expect(dsl->g, start, BM_VAL_INT, "the start of a range") ||
        !bm_val_expect(dsl->g, stop, BM_VAL_INT, "the end of a range"))
        return BM_FAILED;
    uint64_t span =
        stop.integer > start.integer ? (uint64_t)stop.integer - (uint64_t)start.integer : 0;
    int count = (int)MIN(span, INT32_MAX);
    if (!bm_dsl_spend(dsl, count))
        return BM_FAILED;
    struct bm_val *items = BM_NEW(dsl->ctx, struct bm_val, (size_t)count);
    for (int i = 0; i < count; i++)
        items[i] = bm_val_int(start.integer + i);
    return bm_val_list(count, items);
}

static struct bm_val require(struct bm_dsl *dsl)
{
    struct bm_val condition = bm_dsl_argument(dsl, "condition");
    if (!bm_val_expect(dsl->g, condition, BM_VAL_INT, "a condition"))
        return BM_FAILED;
    if (condition.integer)
        return BM_NONE;
    struct bm_vals parts = bm_dsl_argument(dsl, "message").list;
    GString *message = bm_string(dsl->ctx);
    for (int i = 0; i < parts.n; i++)
        g_string_append_printf(message, "%.200s", bm_val_text(dsl->ctx, parts.v[i]));
    return BM_REFUSE(dsl, "%s", parts.n ? message->str : "this requirement is not met");
}

bm_dsl_builtin *bm_dsl_find_builtin(const char *name)
{
    static const struct {
        const char *name;
        bm_dsl_builtin *run;
    } builtins[] = {
        {"_declare", bm_dsl_declare},
        {"kind", kind},
        {"len", len},
        {"load", bm_dsl_load},
        {"parameter", bm_dsl_parameter},
        {"random", bm_dsl_random},
        {"range", range},
        {"require", require},
        {"shape", shape},
        {"stored", bm_dsl_stored},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(builtins); i++)
        if (strcmp(builtins[i].name, name) == 0)
            return builtins[i].run;
    return NULL;
}
