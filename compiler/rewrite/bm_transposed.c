/* fconv_transposed(y, w) + b -> interleave(fconv(y, w', b')), so that it is a layer like any other.
 *
 * Along an axis of stride s, result q * s + r takes the taps k whose k * dilation is t * s + r,
 * from input q - t. So each phase r is an ordinary conv, which multiplies none of the zeros that
 * lie between a transposed conv's inputs. The phases are further filters of one layer, ordered
 * [group, phase along each axis, filter]. */
#include "rewrite/bm_transposed.h"

#include "ops/layer/conv.h"
#include "ops/math/math.h"
#include "ops/move/move.h"

/* [taps..., filters of a group, channels] -> [t, r for each axis..., filters of a group, channels],
 * with t reversed and zeros where a phase has no tap. Sets the conv's kernel and padding. */
static struct bm_node *deal_taps(struct bm_graph *g, struct bm_node *w,
                                 const struct bm_window *window, int64_t *kernel, int64_t *pad)
{
    int rank = window->kernel.n;
    int64_t none[BM_MAX_RANK] = {0}, after[BM_MAX_RANK] = {0}, between[BM_MAX_RANK] = {0};
    int64_t shape[BM_MAX_RANK];
    for (ptrdiff_t i = 0; i < rank; i++) {
        int64_t span = bm_window_span(window, (int)i), stride = window->stride.v[i];
        pad[i] = (span - 1) / stride;
        shape[2 * i] = kernel[i] = pad[i] + 1;
        shape[2 * i + 1] = stride;
        after[i] = kernel[i] * stride - span;
        between[i] = window->dilation.v[i] - 1;
    }
    memcpy(shape + 2 * (ptrdiff_t)rank, w->type.dim + rank, 2 * sizeof *shape);
    struct bm_pad zeros = {{rank + 2, none}, {rank + 2, after}, {rank + 2, between}};
    w = bm_reshape(g, bm_pad(g, w, bm_scalar(g, BM_F32, 0), zeros),
                   (struct bm_ints){2 * rank + 2, shape});
    for (int i = 0; i < rank; i++)
        w = bm_slice_step(g, w, 2 * i, pad[i], kernel[i], -1);
    return w;
}

/* From what deal_taps() gives to [t..., channels of a group, groups * phases * filters]. */
static struct bm_node *phases_as_filters(struct bm_graph *g, struct bm_node *w, int rank,
                                         int64_t groups)
{
    if (!w)
        return NULL;
    struct bm_type split = w->type, joined = {.dtype = BM_F32, .rank = rank + 2};
    int filter_axis = 2 * rank;
    split.dim[split.rank] = split.dim[split.rank - 1] / groups;
    split.dim[split.rank++ - 1] = groups;
    int64_t perm[BM_MAX_RANK];
    for (ptrdiff_t i = 0; i < rank; i++) {
        perm[i] = 2 * i;
        perm[rank + 2 + i] = 2 * i + 1;
    }
    perm[rank] = filter_axis + 2;
    perm[rank + 1] = filter_axis + 1;
    perm[filter_axis + 2] = filter_axis;
    w = bm_reshape(g, w, (struct bm_ints){split.rank, split.dim});
    w = bm_transpose(g, w, (struct bm_ints){split.rank, perm});
    if (!w)
        return NULL;
    memcpy(joined.dim, w->type.dim, (size_t)(rank + 1) * sizeof *joined.dim);
    joined.dim[rank + 1] = bm_type_span(&w->type, rank + 1, w->type.rank);
    return bm_reshape(g, w, (struct bm_ints){joined.rank, joined.dim});
}

/* [N, q..., groups * phases * filters] -> [N, q * s + r..., groups * filters] */
static struct bm_node *interleave(struct bm_graph *g, struct bm_node *x, const struct bm_conv *conv,
                                  int64_t channels)
{
    if (!x)
        return NULL;
    int rank = conv->window.kernel.n, last = 2 * rank + 2;
    struct bm_type joined = x->type;
    int64_t shape[BM_MAX_RANK] = {x->type.dim[0]}, perm[BM_MAX_RANK] = {0};
    for (ptrdiff_t i = 0; i < rank; i++) {
        shape[1 + i] = x->type.dim[1 + i];
        shape[rank + 2 + i] = conv->window.stride.v[i];
        perm[1 + 2 * i] = 1 + i;
        perm[2 + 2 * i] = rank + 2 + i;
        joined.dim[1 + i] *= conv->window.stride.v[i];
    }
    shape[rank + 1] = conv->groups;
    shape[last] = channels / conv->groups;
    perm[last - 1] = rank + 1;
    perm[last] = last;
    joined.dim[rank + 1] = channels;
    x = bm_transpose(g, bm_reshape(g, x, (struct bm_ints){last + 1, shape}),
                     (struct bm_ints){last + 1, perm});
    return bm_reshape(g, x, (struct bm_ints){joined.rank, joined.dim});
}

/* `bias` has an element for each of n's channels. */
static struct bm_node *by_phases(struct bm_graph *g, const struct bm_node *n, struct bm_node *bias)
{
    const struct bm_conv *conv = n->attrs;
    int rank = conv->window.kernel.n;
    int64_t kernel[BM_MAX_SPATIAL], pad[BM_MAX_SPATIAL], channels = n->type.dim[rank + 1];
    g->loc = n->loc;
    struct bm_node *w = deal_taps(g, n->in[1], &conv->window, kernel, pad);
    if (!(w = phases_as_filters(g, w, rank, conv->groups)))
        return NULL;
    int64_t filters = w->type.dim[rank + 1], in_group = channels / conv->groups;
    bias = bm_reshape(g, bias, BM_INTS(conv->groups, 1, in_group));
    bias = bm_broadcast(g, bias, BM_INTS(conv->groups, filters / channels, in_group));
    struct bm_conv phased = {
        {.kernel = {rank, kernel}, .pad_before = {rank, pad}, .pad_after = {rank, pad}},
        conv->groups};
    struct bm_node *y =
        BM_ADD(g, &bm_op_fconv, &phased, n->in[0], w, bm_reshape(g, bias, BM_INTS(filters)));
    return bm_crop(g, interleave(g, y, conv, channels), (const int64_t[BM_MAX_SPATIAL]){0},
                   n->type.dim + 1);
}

static bool can_split(const struct bm_node *n)
{
    return n->op == &bm_op_fconv_transposed && n->in[1]->data && bm_type_count(&n->type) > 0 &&
           bm_type_count(&n->in[1]->type) > 0;
}

static bool split_with_bias(struct bm_graph *g, struct bm_node *n)
{
    if (n->op != &bm_op_add)
        return false;
    struct bm_node *crop = n->in[0]->op == &bm_op_slice ? n->in[0] : NULL;
    struct bm_node *layer = crop ? crop->in[0] : n->in[0], *bias = n->in[1];
    if (!can_split(layer) || layer->uses > 1 || n->in[0]->uses > 1 || !bias->data ||
        !bm_same_type(&n->type, &n->in[0]->type))
        return false;
    int64_t channels = layer->type.dim[layer->type.rank - 1];
    if (bm_type_count(&bias->type) != channels || n->type.dim[n->type.rank - 1] != channels ||
        (bias->type.rank > 0 && bias->type.dim[bias->type.rank - 1] != channels) ||
        (crop && ((const struct bm_slice *)crop->attrs)->step.v[crop->type.rank - 1] != 1))
        return false;
    struct bm_node *y = by_phases(g, layer, bias);
    return bm_rewrite(g, n, y && crop ? bm_add_like(g, crop, &y) : y);
}

static bool split_without_bias(struct bm_graph *g, struct bm_node *n)
{
    if (!can_split(n))
        return false;
    struct bm_node *zeros = bm_const_fill(g, BM_TYPE(BM_F32, n->type.dim[n->type.rank - 1]), 0);
    return bm_rewrite(g, n, by_phases(g, n, zeros));
}

bool bm_split_transposed(struct bm_graph *g)
{
    static const struct bm_pass with_bias = {"split-biased-transposed", .visit = split_with_bias};
    static const struct bm_pass others = {"split-transposed", .visit = split_without_bias};
    return bm_run_pass(g, &with_bias) && bm_run_pass(g, &others);
}
