/* Words for what reads many elements for each result: layers, means, reductions and softmax. */
#include "ops/integer/binary.h"
#include "ops/math/math.h"
#include "ops/move/move.h"
#include "rewrite/quantise_rules.h"

enum {
    SUM_BITS = 61,
    MAX_WEIGHT_BITS = 30,
    MAX_WORD_BITS = 32,
    /* A lone weight's error is not averaged out by others. */
    GAIN_EXTRA_BITS = 2,
    MEAN_EXTRA_BITS = 4,
};

static int weight_bits_for(const struct quantiser *q, const struct bm_node *n,
                           const struct bm_node *x, int64_t fan_in, int extra)
{
    int room = SUM_BITS - (int)x->type.word.bits - (int)g_bit_storage((gulong)fan_in);
    int wanted = bm_significant_bits(q, n, BM_OF_WEIGHTS) + extra;
    return CLAMP(wanted, 2, MIN(room, MAX_WEIGHT_BITS));
}

struct bm_node *bm_build_layer(struct quantiser *q, const struct bm_node *n)
{
    struct bm_node *x = words_of(q, n->in[0]);
    struct bm_float_layer layer = bm_float_layer_of(n);
    if (q->survey->samples)
        layer.input_means = q->survey->seen[n->in[0]->id].means;
    int64_t fan_in = bm_fan_in(n);
    int bits = weight_bits_for(q, n, x, fan_in, fan_in == 1 ? GAIN_EXTRA_BITS : 0);
    struct wish wish = {BM_NO_CLIP, .finest = bm_finest_scale(&layer, &x->type.word, bits)};
    /* Beside BM layers, whose kernels pass bytes, all words stay bytes. */
    wish.more_bits = q->survey->calibration->bits ? 0 : bm_addend_bits(q, n);
    struct bm_result result = bm_choose_result(q, n, BM_NO_CLIP, wish);
    struct bm_node *y = bm_quantise_layer(q->g, x, &layer, &result, bits);
    q->made[n->id].layer = y;
    return y;
}

static float *filled(struct bm_ctx *ctx, int64_t count, double value)
{
    float *values = BM_NEW(ctx, float, (size_t)count);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)value;
    return values;
}

/* A depthwise layer. The result's scale takes the division, so that its weights are all 1. */
static struct bm_node *mean_for(struct quantiser *q, const struct bm_node *n, struct bm_node *x,
                                const struct bm_window *window)
{
    if (!x)
        return NULL;
    int64_t channels = bm_channels(&x->type);
    struct bm_type type = {.dtype = BM_F32};
    for (int i = 0; i < window->kernel.n; i++)
        type.dim[type.rank++] = window->kernel.v[i];
    int64_t taps = bm_type_count(&type);
    type.dim[type.rank++] = 1;
    type.dim[type.rank++] = channels;
    struct bm_float_layer layer = {{*window, channels},
                                   type,
                                   filled(q->g->ctx, taps * channels, 1 / (double)taps),
                                   .bias = filled(q->g->ctx, channels, 0)};
    double step = x->type.word.scale / (double)taps;
    struct wish wish = {bm_hull(bm_range_of(x), (struct bm_real_range){0}), step, .finest = step};
    struct bm_result result = bm_choose_result(q, n, BM_NO_CLIP, wish);
    return bm_quantise_layer(q->g, x, &layer, &result,
                             weight_bits_for(q, n, x, taps, MEAN_EXTRA_BITS));
}

struct bm_node *bm_build_pool_mean(struct quantiser *q, const struct bm_node *n)
{
    return mean_for(q, n, words_of(q, n->in[0]), n->attrs);
}

/* A pool over the middle of [before, reduced, after]. */
struct bm_node *bm_build_reduce(struct quantiser *q, const struct bm_node *n)
{
    struct bm_ints axes = ((const struct bm_reduce *)n->attrs)->axes;
    const struct bm_type *type = &n->in[0]->type;
    int from = (int)axes.v[0];
    int to = from + axes.n;
    int64_t taps = bm_type_span(type, from, to);
    struct bm_node *x =
        bm_reshape(q->g, words_of(q, n->in[0]),
                   BM_INTS(bm_type_span(type, 0, from), taps, bm_type_span(type, to, type->rank)));
    struct bm_window window = {BM_INTS(taps), BM_INTS(1), BM_INTS(1), BM_INTS(0), BM_INTS(0)};
    x = n->op == &bm_op_reduce_max ? BM_ADD(q->g, &bm_op_pool_max, &window, x)
                                   : mean_for(q, n, x, &window);
    return bm_reshape(q->g, x, bm_shape(n));
}

/* x, which stands for n, in no more bits than n is due. */
static struct bm_node *narrowed(struct quantiser *q, const struct bm_node *n, struct bm_node *x)
{
    const struct bm_node *user = only_user(q, n);
    if (!x || x->type.word.bits <= bm_significant_bits(q, n, BM_OF_WORDS) ||
        (user && user->op == &bm_op_quantize))
        return x;
    struct wish wish = {bm_range_of(x), x->type.word.scale, .finest = x->type.word.scale};
    return bm_rescaled(q->g, x, bm_choose_result(q, n, BM_NO_CLIP, wish));
}

/* The largest step in the logits for one entry of the table. */
static double softmax_step(const struct quantiser *q, const struct bm_node *n)
{
    enum { COARSEST = 4, FINEST = 9 };
    int bits = bm_significant_bits(q, n, BM_OF_WORDS) - (q->survey->samples ? 4 : 2);
    return exp2(-CLAMP(bits, COARSEST, FINEST));
}

struct bm_node *bm_build_softmax(struct quantiser *q, const struct bm_node *n)
{
    enum { LOG_BITS = 28, LOG_FRACTION_BITS = 24 }; /* which leave its results within 32 bits */
    const struct bm_softmax *attrs = n->attrs;
    int64_t order[BM_MAX_RANK];
    int64_t room[BM_MAX_RANK];
    struct bm_ints perm = {n->type.rank, order};
    for (int i = 0; i < perm.n; i++)
        order[i] = i == perm.n - 1 ? attrs->axis : i + (i >= attrs->axis);
    struct bm_node *x = words_of(q, n->in[0]);
    if (attrs->log)
        x = bm_coarser(
            q->g, x,
            MAX(x->type.word.bits - LOG_BITS, -LOG_FRACTION_BITS - ilogbf(x->type.word.scale)));
    x = bm_quantise_softmax(q->g, bm_transpose(q->g, x, perm), attrs->log, softmax_step(q, n));
    x = bm_transpose(q->g, x, bm_inverse_perm(perm, room));
    return q->tensors[n->id].feeds_product ? narrowed(q, n, x) : x;
}

/* The sum is exact. A rescale follows only if it is then wider than words may be. */
struct bm_node *bm_build_connect(struct quantiser *q, const struct bm_node *n)
{
    struct bm_node *x = words_of(q, n->in[0]);
    int64_t bits = x->type.word.bits + g_bit_storage((gulong)bm_connect_terms(n) - 1);
    x = bm_coarser(q->g, x, bits - MAX_WORD_BITS);
    return narrowed(q, n, bm_add_like(q->g, n, &x));
}
