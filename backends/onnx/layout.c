/* Layouts, and converting between them as late as possible. */
#include "backends/onnx/exporter.h"
#include "exec/program.h"
#include "ops/move/move.h"

struct bm_onnx_layout bm_onnx_plain(int rank)
{
    struct bm_onnx_layout layout = {.rank = rank};
    for (int i = 0; i < rank; i++)
        layout.axis[i] = i;
    return layout;
}

struct bm_onnx_layout bm_onnx_channels_at(int rank, int channel_axis)
{
    struct bm_onnx_layout layout = {.rank = rank};
    for (int i = 0, other = 0; i < rank; i++) {
        other += other == channel_axis;
        layout.axis[i] = i == 1 ? channel_axis : other++;
    }
    return layout;
}

struct bm_onnx_layout bm_onnx_filters_first(int rank)
{
    struct bm_onnx_layout layout = {rank, {rank - 1, rank - 2}};
    for (int i = 2; i < rank; i++)
        layout.axis[i] = i - 2;
    return layout;
}

struct bm_onnx_layout bm_onnx_layout_of(const struct bm_exporter *e, const struct bm_node *n)
{
    const struct bm_onnx_form *form = g_hash_table_lookup(e->forms, n);
    return form ? form->layout : bm_onnx_plain(n->type.rank);
}

struct bm_onnx_layout bm_onnx_common_layout(const struct bm_exporter *e, const struct bm_node *n)
{
    const struct bm_node *largest = NULL;
    for (int i = 0; i < n->n_in; i++) {
        const struct bm_node *x = n->in[i];
        if (!x->data && x->type.rank == n->type.rank &&
            (!largest || bm_type_count(&x->type) > bm_type_count(&largest->type)))
            largest = x;
    }
    return largest ? bm_onnx_layout_of(e, largest) : bm_onnx_plain(n->type.rank);
}

int64_t bm_onnx_position(const struct bm_onnx_layout *layout, int64_t axis)
{
    int position = 0;
    while (position < layout->rank - 1 && layout->axis[position] != axis)
        position++;
    return position;
}

struct bm_ints bm_onnx_arranged(struct bm_ctx *ctx, const struct bm_onnx_layout *layout,
                                struct bm_ints by_axis)
{
    int64_t *values = BM_NEW(ctx, int64_t, (size_t)layout->rank);
    for (int i = 0; i < MIN(layout->rank, by_axis.n); i++)
        values[i] = by_axis.v[layout->axis[i]];
    return (struct bm_ints){layout->rank, values};
}

void bm_onnx_put(struct bm_exporter *e, const struct bm_node *n, const char *name,
                 struct bm_onnx_layout layout)
{
    struct bm_onnx_form *form = BM_NEW(e->w.ctx, struct bm_onnx_form, 1);
    struct bm_onnx_form *first = g_hash_table_lookup(e->forms, n);
    *form = (struct bm_onnx_form){name, layout, first ? first->next : NULL};
    if (first)
        first->next = form;
    else
        g_hash_table_insert(e->forms, (void *)n, form);
}

static bool same_list(const int64_t *a, const int64_t *b, int count)
{
    return memcmp(a, b, (size_t)count * sizeof *a) == 0;
}

static const char *write_constant(struct bm_exporter *e, const struct bm_node *n,
                                  const struct bm_onnx_layout *layout)
{
    /* The graph already holds this constant, so its copy counts against no limit. */
    struct bm_graph *scratch = bm_graph_new(e->w.ctx, NULL, bm_evaluate);
    e->w.ctx->folded_bytes = 0;
    const struct bm_node *arranged = bm_transpose(scratch, bm_const(scratch, n->type, n->data),
                                                  (struct bm_ints){layout->rank, layout->axis});
    assert(arranged);
    const char *name = bm_onnx_tensor(&e->w, n->loc.op ? NULL : n->loc.node,
                                      (struct bm_tensor){arranged->type, arranged->data});
    return bm_onnx_with_format(e, name, &n->type);
}

static const char *convert(struct bm_exporter *e, const struct bm_node *n,
                           const struct bm_onnx_form *from, const struct bm_onnx_layout *to)
{
    struct bm_type written = n->type;
    int64_t perm[BM_MAX_RANK] = {0};
    for (int i = 0; i < to->rank; i++) {
        written.dim[i] = n->type.dim[from->layout.axis[i]];
        perm[i] = bm_onnx_position(&from->layout, to->axis[i]);
    }
    if (!bm_transpose_is_view(&written, (struct bm_ints){to->rank, perm}))
        return bm_onnx_transpose(&e->w, from->name, (struct bm_ints){to->rank, perm});
    struct bm_ints shape = bm_onnx_arranged(e->w.ctx, to, bm_shape(n));
    return same_list(shape.v, written.dim, shape.n) ? from->name
                                                    : bm_onnx_reshape(&e->w, from->name, shape);
}

const char *bm_onnx_get(struct bm_exporter *e, const struct bm_node *n,
                        struct bm_onnx_layout layout)
{
    const struct bm_onnx_form *first = g_hash_table_lookup(e->forms, n);
    for (const struct bm_onnx_form *form = first; form; form = form->next)
        if (same_list(form->layout.axis, layout.axis, layout.rank))
            return form->name;
    assert(n->data || first);
    const char *name = n->data ? write_constant(e, n, &layout) : convert(e, n, first, &layout);
    bm_onnx_put(e, n, name, layout);
    return name;
}

const char *bm_onnx_get_plain(struct bm_exporter *e, const struct bm_node *n)
{
    return bm_onnx_get(e, n, bm_onnx_plain(n->type.rank));
}

const char **bm_onnx_get_inputs(struct bm_exporter *e, const struct bm_node *n,
                                struct bm_onnx_layout layout)
{
    const char **names = BM_NEW(e->w.ctx, const char *, (size_t)n->n_in);
    for (int i = 0; i < n->n_in; i++)
        names[i] = bm_onnx_get(e, n->in[i], layout);
    return names;
}
