/* x -> fconv -> relu -> pool_max -> y   becomes
 * x -> quantize -> qconv(min = 0) -> pool_max -> dequantize -> y.
 *
 * Each float tensor maps to the words that stand for it, by a rule for each operator. */
#include "rewrite/quantise_graph.h"

#include <math.h>

#include "ir/elements.h"
#include "ops/integer/binary.h"
#include "ops/math/math.h"
#include "ops/move/move.h"
#include "rewrite/quantise_format.h"

enum { MAX_WORD_BITS = 32, AFFINE_EXTRA_BITS = 4 };

/* The integer form of one float operator. */
struct rule {
    const struct bm_op *op;
    const char *(*refuse)(const struct bm_node *n); /* why this use has none, or NULL; optional */
    struct bm_node *(*build)(struct quantiser *q, const struct bm_node *n);
};

/* Ports, and the model's own conversions. */

static struct bm_node *build_input(struct quantiser *q, const struct bm_node *n)
{
    struct bm_node *x = words_of(q, n);
    const struct bm_samples *samples = q->survey->samples;
    struct bm_result result = bm_result_for((struct bm_word){.bits = 8, .scale = 1}, BM_NO_CLIP);
    const struct bm_node *user = n;
    while (user && (user == n || bm_keeps_order(user)))
        user = only_user(q, user);
    bool is_given = user && user->op == &bm_op_quantize;
    bool has_bytes = samples && samples->pixels;
    if (is_given || !has_bytes || !bm_word_for_bytes(&samples->feed.preprocess, &result.word))
        result = bm_choose_result(q, n, BM_NO_CLIP, (struct wish){.unit = !samples});
    return BM_ADD(q->g, &bm_op_quantize, &result, x);
}

static struct bm_node *build_quantize(struct quantiser *q, const struct bm_node *n)
{
    struct bm_node *x = words_of(q, n->in[0]);
    const struct bm_result *result = n->attrs;
    bool clips =
        result->min > bm_word_min(&result->word) || result->max < bm_word_max(&result->word);
    return bm_word_equal(&x->type.word, &result->word) && !clips ? x : bm_rescaled(q, x, *result);
}

static struct bm_node *build_dequantize(struct quantiser *q, const struct bm_node *n)
{
    return words_of(q, n->in[0]);
}

/* Plain integers of up to 16 bits are words with a scale of 1. */
static bool holds_integers(const struct bm_node *n)
{
    enum bm_dtype dtype = n->type.dtype;
    return dtype == BM_U8 || dtype == BM_I8 || dtype == BM_U16 || dtype == BM_I16;
}

static const char *refuse_cast(const struct bm_node *n)
{
    bool is_plain = holds_integers(n->in[0]) && !n->in[0]->type.word.bits;
    return is_plain ? NULL : "it converts from a type other than integers of up to 16 bits";
}

static struct bm_node *build_cast(struct quantiser *q, const struct bm_node *n)
{
    enum bm_dtype from = n->in[0]->type.dtype;
    struct bm_word word = {8 * (int64_t)bm_dtype_size(from), bm_dtype_is_signed(from), .scale = 1};
    return BM_ADD(q->g, &bm_op_words, &word, words_of(q, n->in[0]));
}

/* Layers, and what is computed as one. */

static bool all_finite(const struct bm_node *constant)
{
    return bm_all_finite(constant->data, constant->type.dtype, bm_type_count(&constant->type));
}

static const char *refuse_fconv(const struct bm_node *n)
{
    if (n->in[0]->data || !n->in[1]->data || !n->in[2]->data)
        return "its weights are computed at run time";
    return all_finite(n->in[1]) && all_finite(n->in[2]) ? NULL : "its weights are not finite";
}

/* Computes n as `layer` on x. `gain` is the magnitude that all its weights share, or 0. */
static struct bm_node *layer_for(struct quantiser *q, const struct bm_node *n, struct bm_node *x,
                                 const struct bm_float_layer *layer, double gain, int weight_bits)
{
    if (!x)
        return NULL;
    struct wish wish = {gain * x->type.word.scale,
                        bm_finest_scale(layer, &x->type.word, weight_bits),
                        gain == 0 || x->type.word.is_signed};
    struct bm_result result = bm_choose_result(q, n, BM_NO_CLIP, wish);
    return bm_quantise_layer(q->g, x, layer, &result, weight_bits);
}

static struct bm_node *build_fconv(struct quantiser *q, const struct bm_node *n)
{
    struct bm_float_layer layer = bm_float_layer_of(n);
    return layer_for(q, n, words_of(q, n->in[0]), &layer, 0, q->precision->weight_bits);
}

static float *filled(struct bm_ctx *ctx, int64_t count, double value)
{
    float *values = BM_NEW(ctx, float, (size_t)count);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)value;
    return values;
}

static struct bm_node *mean_for(struct quantiser *q, const struct bm_node *n, struct bm_node *x,
                                const struct bm_window *window)
{
    if (!x)
        return NULL;
    int64_t channels = x->type.dim[x->type.rank - 1];
    struct bm_type type = {.dtype = BM_F32};
    for (int i = 0; i < window->kernel.n; i++)
        type.dim[type.rank++] = window->kernel.v[i];
    double gain = 1 / (double)bm_type_count(&type);
    type.dim[type.rank++] = 1;
    type.dim[type.rank++] = channels;
    struct bm_float_layer layer = {{*window, channels},
                                   type,
                                   filled(q->g->ctx, bm_type_count(&type), gain),
                                   filled(q->g->ctx, channels, 0)};
    return layer_for(q, n, x, &layer, gain, q->precision->weight_bits + AFFINE_EXTRA_BITS);
}

static struct bm_node *build_pool_mean(struct quantiser *q, const struct bm_node *n)
{
    return mean_for(q, n, words_of(q, n->in[0]), n->attrs);
}

static struct bm_node *shaped_like(struct quantiser *q, struct bm_node *x, const struct bm_node *n)
{
    return bm_reshape(q->g, x, bm_shape(n));
}

static const char *refuse_reduce(const struct bm_node *n)
{
    struct bm_ints axes = ((const struct bm_reduce *)n->attrs)->axes;
    bool adjacent = axes.n > 0 && axes.v[axes.n - 1] - axes.v[0] == axes.n - 1;
    return adjacent ? NULL : "its axes are not adjacent";
}

/* A pool over the middle of [before, reduced, after]. */
static struct bm_node *build_reduce(struct quantiser *q, const struct bm_node *n)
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
    return shaped_like(q, x, n);
}

/* Arithmetic. */

static const char *refuse_arithmetic(const struct bm_node *n)
{
    const struct bm_node *constant = constant_of(n);
    if (!constant)
        return n->op == &bm_op_add || n->op == &bm_op_sub ? NULL : "neither operand is constant";
    if (n->op == &bm_op_div && constant == n->in[0])
        return "its divisor is computed at run time";
    if (!bm_same_shape(&variable_of(n)->type, &n->type))
        return "its constant is larger than its other operand";
    return all_finite(constant) ? NULL : "its constant is not finite";
}

static bool is_affine(const struct bm_node *n)
{
    return (n->op == &bm_op_add || n->op == &bm_op_sub || n->op == &bm_op_mul ||
            n->op == &bm_op_div) &&
           constant_of(n);
}

/* Applies n's constant, which has one value or one for each channel, to gain * x + offset. */
static void compose_affine(const struct bm_node *n, int64_t channels, float *gain, float *offset)
{
    const struct bm_node *constant = constant_of(n);
    bool is_scalar = bm_type_count(&constant->type) == 1;
    for (int64_t c = 0; c < channels; c++) {
        float value = ((const float *)constant->data)[is_scalar ? 0 : c];
        float factor = n->op == &bm_op_mul ? value : n->op == &bm_op_div ? 1 / value : 1;
        float term = n->op == &bm_op_add ? value : n->op == &bm_op_sub ? -value : 0;
        float sign = n->op == &bm_op_sub && constant == n->in[0] ? -1 : 1;
        gain[c] = sign * gain[c] * factor;
        offset[c] = sign * (offset[c] * factor + term);
    }
}

/* The order that puts last the axes along which `varying` is larger than 1, and its inverse. */
static void varying_last(const struct bm_type *varying, int64_t *perm, int64_t *inverse)
{
    int placed = 0;
    for (int last = 0; last < 2; last++)
        for (int axis = 0; axis < varying->rank; axis++)
            if ((varying->dim[axis] > 1) == last) {
                inverse[axis] = placed;
                perm[placed++] = axis;
            }
}

/* A run of arithmetic with constants is one fc layer with a group for each channel. */
static struct bm_node *build_affine(struct quantiser *q, const struct bm_node *n)
{
    const struct bm_type *varying = &constant_of(n)->type;
    int64_t channels = bm_type_count(varying);
    float *gain = filled(q->g->ctx, channels, 1);
    float *offset = filled(q->g->ctx, channels, 0);
    const struct bm_node *last = n;
    compose_affine(n, channels, gain, offset);
    for (const struct bm_node *user; (user = only_user(q, last)) && is_affine(user); last = user) {
        const struct bm_type *next = &constant_of(user)->type;
        if (bm_type_count(next) != 1 && !bm_same_shape(next, varying))
            break;
        compose_affine(user, channels, gain, offset);
        q->tensors[user->id].absorbed = true;
    }

    int64_t perm[BM_MAX_RANK];
    int64_t inverse[BM_MAX_RANK];
    varying_last(varying, perm, inverse);
    struct bm_node *turned =
        bm_transpose(q->g, words_of(q, variable_of(n)), (struct bm_ints){varying->rank, perm});
    struct bm_node *x =
        bm_reshape(q->g, turned, BM_INTS(bm_type_count(&n->type) / channels, channels));
    struct bm_float_layer layer = {
        {.groups = channels}, BM_TYPE(BM_F32, 1, channels), gain, offset};
    x = layer_for(q, last, x, &layer, 0, q->precision->weight_bits + AFFINE_EXTRA_BITS);
    return x ? bm_transpose(q->g, shaped_like(q, x, turned),
                            (struct bm_ints){varying->rank, inverse})
             : NULL;
}

static struct bm_node *build_arithmetic(struct quantiser *q, const struct bm_node *n)
{
    if (is_affine(n))
        return build_affine(q, n);
    struct bm_node *x[] = {words_of(q, n->in[0]), words_of(q, n->in[1])};
    bool is_sub = n->op == &bm_op_sub;
    struct wish wish = {1, fminf(x[0]->type.word.scale, x[1]->type.word.scale),
                        is_sub || x[0]->type.word.is_signed || x[1]->type.word.is_signed};
    struct bm_result result = bm_choose_result(q, n, BM_NO_CLIP, wish);
    return bm_quantise_sum(q->g, 2, x, (const double[]){1, is_sub ? -1 : 1}, &result);
}

/* The sum is exact. A rescale follows only if it is then wider than words may be. */
static struct bm_node *build_connect(struct quantiser *q, const struct bm_node *n)
{
    struct bm_node *x = words_of(q, n->in[0]);
    struct bm_word word = x->type.word;
    int64_t excess = word.bits + g_bit_storage((gulong)bm_connect_terms(n) - 1) - MAX_WORD_BITS;
    if (excess > 0) {
        word = (struct bm_word){word.bits - excess, word.is_signed, ldexpf(word.scale, (int)excess),
                                word.zero >> excess};
        struct bm_result coarser = {word, bm_word_min(&word), bm_word_max(&word), false};
        x = bm_rescaled(q, x, coarser);
    }
    struct bm_node *sum = bm_add_like(q->g, n, &x);
    const struct bm_node *user = only_user(q, n);
    if (!sum || sum->type.word.bits <= q->precision->word_bits ||
        (user && user->op == &bm_op_quantize))
        return sum;
    struct wish wish = {word.scale, word.scale, word.is_signed};
    return bm_rescaled(q, sum, bm_choose_result(q, n, BM_NO_CLIP, wish));
}

static struct bm_node *build_neg(struct quantiser *q, const struct bm_node *n)
{
    struct bm_node *x = words_of(q, n->in[0]);
    double scale = x->type.word.scale;
    struct bm_result result = bm_choose_result(q, n, BM_NO_CLIP, (struct wish){scale, scale, true});
    return bm_quantise_sum(q->g, 1, &x, (const double[]){-1}, &result);
}

static const char *refuse_clip(const struct bm_node *n)
{
    struct bm_range clip;
    return bm_is_clip(n, &clip) ? NULL : "its bound is not one constant";
}

static struct bm_node *build_clip(struct quantiser *q, const struct bm_node *n)
{
    struct bm_range clip;
    bm_is_clip(n, &clip);
    struct bm_node *x = words_of(q, variable_of(n));
    double scale = x->type.word.scale;
    struct wish wish = {scale, n->op == &bm_op_relu ? scale : 0, x->type.word.is_signed};
    return bm_rescaled(q, x, bm_choose_result(q, n, clip, wish));
}

static struct bm_node *build_softmax(struct quantiser *q, const struct bm_node *n)
{
    const struct bm_softmax *attrs = n->attrs;
    struct bm_type along = {.rank = n->type.rank};
    along.dim[attrs->axis] = 2;
    int64_t perm[BM_MAX_RANK];
    int64_t inverse[BM_MAX_RANK];
    varying_last(&along, perm, inverse);
    struct bm_node *x =
        bm_transpose(q->g, words_of(q, n->in[0]), (struct bm_ints){along.rank, perm});
    x = bm_quantise_softmax(q->g, x, attrs->log, q->precision->word_bits > 8 ? 1.0 / 64 : 1.0 / 16);
    return bm_transpose(q->g, x, (struct bm_ints){along.rank, inverse});
}

/* sigmoid(x) is the first of softmax([x, 0]). */
static struct bm_node *build_sigmoid(struct quantiser *q, const struct bm_node *n)
{
    struct bm_node *x =
        bm_reshape(q->g, words_of(q, n->in[0]), BM_INTS(bm_type_count(&n->type), 1));
    x = bm_quantise_softmax(q->g, bm_pad_channels(q->g, x, 2), false, 1.0 / 64);
    return x ? shaped_like(q, bm_slice_axis(q->g, x, 1, 0, 1), n) : NULL;
}

/* Data movement. */

static bool holds_constant(const struct bm_word *word, const struct bm_node *constant)
{
    for (int64_t i = 0, count = bm_type_count(&constant->type); i < count; i++) {
        double steps = ((const float *)constant->data)[i] / word->scale + (double)word->zero;
        if (!(steps >= (double)bm_word_min(word) && steps <= (double)bm_word_max(word)))
            return false;
    }
    return true;
}

/* The word that all of n's float operands are in, or fit; else a new one. */
static struct bm_word common_word(const struct quantiser *q, const struct bm_node *n)
{
    const struct bm_word *word = NULL;
    bool is_signed = false;
    for (int i = 0; i < n->n_in; i++)
        if (n->in[i]->type.dtype == BM_F32 && !n->in[i]->data) {
            word = &words_of(q, n->in[i])->type.word;
            is_signed |= word->is_signed;
        }
    bool shared = word != NULL;
    for (int i = 0; shared && i < n->n_in; i++)
        if (n->in[i]->type.dtype == BM_F32)
            shared = n->in[i]->data ? holds_constant(word, n->in[i])
                                    : bm_word_equal(word, &words_of(q, n->in[i])->type.word);
    return shared ? *word : bm_choose_word(q, n, BM_NO_CLIP, (struct wish){1, 0, is_signed});
}

static const char *refuse_move(const struct bm_node *n)
{
    for (int i = 0; i < n->n_in; i++) {
        if (n->in[i]->data && !all_finite(n->in[i]))
            return "its constant is not finite";
        if (!n->in[i]->data && n->in[i]->type.dtype != BM_F32)
            return "its indices are computed at run time";
    }
    return NULL;
}

/* Also copies the nodes that are integer already. */
static struct bm_node *build_move(struct quantiser *q, const struct bm_node *n)
{
    struct bm_node **in = BM_NEW(q->g->ctx, struct bm_node *, (size_t)n->n_in);
    struct bm_result common = {.min = INT64_MIN, .max = INT64_MAX};
    if (n->type.dtype == BM_F32)
        common.word = common_word(q, n);
    for (int i = 0; i < n->n_in; i++) {
        in[i] = words_of(q, n->in[i]);
        if (n->in[i]->type.dtype != BM_F32 || bm_word_equal(&in[i]->type.word, &common.word))
            continue;
        in[i] = in[i]->data ? BM_ADD(q->g, &bm_op_quantize, &common, in[i])
                            : bm_rescaled(q, in[i], common);
    }
    return bm_add_like(q->g, n, in);
}

static const struct rule rules[] = {
    {&bm_op_input, NULL, build_input},
    {&bm_op_quantize, NULL, build_quantize},
    {&bm_op_dequantize, NULL, build_dequantize},
    {&bm_op_cast, refuse_cast, build_cast},
    {&bm_op_fconv, refuse_fconv, build_fconv},
    {&bm_op_pool_max, NULL, build_move},
    {&bm_op_pool_mean, NULL, build_pool_mean},
    {&bm_op_reduce_max, refuse_reduce, build_reduce},
    {&bm_op_reduce_mean, refuse_reduce, build_reduce},
    {&bm_op_add, refuse_arithmetic, build_arithmetic},
    {&bm_op_sub, refuse_arithmetic, build_arithmetic},
    {&bm_op_mul, refuse_arithmetic, build_arithmetic},
    {&bm_op_div, refuse_arithmetic, build_arithmetic},
    {&bm_op_connect, NULL, build_connect},
    {&bm_op_neg, NULL, build_neg},
    {&bm_op_relu, NULL, build_clip},
    {&bm_op_min, refuse_clip, build_clip},
    {&bm_op_max, refuse_clip, build_clip},
    {&bm_op_softmax, NULL, build_softmax},
    {&bm_op_sigmoid, NULL, build_sigmoid},
};

/* NULL if the operator has no integer form. */
static const struct rule *rule_for(const struct bm_node *n)
{
    static const struct rule move = {NULL, refuse_move, build_move};
    static const struct rule copy = {NULL, NULL, build_move};
    bool is_at_port = n->op == &bm_op_input || n->op == &bm_op_words ||
                      (n->op->traits & BM_MOVES_DATA && n->n_in == 1);
    if ((n->type.word.bits && n->op != &bm_op_quantize) || (holds_integers(n) && is_at_port))
        return &copy;
    if (n->type.dtype != BM_F32 && n->op != &bm_op_quantize)
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        if (rules[i].op == n->op)
            return &rules[i];
    return n->op->traits & BM_MOVES_DATA ? &move : NULL;
}

static const char *refusal(struct bm_ctx *ctx, const struct bm_node *n)
{
    const struct rule *rule = rule_for(n);
    if (!rule && n->type.dtype != BM_F32)
        return bm_format(ctx, "it gives %s, where f32 or quantised words are needed",
                         bm_dtype_name(n->type.dtype));
    if (!rule)
        return bm_format(ctx, "it needs the operator %s", n->op->name);
    if (bm_type_count(&n->type) == 0)
        return "it has no elements";
    return rule->refuse ? rule->refuse(n) : NULL;
}

bool bm_check_quantisable(const struct bm_graph *g)
{
    int errors = g->ctx->errors;
    GHashTable *named = bm_table(g->ctx, g_str_hash, g_str_equal);
    BM_FOR_NODES (n, g) {
        const char *why = n->data ? NULL : refusal(g->ctx, n);
        /* One source node may have become several primitives. */
        if (why && (!n->loc.node || g_hash_table_add(named, (char *)n->loc.node)))
            bm_error(g->ctx, &n->loc, "this has no integer form: %s", why);
    }
    for (int i = 0; i < g->n_outputs; i++)
        if (g->outputs[i].node->data)
            bm_error(g->ctx, BM_IN_FILE(g->file),
                     "output '%s' has no integer form: it depends on no input", g->outputs[i].name);
    return g->ctx->errors == errors;
}

static void find_users(struct quantiser *q, const struct bm_graph *g)
{
    for (const struct bm_node *n = g->last; n; n = n->prev) {
        const struct tensor *t = &q->tensors[n->id];
        bool is_layer = n->op->traits & BM_LAYER;
        bool joins = n->op == &bm_op_concat ||
                     ((n->op == &bm_op_add || n->op == &bm_op_sub) && !constant_of(n));
        for (int i = 0; i < n->n_in; i++) {
            struct tensor *input = &q->tensors[n->in[i]->id];
            input->user = n;
            input->feeds_layer |= is_layer || t->feeds_layer;
            input->meets_others |= joins || (t->meets_others && !is_layer);
        }
    }
}

static struct bm_node *build_node(struct quantiser *q, const struct bm_node *n)
{
    if (n->data)
        return bm_add_like(q->g, n, NULL);
    if (n->op == &bm_op_input && n->type.dtype != BM_F32)
        return words_of(q, n);
    if (q->tensors[n->id].absorbed)
        return words_of(q, variable_of(n));
    return rule_for(n)->build(q, n);
}

struct bm_graph *bm_quantise_graph(struct bm_ctx *ctx, const struct bm_survey *survey,
                                   const struct bm_precision *precision,
                                   const struct bm_output *outputs)
{
    const struct bm_graph *source = survey->graph;
    struct quantiser q = {bm_graph_like(ctx, source), survey, precision,
                          BM_NEW(ctx, struct tensor, (size_t)source->n_ids)};
    find_users(&q, source);
    for (int i = 0; i < source->n_inputs; i++)
        q.tensors[source->inputs[i]->id].words = bm_add_like(q.g, source->inputs[i], NULL);
    BM_FOR_NODES (n, source) {
        q.g->loc = n->loc;
        q.tensors[n->id].words = build_node(&q, n);
        if (!words_of(&q, n))
            return NULL;
    }
    for (int i = 0; i < source->n_outputs; i++) {
        struct bm_node *y = words_of(&q, outputs[i].node);
        q.g->loc = outputs[i].node->loc;
        if (outputs[i].node->type.dtype == BM_F32)
            y = BM_ADD(q.g, &bm_op_dequantize, NULL, y);
        if (!y)
            return NULL;
        bm_add_output(q.g, outputs[i].name, y);
    }
    bm_sweep(q.g);
    return q.g;
}
