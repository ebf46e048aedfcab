/* Checking windows, and their geometry. A window that passes has a padded input within the size
 * limit, so every offset into that fits an int32_t. */
#include "ops/layer/window.h"

#include <inttypes.h>

#include "ops/layer/fold_work.h"
#include "ops/move/move.h"

int64_t bm_window_span(const struct bm_window *window, int axis)
{
    return (window->kernel.v[axis] - 1) * window->dilation.v[axis] + 1;
}

int64_t bm_ints_product(struct bm_ints list)
{
    int64_t product = 1;
    for (int i = 0; i < list.n; i++)
        product *= list.v[i];
    return product;
}

bool bm_ints_all(struct bm_ints list, int64_t value)
{
    for (int i = 0; i < list.n; i++)
        if (list.v[i] != value)
            return false;
    return true;
}

struct bm_ints bm_ints_filled(struct bm_ctx *ctx, int count, int64_t value)
{
    int64_t *values = BM_NEW(ctx, int64_t, (size_t)count);
    for (int i = 0; i < count; i++)
        values[i] = value;
    return (struct bm_ints){count, values};
}

bool bm_check_list(struct bm_graph *g, const char *name, struct bm_ints *list, int count,
                   int64_t least)
{
    if (list->n == 0 && count > 0)
        *list = bm_ints_filled(g->ctx, count, least);
    if (list->n != count)
        return BM_FAIL(g, "'%s' has %d entries, but this input needs %d", name, list->n, count);
    for (int i = 0; i < count; i++)
        if (list->v[i] < least || list->v[i] > BM_MAX_ELEMENTS)
            return BM_FAIL(g, "'%s' holds %" PRId64 ", but must be from %" PRId64 " to %d", name,
                           list->v[i], least, BM_MAX_ELEMENTS);
    return true;
}

bool bm_check_window(struct bm_graph *g, struct bm_window *window, const struct bm_node *x)
{
    int rank = x->type.rank - 2;
    if (rank < 0 || rank > BM_MAX_SPATIAL)
        return BM_FAIL(g, "the input is %s, but needs a batch, channels and up to %d spatial axes",
                       bm_shape_text(g->ctx, &x->type), BM_MAX_SPATIAL);
    return bm_check_list(g, "kernel", &window->kernel, rank, 1) &&
           bm_check_list(g, "stride", &window->stride, rank, 1) &&
           bm_check_list(g, "dilation", &window->dilation, rank, 1) &&
           bm_check_list(g, "pad_before", &window->pad_before, rank, 0) &&
           bm_check_list(g, "pad_after", &window->pad_after, rank, 0);
}

bool bm_infer_window(struct bm_graph *g, struct bm_node *n)
{
    struct bm_window *window = (struct bm_window *)n->attrs; /* n's own copy */
    if (!bm_check_window(g, window, n->in[0]))
        return false;
    n->type = n->in[0]->type;
    struct bm_type padded = n->type;
    padded.dim[0] = 1;
    padded.dim[padded.rank - 1] = MAX(padded.dim[padded.rank - 1], 1);
    for (int i = 0; i < window->kernel.n; i++) {
        int64_t size = padded.dim[i + 1] += window->pad_before.v[i] + window->pad_after.v[i];
        int64_t span = bm_window_span(window, i);
        if (span > size)
            return BM_FAIL(g,
                           "the window spans %" PRId64
                           " along spatial axis %d, but the padded input has only %" PRId64,
                           span, i, size);
        n->type.dim[i + 1] = (size - span) / window->stride.v[i] + 1;
    }
    return bm_type_check(g->ctx, &g->loc, &padded) &&
           (n->op->traits & BM_LAYER ||
            bm_afford_fold(g, n, &n->type, (double)bm_ints_product(window->kernel)));
}

bool bm_infer_conv(struct bm_graph *g, struct bm_node *n, int64_t filters)
{
    if (!bm_infer_window(g, n))
        return false;
    int64_t groups = ((const struct bm_conv *)n->attrs)->groups;
    int64_t *channels = &n->type.dim[n->type.rank - 1];
    if (groups < 1 || groups > MAX(*channels, 1) || *channels % groups || filters % groups)
        return BM_FAIL(
            g, "%" PRId64 " groups do not divide %" PRId64 " channels and %" PRId64 " filters",
            groups, *channels, filters);
    *channels = filters;
    return bm_afford_fold(g, n, &n->type, (double)bm_fan_in(n));
}

int64_t bm_fan_in(const struct bm_node *layer)
{
    const struct bm_conv *conv = layer->attrs;
    const struct bm_type *x = &layer->in[0]->type;
    return bm_ints_product(conv->window.kernel) * (x->dim[x->rank - 1] / conv->groups);
}

bool bm_need_floats(struct bm_graph *g, const struct bm_node *n)
{
    for (int i = 0; i < n->n_in; i++)
        if (n->in[i]->type.dtype != BM_F32)
            return BM_FAIL(g, "input %d is %s, but must be f32", i + 1,
                           bm_type_text(g->ctx, &n->in[i]->type));
    return true;
}

struct bm_axis *bm_geometry_axis(struct bm_geometry *geometry, int axis, int rank)
{
    return &geometry->axis[axis == 0 ? 0 : axis + BM_MAX_SPATIAL - rank];
}

struct bm_geometry bm_geometry_of(const struct bm_window *window, const struct bm_type *in,
                                  const struct bm_type *out)
{
    struct bm_geometry geometry = {.images = in->dim[0], .channels = in->dim[in->rank - 1]};
    for (int i = 0; i < BM_MAX_SPATIAL; i++)
        geometry.axis[i] = (struct bm_axis){1, 1, 1, 1, 1, .shifts = 1};
    /* A step that is never taken may be huge, so it is dropped. */
    for (int i = 0; i < window->kernel.n; i++)
        *bm_geometry_axis(&geometry, i, window->kernel.n) = (struct bm_axis){
            .in = in->dim[i + 1],
            .out = out->dim[i + 1],
            .kernel = window->kernel.v[i],
            .stride = out->dim[i + 1] > 1 ? window->stride.v[i] : 1,
            .dilation = window->kernel.v[i] > 1 ? window->dilation.v[i] : 1,
            .before = window->pad_before.v[i],
            .shifts = 1,
        };
    return geometry;
}

int64_t bm_axis_reach(const struct bm_axis *axis, int64_t outputs)
{
    return (outputs - 1) * axis->stride + (axis->kernel - 1) * axis->dilation +
           (axis->shifts - 1) * axis->shift_step + 1;
}

bool bm_reads_padding(const struct bm_geometry *geometry)
{
    for (const struct bm_axis *a = geometry->axis; a < geometry->axis + BM_MAX_SPATIAL; a++)
        if (a->before > 0 || bm_axis_reach(a, a->out) > a->in)
            return true;
    return false;
}

struct bm_node *bm_crop(struct bm_graph *g, struct bm_node *x, const int64_t *start,
                        const int64_t *size)
{
    if (!x)
        return NULL;
    int rank = x->type.rank;
    int64_t before[BM_MAX_RANK] = {0};
    int64_t after[BM_MAX_RANK] = {0};
    int64_t first[BM_MAX_RANK] = {0};
    struct bm_type result = x->type;
    for (int i = 1; i < rank - 1; i++) {
        before[i] = MAX(-start[i - 1], 0);
        after[i] = MAX(start[i - 1] + size[i - 1] - x->type.dim[i], 0);
        first[i] = MAX(start[i - 1], 0);
        result.dim[i] = size[i - 1];
    }
    x = bm_pad(g, x, bm_scalar(g, BM_F32, 0),
               (struct bm_pad){.before = {rank, before}, .after = {rank, after}});
    if (!x || bm_same_shape(&x->type, &result))
        return x;
    struct bm_slice slice = {{rank, first}, bm_ints_filled(g->ctx, rank, 1), {rank, result.dim}};
    return BM_ADD(g, &bm_op_slice, &slice, x);
}
