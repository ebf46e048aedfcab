/* fconv(x, w, b) -> relu   becomes, split and binary,
 * fconv(connect(pad(steps)), binarise(blocks of w), groups = S) -> batch_norm -> binarise.
 *
 * A layer's tail is the run of activations, pools, dropouts and moves that alone follows it. A new
 * activation takes the place of the tail's own, after its last pool: all keep order, so that gives
 * the same values, and a pool of steps would have no gradient. Spare filters stay alive through a
 * tail that leads to a layer with as many parts. */
#include "rewrite/mlutnet_shape.h"

#include "base/random.h"
#include "frontend/frontend.h"
#include "ops/integer/binary.h"
#include "ops/math/math.h"
#include "ops/move/move.h"
#include "ops/train/binarise.h"
#include "rewrite/bm_plan.h"
#include "train/network.h"

static const float NORM_EPSILON = 1e-5F;
static const float STEP_WIDTH = 1; /* of a step's gradient, in deviations of its input */

/* What is known about one node of the source. */
struct mark {
    const struct bm_node *user;    /* the last; the only one, if the node has one use */
    bool dropped;                  /* it passes its input on */
    enum bm_activation activation; /* to apply to its result */
    bool is_steps;                 /* its result is */
    /* Its channels come from the last of `depth` layers in a row, each with this many parts. */
    int parts, depth;
    const struct bm_node *head; /* the first of those layers */
    bool keeps_spares;          /* of a layer */
    bool normalises;            /* likewise: it gets a batch norm of its own */
    bool gives_steps;
};

struct shaper {
    const struct bm_mlutnet_plan *plan;
    struct mark *marks; /* by id */
    struct bm_graph *g; /* being built */
    struct bm_random random;
    bool is_trained;
};

/* Reading the source. */

static bool is_activation(const struct bm_node *n)
{
    if (n->op == &bm_op_min || n->op == &bm_op_max)
        return n->in[1]->data && bm_type_count(&n->in[1]->type) == 1;
    return n->op == &bm_op_relu || n->op == &bm_op_tanh || n->op == &bm_op_sigmoid ||
           n->op == &bm_op_sign;
}

static bool is_move(const struct bm_node *n)
{
    return n->op == &bm_op_reshape || n->op == &bm_op_transpose;
}

static const struct bm_node *only_user(const struct mark *marks, const struct bm_node *n)
{
    const struct bm_node *user = marks[n->id].user;
    return n->uses == 1 && user && user->in[0] == n ? user : NULL;
}

struct tail {
    const struct bm_node *norm;          /* a batch norm that follows the layer at once, or NULL */
    const struct bm_node *pooled, *last; /* its last pool, or else its start; its end */
    const struct bm_mlutnet_layer *next; /* the layer that it leads to, or NULL */
    bool activates, has_sign;
    bool fixes_channels; /* some node of it is built for their number */
};

static struct tail find_tail(const struct bm_mlutnet_plan *plan, const struct mark *marks,
                             const struct bm_node *n)
{
    struct tail tail = {0};
    const struct bm_node *user = only_user(marks, n);
    if (user && user->op == &bm_op_batch_norm)
        n = tail.norm = user;
    for (tail.pooled = n; (user = only_user(marks, n)); n = user) {
        if (user->op == &bm_op_pool_max)
            tail.pooled = user;
        else if (!is_activation(user) && !is_move(user) && user->op != &bm_op_dropout)
            break;
        tail.activates |= is_activation(user);
        tail.has_sign |= user->op == &bm_op_sign;
        tail.fixes_channels |= is_move(user);
    }
    tail.last = n;
    tail.next = user ? plan->layer_at[user->id] : NULL;
    return tail;
}

/* The model's last activation is part of what its output means, so it stays. */
static enum bm_activation new_activation(const struct bm_mlutnet_plan *plan,
                                         const struct bm_mlutnet_layer *layer, struct tail tail)
{
    bool is_hidden = tail.next || layer != &plan->layers[plan->n_layers - 1];
    if (tail.next && (tail.next->binary || (layer->binary && tail.activates)))
        return BM_ACTIVATION_SIGN;
    if (layer->binary || !layer->parts || !tail.activates || !is_hidden)
        return BM_ACTIVATION_OWN;
    return !plan->options->activation && tail.has_sign ? BM_ACTIVATION_SIGN
                                                       : plan->options->activation;
}

static void mark_tail(const struct bm_mlutnet_plan *plan, struct mark *marks,
                      const struct bm_mlutnet_layer *layer)
{
    struct mark *mark = &marks[layer->node->id];
    struct tail tail = find_tail(plan, marks, layer->node);
    enum bm_activation activation = new_activation(plan, layer, tail);
    mark->gives_steps = activation == BM_ACTIVATION_SIGN;
    mark->normalises =
        layer->binary || activation || (layer->parts && (tail.activates || tail.norm));
    mark->keeps_spares = tail.next && tail.next->parts == layer->parts && !tail.fixes_channels;
    if (tail.norm && mark->normalises && g_tree_lookup(plan->source->metadata, BM_META_UNTRAINED))
        marks[tail.norm->id].dropped = true;
    else if (tail.norm)
        mark->keeps_spares = false;
    if (!activation)
        return;
    marks[tail.pooled->id].activation = activation;
    marks[tail.last->id].is_steps = mark->gives_steps;
    bool is_before_pool = false;
    for (const struct bm_node *n = tail.last; n != layer->node; n = n->in[0]) {
        is_before_pool |= n == tail.pooled;
        marks[n->id].dropped |= is_activation(n) || (is_before_pool && n->op == &bm_op_dropout);
    }
}

/* Whether channels that come in parts from input i are still in those parts after n. */
static bool keeps_parts(const struct bm_mlutnet_layer *layer, const struct bm_node *n, int i,
                        int parts)
{
    if (layer && layer->parts)
        return layer->parts == parts;
    if (n->op == &bm_op_transpose || n->type.rank == 0 ||
        bm_channels_of(n) != bm_channels_of(n->in[i]))
        return false;
    return !(n->op->traits & BM_LAYER) ||
           ((const struct bm_conv *)n->attrs)->groups == bm_channels_of(n);
}

static void follow_parts(const struct bm_mlutnet_plan *plan, struct mark *marks,
                         const struct bm_node *n)
{
    const struct bm_mlutnet_layer *layer = plan->layer_at[n->id];
    struct mark *mark = &marks[n->id];
    for (int i = 0; i < n->n_in; i++) {
        const struct mark *from = &marks[n->in[i]->id];
        if (from->depth > mark->depth && keeps_parts(layer, n, i, from->parts)) {
            mark->parts = from->parts;
            mark->depth = from->depth;
            mark->head = from->head;
        }
    }
    if (layer && layer->parts) {
        mark->parts = layer->parts;
        mark->head = mark->depth++ ? mark->head : n;
    }
}

static struct mark *read_source(struct bm_ctx *ctx, const struct bm_mlutnet_plan *plan)
{
    struct mark *marks = BM_NEW(ctx, struct mark, (size_t)plan->source->n_ids);
    BM_FOR_NODES (n, plan->source) {
        for (int i = 0; i < n->n_in; i++)
            marks[n->in[i]->id].user = n;
        follow_parts(plan, marks, n);
    }
    for (int i = 0; i < plan->n_layers; i++)
        mark_tail(plan, marks, &plan->layers[i]);
    return marks;
}

/* The first sub-layer gains a part at every other connection, and the last at those between. A
 * whole layer after the split ones would mix all that they give, so only the last row matters. */
void bm_mlutnet_note_depth(const struct bm_mlutnet_plan *plan)
{
    struct bm_ctx *ctx = plan->source->ctx;
    const struct bm_node *last = plan->layers[plan->n_layers - 1].node;
    const struct mark *row = &read_source(ctx, plan)[last->id];
    bool is_full = plan->options->connection == BM_CONNECT_FULL;
    int64_t needed = is_full ? 2 : 2 * (int64_t)row->parts - 1;
    if (row->parts < 2 || row->depth >= needed)
        return;
    bm_say(
        "note: the network is too shallow for every output to see every input: the first outputs "
        "of %s see %d of the %d parts of the input of %s; it takes %lld split layers in a row%s, "
        "and there %s %d",
        bm_layer_name(ctx, last), (row->depth + 1) / 2, row->parts, bm_layer_name(ctx, row->head),
        (long long)needed, is_full ? "" : ", or 2 with --connect full",
        row->depth == 1 ? "is" : "are", row->depth);
}

/* Weights. */

/* How a layer is cut. Sizes are those of one sub-layer. */
struct cut {
    int64_t parts, channels, filters;
    bool is_connected;
    int64_t neighbour; /* as connect's */
};

static struct cut cut_of(const struct shaper *s, const struct bm_mlutnet_layer *layer)
{
    const struct bm_node *n = layer->node;
    const struct bm_type *weight = &n->in[1]->type;
    int64_t parts = MAX(layer->parts, 1);
    int depth = s->marks[n->id].depth;
    bool is_full = s->plan->options->connection == BM_CONNECT_FULL;
    return (struct cut){parts, (weight->dim[weight->rank - 2] + parts - 1) / parts,
                        (bm_channels_of(n) + parts - 1) / parts, parts > 1 && depth > 1,
                        is_full ? 0 : depth % 2 * 2 - 1};
}

float bm_root_mean_square(const struct bm_node *constant)
{
    const float *values = constant->data;
    int64_t count = bm_type_count(&constant->type);
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += (double)values[i] * values[i];
    return (float)sqrt(sum / (double)count);
}

/* The weight that best stands for those of the inputs that are now added together: their mean.
 * `column` is one filter's weights at one tap, `step` apart. */
static float shared_weight(const struct cut *cut, int64_t part, int64_t channel,
                           const float *column, int64_t channels, int64_t step)
{
    int64_t first = part, last = part;
    if (cut->is_connected) {
        first = cut->neighbour ? MAX(part - (cut->neighbour < 0), 0) : 0;
        last = cut->neighbour ? part + (cut->neighbour > 0) : cut->parts - 1;
    }
    float sum = 0, count = 0;
    for (int64_t k = first; k <= last && k * cut->channels + channel < channels; k++, count++)
        sum += column[(k * cut->channels + channel) * step];
    return sum / fmaxf(count, 1);
}

/* Spare filters get random weights. */
static struct bm_node *block_weights(struct shaper *s, const struct bm_node *weight,
                                     const struct cut *cut)
{
    struct bm_type type = weight->type;
    int64_t channels = type.dim[type.rank - 2], filters = type.dim[type.rank - 1];
    type.dim[type.rank - 2] = cut->channels;
    type.dim[type.rank - 1] = cut->parts * cut->filters;
    if (!bm_type_check(s->g->ctx, &s->g->loc, &type))
        return NULL;
    float *blocks = BM_NEW(s->g->ctx, float, (size_t)bm_type_count(&type)), *to = blocks;
    float size = bm_root_mean_square(weight);
    for (int64_t row = 0; row < bm_type_span(&type, 0, type.rank - 1); row++) {
        const float *tap = (const float *)weight->data + row / cut->channels * channels * filters;
        for (int64_t f = 0; f < cut->parts * cut->filters; f++)
            *to++ = f < filters ? shared_weight(cut, f / cut->filters, row % cut->channels, tap + f,
                                                channels, filters)
                                : size * bm_random_normal(&s->random);
    }
    return bm_const(s->g, type, blocks);
}

/* Building. */

static struct bm_node *steps(struct bm_graph *g, struct bm_node *x, float at)
{
    return BM_ADD(g, &bm_op_binarise, (&(struct bm_binarise){at, 0, STEP_WIDTH}), x);
}

static struct bm_node *activate(struct bm_graph *g, struct bm_node *x,
                                enum bm_activation activation)
{
    if (activation == BM_ACTIVATION_RELU)
        return bm_unary(g, &bm_op_relu, x);
    if (activation == BM_ACTIVATION_HTANH)
        return bm_binary_scalar(g, &bm_op_min, bm_binary_scalar(g, &bm_op_max, x, -1), 1);
    return activation == BM_ACTIVATION_SIGN ? steps(g, x, 0) : x;
}

/* A batch norm that takes channels to be as `seen` in the original, where `count` of them were. It
 * gives them back their deviations too, unless it `standardises`. Until training sets them, its
 * statistics make it the identity, or with `standardises`, a scaling. */
static struct bm_node *normalise(const struct shaper *s, struct bm_node *x,
                                 const struct bm_channel_seen *seen, int count, bool standardises)
{
    if (!x)
        return NULL;
    struct bm_type type = BM_TYPE(BM_F32, bm_channels_of(x));
    size_t size = (size_t)type.dim[0];
    float *scale = BM_NEW(s->g->ctx, float, 4 * size), *bias = scale + size;
    float *mean = bias + size, *variance = mean + size;
    float typical = NORM_EPSILON;
    for (int c = 0; c < count; c++)
        typical += seen[c].deviation / (float)count;
    for (size_t c = 0; c < size; c++) {
        bool is_known = s->is_trained && c < (size_t)count;
        float deviation = is_known        ? fmaxf(seen[c].deviation, typical / 8)
                          : s->is_trained ? typical
                                          : 1;
        mean[c] = is_known ? seen[c].mean : 0;
        variance[c] = deviation * deviation;
        scale[c] = standardises ? 1 : deviation;
        bias[c] = standardises ? CLAMP(mean[c] / deviation, -1, 1) : mean[c];
    }
    struct bm_batch_norm attrs = {x->type.rank - 1, NORM_EPSILON};
    return BM_ADD(s->g, &bm_op_batch_norm, &attrs, x, bm_const(s->g, type, scale),
                  bm_const(s->g, type, bias), bm_const(s->g, type, mean),
                  bm_const(s->g, type, variance));
}

static bool is_model_input(const struct bm_node *n)
{
    while (is_move(n))
        n = n->in[0];
    return n->op == &bm_op_input;
}

/* The model's input in 8 bits, which for an image are its own bytes. */
static struct bm_node *bytes(const struct shaper *s, const struct bm_mlutnet_layer *layer,
                             struct bm_node *x)
{
    const struct bm_samples *samples = s->plan->calibration->samples;
    const struct bm_node *input = layer->node->in[0];
    struct bm_word word;
    if (!samples || !samples->pixels || !is_model_input(input) ||
        !bm_word_for_bytes(&samples->feed.preprocess, &word))
        word = bm_word_for_range(bm_channels_range(layer->seen->in, bm_channels_of(input)), 8, 0);
    struct bm_result result = bm_result_for(word, BM_NO_CLIP);
    result.min = bm_word_min(&word); /* tuning sees the clipping, so it is no overflow */
    result.max = bm_word_max(&word);
    return BM_ADD(s->g, &bm_op_dequantize, NULL, BM_ADD(s->g, &bm_op_quantize, &result, x));
}

/* The model's input has one threshold, its mean. Other tensors learn one for each channel. */
static struct bm_node *binary_input(const struct shaper *s, const struct bm_mlutnet_layer *layer,
                                    struct bm_node *x)
{
    int channels = bm_channels_of(layer->node->in[0]);
    if (s->marks[layer->node->in[0]->id].is_steps)
        return x;
    if (!layer->is_first) {
        struct bm_loc loc = s->g->loc;
        s->g->loc.node = bm_format(s->g->ctx, "%s/input", bm_layer_name(s->g->ctx, layer->node));
        x = steps(s->g, normalise(s, x, layer->seen->in, channels, true), 0);
        s->g->loc = loc;
        return x;
    }
    if (s->plan->input_bits > 1)
        return bytes(s, layer, x);
    double mean = 0;
    for (int c = 0; c < channels; c++)
        mean += (double)layer->seen->in[c].mean / channels;
    return steps(s->g, x, (float)mean);
}

static struct bm_node *build_layer(struct shaper *s, const struct bm_mlutnet_layer *layer,
                                   struct bm_node *x)
{
    struct bm_graph *g = s->g;
    const struct bm_node *n = layer->node;
    const struct mark *mark = &s->marks[n->id];
    struct cut cut = cut_of(s, layer);
    struct bm_conv conv = *(const struct bm_conv *)n->attrs;
    conv.groups *= cut.parts;
    struct bm_node *weight = block_weights(s, n->in[1], &cut);
    if (!x || !weight)
        return NULL;
    struct bm_node *bias =
        bm_pad_channels(g, bm_add_like(g, n->in[2], NULL), cut.parts * cut.filters);
    if (layer->binary) {
        x = binary_input(s, layer, x);
        weight = BM_ADD(g, &bm_op_binarise, &(struct bm_binarise){.low = -1}, weight);
    }
    x = x ? bm_pad_channels(g, x, conv.groups * cut.channels) : NULL;
    if (cut.is_connected)
        x = BM_ADD(g, &bm_op_connect, (&(struct bm_connect){cut.parts, cut.neighbour}), x);
    struct bm_node *y = BM_ADD(g, &bm_op_fconv, &conv, x, weight, bias);
    if (mark->normalises)
        y = normalise(s, y, layer->seen->out, bm_channels_of(n), mark->gives_steps);
    return mark->keeps_spares ? y : bm_slice_axis(g, y, n->type.rank - 1, 0, bm_channels_of(n));
}

static struct bm_node *build_node(struct shaper *s, const struct bm_node *n,
                                  struct bm_node *const *made)
{
    const struct bm_mlutnet_layer *layer = s->plan->layer_at[n->id];
    const struct mark *mark = &s->marks[n->id];
    if (n->op == &bm_op_input || mark->dropped)
        return made[(mark->dropped ? n->in[0] : n)->id];
    if (layer && (layer->parts || mark->normalises))
        return build_layer(s, layer, made[n->in[0]->id]);
    struct bm_node **in = BM_NEW(s->g->ctx, struct bm_node *, (size_t)n->n_in);
    for (int i = 0; i < n->n_in; i++)
        in[i] = made[n->in[i]->id];
    return bm_add_like(s->g, n, in);
}

struct bm_graph *bm_mlutnet_shape(struct bm_ctx *ctx, const struct bm_mlutnet_plan *plan)
{
    const struct bm_graph *source = plan->source;
    struct bm_network net = bm_network_new(ctx, source, false);
    struct shaper s = {plan,
                       read_source(ctx, plan),
                       net.graph,
                       {plan->calibration->seed},
                       !g_tree_lookup(source->metadata, BM_META_UNTRAINED)};
    struct bm_node **made = bm_network_inputs(&net, source);
    BM_FOR_NODES (n, source) {
        s.g->loc = n->loc;
        made[n->id] = activate(s.g, build_node(&s, n, made), s.marks[n->id].activation);
        if (!made[n->id])
            return NULL;
    }
    return bm_network_finish(&net, source, made);
}
