/* Choosing which inputs a neuron keeps, and which of them share a branch.
 *
 * A maximum loses every term but the largest, so it loses nothing if the terms are never large
 * together. Inputs are dealt out in order of importance, each to the branch that it overlaps least
 * on real patches of the layer's input. */
#include "base/process.h"
#include "rewrite/bm_layer.h"

/* What a place starts with, as a share of the neuron's largest weight, if its input has the wrong
 * sign. */
static const float SPARE_WEIGHT = 1.0F / 32;

struct job {
    struct bm_layer *layer;
    const struct bm_observation *seen;
    const float *weight; /* the ordinary layer's */
    const float *spread; /* [parts, taps, channels]: each input's standard deviation */
    int fan_in, inputs;  /* of a neuron, and of all the groups */
    bool spares;         /* whether places that are left over get weights */
};

struct candidate {
    int input;
    float weight; /* negative if the input belongs to the other sign */
    float importance;
    const float *patches;
};

static float part_of(float x, int part)
{
    return MAX(part ? -x : x, 0);
}

static float *spreads(struct bm_ctx *ctx, const struct job *job)
{
    int parts = job->layer->form.parts;
    float *spread = BM_NEW(ctx, float, (size_t)parts *(size_t)job->inputs);
    for (int i = 0; i < parts * job->inputs; i++) {
        const float *x = job->seen->patches + (ptrdiff_t)(i % job->inputs) * BM_PATCHES;
        double sum = 0, squares = 0;
        for (int p = 0; p < BM_PATCHES; p++) {
            double v = part_of(x[p], i / job->inputs);
            sum += v / BM_PATCHES;
            squares += v * v / BM_PATCHES;
        }
        /* Inputs that never stirred are still ranked by their weights. */
        spread[i] = (float)sqrt(fmax(squares - sum * sum, 0)) + 1e-3F * job->layer->input_unit;
    }
    return spread;
}

static int by_importance(const void *a, const void *b)
{
    const struct candidate *x = a, *y = b;
    if (x->importance != y->importance)
        return x->importance > y->importance ? -1 : 1;
    return x->input - y->input;
}

static void rank_inputs(const struct job *job, int filter, int sign, int part,
                        struct candidate *candidates)
{
    const struct bm_layer *layer = job->layer;
    for (int i = 0; i < job->fan_in; i++) {
        struct bm_place place = bm_layer_place(layer, filter, i);
        ptrdiff_t input = place.tap * bm_channels_of(layer->source->in[0]) + place.channel;
        float w =
            job->weight[(ptrdiff_t)i * layer->filters + filter] * (sign == part ? 1.0F : -1.0F);
        candidates[i] = (struct candidate){i, w, w * job->spread[part * job->inputs + input],
                                           job->seen->patches + input * BM_PATCHES};
    }
    qsort(candidates, (size_t)job->fan_in, sizeof *candidates, by_importance);
}

/* Terms are bytes, so that compilers vectorise this. */
static int overlap(const uint8_t *term, const uint8_t *branch)
{
    int sum = 0;
    for (int p = 0; p < BM_PATCHES; p++) {
        int16_t lost = MIN(term[p], branch[p]);
        sum += lost * lost;
    }
    return sum;
}

struct branch {
    uint8_t largest[BM_PATCHES]; /* term so far, in each patch */
    int length;
};

/* Adds a term to the branch that has room and loses least by it, and returns that branch. */
static int join(struct branch *branches, int count, int length, const uint8_t *term)
{
    int best = 0;
    int64_t least = INT64_MAX;
    for (int k = 0; k < count && least > 0; k++) {
        if (branches[k].length == length)
            continue;
        int64_t cost =
            branches[k].length ? overlap(term, branches[k].largest) + branches[k].length : 0;
        if (cost < least) {
            least = cost;
            best = k;
        }
    }
    for (int p = 0; p < BM_PATCHES; p++)
        branches[best].largest[p] = MAX(branches[best].largest[p], term[p]);
    return best;
}

/* Fills the branches that read one part for one sign, which start at place `first`. */
static void deal(const struct job *job, int filter, int part, const struct candidate *candidates,
                 ptrdiff_t first)
{
    struct bm_layer *layer = job->layer;
    int count = layer->form.branches, length = bm_layer_length(layer);
    int kept = MIN(count * length, job->fan_in);
    float top = 0, spare = 0;
    for (const struct candidate *c = candidates; c < candidates + job->fan_in; c++)
        spare = MAX(spare, job->spares ? SPARE_WEIGHT * fabsf(c->weight) : 0);
    for (const struct candidate *c = candidates; c < candidates + kept; c++)
        for (int p = 0; p < BM_PATCHES; p++)
            top = MAX(top, c->weight * part_of(c->patches[p], part));

    g_autofree struct branch *branches = g_new0(struct branch, (size_t)count);
    for (const struct candidate *c = candidates; c < candidates + kept; c++) {
        float weight = c->weight > 0 ? c->weight : spare;
        uint8_t term[BM_PATCHES] = {0};
        for (int p = 0; p < BM_PATCHES && top > 0 && c->weight > 0; p++)
            term[p] = (uint8_t)(weight * part_of(c->patches[p], part) / top * UINT8_MAX);
        int k = join(branches, count, length, term);
        ptrdiff_t at = first + (ptrdiff_t)k * length + branches[k].length++;
        layer->index[at] = part * job->fan_in + c->input;
        layer->log_weight->value[at] =
            fmaxf(log2f(weight * layer->input_unit / layer->unit[filter]), BM_NO_WEIGHT);
    }
}

static void group_filter(void *data, int filter)
{
    const struct job *job = data;
    const struct bm_form *form = &job->layer->form;
    ptrdiff_t places = (ptrdiff_t)form->branches * bm_layer_length(job->layer);
    g_autofree struct candidate *candidates = g_new(struct candidate, (size_t)job->fan_in);
    for (int i = 0; i < 2 * form->parts; i++) {
        int part = i % form->parts;
        ptrdiff_t first = (2 * filter * form->parts + i) * places;
        for (ptrdiff_t at = first; at < first + places; at++) {
            job->layer->index[at] = part * job->fan_in;
            job->layer->log_weight->value[at] = BM_NO_WEIGHT;
        }
        rank_inputs(job, filter, i / form->parts, part, candidates);
        deal(job, filter, part, candidates, first);
    }
}

/* The length of branch that holds all the weights of either sign, in every filter. */
static int full_length(const struct bm_layer *layer, const float *weight, int fan_in)
{
    int most = 1;
    for (int f = 0; f < layer->filters; f++) {
        int positive = 0, negative = 0;
        for (ptrdiff_t i = 0; i < fan_in; i++) {
            positive += weight[i * layer->filters + f] > 0;
            negative += weight[i * layer->filters + f] < 0;
        }
        most = MAX(most, MAX(positive, negative));
    }
    return (most - 1) / layer->form.branches + 1;
}

void bm_layer_start(struct bm_ctx *ctx, struct bm_layer *layer, const float *weight,
                    const float *bias, const struct bm_observation *seen, int length, bool to_tune)
{
    const struct bm_conv *conv = layer->source->attrs;
    int fan_in = (int)bm_fan_in(layer->source);
    layer->filters = bm_channels_of(layer->source);
    layer->stage = BM_PLAIN;
    layer->unit = BM_NEW(ctx, float, (size_t)layer->filters);
    bm_layer_choose_units(layer, seen);
    layer->bias = bm_parameter_new(ctx, layer->source->in[2]->type, bias);
    layer->bias->rate = BM_LINEAR_RATE;
    for (int f = 0; f < layer->filters; f++)
        layer->bias->value[f] /= layer->unit[f];

    int full = full_length(layer, weight, fan_in);
    struct bm_type type =
        BM_TYPE(BM_F32, layer->filters, 2, (int64_t)layer->form.parts * layer->form.branches,
                length ? MIN(length, full) : full);
    layer->log_weight = bm_parameter_new(ctx, type, NULL);
    layer->index = BM_NEW(ctx, int32_t, (size_t)bm_type_count(&type));
    bool spares = to_tune && length > 0 && fan_in > 1;
    struct job job = {layer, seen, weight, NULL, fan_in, fan_in * (int)conv->groups, spares};
    job.spread = spreads(ctx, &job);
    bm_parallel(layer->filters, group_filter, &job);
}
