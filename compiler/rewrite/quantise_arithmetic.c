/* Words for elementwise arithmetic. Each result's scale is chosen, where it is free, to lie a power
 * of two from what the operands give, so that only products need a multiplier. */
#include "ops/integer/elementwise.h"
#include "ops/math/math.h"
#include "rewrite/quantise_rules.h"
#include "rewrite/quantise_table.h"

enum {
    MAX_CONSTANT_BITS = 30,
    FACTOR_EXTRA_BITS = 2,
    ADDEND_EXTRA_BITS = 2, /* of what is only added to something */
    PRODUCT_BITS = 61,
};

static struct bm_real_range product_range(struct bm_real_range a, struct bm_real_range b)
{
    struct bm_real_range low = {fmin(a.min * b.min, a.min * b.max),
                                fmax(a.min * b.min, a.min * b.max)};
    struct bm_real_range high = {fmin(a.max * b.min, a.max * b.max),
                                 fmax(a.max * b.min, a.max * b.max)};
    return bm_hull(low, high);
}

/* A constant in the fewest bits that hold it to within `step`, or to MAX_CONSTANT_BITS. Its scale
 * is `step` times a power of two. */
static struct bm_node *constant_words(struct bm_graph *g, struct bm_node *constant, double step)
{
    struct bm_real_range range = bm_range_of(constant);
    struct bm_word word = bm_word_for_range(range, MAX_CONSTANT_BITS, step);
    step = fmax(step, word.scale);
    int64_t ored = 0;
    for (int64_t i = 0, count = bm_type_count(&constant->type); i < count; i++)
        ored |= llrint(((const float *)constant->data)[i] / step);
    for (; ored && !(ored & 1); ored /= 2)
        step *= 2;
    word.scale = (float)step;
    word.bits = (int64_t)g_bit_storage((gulong)llrint(bm_magnitude(range) / step)) + word.is_signed;
    struct bm_result result = bm_saturating(word);
    return BM_ADD(g, &bm_op_quantize, &result, constant);
}

int bm_addend_bits(const struct quantiser *q, const struct bm_node *n)
{
    const struct bm_node *user = only_user(q, n);
    bool is_added = user && (user->op == &bm_op_add || user->op == &bm_op_sub);
    return is_added && !link_at(q, user)->is_table ? ADDEND_EXTRA_BITS : 0;
}

struct bm_node *bm_build_sum(struct quantiser *q, const struct bm_node *n)
{
    struct bm_node *x[] = {words_of(q, n->in[0]), words_of(q, n->in[1])};
    double gains[] = {1, n->op == &bm_op_sub ? -1 : 1};
    struct bm_real_range a = bm_range_of(x[0]);
    struct bm_real_range b =
        product_range(bm_range_of(x[1]), (struct bm_real_range){gains[1], gains[1]});
    double scale = x[0]->type.word.scale;
    struct wish wish = {{a.min + b.min, a.max + b.max},
                        bm_eldest(q, n)->meets_others && bm_eldest(q, n)->unit > 0 ? 0 : scale,
                        .finest = x[1]->data ? 0 : fmin(scale, x[1]->type.word.scale)};
    struct bm_result result = bm_choose_result(q, n, BM_NO_CLIP, wish);
    if (x[1]->data)
        x[1] = constant_words(q->g, x[1], ldexp(result.word.scale, -ADDEND_EXTRA_BITS));
    return bm_quantise_sum(q->g, 2, x, gains, &result);
}

/* A positive gain only changes what the words stand for. */
static struct bm_node *scaled(struct quantiser *q, const struct bm_node *n, struct bm_node *x,
                              double gain)
{
    double scale = fabs(gain) * x->type.word.scale;
    bool is_usable = scale > 0x1p-100 && scale < 0x1p100;
    if (gain > 0 && is_usable) {
        struct bm_word word = x->type.word;
        word.scale = (float)scale;
        return BM_ADD(q->g, &bm_op_words, &word, x);
    }
    struct wish wish = {product_range(bm_range_of(x), (struct bm_real_range){gain, gain}),
                        is_usable ? scale : 0, .finest = scale};
    struct bm_result result = bm_choose_result(q, n, BM_NO_CLIP, wish);
    return bm_quantise_sum(q->g, 1, &x, &gain, &result);
}

/* A result that no shift reaches is rescaled from a finer one that is just wider. */
static struct bm_node *product_in(struct bm_graph *g, struct bm_node *a, struct bm_node *b,
                                  struct bm_result result)
{
    enum { GUARD_BITS = 4, WIDER_BITS = 3, MAX_WORD_BITS = 32, MAX_SHIFT = 62 };
    double step = (double)a->type.word.scale * b->type.word.scale;
    double octaves = log2(result.word.scale / step);
    struct bm_shifted attrs = {result, llrint(octaves)};
    if (attrs.shift >= 0 && attrs.shift <= MAX_SHIFT && fabs(octaves - (double)attrs.shift) < 1e-6)
        return BM_ADD(g, &bm_op_qmul, &attrs, a, b);
    int64_t guard = MIN(GUARD_BITS, MAX_WORD_BITS - WIDER_BITS - result.word.bits);
    attrs.shift = CLAMP((int64_t)floor(octaves) - guard, 0, MAX_SHIFT);
    attrs.result = bm_saturating((struct bm_word){result.word.bits + guard + WIDER_BITS, true,
                                                  (float)ldexp(step, (int)attrs.shift), 0});
    return bm_rescaled(g, BM_ADD(g, &bm_op_qmul, &attrs, a, b), result);
}

struct bm_node *bm_build_product(struct quantiser *q, const struct bm_node *n)
{
    struct bm_node *a = words_of(q, n->in[0]);
    struct bm_node *b = words_of(q, n->in[1]);
    if (b->data && bm_is_uniform(b))
        return scaled(q, n, a, *(const float *)b->data);
    if (b->data) {
        int bits = bm_significant_bits(q, n, BM_OF_WORDS) + FACTOR_EXTRA_BITS;
        b = constant_words(
            q->g, b, bm_word_for_range(bm_range_of(b), MIN(bits, MAX_CONSTANT_BITS), 1).scale);
    }
    if (!b)
        return NULL;
    int64_t excess = a->type.word.bits + b->type.word.bits - PRODUCT_BITS;
    a = bm_coarser(q->g, a, (excess + 1) / 2);
    b = bm_coarser(q->g, b, excess / 2);
    if (!a || !b)
        return NULL;
    double step = (double)a->type.word.scale * b->type.word.scale;
    struct bm_real_range bound = product_range(bm_range_of(a), bm_range_of(b));
    struct wish wish = {
        {n->in[0] == n->in[1] ? 0 : bound.min, bound.max}, step, step, bm_addend_bits(q, n)};
    return product_in(q->g, a, b, bm_choose_result(q, n, BM_NO_CLIP, wish));
}

/* A bound other than 0 may lie between two of x's words. */
struct bm_node *bm_build_clip(struct quantiser *q, const struct bm_node *n)
{
    struct bm_real_range clip;
    bm_is_clip(n, &clip);
    struct bm_node *x = words_of(q, variable_of(n));
    double scale = x->type.word.scale;
    struct wish wish = {bm_range_of(x), scale, .finest = n->op == &bm_op_relu ? scale : 0};
    return bm_rescaled(q->g, x, bm_choose_result(q, n, clip, wish));
}

struct bm_node *bm_build_table(struct quantiser *q, const struct bm_node *n)
{
    struct bm_ctx *scratch = bm_ctx_new();
    struct bm_curve *curve =
        bm_sample_curve(q->survey, n, words_of(q, link_at(q, n)->root), scratch);
    struct bm_node *y = NULL;
    if (curve) {
        struct wish wish = {.bound = bm_curve_range(curve)};
        struct bm_result result = bm_choose_result(q, n, BM_NO_CLIP, wish);
        const struct bm_node *joins = q->tensors[n->id].joins;
        const struct bm_node *chooser = q->made[n->id].chosen.word.bits || !joins ? n : joins;
        bool is_given = !q->made[chooser->id].chosen.word.bits;
        y = bm_fit_table(q->g, curve, result,
                         is_given ? 0 : bm_significant_bits(q, chooser, BM_OF_WORDS));
    }
    bm_ctx_close(scratch, q->g->ctx);
    return y;
}
