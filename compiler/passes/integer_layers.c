/* Makes a model that came quantised run in words.
 *
 *     quantize(pool_max(relu(fconv(reshape(dequantize(q)), w, b))))
 *         -> pool_max(qconv(reshape(q), ..., min=zero))
 *
 * Every quantised ONNX operator is imported as float arithmetic between dequantize and quantize.
 * Both are monotonic and work on each element alone, so they commute with whatever moves, selects
 * or clips elements. Here dequantize sinks and quantize rises, until they meet or have one layer or
 * one sum between them, which becomes a qconv or a rescale. */
#include "ops/integer/result.h"
#include "ops/math/math.h"
#include "ops/move/move.h"
#include "passes/integer_form.h"
#include "passes/passes.h"

/* Whether n is the way out of words: to floats, or to plain integers. */
static bool leaves_words(const struct bm_node *n)
{
    return n->op == &bm_op_dequantize || (n->op == &bm_op_words && !bm_holds_words(n));
}

/* Whether each of n's elements is one of its inputs'. */
static bool selects(const struct bm_node *n)
{
    return (n->op->traits & BM_MOVES_DATA) || n->op == &bm_op_pool_max;
}

/* The words that `exit` would turn into `x`, if they are to hand. */
static struct bm_node *words_behind(struct bm_graph *g, struct bm_node *x,
                                    const struct bm_node *exit)
{
    struct bm_type type = exit->in[0]->type;
    if (x->op == exit->op && leaves_words(x) && bm_word_equal(&x->in[0]->type.word, &type.word))
        return x->in[0];
    if (!x->data || x->type.rank != 0)
        return NULL;
    double value = bm_load_real(x->data, x->type.dtype, 0);
    if (exit->op == &bm_op_dequantize)
        value = value / type.word.scale + (double)type.word.zero;
    type.rank = 0;
    bool is_word = value == rint(value) && value >= (double)bm_word_min(&type.word) &&
                   value <= (double)bm_word_max(&type.word);
    return is_word ? bm_const_fill(g, type, value) : NULL;
}

/* select(dequantize(q)) -> dequantize(select(q)) */
static bool select_words(struct bm_graph *g, struct bm_node *n)
{
    const struct bm_node *exit = n->in[0];
    g_autofree struct bm_node **in = g_new(struct bm_node *, (size_t)n->n_in);
    if (n->n_in > 1 && n->op != &bm_op_concat && n->op != &bm_op_pad && n->op != &bm_op_gather)
        return false;
    for (int i = 0; i < n->n_in; i++) {
        in[i] = i > 0 && n->op == &bm_op_gather ? n->in[i] : words_behind(g, n->in[i], exit);
        if (!in[i])
            return false;
    }
    struct bm_node *selected = bm_add_like(g, n, in);
    return bm_rewrite(g, n, bm_add_like(g, exit, &selected));
}

/* relu(dequantize(q)) -> dequantize(rescale(q, min=zero)) */
static bool rectify_words(struct bm_graph *g, struct bm_node *n)
{
    struct bm_node *q = n->in[0]->in[0];
    struct bm_word word = q->type.word;
    struct bm_rescale clip = {.result = {.word = word, .min = word.zero, .max = bm_word_max(&word)},
                              .multiplier = BM_INTS(1)};
    return bm_rewrite(g, n,
                      BM_ADD(g, &bm_op_dequantize, NULL, BM_ADD(g, &bm_op_rescale, &clip, q)));
}

/* If n clips its first input at a constant, makes the result stage that follows it do so. */
static bool absorb_clip(const struct bm_node *n, struct bm_result *result)
{
    bool has_bound = (n->op == &bm_op_max || n->op == &bm_op_min) && n->in[1]->data &&
                     bm_type_count(&n->in[1]->type) == 1;
    if (!has_bound && n->op != &bm_op_relu)
        return false;
    float bound = has_bound ? *(const float *)n->in[1]->data : 0;
    double word = rintf(bound * (1 / result->word.scale)) + (double)result->word.zero;
    word = CLAMP(word, (double)result->min, (double)result->max);
    if (!(word >= (double)bm_word_min(&result->word) && word <= (double)bm_word_max(&result->word)))
        return false;
    *(n->op == &bm_op_min ? &result->max : &result->min) = (int64_t)word;
    return true;
}

/* Moves the way into words, n, up to where its values are made. */
static bool enter_words_early(struct bm_graph *g, struct bm_node *n)
{
    bool rounds = n->op == &bm_op_quantize;
    struct bm_result result = rounds ? *bm_result_of(n) : (struct bm_result){0};
    /* An element that is not selected must not be seen to overflow. */
    bool may_rise = !rounds || bm_never_overflows(&result);
    g_autoptr(GPtrArray) passed = g_ptr_array_new();
    struct bm_node *x = n->in[0];
    for (; x->uses == 1; x = x->in[0]) {
        if (selects(x) && x->n_in == 1 && may_rise)
            g_ptr_array_add(passed, x);
        else if (!rounds || !absorb_clip(x, &result))
            break;
    }

    struct bm_node *y = rounds ? bm_sum_in_words(g, x, &result) : NULL;
    if (rounds && !y && x->uses == 1) {
        g->loc = x->loc;
        y = bm_layer_in_words(g, x, &result);
        g->loc = n->loc;
    }
    if (!y && x != n->in[0])
        y = BM_ADD(g, n->op, rounds ? &result : n->attrs, x);
    for (guint i = passed->len; y && i-- > 0;)
        y = bm_add_like(g, passed->pdata[i], &y);
    return bm_rewrite(g, n, y);
}

static bool merge_formats(struct bm_graph *g, struct bm_node *n)
{
    struct bm_node *x = n->in[0]->op == &bm_op_words ? n->in[0]->in[0] : n->in[0];
    if (bm_same_type(&x->type, &n->type))
        return bm_rewrite(g, n, x);
    if (x != n->in[0])
        return bm_rewrite(g, n, bm_add_like(g, n, &x));
    return !bm_holds_words(x) && enter_words_early(g, n);
}

/* A rescale that only clips joins the result stage before it, or goes if it clips nothing. */
static bool merge_clips(struct bm_graph *g, struct bm_node *n)
{
    const struct bm_rescale *outer = n->attrs;
    struct bm_node *x = n->in[0];
    if (n->n_in != 1 || outer->multiplier.v[0] != 1 || outer->shift != 0)
        return false;
    struct bm_interval range = bm_word_interval(x);
    if (bm_same_type(&x->type, &n->type) && range.min >= outer->result.min &&
        range.max <= outer->result.max)
        return bm_rewrite(g, n, x);
    const struct bm_result *inner = bm_result_of(x);
    if (!inner || x->uses != 1 || !bm_never_overflows(inner) ||
        !bm_never_overflows(&outer->result) || inner->word.scale != n->type.word.scale)
        return false;

    struct bm_node merged = *x;
    merged.attrs = bm_copy(g->ctx, x->attrs, x->op->attrs_size);
    struct bm_result *result = (struct bm_result *)bm_result_of(&merged);
    int64_t offset = n->type.word.zero - inner->word.zero;
    result->word = n->type.word;
    result->min = CLAMP(range.min + offset, outer->result.min, outer->result.max);
    result->max = CLAMP(range.max + offset, outer->result.min, outer->result.max);
    return bm_rewrite(g, n, bm_add_like(g, &merged, x->in));
}

static bool join_words(struct bm_graph *g, struct bm_node *n)
{
    if (n->op == &bm_op_quantize)
        return enter_words_early(g, n);
    if (n->op == &bm_op_words)
        return merge_formats(g, n);
    if (n->op == &bm_op_rescale)
        return merge_clips(g, n);
    if (n->op == &bm_op_relu && n->in[0]->op == &bm_op_dequantize)
        return rectify_words(g, n);
    return selects(n) && leaves_words(n->in[0]) && select_words(g, n);
}

/* What is left is a layer whose result the model does not quantize. */
static bool sum_in_words(struct bm_graph *g, struct bm_node *n)
{
    return bm_rewrite(g, n, bm_layer_through_words(g, n));
}

static bool integer_layers(struct bm_graph *g)
{
    static const struct bm_pass join = {.name = "join-words", .visit = join_words};
    static const struct bm_pass sum = {.name = "sum-in-words", .visit = sum_in_words};
    BM_FOR_NODES (n, g)
        if (bm_holds_words(n))
            return bm_run_pass(g, &join) && bm_run_pass(g, &sum);
    return true;
}

const struct bm_pass bm_pass_integer_layers = {
    .name = "integer_layers",
    .doc = "Runs the layers, sums and pools of a quantised model in integers, with its own scales.",
    .run = integer_layers,
};
