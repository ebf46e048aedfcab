/* Applying any operator of the registry through its descriptor. Arguments without names are its
 * inputs, and those with names its attributes. ONNX operators have their newest meaning. */
#include "frontend/dsl/eval.h"

static bool all_of_kind(struct bm_vals list, enum bm_val_kind kind)
{
    for (int i = 0; i < list.n; i++)
        if (list.v[i].kind != kind && !(kind == BM_VAL_REAL && list.v[i].kind == BM_VAL_INT))
            return false;
    return true;
}

/* Integers become i64 constants and other numbers f32; a list of tensors is that many inputs. */
static bool add_inputs(struct bm_dsl *dsl, struct bm_val value, GPtrArray *inputs)
{
    bool is_list = value.kind == BM_VAL_LIST;
    struct bm_vals items = is_list ? value.list : (struct bm_vals){1, &value};
    if (!bm_dsl_spend(dsl, items.n))
        return false;
    if (value.kind == BM_VAL_NONE) {
        g_ptr_array_add(inputs, NULL);
    } else if (all_of_kind(items, BM_VAL_REAL)) {
        struct bm_type type = BM_TYPE(all_of_kind(items, BM_VAL_INT) ? BM_I64 : BM_F32, items.n);
        type.rank = is_list;
        struct bm_val constant = bm_dsl_constant(dsl, &type, items);
        if (!constant.kind)
            return false;
        g_ptr_array_add(inputs, constant.tensor);
    } else {
        for (int i = 0; i < items.n; i++) {
            if (!bm_val_expect(dsl->g, items.v[i], BM_VAL_TENSOR, "an operator's input"))
                return false;
            g_ptr_array_add(inputs, items.v[i].tensor);
        }
    }
    return true;
}

/* False if the list mixes kinds. An empty one suits any attribute that takes a list. */
static bool list_attribute(struct bm_ctx *ctx, struct bm_vals list, enum bm_attr_kind wanted,
                           struct bm_value *value)
{
    if (all_of_kind(list, BM_VAL_STRING) && (list.n > 0 || wanted == BM_ATTR_STRINGS)) {
        const char **strings = BM_NEW(ctx, const char *, (size_t)list.n);
        for (int i = 0; i < list.n; i++)
            strings[i] = list.v[i].string;
        *value = (struct bm_value){BM_ATTR_STRINGS, .strings = {list.n, strings}};
    } else if (all_of_kind(list, BM_VAL_INT)) {
        int64_t *ints = BM_NEW(ctx, int64_t, (size_t)list.n);
        for (int i = 0; i < list.n; i++)
            ints[i] = list.v[i].integer;
        *value = (struct bm_value){BM_ATTR_INTS, .ints = {list.n, ints}};
    } else if (all_of_kind(list, BM_VAL_REAL)) {
        float *floats = BM_NEW(ctx, float, (size_t)list.n);
        for (int i = 0; i < list.n; i++)
            floats[i] = (float)bm_val_number(list.v[i]);
        *value = (struct bm_value){BM_ATTR_FLOATS, .floats = {list.n, floats}};
    } else {
        return false;
    }
    return true;
}

static bool set_attribute(struct bm_dsl *dsl, const struct bm_attr *attr, void *attrs,
                          struct bm_val given)
{
    struct bm_value value;
    if (given.kind == BM_VAL_LIST && !bm_dsl_spend(dsl, given.list.n))
        return false;
    if (given.kind == BM_VAL_INT) {
        value = (struct bm_value){BM_ATTR_INT, .integer = given.integer};
    } else if (given.kind == BM_VAL_REAL) {
        value = (struct bm_value){BM_ATTR_FLOAT, .real = (float)given.real};
    } else if (given.kind == BM_VAL_STRING) {
        value = (struct bm_value){BM_ATTR_STRING, .string = given.string};
    } else if (given.kind == BM_VAL_TENSOR && given.tensor->data) {
        struct bm_tensor tensor = {given.tensor->type, given.tensor->data};
        value =
            (struct bm_value){BM_ATTR_TENSOR, .tensor = bm_copy(dsl->ctx, &tensor, sizeof tensor)};
    } else if (given.kind != BM_VAL_LIST ||
               !list_attribute(dsl->ctx, given.list, attr->kind, &value)) {
        return BM_FAIL(dsl->g, "attribute '%s' cannot be %s", attr->name,
                       bm_val_describe(dsl->ctx, given));
    }
    return bm_attr_set(dsl->ctx, &dsl->g->loc, attr, attrs, value);
}

static bool unknown_attribute(struct bm_dsl *dsl, const char *owner, const struct bm_attr *table,
                              const char *name)
{
    GPtrArray *names = bm_list(dsl->ctx);
    for (const struct bm_attr *attr = table; attr && attr->name; attr++)
        g_ptr_array_add(names, (void *)attr->name);
    BM_FAIL(dsl->g, "'%s' has no attribute '%s'", owner, name);
    bm_dsl_suggest(dsl->ctx, name, names, "its attributes");
    return false;
}

bool bm_dsl_set_attributes(struct bm_dsl *dsl, const struct bm_call_site *site,
                           const struct bm_attr *table, void *attrs)
{
    g_autoptr(GHashTable) given = g_hash_table_new(NULL, NULL);
    for (const struct bm_arg *arg = site->args; arg < site->args + site->n_args; arg++) {
        if (!arg->name)
            continue;
        bm_dsl_at(dsl, arg->loc);
        const struct bm_attr *attr = bm_attr_find(table, arg->name);
        if (!attr)
            return unknown_attribute(dsl, site->callee->name, table, arg->name);
        if (arg->value.kind == BM_VAL_NONE)
            continue;
        if (!g_hash_table_add(given, (void *)attr))
            return BM_FAIL(dsl->g, "'%s' is given twice", arg->name);
        if (!set_attribute(dsl, attr, attrs, arg->value))
            return false;
    }
    bm_dsl_at(dsl, site->loc);
    for (const struct bm_attr *attr = table; attr && attr->name; attr++)
        if (attr->required && !g_hash_table_contains(given, attr))
            return BM_FAIL(dsl->g, "'%s' needs the attribute '%s'", site->callee->name, attr->name);
    return true;
}

static struct bm_val results_of(struct bm_dsl *dsl, const struct bm_use *use)
{
    struct bm_val *results = BM_NEW(dsl->ctx, struct bm_val, (size_t)use->n_out);
    for (int i = 0; i < use->n_out; i++) {
        if (!use->out[i])
            return BM_REFUSE(dsl, "bmcc does not compute output %d of this operator", i + 1);
        results[i] = bm_val_tensor(use->out[i]);
    }
    return use->n_out == 1 ? results[0] : bm_val_list(use->n_out, results);
}

struct bm_val bm_dsl_apply_operator(struct bm_dsl *dsl, const struct bm_call_site *site)
{
    const struct bm_op *op = site->callee->op;
    if (!op->expand && !op->infer)
        return BM_REFUSE(dsl, "'%s' cannot be called", site->callee->name);
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    for (int i = 0; i < site->n_args && !site->args[i].name; i++) {
        bm_dsl_at(dsl, site->args[i].loc);
        if (!add_inputs(dsl, site->args[i].value, inputs))
            return BM_FAILED;
    }
    void *attrs = bm_op_default_attrs(dsl->ctx, op);
    if (!bm_dsl_set_attributes(dsl, site, op->attrs, attrs))
        return BM_FAILED;
    if (op->expand && !dsl->layer)
        dsl->g->loc.op = site->callee->name;
    struct bm_use use = {
        .op = op,
        .opset = BM_NEWEST_OPSET,
        .attrs = attrs,
        .n_in = (int)inputs->len,
        .n_out = site->results,
        .in = (struct bm_node **)inputs->pdata,
        .out = BM_NEW(dsl->ctx, struct bm_node *, (size_t)site->results),
    };
    return bm_apply(dsl->g, &use) ? results_of(dsl, &use) : BM_FAILED;
}
