/* Choosing which inputs a neuron keeps, and which of them share a branch.
 *
 * A maximum loses every term but the largest, so it loses nothing if the terms are never large
 * together. Inputs are dealt out in order of importance, each to the branch that it overlaps least
 * on real patches of the layer's input. */
#include "base/process.h"
#include "rewrite/bm_layer.h"

enum { MOST_COMPARED = 4 * BM_PATCH_BLOCK }; /* patches */

/* What a place starts with, as a share of the neuron's largest weight, if its input has the wrong
 * sign. */
static const float SPARE_WEIGHT = 1.0F / 32;

/* One part of one input, over the patches. */
struct input {
    float spread, largest;
    float mean;     /* of the whole input, in the first block */
    uint8_t *bytes; /* where 255 is the largest */
};

struct job {
    struct bm_layer *layer;
    const struct bm_observation *seen;
    const float *weight;           /* [parts, fan-in, filters]: for each part's magnitude */
    const float *original;         /* the ordinary layer's weight, if its mean is to be kept */
    const struct input *described; /* [parts, taps, channels] */
    int fan_in, inputs;            /* of a neuron, and of all the groups */
    int patches;                   /* how many of those that were seen are compared */
    bool spares;                   /* whether places that are left over get weights */
};

struct candidate {
    int input;
    float weight; /* negative if the input belongs to the other sign */
    float importance;
    const struct input *seen;
};

static struct input describe(struct bm_ctx *ctx, const struct job *job, const float *x, int part)
{
    struct input input = {.bytes = BM_NEW(ctx, uint8_t, (size_t)job->patches)};
    double sum = 0, squares = 0;
    for (int p = 0; p < job->patches; p++) {
        float v = bm_part_of(x[p], part);
        sum += v / (double)job->patches;
        squares += (double)v * v / job->patches;
        input.largest = MAX(input.largest, v);
    }
    for (int p = 0; p < job->patches && input.largest > 0; p++)
        input.bytes[p] = (uint8_t)(bm_part_of(x[p], part) / input.largest * UINT8_MAX);
    for (int p = 0; p < BM_PATCH_BLOCK; p++)
        input.mean += x[p] / BM_PATCH_BLOCK;
    /* Inputs that never stirred are still ranked by their weights. */
    input.spread = (float)sqrt(fmax(squares - sum * sum, 0)) + 1e-3F * job->layer->input_unit;
    return input;
}

static const struct input *describe_all(struct bm_ctx *ctx, const struct job *job)
{
    ptrdiff_t count = (ptrdiff_t)job->layer->form.parts * job->inputs;
    struct input *inputs = BM_NEW(ctx, struct input, (size_t)count);
    for (ptrdiff_t i = 0; i < count; i++)
        inputs[i] = describe(ctx, job, job->seen->patches + i % job->inputs * job->seen->n_patches,
                             (int)(i / job->inputs));
    return inputs;
}

/* The ordinary layer's weight, as bm_select_weights() would give it if it kept all. */
static const float *for_each_part(struct bm_ctx *ctx, const float *weight, size_t count, int parts)
{
    float *both = BM_NEW(ctx, float, count *(size_t)parts);
    for (size_t i = 0; i < count * (size_t)parts; i++)
        both[i] = i < count ? weight[i] : -weight[i - count];
    return both;
}

static ptrdiff_t input_at(const struct job *job, struct bm_weight_place place)
{
    return (ptrdiff_t)place.tap * bm_channels_of(job->layer->source->in[0]) + place.channel;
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
        ptrdiff_t input = input_at(job, bm_layer_place(layer, filter, i));
        float w = job->weight[((ptrdiff_t)part * job->fan_in + i) * layer->filters + filter];
        w = sign ? -w : w;
        const struct input *seen = &job->described[(ptrdiff_t)part * job->inputs + input];
        candidates[i] = (struct candidate){i, w, w * seen->spread, seen};
    }
    qsort(candidates, (size_t)job->fan_in, sizeof *candidates, by_importance);
}

/* Terms are bytes, and blocks have a fixed length, so that compilers vectorise this. */
static int overlap(const uint8_t *term, const uint8_t *branch)
{
    int sum = 0;
    for (int p = 0; p < BM_PATCH_BLOCK; p++) {
        int16_t lost = MIN(term[p], branch[p]);
        sum += lost * lost;
    }
    return sum;
}

/* The factor is at most 1. */
static void scale_bytes(uint8_t *restrict term, const uint8_t *restrict bytes, float factor)
{
    uint16_t fraction = (uint16_t)(factor * (UINT8_MAX + 1));
    for (int p = 0; p < BM_PATCH_BLOCK; p++)
        term[p] = (uint8_t)((uint16_t)(bytes[p] * fraction) >> 8);
}

struct branch {
    uint8_t largest[MOST_COMPARED]; /* term so far, in each patch */
    int length;
};

/* Adds a term to the branch that has room and loses least by it, and returns that branch. */
static int join(const struct job *job, struct branch *branches, const uint8_t *term)
{
    int count = job->layer->form.branches, length = bm_layer_length(job->layer), best = 0;
    int64_t least = INT64_MAX;
    for (int k = 0; k < count && least > 0; k++) {
        if (branches[k].length == length)
            continue;
        int64_t cost = branches[k].length;
        for (int p = 0; p < job->patches && cost > 0 && cost < least; p += BM_PATCH_BLOCK)
            cost += overlap(term + p, branches[k].largest + p);
        if (cost < least) {
            least = cost;
            best = k;
        }
    }
    for (int p = 0; p < MOST_COMPARED; p++)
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
        top = MAX(top, c->weight * c->seen->largest);

    g_autofree struct branch *branches = g_new0(struct branch, (size_t)count);
    for (const struct candidate *c = candidates; c < candidates + kept; c++) {
        float weight = c->weight > 0 ? c->weight : spare;
        uint8_t term[MOST_COMPARED] = {0};
        for (int p = 0; p < job->patches && top > 0 && c->weight > 0 && count > 1;
             p += BM_PATCH_BLOCK)
            scale_bytes(term + p, c->seen->bytes + p, weight * c->seen->largest / top);
        int k = join(job, branches, term);
        ptrdiff_t at = first + (ptrdiff_t)k * length + branches[k].length++;
        layer->index[at] = part * job->fan_in + c->input;
        layer->log_weight->value[at] =
            fmaxf(log2f(weight * layer->input_unit / layer->unit[filter]), BM_NO_WEIGHT);
    }
}

/* The mean, over the patches, of the branch that starts at place `first`. */
static double mean_of_branch(const struct job *job, int filter, ptrdiff_t first)
{
    const struct bm_layer *layer = job->layer;
    float largest[BM_PATCH_BLOCK] = {0};
    for (ptrdiff_t at = first; at < first + bm_layer_length(layer); at++) {
        struct bm_weight_place place = bm_layer_place(layer, filter, layer->index[at]);
        const float *x = job->seen->patches + input_at(job, place) * job->seen->n_patches;
        float weight = exp2f(layer->log_weight->value[at]) * (place.part ? -1.0F : 1.0F);
        for (int p = 0; p < BM_PATCH_BLOCK; p++)
            largest[p] = MAX(largest[p], weight * x[p]);
    }
    double sum = 0;
    for (int p = 0; p < BM_PATCH_BLOCK; p++)
        sum += largest[p];
    return sum / BM_PATCH_BLOCK / layer->input_unit;
}

/* The bias takes up the mean of all that was lost. */
static void keep_mean(const struct job *job, int filter)
{
    const struct bm_layer *layer = job->layer;
    ptrdiff_t count = (ptrdiff_t)layer->form.parts * layer->form.branches;
    double lost = 0;
    for (int i = 0; i < job->fan_in; i++) {
        struct bm_weight_place place = bm_layer_place(layer, filter, i);
        lost += job->original[(ptrdiff_t)i * layer->filters + filter] / layer->unit[filter] *
                job->described[input_at(job, place)].mean;
    }
    for (ptrdiff_t k = 0; k < 2 * count; k++)
        lost -= (k < count ? 1 : -1) *
                mean_of_branch(job, filter, (2 * count * filter + k) * bm_layer_length(layer));
    layer->bias->value[filter] += (float)lost;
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
    if (job->original)
        keep_mean(job, filter);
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
                    const float *bias, const struct bm_observation *seen,
                    const struct bm_covariance *covariance, int length, bool to_tune)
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
    struct bm_ctx *scratch = bm_ctx_new();
    struct job job = {layer,
                      seen,
                      .fan_in = fan_in,
                      .inputs = fan_in * (int)conv->groups,
                      .patches = MIN(seen->n_patches, MOST_COMPARED),
                      .spares = spares};
    job.original = covariance ? weight : NULL;
    job.described = describe_all(scratch, &job);
    job.weight = covariance && length && length < full
                     ? bm_select_weights(scratch, covariance, weight, layer->form.branches * length)
                     : for_each_part(scratch, weight, (size_t)fan_in * (size_t)layer->filters,
                                     layer->form.parts);
    bm_parallel(layer->filters, group_filter, &job);
    bm_ctx_free(scratch);
}
