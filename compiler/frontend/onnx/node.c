/* Importing nodes. Most are applied through their descriptors. Those here are the ones that only
 * name a value, or that bring in a body of their own, which is built in place. */
#include "frontend/onnx/importer.h"
#include "ops/integer/result.h"
#include "ops/math/math.h"

/* A node that is being imported. */
struct site {
    const struct bm_onnx_scope *scope;
    struct bm_graph *g;
    const Onnx__Node *node;
    struct bm_node **in;
    bool has_inputs; /* false if one has failed: then only what does not need them is checked */
    struct bm_onnx_value *out;
};

static bool check_counts(const struct site *site, size_t inputs, size_t outputs)
{
    const Onnx__Node *node = site->node;
    if (node->n_input != inputs || node->n_output != outputs)
        return BM_FAIL(site->g, "it has %zu inputs and %zu outputs, but must have %zu and %zu",
                       node->n_input, node->n_output, inputs, outputs);
    if (site->has_inputs && inputs && !site->in[0])
        return BM_FAIL(site->g, "input 1 is omitted, but is required");
    return site->has_inputs;
}

static struct bm_node *constant_of(struct bm_graph *g, const struct bm_value *value)
{
    switch (value->kind) {
    case BM_ATTR_TENSOR:
        return bm_const(g, value->tensor->type, value->tensor->data);
    case BM_ATTR_FLOAT:
        return bm_scalar(g, BM_F32, value->real);
    case BM_ATTR_FLOATS:
        return bm_const(g, BM_TYPE(BM_F32, value->floats.n), value->floats.v);
    case BM_ATTR_INT:
        return bm_const(g, (struct bm_type){.dtype = BM_I64},
                        bm_copy(g->ctx, &value->integer, sizeof value->integer));
    case BM_ATTR_INTS:
        return bm_const_ints(g, value->ints);
    default:
        BM_FAIL(g, "its value is text, which is not supported");
        return NULL;
    }
}

static void import_constant(const struct site *site)
{
    static const char *const names[] = {"value",        "sparse_value",  "value_float",
                                        "value_floats", "value_int",     "value_ints",
                                        "value_string", "value_strings", NULL};
    const Onnx__Attribute *given = NULL;
    int count = 0;
    for (size_t i = 0; i < site->node->n_attribute; i++) {
        const Onnx__Attribute *attribute = bm_onnx_resolve(site->scope, site->node->attribute[i]);
        if (!g_strv_contains(names, site->node->attribute[i]->name)) {
            BM_FAIL(site->g, "attribute '%s' is not supported", site->node->attribute[i]->name);
            return;
        }
        given = attribute ? attribute : given;
        count += attribute != NULL;
    }
    struct bm_value value = {0};
    if (count != 1)
        BM_FAIL(site->g, "it has %d values, but must have one", count);
    else if (check_counts(site, 0, 1) &&
             bm_onnx_attribute_value(site->scope->importer, given, &value))
        site->out[0].node = constant_of(site->g, &value);
}

static void import_identity(const struct site *site)
{
    if (bm_onnx_set_attributes(site->scope, site->node, NULL, NULL) && check_counts(site, 1, 1))
        site->out[0].node = site->in[0];
}

/* The list of maps from label to score becomes the plain tensor of scores, in the labels' order. */
static void import_zip_map(const struct site *site)
{
    if (check_counts(site, 1, 1))
        site->out[0].node = site->in[0];
}

static void import_format(const struct site *site)
{
    struct bm_word word = {0};
    if (!bm_onnx_set_attributes(site->scope, site->node, bm_op_words.attrs, &word) ||
        !check_counts(site, 1, 1))
        return;
    struct bm_node *x = site->in[0];
    struct bm_type type = x->type;
    type.word = word;
    if (!bm_check_word(site->g, &word))
        return;
    if (bm_word_dtype(&word) != type.dtype) {
        BM_FAIL(site->g, "words of its format are not held in %s", bm_dtype_name(type.dtype));
    } else if (x->data) {
        site->out[0].node = bm_const(site->g, type, x->data);
    } else if (x->op == &bm_op_input && x->uses == 0 && !x->type.word.bits) {
        x->type = type;
        site->out[0].node = x;
    } else {
        BM_FAIL(site->g,
                "its input must be a constant, or a model's input that nothing else reads");
    }
}

/* Builds a branch or a function in `inner`, and gives its results to the node. */
static void import_inner(const struct site *site, const struct bm_onnx_scope *inner,
                         struct bm_onnx_body body)
{
    struct bm_graph *g = site->g;
    struct bm_loc loc = g->loc;
    if (inner->depth > BM_ONNX_MAX_DEPTH) {
        bm_onnx_too_deep(inner->importer);
        return;
    }
    if (body.n_outputs < site->node->n_output) {
        BM_FAIL(g, "it has %zu outputs, but its body gives %zu", site->node->n_output,
                body.n_outputs);
        return;
    }
    /* Only the results that the node takes are needed. */
    char **taken = BM_NEW(g->ctx, char *, site->node->n_output);
    for (size_t i = 0; i < site->node->n_output; i++)
        taken[i] = *site->node->output[i] ? body.outputs[i] : "";
    body.outputs = taken;
    body.n_outputs = site->node->n_output;

    bool built = bm_onnx_import_body(inner, body);
    g->loc = loc;
    for (size_t i = 0; built && i < body.n_outputs; i++)
        site->out[i].omitted =
            bm_onnx_use(inner, taken[i], &site->out[i].node) && !site->out[i].node;
}

static void import_if(const struct site *site)
{
    struct bm_graph *g = site->g;
    const struct bm_node *condition = site->in[0];
    if (!check_counts(site, 1, site->node->n_output) ||
        !bm_need_const(g, condition, "the condition"))
        return;
    if (condition->type.dtype != BM_BOOL || bm_type_count(&condition->type) != 1) {
        BM_FAIL(g, "the condition is %s, but must be one bool",
                bm_type_text(g->ctx, &condition->type));
        return;
    }
    const char *wanted = *(const uint8_t *)condition->data ? "then_branch" : "else_branch";
    const Onnx__Attribute *branch = NULL;
    for (size_t i = 0; i < site->node->n_attribute; i++)
        if (site->node->attribute[i]->has_g && strcmp(site->node->attribute[i]->name, wanted) == 0)
            branch = site->node->attribute[i];
    if (!branch) {
        BM_FAIL(g, "attribute '%s' must be a graph that the node itself holds", wanted);
        return;
    }
    const Onnx__Graph *graph = bm_onnx_subgraph(&site->scope->importer->file, branch);
    if (!graph)
        return;
    struct bm_onnx_scope inner = *site->scope;
    inner.outer = site->scope;
    inner.values = bm_table(g->ctx, g_str_hash, g_str_equal);
    inner.depth++;
    bm_onnx_define_initializers(&inner, graph);
    import_inner(site, &inner, bm_onnx_body_of(g->ctx, graph));
}

/* The call's attributes, then the function's defaults. NULL after an error. */
static GHashTable *call_arguments(const struct site *site, const Onnx__Function *function)
{
    GHashTable *arguments = bm_table(site->g->ctx, g_str_hash, g_str_equal);
    for (size_t i = 0; i < function->n_attribute; i++)
        g_hash_table_insert(arguments, function->attribute[i], NULL);
    for (size_t i = 0; i < function->n_attribute_proto; i++)
        g_hash_table_insert(arguments, function->attribute_proto[i]->name,
                            function->attribute_proto[i]);
    for (size_t i = 0; i < site->node->n_attribute; i++) {
        char *name = site->node->attribute[i]->name;
        const Onnx__Attribute *given = bm_onnx_resolve(site->scope, site->node->attribute[i]);
        if (given && g_hash_table_insert(arguments, name, (void *)given)) {
            BM_FAIL(site->g, "the function has no attribute '%s'", name);
            return NULL;
        }
    }
    return arguments;
}

static bool may_call(const struct site *site, const Onnx__Function *function)
{
    for (const struct bm_onnx_scope *scope = site->scope; scope->function; scope = scope->caller)
        if (scope->function == function)
            return BM_FAIL(site->g, "the function '%s' calls itself", function->name);
    if (site->node->n_input > function->n_input)
        return BM_FAIL(site->g, "it has %zu inputs, but the function takes %zu",
                       site->node->n_input, function->n_input);
    /* A call costs about as much memory as a few nodes do. */
    return bm_onnx_spend(site->scope->importer, 8 + function->n_input + function->n_attribute +
                                                    function->n_attribute_proto +
                                                    function->n_opset_import);
}

static void import_call(const struct site *site, const Onnx__Function *function)
{
    struct bm_ctx *ctx = site->g->ctx;
    if (!may_call(site, function))
        return;
    struct bm_onnx_scope inner = {
        .importer = site->scope->importer,
        .caller = site->scope,
        .function = function,
        .values = bm_table(ctx, g_str_hash, g_str_equal),
        .opsets = function->n_opset_import
                      ? bm_onnx_opsets(ctx, function->n_opset_import, function->opset_import)
                      : site->scope->opsets,
        .arguments = call_arguments(site, function),
        .prefix = site->g->loc.node,
        .depth = site->scope->depth + 1,
    };
    if (!inner.arguments)
        return;
    for (size_t i = 0; i < function->n_input; i++) {
        struct bm_node *x = i < site->node->n_input ? site->in[i] : NULL;
        bm_onnx_define(&inner, function->input[i],
                       (struct bm_onnx_value){.node = x, .omitted = !x && site->has_inputs});
    }
    import_inner(site, &inner,
                 (struct bm_onnx_body){function->n_node, function->n_output, function->node,
                                       function->output});
}

static void import_operator(const struct site *site)
{
    struct bm_graph *g = site->g;
    const Onnx__Node *node = site->node;
    const struct bm_op *op = bm_onnx_operator(site->scope, node);
    int opset = op ? bm_onnx_version(site->scope, node) : 0;
    if (!opset)
        return;
    void *attrs = bm_op_default_attrs(g->ctx, op);
    if (!bm_onnx_set_attributes(site->scope, node, op->attrs, attrs) || !site->has_inputs)
        return;
    struct bm_use use = {op,
                         opset,
                         attrs,
                         (int)node->n_input,
                         (int)node->n_output,
                         site->in,
                         BM_NEW(g->ctx, struct bm_node *, node->n_output)};
    while (use.n_in > op->inputs && !use.in[use.n_in - 1])
        use.n_in--;
    if (!bm_apply(g, &use))
        return;
    for (int i = 0; i < use.n_out; i++) {
        struct bm_node *y = use.out[i];
        if (y)
            site->out[i].node = bm_dtype_is_float(y->type.dtype) ? bm_cast(g, y, BM_F32) : y;
        else
            site->out[i].withheld_by = bm_copy(g->ctx, &g->loc, sizeof g->loc);
    }
}

static char *function_key(const char *domain, const char *name, const char *overload)
{
    domain = bm_onnx_domain(domain);
    return g_strdup_printf("%zu %zu %s%s%s", strlen(domain), strlen(name), domain, name, overload);
}

void bm_onnx_index_functions(struct bm_importer *importer, const Onnx__Model *model)
{
    struct bm_graph *g = importer->g;
    importer->functions = bm_table(g->ctx, g_str_hash, g_str_equal);
    for (size_t i = 0; i < model->n_functions; i++) {
        Onnx__Function *f = model->functions[i];
        char *key = bm_own(g->ctx, function_key(f->domain, f->name, f->overload), g_free);
        /* The bodies of our own layers are there for other programs. */
        if (strcmp(f->domain, BM_ONNX_DOMAIN) != 0 &&
            !g_hash_table_insert(importer->functions, key, f))
            BM_FAIL(g, "the function '%s' is defined twice", f->name);
    }
}

static const struct {
    const char *domain, *type;
    void (*import)(const struct site *site);
} built_in[] = {
    {"", "Constant", import_constant},
    {"", "Identity", import_identity},
    {"", "If", import_if},
    {"ai.onnx.ml", "ZipMap", import_zip_map},
    {BM_ONNX_DOMAIN, BM_ONNX_FORMAT, import_format},
};

static void dispatch(const struct site *site)
{
    const Onnx__Node *node = site->node;
    g_autofree char *key = function_key(node->domain, node->op_type, node->overload);
    const Onnx__Function *function = g_hash_table_lookup(site->scope->importer->functions, key);
    if (function) {
        import_call(site, function);
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(built_in) && !*node->overload; i++) {
        if (strcmp(built_in[i].type, site->g->loc.op) == 0 &&
            strcmp(built_in[i].domain, bm_onnx_domain(node->domain)) == 0) {
            if (bm_onnx_version(site->scope, node))
                built_in[i].import(site);
            return;
        }
    }
    import_operator(site);
}

static void import_node(const struct bm_onnx_scope *scope, const Onnx__Node *node)
{
    struct bm_graph *g = scope->importer->g;
    struct bm_node **in = BM_NEW(g->ctx, struct bm_node *, node->n_input + 1);
    struct bm_onnx_value *out = BM_NEW(g->ctx, struct bm_onnx_value, node->n_output);
    struct site site = {scope, g, node, in, true, out};
    g->loc = bm_onnx_locate(scope, node);
    for (size_t i = 0; i < node->n_input; i++)
        site.has_inputs &= bm_onnx_use(scope, node->input[i], &in[i]);
    dispatch(&site);
    if (!bm_onnx_pass_labels(scope->importer, node, in, out))
        memset(out, 0, node->n_output * sizeof *out);
    for (size_t i = 0; i < node->n_output; i++)
        bm_onnx_define(scope, node->output[i], out[i]);
}

bool bm_onnx_import_body(const struct bm_onnx_scope *scope, struct bm_onnx_body body)
{
    const GPtrArray *order = bm_onnx_order(scope, body);
    for (guint i = 0; order && i < order->len; i++)
        import_node(scope, order->pdata[i]);
    return order != NULL;
}
