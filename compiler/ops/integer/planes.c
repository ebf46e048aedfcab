/* What the operators on planes share, and pool_planes. */
#include "ops/integer/planes.h"

#include "runtime/kernels/byte_planes.h"

static int channel_axis(const struct bm_type *planes)
{
    return planes->rank > 2;
}

static void move_axis(struct bm_type *type, int from, int to)
{
    int64_t size = type->dim[from];
    for (int step = from < to ? 1 : -1; from != to; from += step)
        type->dim[from] = type->dim[from + step];
    type->dim[to] = size;
}

const struct bm_node *bm_view_channels_last(struct bm_channels_last_view *view,
                                            const struct bm_node *n)
{
    *view = (struct bm_channels_last_view){*n, *n->in[0], {&view->x}};
    for (int i = 1; i < n->n_in; i++)
        view->in[i] = n->in[i];
    view->node.in = view->in;
    move_axis(&view->x.type, channel_axis(&view->x.type), view->x.type.rank - 1);
    if (n->type.rank)
        move_axis(&view->node.type, channel_axis(&n->type), n->type.rank - 1);
    return &view->node;
}

bool bm_infer_planes(struct bm_graph *g, struct bm_node *n, const struct bm_op *original)
{
    if (!g->isa)
        return BM_FAIL(g, "only bmcc's own passes make %s; write %s instead", n->op->name,
                       original->name);
    struct bm_channels_last_view view;
    bm_view_channels_last(&view, n);
    if (!original->infer(g, &view.node))
        return false;
    n->type = view.node.type;
    move_axis(&n->type, n->type.rank - 1, channel_axis(&n->type));
    return true;
}

struct bm_plane_axis bm_plane_axis(const struct bm_node *n, int which)
{
    const struct bm_window *window = n->attrs;
    int i = window->kernel.n - 2 + which;
    if (i < 0) {
        int64_t size = window->kernel.n == 0 && which == BM_COLUMNS ? n->type.dim[0] : 1;
        return (struct bm_plane_axis){size, size, 1, 1, 1, 0};
    }
    int64_t out = n->type.dim[i + 1];
    int64_t kernel = window->kernel.v[i];
    return (struct bm_plane_axis){.in = n->in[0]->type.dim[i + 1],
                                  .out = out,
                                  .kernel = kernel,
                                  .stride = out > 1 ? window->stride.v[i] : 1,
                                  .dilation = kernel > 1 ? window->dilation.v[i] : 1,
                                  .pad = window->pad_before.v[i]};
}

bool bm_pool_suits_planes(const struct bm_node *n)
{
    return bm_dtype_size(n->type.dtype) == 1 && n->type.rank > 2 && bm_is_flat(n) &&
           !bm_is_padded(n) && bm_type_count(&n->type) > 0;
}

static bool pool_infer(struct bm_graph *g, struct bm_node *n)
{
    return bm_infer_planes(g, n, &bm_op_pool_max);
}

static void pool_lower(struct bm_plan *plan, const struct bm_node *n)
{
    struct bm_channels_last_view view;
    const struct bm_node *pool = bm_view_channels_last(&view, n);
    struct bm_plane_axis rows = bm_plane_axis(pool, BM_ROWS);
    struct bm_plane_axis columns = bm_plane_axis(pool, BM_COLUMNS);
    struct bm_pool_planes_params p = {
        .bytes = (int32_t)bm_type_count(&n->in[0]->type),
        .flip = n->type.dtype == BM_I8 ? 128 : 0,
        .taps = {(int32_t)rows.kernel, (int32_t)columns.kernel},
        .apart = {(int32_t)(rows.dilation * columns.in), (int32_t)columns.dilation},
        .pick = {.planes = (int32_t)bm_type_span(&n->type, 0, 2),
                 .from_plane = (int32_t)(rows.in * columns.in),
                 .to_plane = (int32_t)(rows.out * columns.out),
                 .runs = (int32_t)rows.out,
                 .run_step = (int32_t)(rows.stride * columns.in),
                 .length = (int32_t)columns.out,
                 .step = (int32_t)columns.stride},
    };
    size_t spare = 2 * (size_t)plan->isa->vector_bytes;
    struct bm_ref y = bm_ref_scratch(plan, bm_type_bytes(&n->type) + spare);
    bm_ref_alias(plan, n, y);
    BM_CALL(plan, pool_planes, &p, y, bm_ref_of(plan, n->in[0]),
            bm_ref_scratch(plan, (size_t)p.bytes + spare));
}

static const struct bm_attr pool_attrs[] = {BM_WINDOW_ATTRS, {0}};

const struct bm_op bm_op_pool_planes = {
    .name = "pool_planes",
    .doc = "A pool_max on channels-first bytes. Only bmcc's own passes make it.",
    .inputs = 1,
    BM_ATTRS(struct bm_window, pool_attrs),
    .infer = pool_infer,
    .lower = pool_lower,
    .examples = (const char *const[]){BM_EXAMPLE_PLANES "output p", NULL},
};
