/* Making small constants, and reading the ones that stand for shapes, axes and scales. */
#include "ir/graph.h"

struct bm_node *bm_const_fill(struct bm_graph *g, struct bm_type type, double value)
{
    if (!bm_type_check(g->ctx, &g->loc, &type))
        return NULL;
    void *data = bm_alloc(g->ctx, bm_type_bytes(&type), 1);
    for (int64_t i = 0, count = bm_type_count(&type); i < count; i++)
        bm_store_real(data, type.dtype, i, value);
    return bm_const(g, type, data);
}

struct bm_node *bm_scalar(struct bm_graph *g, enum bm_dtype dtype, double value)
{
    return bm_const_fill(g, (struct bm_type){.dtype = dtype}, value);
}

struct bm_node *bm_const_ints(struct bm_graph *g, struct bm_ints values)
{
    return bm_const(g, BM_TYPE(BM_I64, values.n),
                    bm_copy(g->ctx, values.v, (size_t)values.n * sizeof *values.v));
}

/* Some input of the graph that `n` depends on, if following computed inputs finds one. */
static const struct bm_node *source_of(const struct bm_node *n)
{
    for (int i = 0; i < n->n_in;) {
        if (n->in[i]->data) {
            i++;
        } else {
            n = n->in[i];
            i = 0;
        }
    }
    return n->op == &bm_op_input ? n : NULL;
}

bool bm_need_const(struct bm_graph *g, const struct bm_node *n, const char *what)
{
    if (!n || n->data)
        return n != NULL;
    BM_FAIL(g, "%s must be constant, but is computed at run time", what);
    const struct bm_node *source = source_of(n);
    if (source)
        bm_note(g->ctx, "it depends on the input '%s'; fix that with --bind %s=VALUES",
                source->loc.node, source->loc.node);
    return false;
}

bool bm_read_ints(struct bm_graph *g, const struct bm_node *n, const char *what,
                  struct bm_ints *values)
{
    if (!bm_need_const(g, n, what))
        return false;
    if (bm_dtype_is_float(n->type.dtype))
        return BM_FAIL(g, "%s must be integers, but is %s", what, bm_type_text(g->ctx, &n->type));
    int count = (int)bm_type_count(&n->type);
    int64_t *v = BM_NEW(g->ctx, int64_t, (size_t)count);
    for (int i = 0; i < count; i++)
        v[i] = bm_load_int(n->data, n->type.dtype, i);
    *values = (struct bm_ints){count, v};
    return true;
}

bool bm_read_floats(struct bm_graph *g, const struct bm_node *n, const char *what,
                    struct bm_floats *values)
{
    if (!bm_need_const(g, n, what))
        return false;
    int count = (int)bm_type_count(&n->type);
    float *v = BM_NEW(g->ctx, float, (size_t)count);
    for (int i = 0; i < count; i++)
        v[i] = (float)bm_load_real(n->data, n->type.dtype, i);
    *values = (struct bm_floats){count, v};
    return true;
}
