/* Arithmetic with constants is monotonic, rounding included, so bisection finds where it crosses.
 */
#include "passes/thresholds.h"

#include <float.h>

#include "ops/integer/binary.h"
#include "ops/integer/result.h"
#include "ops/math/math.h"
#include "ops/move/move.h"

struct bm_node *bm_run_back(struct bm_run *run, struct bm_node *n,
                            bool (*belongs)(const struct bm_node *n))
{
    for (run->count = 0; run->count < BM_LONGEST_RUN && belongs(n); n = n->in[0])
        run->node[run->count++] = n;
    return n;
}

static bool scales(const struct bm_node *n)
{
    return n->op == &bm_op_mul || n->op == &bm_op_div;
}

/* With one finite constant, or one for each channel. */
static bool is_arithmetic(const struct bm_node *n)
{
    if ((!scales(n) && n->op != &bm_op_add && n->op != &bm_op_sub) || n->type.dtype != BM_F32 ||
        !n->in[1]->data || !bm_same_shape(&n->type, &n->in[0]->type))
        return false;
    const float *constant = n->in[1]->data;
    int64_t count = bm_type_count(&n->in[1]->type);
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(constant[i]) || (n->op == &bm_op_div && constant[i] == 0))
            return false;
    return count == 1 || count == bm_last_dim(n->in[1]);
}

static bool is_scalar_arithmetic(const struct bm_node *n)
{
    return is_arithmetic(n) && bm_type_count(&n->in[1]->type) == 1;
}

static bool is_arithmetic_or_pool(const struct bm_node *n)
{
    return is_arithmetic(n) || (n->op == &bm_op_pool_max && !bm_is_padded(n));
}

static float constant_at(const struct bm_node *n, int64_t channel)
{
    return ((const float *)n->in[1]->data)[bm_type_count(&n->in[1]->type) > 1 ? channel : 0];
}

/* The word, less its zero point, that q gives when the run starts from x. */
static int64_t word_from(const struct bm_node *q, const struct bm_run *run, int64_t channel,
                         float x)
{
    for (int i = run->count - 1; i >= 0; i--) {
        const struct bm_op *op = run->node[i]->op;
        if (op == &bm_op_pool_max)
            continue;
        float c = constant_at(run->node[i], channel);
        x = op == &bm_op_add ? x + c : op == &bm_op_sub ? x - c : op == &bm_op_mul ? x * c : x / c;
    }
    float steps = rintf(x * (1 / q->type.word.scale));
    int64_t sum = isnan(steps) ? 0 : (int64_t)CLAMP(steps, -0x1p40F, 0x1p40F);
    return bm_result_word(q->attrs, sum, 0, NULL) - q->type.word.zero;
}

struct bm_node *bm_early_threshold(struct bm_graph *g, const struct bm_node *q)
{
    struct bm_run run;
    struct bm_node *x = bm_run_back(&run, q->in[0], is_scalar_arithmetic);
    float low = -FLT_MAX;
    float high = FLT_MAX;
    int64_t top = word_from(q, &run, 0, high);
    if (!run.count || word_from(q, &run, 0, low) >= top)
        return NULL;
    while (nextafterf(low, high) < high) {
        float middle = (float)(((double)low + high) / 2);
        *(word_from(q, &run, 0, middle) == top ? &high : &low) = middle;
    }
    high = fabsf(high) < FLT_MIN ? 0 : high;
    struct bm_word word;
    return bm_threshold_word(high, &word) ? bm_threshold(g, x, high) : NULL;
}

/* Whether the run's pools may come first: nothing before one turns the order round. */
static bool pools_commute(const struct bm_run *run)
{
    bool is_pooled = false;
    for (int i = 0; i < run->count; i++) {
        const struct bm_node *n = run->node[i];
        is_pooled |= n->op == &bm_op_pool_max;
        for (int64_t c = 0; is_pooled && scales(n) && c < bm_last_dim(n); c++)
            if (constant_at(n, c) < 0)
                return false;
    }
    return true;
}

/* One channel of a run that starts from words. */
struct channel {
    const struct bm_node *q;
    const struct bm_run *run;
    const struct bm_word *word;
    int64_t number;
    int direction; /* of the words, in which the result rises */
};

static int64_t result_at(const struct channel *c, int64_t place)
{
    return word_from(c->q, c->run, c->number, (float)(c->direction * place) * c->word->scale);
}

/* The first place in `range` whose result reaches `level`, or the one past its end. */
static int64_t first_reaching(const struct channel *c, struct bm_interval range, int64_t level)
{
    for (range.max++; range.min < range.max;) {
        int64_t middle = range.min + (range.max - range.min) / 2;
        if (result_at(c, middle) >= level)
            range.max = middle;
        else
            range.min = middle + 1;
    }
    return range.min;
}

/* Finds a line that gives the channel's results once it is clipped. False if there is none. */
static bool fit_line(struct channel c, int8_t *weight, int64_t *bias)
{
    struct bm_interval range = bm_centred_range(c.word);
    struct bm_interval levels = bm_word_interval(c.q);
    int64_t top = levels.max - c.q->type.word.zero;
    *bias = result_at(&c, range.min);
    if (*bias == result_at(&c, range.max))
        return true;
    if (*bias > result_at(&c, range.max)) {
        c.direction = -1;
        range = (struct bm_interval){-range.max, -range.min};
    }
    int64_t first_top = first_reaching(&c, range, top);
    int64_t between =
        levels.max - levels.min < 2 ? 1 : first_top - first_reaching(&c, range, top - 1);
    int64_t slope = between ? 1 : 2;
    *weight = (int8_t)(slope * c.direction);
    *bias = top - slope * first_top;
    return between <= 1;
}

struct bm_node *bm_thresholds_on_words(struct bm_graph *g, const struct bm_node *q)
{
    struct bm_run run;
    const struct bm_node *start = bm_run_back(&run, q->in[0], is_arithmetic_or_pool);
    struct bm_interval levels = bm_word_interval(q);
    if (start->op != &bm_op_dequantize || levels.max - levels.min > 2 ||
        !bm_never_overflows(q->attrs) || q->type.rank == 0 || bm_type_count(&q->type) == 0 ||
        !pools_commute(&run))
        return NULL;
    struct bm_node *x = start->in[0];
    int64_t channels = bm_last_dim(q);
    int8_t *weight = BM_NEW(g->ctx, int8_t, (size_t)channels);
    int64_t *bias = BM_NEW(g->ctx, int64_t, (size_t)channels);
    for (int64_t c = 0; c < channels; c++)
        if (!fit_line((struct channel){q, &run, &x->type.word, c, 1}, &weight[c], &bias[c]))
            return NULL;

    for (int i = run.count - 1; i >= 0; i--)
        if (run.node[i]->op == &bm_op_pool_max)
            x = bm_add_like(g, run.node[i], &x);
    struct bm_integer_conv attrs = {{.groups = channels}, *bm_result_of(q)};
    x = bm_reshape(g, x, BM_INTS(bm_type_count(&q->type) / channels, channels));
    x = BM_ADD(g, &bm_op_qconv, &attrs, x, bm_const(g, BM_TYPE(BM_I8, 1, channels), weight),
               bm_const(g, BM_TYPE(BM_I64, channels), bias),
               bm_const_fill(g, BM_TYPE(BM_I32, channels), 1),
               bm_const_fill(g, BM_TYPE(BM_I8, channels), 0));
    return bm_reshape(g, x, bm_shape(q));
}
