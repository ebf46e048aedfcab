/* A node that rounds takes over the clips and the quantize that alone follow it, even past pooling
 * and reshaping: those keep order, so clipping and rounding before them gives the same words as
 * after. */
#include "rewrite/quantise_format.h"

#include "rewrite/quantise_table.h"

enum { LOGIT_BITS = 16, MAX_WORD_BITS = 32, MAX_REFINEMENT = 256 };

/* This much headroom is taken out of the significant bits; any more is added to them. */
static const double FREE_HEADROOM = 1.26;

/* What follows a node that rounds. */
struct tail {
    struct bm_real_range clip;
    const struct bm_result *given; /* the model's own format, or NULL */
};

int bm_significant_bits(const struct quantiser *q, const struct bm_node *n, enum bm_rounding which)
{
    const struct bm_precision *p = q->precision;
    return p->bits + (p->is_fixed ? 0 : p->extra[n->id][which]);
}

/* A format far finer than `finest`, as a threshold has, is left to a rescale of its own. */
static struct tail absorb_tail(struct quantiser *q, const struct bm_node *n,
                               struct bm_real_range clip, double finest)
{
    for (const struct bm_node *user; (user = only_user(q, n)); n = user) {
        struct bm_real_range next;
        if (link_at(q, user)->is_table) {
            int bits = bm_significant_bits(q, user, BM_OF_WORDS);
            return (struct tail){bm_clipped(clip, bm_table_domain(q->survey, user, bits)), NULL};
        }
        if (user->op == &bm_op_quantize && user->type.word.scale >= finest / MAX_REFINEMENT) {
            q->tensors[user->id].absorbed = true;
            return (struct tail){clip, user->attrs};
        }
        if (bm_is_clip(user, &next)) {
            q->tensors[user->id].absorbed = true;
            clip = bm_clipped(clip, next);
        } else if (!bm_keeps_order(user)) {
            break;
        }
    }
    return (struct tail){clip, NULL};
}

/* `given`, after a clip. */
static struct bm_result clipped_result(const struct bm_result *given, struct bm_real_range clip)
{
    struct bm_result result = bm_result_for(given->word, clip);
    result.min = CLAMP(result.min, given->min, given->max);
    result.max = CLAMP(result.max, given->min, given->max);
    return result;
}

/* What n's words must hold. A side that the samples never reached may still be reached, unless a
 * clip or the bound closes it. */
static struct bm_real_range range_to_hold(const struct quantiser *q, const struct bm_node *n,
                                          struct bm_real_range clip, struct bm_real_range bound,
                                          double headroom)
{
    struct bm_real_range seen = q->survey->seen[n->id].range;
    if (bm_magnitude(seen) == 0)
        seen = isfinite(bm_magnitude(bound)) && bm_magnitude(bound) > 0
                   ? bound
                   : (struct bm_real_range){-1, 1};
    double top = seen.max > 0 ? seen.max : bm_magnitude(seen);
    struct bm_real_range range = {fmin(seen.min * headroom, -0x1p-100), top * headroom};
    return bm_clipped(bm_clipped(range, bound), clip);
}

static struct bm_word choose_word(const struct quantiser *q, const struct bm_node *n,
                                  struct bm_real_range clip, struct wish wish)
{
    const struct bm_precision *p = q->precision;
    int bits = bm_significant_bits(q, n, BM_OF_WORDS) + wish.more_bits;
    double finest = ldexp(wish.finest, n->op->traits & BM_LAYER ? p->bits - bits : 0);
    struct bm_real_range range = range_to_hold(q, n, clip, wish.bound, p->headroom);
    double least = bm_least_magnitude(q->survey, n) * FREE_HEADROOM;
    if (!p->is_fixed && least > 0 && bm_magnitude(range) > least)
        bits += (int)ceil(log2(bm_magnitude(range) / least));
    if (!p->is_fixed && least == 0 && finest > 0)
        bits = MAX_WORD_BITS; /* nothing says what may be lost */
    if (!q->tensors[n->id].feeds_product && bits < LOGIT_BITS) {
        bits = LOGIT_BITS;
        range = range_to_hold(q, n, clip, wish.bound, 2 * p->headroom);
    }
    const struct tensor *kin = bm_eldest(q, n);
    double unit = wish.unit > 0 || !kin->meets_others ? wish.unit : kin->unit > 0 ? kin->unit : 1;
    struct bm_word word = bm_word_for_range(range, MIN(bits, MAX_WORD_BITS), unit);
    while (word.scale < finest && word.bits > 2)
        word = bm_word_for_range(range, (int)word.bits - 1, unit);
    return word;
}

static struct bm_result own_result(struct quantiser *q, const struct bm_node *n, struct tail tail,
                                   struct wish wish)
{
    if (tail.given)
        return clipped_result(tail.given, tail.clip);
    struct bm_made *made = &q->made[n->id];
    made->chosen = bm_result_for(choose_word(q, n, tail.clip, wish), tail.clip);
    made->is_exact = made->chosen.word.scale == (float)wish.finest;
    return made->chosen;
}

struct bm_result bm_unclipped_result(struct quantiser *q, const struct bm_node *n, struct wish wish)
{
    return own_result(q, n, (struct tail){BM_NO_CLIP, NULL}, wish);
}

struct bm_result bm_joined_result(struct quantiser *q, const struct bm_node *n, struct wish wish)
{
    struct tensor *t = &q->tensors[n->id];
    if (!t->joined.word.bits)
        t->joined = own_result(q, n, absorb_tail(q, n, BM_NO_CLIP, wish.finest), wish);
    return t->joined;
}

/* Whether a result would take values in `range` without an overflow. */
static bool takes(const struct bm_result *result, struct bm_real_range range)
{
    struct bm_real_range held = bm_word_range(&result->word);
    double half = result->word.scale / 2;
    return (result->min >= bm_word_min(&result->word) ||
            (range.min >= held.min - half && (range.min >= 0 || held.min < 0))) &&
           (result->max <= bm_word_max(&result->word) || range.max <= held.max + half);
}

struct bm_result bm_choose_result(struct quantiser *q, const struct bm_node *n,
                                  struct bm_real_range clip, struct wish wish)
{
    struct tail tail = absorb_tail(q, n, clip, wish.finest);
    const struct bm_node *concat = q->tensors[n->id].joins;
    if (concat && !tail.given) {
        struct wish any = {
            .bound = {q->tensors[concat->id].may_be_negative ? -INFINITY : 0, INFINITY}};
        struct bm_result shared = bm_joined_result(q, concat, any);
        struct bm_real_range range =
            range_to_hold(q, n, tail.clip, wish.bound, q->precision->headroom);
        if (takes(&shared, range) && shared.word.scale >= wish.finest / MAX_REFINEMENT)
            return clipped_result(&shared, tail.clip);
    }
    return own_result(q, n, tail, wish);
}
