/* A node that rounds takes over the clips and the quantize that alone follow it, even past pooling
 * and reshaping: those keep order, so clipping and rounding before them gives the same words as
 * after. */
#include "rewrite/quantise_format.h"

#include <math.h>

#include "ops/math/math.h"
#include "ops/move/move.h"

enum { LOGIT_BITS = 16, MAX_REFINEMENT = 256 };

static struct bm_range clipped(struct bm_range range, struct bm_range clip)
{
    return (struct bm_range){CLAMP(range.min, clip.min, clip.max),
                             CLAMP(range.max, clip.min, clip.max)};
}

bool bm_is_clip(const struct bm_node *n, struct bm_range *clip)
{
    *clip = (struct bm_range){0, INFINITY};
    if (n->op != &bm_op_min && n->op != &bm_op_max)
        return n->op == &bm_op_relu;
    const struct bm_node *bound = constant_of(n);
    if (!bound || bm_type_count(&bound->type) != 1)
        return false;
    double value = bm_load_real(bound->data, bound->type.dtype, 0);
    *clip = n->op == &bm_op_min ? (struct bm_range){-INFINITY, value}
                                : (struct bm_range){value, INFINITY};
    return !isnan(value);
}

bool bm_keeps_order(const struct bm_node *n)
{
    return n->op == &bm_op_pool_max || n->op == &bm_op_reshape || n->op == &bm_op_transpose;
}

/* What follows a node that rounds. */
struct tail {
    struct bm_range clip;
    const struct bm_result *given; /* the model's own format, or NULL */
};

/* A format far finer than `finest`, as a threshold has, is left to a rescale of its own. */
static struct tail absorb_tail(struct quantiser *q, const struct bm_node *n, struct bm_range clip,
                               double finest)
{
    for (const struct bm_node *user; (user = only_user(q, n)); n = user) {
        struct bm_range next;
        if (user->op == &bm_op_quantize && user->type.word.scale >= finest / MAX_REFINEMENT) {
            q->tensors[user->id].absorbed = true;
            return (struct tail){clip, user->attrs};
        }
        if (bm_is_clip(user, &next)) {
            q->tensors[user->id].absorbed = true;
            clip = clipped(clip, next);
        } else if (!bm_keeps_order(user)) {
            break;
        }
    }
    return (struct tail){clip, NULL};
}

static struct bm_result given_result(struct tail tail)
{
    struct bm_result result = bm_result_for(tail.given->word, tail.clip);
    result.min = CLAMP(result.min, tail.given->min, tail.given->max);
    result.max = CLAMP(result.max, tail.given->min, tail.given->max);
    return result;
}

struct bm_word bm_choose_word(const struct quantiser *q, const struct bm_node *n,
                              struct bm_range clip, struct wish wish)
{
    const struct tensor *t = &q->tensors[n->id];
    int bits = q->precision->word_bits;
    double headroom = q->precision->headroom;
    if (!t->feeds_layer && bits < LOGIT_BITS) {
        bits = LOGIT_BITS;
        headroom *= 2;
    }
    if (n->op == &bm_op_input && !q->survey->samples && q->survey->calibration->has_input_range)
        headroom = 1;
    /* A side that the samples never reached may still be reached, unless a clip closes it. */
    struct bm_range seen = q->survey->ranges[n->id];
    double reach = fmax(-seen.min, seen.max) * headroom;
    struct bm_range range = {seen.min * headroom, seen.max > 0 ? seen.max * headroom : reach};
    if (wish.is_signed)
        range.min = fmin(range.min, -0x1p-100);
    double unit = wish.unit > 0 ? wish.unit : (double)t->meets_others;
    struct bm_word word = bm_word_for_range(clipped(range, clip), bits, unit);
    while (word.scale < wish.finest && word.bits > 2)
        word = bm_word_for_range(clipped(range, clip), (int)word.bits - 1, unit);
    return word;
}

struct bm_result bm_choose_result(struct quantiser *q, const struct bm_node *n,
                                  struct bm_range clip, struct wish wish)
{
    struct tail tail = absorb_tail(q, n, clip, wish.finest);
    return tail.given ? given_result(tail)
                      : bm_result_for(bm_choose_word(q, n, tail.clip, wish), tail.clip);
}

struct bm_node *bm_rescaled(struct quantiser *q, struct bm_node *x, struct bm_result result)
{
    return bm_quantise_sum(q->g, 1, &x, (const double[]){1}, &result);
}
