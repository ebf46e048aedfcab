/* Words for ports, for the model's own conversions, and for what only moves data. */
#include "ops/move/move.h"
#include "rewrite/quantise_rules.h"

struct bm_node *bm_rescaled(struct bm_graph *g, struct bm_node *x, struct bm_result result)
{
    if (!x)
        return NULL;
    struct bm_interval words = bm_word_interval(x);
    if (bm_word_equal(&x->type.word, &result.word) && words.min >= result.min &&
        words.max <= result.max)
        return x;
    return bm_quantise_sum(g, 1, &x, (const double[]){1}, &result);
}

struct bm_node *bm_coarser(struct bm_graph *g, struct bm_node *x, int64_t bits)
{
    if (!x || bits <= 0)
        return x;
    struct bm_word word = x->type.word;
    word = (struct bm_word){MAX(word.bits - bits, 2), word.is_signed, ldexpf(word.scale, (int)bits),
                            word.zero >> MIN(bits, word.bits)};
    return bm_rescaled(g, x, bm_saturating(word));
}

static struct bm_real_range input_bound(const struct quantiser *q, const struct bm_node *n)
{
    const struct bm_calibration *c = q->survey->calibration;
    if (c->samples && c->samples->pixels) {
        const struct bm_preprocess *p = &c->samples->feed.preprocess;
        struct bm_real_range bound = {0};
        for (int i = 0; i < 2 * p->channels; i++) {
            double end = (i % 2 * UINT8_MAX * (double)p->scale - p->mean[i / 2]) / p->std[i / 2];
            bound = bm_hull(bound, (struct bm_real_range){end, end});
        }
        return bound;
    }
    if (!c->samples && c->has_input_range)
        return (struct bm_real_range){fminf(c->input_min, 0), fmaxf(c->input_max, 0)};
    return (struct bm_real_range){q->tensors[n->id].may_be_negative ? -INFINITY : 0, INFINITY};
}

/* With no samples, bytes are exact: as they are, or spread over the range that the user gave. */
static double input_unit(const struct quantiser *q, const struct bm_node *n,
                         struct bm_real_range bound)
{
    struct tensor *kin = bm_eldest(q, n);
    if (q->survey->samples)
        return 0;
    if (kin->unit == 0)
        kin->unit = isfinite(bm_magnitude(bound)) ? bm_word_for_range(bound, CHAR_BIT, 0).scale : 1;
    return kin->unit;
}

/* Hardware takes a port's words as they come, so no clip is left to this conversion. */
struct bm_node *bm_build_input(struct quantiser *q, const struct bm_node *n)
{
    const struct bm_samples *samples = q->survey->samples;
    const struct bm_node *user = only_user(q, n);
    while (user && bm_keeps_order(user))
        user = only_user(q, user);
    struct bm_result result = {.min = INT64_MIN, .max = INT64_MAX};
    struct wish wish = {.bound = input_bound(q, n)};
    wish.unit = input_unit(q, n, wish.bound);
    if (user && user->op == &bm_op_quantize)
        result = bm_choose_result(q, n, BM_NO_CLIP, wish);
    else if (samples && samples->pixels &&
             bm_word_for_bytes(&samples->feed.preprocess, &result.word))
        bm_eldest(q, n)->unit = result.word.scale;
    else
        result = bm_unclipped_result(q, n, wish);
    return BM_ADD(q->g, &bm_op_quantize, &result, words_of(q, n));
}

struct bm_node *bm_build_quantize(struct quantiser *q, const struct bm_node *n)
{
    return bm_rescaled(q->g, words_of(q, n->in[0]), *bm_result_of(n));
}

struct bm_node *bm_build_dequantize(struct quantiser *q, const struct bm_node *n)
{
    return words_of(q, n->in[0]);
}

/* Plain integers are words with a scale of 1. */
struct bm_node *bm_build_cast(struct quantiser *q, const struct bm_node *n)
{
    enum bm_dtype from = n->in[0]->type.dtype;
    struct bm_word word = {8 * (int64_t)bm_dtype_size(from), bm_dtype_is_signed(from), .scale = 1};
    return BM_ADD(q->g, &bm_op_words, &word, words_of(q, n->in[0]));
}

static struct bm_node **operands(const struct quantiser *q, const struct bm_node *n)
{
    struct bm_node **in = BM_NEW(q->g->ctx, struct bm_node *, (size_t)n->n_in);
    for (int i = 0; i < n->n_in; i++)
        in[i] = words_of(q, n->in[i]);
    return in;
}

struct bm_node *bm_build_copy(struct quantiser *q, const struct bm_node *n)
{
    return bm_add_like(q->g, n, operands(q, n));
}

static bool is_float(const struct bm_node *n)
{
    return n->type.dtype == BM_F32;
}

/* The format that all of n's float operands are in, or fit; else a new one. */
static struct bm_result common_result(struct quantiser *q, const struct bm_node *n)
{
    const struct bm_word *word = NULL;
    struct wish wish = {.finest = INFINITY};
    bool is_shared = !q->tensors[n->id].joined.word.bits;
    for (int i = 0; i < n->n_in; i++) {
        const struct bm_node *x = words_of(q, n->in[i]);
        if (is_float(n->in[i]))
            wish.bound = bm_hull(wish.bound, bm_range_of(x));
        if (x->data)
            continue;
        is_shared &= !word || bm_word_equal(word, &x->type.word);
        word = &x->type.word;
        wish.finest = fmin(wish.finest, word->scale);
    }
    assert(word);
    struct bm_real_range held = bm_word_range(word);
    return is_shared && wish.bound.min >= held.min && wish.bound.max <= held.max
               ? bm_result_for(*word, BM_NO_CLIP)
               : bm_joined_result(q, n, wish);
}

struct bm_node *bm_build_move(struct quantiser *q, const struct bm_node *n)
{
    struct bm_node **in = operands(q, n);
    struct bm_result common = common_result(q, n);
    for (int i = 0; i < n->n_in; i++)
        if (is_float(n->in[i]))
            in[i] = in[i]->data ? BM_ADD(q->g, &bm_op_quantize, &common, in[i])
                                : bm_rescaled(q->g, in[i], common);
    return bm_add_like(q->g, n, in);
}
