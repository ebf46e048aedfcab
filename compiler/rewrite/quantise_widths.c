/* Each rounding is tried alone in the float graph. Their errors are all but independent, so their
 * squares add up, and each further bit divides one of them by 4. */
#include "rewrite/quantise_widths.h"

#include "ops/cost.h"
#include "rewrite/quantise_deviation.h"

enum {
    MAX_TRIALS = 48,     /* in a deeper model, neighbours are tried together */
    MAX_TRIAL_RUNS = 24, /* over all families */
    AMPLE_OUTPUTS = 256, /* elements, for an estimate of one rounding's error */
    MAX_EXTRA_BITS = 24,
};

struct source {
    const struct bm_node *n;
    enum bm_rounding which;
    double variance; /* of the outputs, as bm_deviation measures them */
    double cost;     /* of one more bit: the products and elements that widen */
    int room;        /* for more bits */
};

struct bm_noise {
    struct source *sources; /* in the graph's order */
    int count;
};

/* A float layer that has the qconv's own weights and bias. */
static void take_rounded_weights(struct bm_graph *g, const struct bm_node *qconv,
                                 struct bm_node **in)
{
    const struct bm_node *rounded = qconv->in[BM_QCONV_WEIGHT];
    const int64_t *rounded_bias = qconv->in[BM_QCONV_BIAS]->data;
    const int8_t *shift = qconv->in[BM_QCONV_SHIFT]->data;
    int64_t filters = bm_channels(&qconv->type);
    float *weight = bm_alloc(g->ctx, bm_type_bytes(&in[1]->type), 1);
    float *bias = BM_NEW(g->ctx, float, (size_t)filters);
    for (int64_t f = 0; f < filters; f++) {
        double step = ldexp(qconv->type.word.scale, -shift[f]);
        bias[f] = (float)((double)rounded_bias[f] * step);
        step /= qconv->in[0]->type.word.scale;
        for (int64_t i = f, count = bm_type_count(&rounded->type); i < count; i += filters)
            weight[i] = (float)((double)bm_load_int(rounded->data, rounded->type.dtype, i) * step);
    }
    in[1] = bm_const(g, in[1]->type, weight);
    in[2] = bm_const(g, in[2]->type, bias);
}

/* The surveyed graph with the roundings from `first` up to `end`, and the judged outputs. */
static struct bm_graph *trial_graph(struct bm_ctx *ctx, const struct bm_survey *survey,
                                    const struct bm_made *made, const struct source *first,
                                    const struct source *end)
{
    const struct bm_graph *source = survey->graph;
    struct bm_graph *g = bm_graph_like(ctx, source);
    struct bm_node **copies = BM_NEW(ctx, struct bm_node *, (size_t)source->n_ids);
    for (int i = 0; i < source->n_inputs; i++)
        copies[source->inputs[i]->id] = bm_add_like(g, source->inputs[i], NULL);
    BM_FOR_NODES (n, source) {
        struct bm_node **in = BM_NEW(ctx, struct bm_node *, (size_t)n->n_in);
        for (int i = 0; i < n->n_in; i++)
            in[i] = copies[n->in[i]->id];
        if (first < end && first->n == n && first->which == BM_OF_WEIGHTS)
            take_rounded_weights(g, made[first++->n->id].layer, in);
        struct bm_node *y = n->op == &bm_op_input ? copies[n->id] : bm_add_like(g, n, in);
        if (first < end && first->n == n) {
            y = BM_ADD(g, &bm_op_quantize, &made[n->id].chosen, y);
            y = BM_ADD(g, &bm_op_dequantize, NULL, y);
            first++;
        }
        if (!(copies[n->id] = y))
            return NULL;
    }
    for (int i = 0; i < source->n_outputs; i++)
        bm_add_output(g, survey->judged[i].name, copies[survey->judged[i].node->id]);
    bm_sweep(g);
    return g;
}

static bool try_together(struct bm_ctx *ctx, const struct bm_survey *survey,
                         const struct bm_made *made, struct source *first, struct source *end)
{
    int64_t fewest = AMPLE_OUTPUTS;
    for (int i = 0; i < survey->graph->n_outputs; i++)
        fewest = MIN(fewest, bm_type_count(&survey->judged[i].node->type));
    int runs = (int)CLAMP(AMPLE_OUTPUTS / fewest, 2, MAX_TRIAL_RUNS / survey->families);
    struct bm_ctx *scratch = bm_ctx_new();
    const struct bm_graph *trial = trial_graph(scratch, survey, made, first, end);
    struct bm_deviation deviation;
    bool ok = trial && bm_measure_deviation(survey, trial, runs, &deviation);
    bm_ctx_close(scratch, ctx);
    for (struct source *s = first; ok && s < end; s++)
        s->variance = deviation.rms * deviation.rms / (double)(end - first);
    return ok;
}

static double products_of(const struct bm_node *n)
{
    return n->op->traits & BM_LAYER ? (double)bm_ordinary_cost(n).products : 0;
}

/* By node id: the products that read its words, as they are or merely moved. */
static const double *find_loads(struct bm_ctx *ctx, const struct bm_graph *g,
                                const struct bm_made *made)
{
    double *loads = BM_NEW(ctx, double, (size_t)g->n_ids);
    for (const struct bm_node *n = g->last; n; n = n->prev) {
        bool rounds = made[n->id].chosen.word.bits || n->op->traits & BM_LAYER;
        if (n->n_in > 0)
            loads[n->in[0]->id] += rounds ? products_of(n) : loads[n->id];
    }
    return loads;
}

struct bm_noise *bm_measure_noise(struct bm_ctx *ctx, const struct bm_survey *survey,
                                  const struct bm_made *made)
{
    enum { MAX_WORD_BITS = 32 };
    const struct bm_graph *g = survey->graph;
    const double *loads = find_loads(ctx, g, made);
    struct bm_noise *noise = BM_NEW(ctx, struct bm_noise, 1);
    struct source *next = noise->sources =
        BM_NEW(ctx, struct source, BM_ROUNDINGS * (size_t)g->n_ids);
    BM_FOR_NODES (n, g) {
        int bits = (int)made[n->id].chosen.word.bits;
        if (made[n->id].layer)
            *next++ = (struct source){n, BM_OF_WEIGHTS, 0,
                                      products_of(n) + (double)bm_type_count(&n->in[1]->type),
                                      MAX_EXTRA_BITS};
        if (bits && !made[n->id].is_exact)
            *next++ =
                (struct source){n, BM_OF_WORDS, 0, loads[n->id] + (double)bm_type_count(&n->type),
                                MAX_WORD_BITS - bits};
    }
    noise->count = (int)(next - noise->sources);
    int together = (noise->count + MAX_TRIALS - 1) / MAX_TRIALS;
    for (int i = 0; i < noise->count; i += together)
        if (!try_together(ctx, survey, made, noise->sources + i,
                          noise->sources + MIN(i + together, noise->count)))
            return NULL;
    return noise;
}

/* The bits that are each worth at least `price`, in variance for a unit of cost. */
static int bits_worth(const struct source *s, double price, const struct bm_precision *precision)
{
    int room = MIN(s->room, MAX_EXTRA_BITS - precision->extra[s->n->id][s->which]);
    double bits = s->variance > 0 ? ceil(log2(s->variance / (s->cost * price)) / 2) : 0;
    return (int)CLAMP(bits, 0, MAX(room, 0));
}

/* What is left at that price, of the variance that more bits could still lessen. */
static double variance_at(const struct bm_noise *noise, double price,
                          const struct bm_precision *precision)
{
    double total = 0;
    for (const struct source *s = noise->sources; s < noise->sources + noise->count; s++) {
        int bits = bits_worth(s, price, precision);
        total += bits < bits_worth(s, 0, precision) ? ldexp(s->variance, -2 * bits) : 0;
    }
    return total;
}

bool bm_widen(struct bm_noise *noise, double factor, struct bm_precision *precision)
{
    double price = 0;
    for (const struct source *s = noise->sources; s < noise->sources + noise->count; s++)
        price = fmax(price, s->variance / s->cost);
    double now = variance_at(noise, price, precision);
    if (now == 0)
        return false;
    while (variance_at(noise, price, precision) > now / (factor * factor))
        price *= 0.8;
    for (struct source *s = noise->sources; s < noise->sources + noise->count; s++) {
        int bits = bits_worth(s, price, precision);
        precision->extra[s->n->id][s->which] += bits;
        s->room -= bits;
        s->variance = ldexp(s->variance, -2 * bits);
    }
    return true;
}
