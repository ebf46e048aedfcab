/* Choosing the words that BM layers take and give.
 *
 * Scales are powers of two, but for the image's own and an average's, so that no change of format
 * needs a multiplier. A word passes unchanged from one BM layer to the next. Tuning sees the words
 * saturate, so that is the model's own clipping, and not an overflow. */
#include "ops/math/math.h"
#include "rewrite/bm_student.h"

/* The share of the largest value seen that a byte must hold, and the room that a wide word has. */
static const double BYTE_COVER = 0.85, WIDE_COVER = 4;

/* What becomes of a tensor, seen through the nodes that only pass its values on. */
struct fate {
    bool sign_matters; /* not only ReLUs read it */
    bool is_inner;     /* not only outputs and softmax read it, so it is held in bytes */
};

static bool passes_values(const struct bm_node *n)
{
    return n->n_in == 1 &&
           (n->op == &bm_op_relu || n->op == &bm_op_pool_max || n->op->traits & BM_MOVES_DATA);
}

static struct fate *find_fates(struct bm_ctx *ctx, const struct bm_graph *g)
{
    struct fate *fates = BM_NEW(ctx, struct fate, (size_t)g->n_ids);
    for (int i = 0; i < g->n_outputs; i++)
        fates[g->outputs[i].node->id].sign_matters = true;
    for (const struct bm_node *n = g->last; n; n = n->prev) {
        struct fate own =
            passes_values(n) ? fates[n->id] : (struct fate){true, n->op != &bm_op_softmax};
        for (int i = 0; i < n->n_in; i++) {
            fates[n->in[i]->id].sign_matters |= own.sign_matters && n->op != &bm_op_relu;
            fates[n->in[i]->id].is_inner |= own.is_inner;
        }
    }
    return fates;
}

static struct bm_result saturating_byte(struct bm_real_range range, bool is_signed, double unit)
{
    double top = fmax(range.max, is_signed ? -range.min : 0);
    top = top > 0 ? BYTE_COVER * top : 1;
    struct bm_word word =
        bm_word_for_range((struct bm_real_range){is_signed ? -top : 0, top}, 8, unit);
    return (struct bm_result){word, bm_word_min(&word), bm_word_max(&word), false};
}

static struct bm_result output_format(struct bm_real_range range, struct fate fate)
{
    if (fate.is_inner)
        return saturating_byte(range, fate.sign_matters, 1);
    double top = range.max > range.min ? WIDE_COVER * fmax(range.max, -range.min) : 1;
    struct bm_word word = bm_word_for_range((struct bm_real_range){-top, top}, 16, 1);
    return bm_result_for(word, (struct bm_real_range){fate.sign_matters ? -INFINITY : 0, INFINITY});
}

/* How many values n takes the mean of. In a scale that divides by this, the mean is only a sum. */
static double averaged(const struct bm_node *n)
{
    if (n->op == &bm_op_reduce_mean)
        return (double)bm_type_count(&n->in[0]->type) / (double)bm_type_count(&n->type);
    double taps = 1;
    const struct bm_window *window = n->attrs;
    for (int i = 0; n->op == &bm_op_pool_mean && i < window->kernel.n; i++)
        taps *= (double)window->kernel.v[i];
    return taps;
}

static struct bm_result input_format(const struct bm_student *student, const struct bm_layer *layer,
                                     struct bm_real_range range, const struct bm_samples *samples)
{
    const struct bm_node *origin = layer->source->in[0];
    while (passes_values(origin))
        origin = origin->in[0];
    if (student->layer_at[origin->id])
        return student->layer_at[origin->id]->output;
    if (student->format_at[origin->id])
        return *student->format_at[origin->id];
    if (origin->op != &bm_op_input)
        return saturating_byte(range, layer->form.parts == 2, 1 / averaged(origin));

    /* An input past its range was never tuned for, so here saturation is an overflow. */
    struct bm_word word;
    if (!samples || !samples->pixels || !bm_word_for_bytes(&samples->feed.preprocess, &word))
        word = bm_word_for_range(range, 8, 0);
    return bm_result_for(word, BM_NO_CLIP);
}

/* The BM layers, and the joins that add what such a layer or such a join gives, in order. */
static struct bm_observation *find_rounded(struct bm_ctx *ctx, const struct bm_student *student,
                                           int *count)
{
    const struct bm_graph *source = student->weights.source;
    struct bm_observation *seen = BM_NEW(ctx, struct bm_observation, (size_t)source->n_ids);
    g_autofree bool *rounded = g_new0(bool, (size_t)source->n_ids);
    *count = 0;
    BM_FOR_NODES (n, source) {
        if (student->layer_at[n->id] ||
            (bm_is_join(n) && (rounded[n->in[0]->id] || rounded[n->in[1]->id]))) {
            rounded[n->id] = true;
            seen[(*count)++].layer = n;
        }
        rounded[n->id] |= n->op == &bm_op_relu && rounded[n->in[0]->id];
    }
    return seen;
}

bool bm_student_round(const struct bm_student *student, const struct bm_calibration *calibration)
{
    struct bm_ctx *scratch = bm_ctx_new();
    int count;
    struct bm_observation *seen = find_rounded(scratch, student, &count);
    bool ok = bm_student_observe(scratch, student, calibration, count, seen);

    const struct fate *fates = find_fates(scratch, student->weights.source);
    for (const struct bm_observation *o = seen; ok && o < seen + count; o++) {
        const struct bm_node *n = o->layer;
        struct bm_layer *layer = student->layer_at[n->id];
        struct bm_result output =
            output_format(bm_channels_range(o->out, bm_channels_of(n)), fates[n->id]);
        if (!layer) {
            student->format_at[n->id] = bm_copy(student->ctx, &output, sizeof output);
            continue;
        }
        struct bm_real_range x = bm_channels_range(o->in, bm_channels_of(n->in[0]));
        layer->input = input_format(student, layer, x, calibration->samples);
        layer->output = output;
        bm_layer_round(layer, o);
    }
    bm_ctx_close(scratch, student->ctx);
    return ok;
}
