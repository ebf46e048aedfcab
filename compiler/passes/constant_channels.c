/* Drops the filters that pruning or weight decay has emptied, and all the work on their channels:
 *
 *     fconv(depthwise(fconv(x, w1, b1)), w2, b2)  ->  the same on fewer channels, with a new b2
 *
 * A filter is empty if its weights' sizes add up to no more than 2^-64 of its bias: then no input
 * below 2^39 changes a bit of its result. That constant passes through depthwise layers and pools,
 * unless it meets padding of another value, and ends in the bias of the next full layer. */
#include "base/whole.h"
#include "ops/layer/conv.h"
#include "ops/layer/product.h"
#include "ops/move/move.h"
#include "passes/fuse_float.h"

static const double negligible = 0x1p-64;

static bool is_plain_layer(const struct bm_node *n)
{
    return bm_is_float_layer(n) && n->in[1]->data && n->in[2]->data;
}

static int64_t groups_of(const struct bm_node *layer)
{
    return ((const struct bm_conv *)layer->attrs)->groups;
}

/* Whether each of n's channels comes from the same channel of its input, and no other. */
static bool is_channelwise(const struct bm_node *n)
{
    if (n->n_in == 0 || n->type.rank == 0 || n->in[0]->type.rank == 0 ||
        bm_last_dim(n) != bm_last_dim(n->in[0]))
        return false;
    return n->op == &bm_op_reshape || n->op == &bm_op_pool_max || n->op == &bm_op_pool_mean ||
           (is_plain_layer(n) && n->n_in == 3 && groups_of(n) == bm_last_dim(n) &&
            groups_of(n) > 1);
}

static double clipped(const struct bm_node *layer, double value)
{
    const struct bm_fused_conv *fused = layer->attrs;
    return layer->op == &bm_op_fconv_fused ? CLAMP(value, fused->min, fused->max) : value;
}

/* The sum of each filter's weights, or of their sizes. */
static double *filter_sums(struct bm_ctx *ctx, const struct bm_node *layer, bool sizes)
{
    int64_t filters = bm_last_dim(layer), inputs = bm_fan_in(layer);
    const float *weight = layer->in[1]->data;
    double *sums = BM_NEW(ctx, double, (size_t)filters);
    for (int64_t i = 0; i < inputs; i++)
        for (int64_t f = 0; f < filters; f++, weight++)
            sums[f] += sizes ? fabsf(*weight) : *weight;
    return sums;
}

/* The value of each of a layer's channels, or NaN where that varies. */
static double *constants_of(struct bm_ctx *ctx, const struct bm_node *layer)
{
    const float *bias = layer->in[2]->data;
    double *values = filter_sums(ctx, layer, true);
    for (int64_t f = 0; f < bm_last_dim(layer); f++)
        values[f] = values[f] <= negligible * fabsf(bias[f]) ? clipped(layer, bias[f]) : NAN;
    return values;
}

/* Unlike bm_is_padded(), this also knows fused layers, which lack the trait BM_WINDOWED. */
static bool is_padded(const struct bm_node *n)
{
    const struct bm_window *window = n->attrs;
    return n->op != &bm_op_reshape &&
           (bm_any_nonzero(window->pad_before) || bm_any_nonzero(window->pad_after));
}

/* Brings the values to what n's windows see, and then if n is channelwise to its result. */
static void pass_through(struct bm_ctx *ctx, const struct bm_node *n, double *values)
{
    const double *sums =
        bm_is_float_layer(n) && groups_of(n) > 1 ? filter_sums(ctx, n, false) : NULL;
    for (int64_t c = 0; c < bm_last_dim(n->in[0]); c++) {
        if (is_padded(n) && (values[c] != 0 || n->op == &bm_op_pool_max))
            values[c] = NAN;
        if (sums)
            values[c] = clipped(n, ((const float *)n->in[2]->data)[c] + values[c] * sums[c]);
    }
}

/* The channels that vary, and enough others to fill whole vectors. Their values become NaN. */
static struct bm_ints kept_channels(struct bm_graph *g, double *values, int64_t channels)
{
    int64_t varying = 0, lanes = bm_lanes(g->isa);
    for (int64_t c = 0; c < channels; c++)
        varying += !isfinite(values[c]);
    int64_t spare = bm_round_up(MAX(varying, 1), lanes) - varying;
    int64_t *kept = BM_NEW(g->ctx, int64_t, (size_t)channels);
    int count = 0;
    for (int64_t c = 0; c < channels; c++) {
        if (!isfinite(values[c]) || spare-- > 0) {
            values[c] = NAN;
            kept[count++] = c;
        }
    }
    return (struct bm_ints){count, kept};
}

/* n on the input x, with only the `kept` channels of its result. */
static struct bm_node *narrowed(struct bm_graph *g, const struct bm_node *n, struct bm_node *x,
                                struct bm_node *kept)
{
    if (!bm_is_float_layer(n)) {
        struct bm_type type = n->type;
        type.dim[type.rank - 1] = kept->type.dim[0];
        return n->op == &bm_op_reshape ? bm_reshape(g, x, (struct bm_ints){type.rank, type.dim})
                                       : bm_add_like(g, n, &x);
    }
    struct bm_node like = *n;
    struct bm_fused_conv attrs = bm_fused_attrs(g, n);
    attrs.conv.groups = attrs.conv.groups > 1 ? kept->type.dim[0] : 1;
    like.attrs = &attrs;
    return bm_add_like(g, &like,
                       (struct bm_node *[]){x, bm_gather(g, n->in[1], kept, n->type.rank - 1),
                                            bm_gather(g, n->in[2], kept, 0)});
}

/* The layer's bias, plus what it takes from the channels that have values. */
static struct bm_node *bias_with(struct bm_graph *g, const struct bm_node *layer,
                                 const double *values)
{
    int64_t filters = bm_last_dim(layer), channels = bm_last_dim(layer->in[0]);
    const float *weight = layer->in[1]->data;
    float *bias = BM_NEW(g->ctx, float, (size_t)filters);
    for (int64_t f = 0; f < filters; f++) {
        double sum = ((const float *)layer->in[2]->data)[f];
        for (int64_t i = 0, inputs = bm_fan_in(layer); i < inputs; i++)
            sum += isnan(values[i % channels]) ? 0 : values[i % channels] * weight[i * filters + f];
        bias[f] = (float)sum;
    }
    return bm_const(g, layer->in[2]->type, bias);
}

bool bm_drop_constant_channels(struct bm_graph *g, struct bm_node *n)
{
    if (!is_plain_layer(n) || groups_of(n) > 1)
        return false;
    g_autoptr(GPtrArray) between = g_ptr_array_new(); /* from n's input back */
    struct bm_node *source = n->in[0];
    for (; source->uses == 1 && is_channelwise(source); source = source->in[0])
        g_ptr_array_add(between, source);
    if (source->uses != 1 || !is_plain_layer(source) || source->n_in > 3 || groups_of(source) > 1)
        return false;

    double *values = constants_of(g->ctx, source);
    for (guint i = between->len; i-- > 0;)
        pass_through(g->ctx, between->pdata[i], values);
    pass_through(g->ctx, n, values);
    struct bm_ints kept = kept_channels(g, values, bm_last_dim(source));
    if (kept.n == bm_last_dim(source))
        return false;

    struct bm_node *list = bm_const_ints(g, kept), *x = narrowed(g, source, source->in[0], list);
    for (guint i = between->len; i-- > 0;)
        x = narrowed(g, between->pdata[i], x, list);
    struct bm_node *in[] = {x, bm_gather(g, n->in[1], list, n->type.rank - 2),
                            bias_with(g, n, values), n->in[n->n_in - 1]};
    return bm_rewrite(g, n, bm_add_like(g, n, in));
}
