/* Number formats, and the integer form of one layer at a time.
 *
 * Scales are folded into the weights: each filter's weight step is chosen so that its sum differs
 * from the result by a power of two. That costs under one bit of weight, and saves a multiplier. */
#include "rewrite/quantise_layer.h"

#include <math.h>

enum {
    MAX_SHIFT = 48,       /* keeps a bias within 64 bits where a filter's weights are all but 0 */
    MULTIPLIER_BITS = 16, /* of a rescale between scales that are not a power of two apart */
    TERM_BITS = 60,       /* of each of its products */
    SOFTMAX_BITS = 16,
    MAX_SOFTMAX_SHIFT = 31,
};

/* Scales and their reciprocals must both be ordinary floats. */
static const double smallest_scale = 0x1p-100;

static int64_t rounded(double value)
{
    return llrint(CLAMP(value, -0x1p62, 0x1p62));
}

static struct bm_real_range values_of(struct bm_interval words, const struct bm_word *word)
{
    return (struct bm_real_range){(double)(words.min - word->zero) * word->scale,
                                  (double)(words.max - word->zero) * word->scale};
}

struct bm_real_range bm_word_range(const struct bm_word *word)
{
    return values_of((struct bm_interval){bm_word_min(word), bm_word_max(word)}, word);
}

struct bm_real_range bm_range_of(const struct bm_node *n)
{
    if (n->type.word.bits)
        return values_of(bm_word_interval(n), &n->type.word);
    struct bm_real_range range = {INFINITY, -INFINITY};
    for (int64_t i = 0, count = bm_type_count(&n->type); i < count; i++) {
        double value = bm_load_real(n->data, n->type.dtype, i);
        range = (struct bm_real_range){MIN(range.min, value), MAX(range.max, value)};
    }
    return range;
}

struct bm_word bm_word_for_range(struct bm_real_range range, int bits, double unit)
{
    struct bm_word word = {.bits = bits, .is_signed = range.min < 0};
    double largest = fmax(-range.min, range.max);
    double scale = fmax((largest > 0 ? largest : 1) / (double)bm_word_max(&word), smallest_scale);
    word.scale = (float)(unit > 0 ? unit * exp2(ceil(log2(scale / unit) - 1e-6)) : scale);
    return word;
}

bool bm_word_for_bytes(const struct bm_preprocess *preprocess, struct bm_word *word)
{
    for (int c = 1; c < preprocess->channels; c++)
        if (preprocess->mean[c] != preprocess->mean[0] || preprocess->std[c] != preprocess->std[0])
            return false;
    double zero = (double)preprocess->mean[0] / preprocess->scale;
    *word = (struct bm_word){8, false, preprocess->scale / preprocess->std[0], rounded(zero)};
    return word->scale > 0 && word->zero >= 0 && word->zero <= UINT8_MAX &&
           fabs(zero - (double)word->zero) < 1e-3;
}

struct bm_result bm_result_for(struct bm_word word, struct bm_real_range clip)
{
    struct bm_result result = {.word = word, .min = INT64_MIN, .max = INT64_MAX};
    int64_t min = word.zero + rounded(clip.min / word.scale);
    int64_t max = word.zero + rounded(clip.max / word.scale);
    if (min >= bm_word_min(&word))
        result.min = MIN(min, bm_word_max(&word));
    if (max <= bm_word_max(&word))
        result.max = MAX(max, bm_word_min(&word));
    return result;
}

struct bm_result bm_saturating(struct bm_word word)
{
    return (struct bm_result){word, bm_word_min(&word), bm_word_max(&word), false};
}

struct bm_float_layer bm_float_layer_of(const struct bm_node *fconv)
{
    return (struct bm_float_layer){*(const struct bm_conv *)fconv->attrs, fconv->in[1]->type,
                                   fconv->in[1]->data, fconv->in[2]->data, NULL};
}

static int64_t filters_of(const struct bm_float_layer *layer)
{
    return layer->weight_type.dim[layer->weight_type.rank - 1];
}

/* The largest magnitude among every `stride`th weight from `first`. */
static double largest_weight(const struct bm_float_layer *layer, int64_t first, int64_t stride)
{
    double largest = 0;
    for (int64_t i = first, count = bm_type_count(&layer->weight_type); i < count; i += stride)
        largest = fmax(largest, fabsf(layer->weight[i]));
    return largest;
}

double bm_finest_scale(const struct bm_float_layer *layer, const struct bm_word *x, int weight_bits)
{
    return largest_weight(layer, 0, 1) * x->scale / (exp2(weight_bits - 1) - 1);
}

/* The largest shift that keeps `value`, scaled up by it, within `limit`. */
static int shift_within(double value, double limit)
{
    return value > 0 ? (int)CLAMP(floor(log2(limit / value) + 1e-6), 0, MAX_SHIFT) : MAX_SHIFT;
}

/* How many of `shift` bits can go, because they are 0 in every value that `ored` combines. */
static int spare_bits(int64_t ored, int shift)
{
    int spare = 0;
    while (spare < shift && !((uint64_t)ored >> spare & 1))
        spare++;
    return spare;
}

/* Rounds `count` weights that lie `stride` apart. Neighbouring pixels are alike, so the errors of
 * one channel's taps add up: those nearest to a half go the other way until the sum is within a
 * half, unless the weights are all of one size. Returns what the sum then lacks. */
static double round_taps(const float *from, int64_t *to, int64_t count, int64_t stride, double gain)
{
    enum { MAX_TURNS = 8 };
    double lack = 0;
    bool is_even = true;
    for (int64_t i = 0; i < count * stride; i += stride) {
        to[i] = rounded(from[i] * gain);
        lack += from[i] * gain - (double)to[i];
        is_even &= fabsf(from[i]) == fabsf(from[0]);
    }
    for (int turn = 0; turn < MAX_TURNS && !is_even && fabs(lack) > 0.5; turn++) {
        int way = lack > 0 ? 1 : -1;
        int64_t nearest = -1;
        double largest = 0.25;
        for (int64_t i = 0; i < count * stride; i += stride) {
            double error = way * (from[i] * gain - (double)to[i]);
            nearest = error > largest ? i : nearest;
            largest = MAX(largest, error);
        }
        if (nearest < 0)
            break;
        to[nearest] += way;
        lack -= way;
    }
    return lack;
}

/* Fills filter f's weights and bias, in steps of the result, and returns its shift. */
static int quantise_filter(const struct bm_float_layer *layer, int64_t f, double x_scale,
                           double result_scale, int weight_bits, int64_t *weight, int64_t *bias)
{
    int64_t filters = filters_of(layer);
    int64_t count = bm_type_count(&layer->weight_type);
    double gain = x_scale / result_scale;
    double offset = layer->bias[f] / result_scale;
    double largest = largest_weight(layer, f, filters) * gain;
    int shift = shift_within(largest, exp2(weight_bits - 1) - 1);
    shift = largest > 0 ? MIN(shift, shift_within(fabs(offset), 0x1p56)) : 0;

    int64_t depth = layer->weight_type.dim[layer->weight_type.rank - 2];
    int64_t first_channel = f / (filters / layer->conv.groups) * depth;
    offset = ldexp(offset, shift);
    for (int64_t c = 0, at = f; c < depth; c++, at += filters) {
        double lack = round_taps(layer->weight + at, weight + at, count / (depth * filters),
                                 depth * filters, ldexp(gain, shift));
        if (layer->input_means)
            offset += lack * layer->input_means[first_channel + c] / x_scale;
    }
    int64_t ored = bias[f] = rounded(offset);
    for (int64_t i = f; i < count; i += filters)
        ored |= weight[i];
    int spare = spare_bits(ored, shift);
    for (int64_t i = f; i < count; i += filters)
        weight[i] /= INT64_C(1) << spare;
    bias[f] /= INT64_C(1) << spare;
    return shift - spare;
}

static struct bm_node *narrowest_const(struct bm_graph *g, struct bm_type type,
                                       const int64_t *values)
{
    int64_t count = bm_type_count(&type);
    int64_t largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = MAX(largest, ABS(values[i]));
    if (largest > INT32_MAX) {
        BM_FAIL(g, "its result is too fine for weights of 32 bits");
        return NULL;
    }
    type.dtype = largest <= INT8_MAX ? BM_I8 : largest <= INT16_MAX ? BM_I16 : BM_I32;
    void *data = bm_alloc(g->ctx, bm_type_bytes(&type), 1);
    for (int64_t i = 0; i < count; i++)
        bm_store_real(data, type.dtype, i, (double)values[i]);
    return bm_const(g, type, data);
}

struct bm_node *bm_quantise_layer(struct bm_graph *g, struct bm_node *x,
                                  const struct bm_float_layer *layer,
                                  const struct bm_result *result, int weight_bits)
{
    if (!x)
        return NULL;
    int64_t filters = filters_of(layer);
    int64_t *weight = BM_NEW(g->ctx, int64_t, (size_t)bm_type_count(&layer->weight_type));
    int64_t *bias = BM_NEW(g->ctx, int64_t, (size_t)filters);
    int8_t *shift = BM_NEW(g->ctx, int8_t, (size_t)filters);
    for (int64_t f = 0; f < filters; f++)
        shift[f] = (int8_t)quantise_filter(layer, f, x->type.word.scale, result->word.scale,
                                           weight_bits, weight, bias);

    struct bm_node *in[BM_QCONV_INPUTS] = {x};
    in[BM_QCONV_WEIGHT] = narrowest_const(g, layer->weight_type, weight);
    in[BM_QCONV_BIAS] = bm_const(g, BM_TYPE(BM_I64, filters), bias);
    in[BM_QCONV_MULTIPLIER] = bm_const_fill(g, BM_TYPE(BM_I32, filters), 1);
    in[BM_QCONV_SHIFT] = bm_const(g, BM_TYPE(BM_I8, filters), shift);
    struct bm_integer_conv attrs = {layer->conv, *result};
    return bm_add(g, &bm_op_qconv, &attrs, BM_QCONV_INPUTS, in);
}

struct bm_node *bm_quantise_sum(struct bm_graph *g, int count, struct bm_node *const *x,
                                const double *gain, const struct bm_result *result)
{
    assert(count <= 2);
    double ratio[2] = {0};
    for (int i = 0; i < count; i++) {
        if (!x[i])
            return NULL;
        ratio[i] = gain[i] * x[i]->type.word.scale / result->word.scale;
    }
    /* Past this, every word but the zero point saturates alike. */
    double steepest = exp2((double)result->word.bits + 1);
    if (count == 1)
        ratio[0] = CLAMP(ratio[0], -steepest, steepest);
    /* Each multiplier wants its own precision, unless its term would not show it. */
    double limit = exp2((double)CLAMP(result->word.bits, MULTIPLIER_BITS, 24));
    int shift = 0;
    int most = MAX_SHIFT;
    for (int i = 0; i < count; i++) {
        int bits = (int)x[i]->type.word.bits;
        shift = MAX(shift, MIN(shift_within(fabs(ratio[i]), limit), bits + MULTIPLIER_BITS));
        most = MIN(most, shift_within(fabs(ratio[i]), exp2(TERM_BITS - bits)));
    }
    shift = MIN(shift, most);
    int64_t multiplier[2] = {rounded(ldexp(ratio[0], shift)), rounded(ldexp(ratio[1], shift))};
    int spare = spare_bits(multiplier[0] | multiplier[1], shift);
    for (int i = 0; i < count; i++)
        multiplier[i] /= INT64_C(1) << spare;
    struct bm_rescale attrs = {*result, {count, multiplier}, shift - spare};
    return bm_add(g, &bm_op_rescale, &attrs, count, x);
}

/* Entry i is for logits i steps of `width` words below the maximum. The maximum itself always reads
 * entry 0; the others stand for the middle of their step. */
static struct bm_node *exp_table(struct bm_graph *g, const struct bm_word *x, double width)
{
    double until_zero = ceil(log(2.0 * UINT16_MAX) / (x->scale * width));
    int64_t length = (int64_t)fmin(until_zero, exp2((double)x->bits) / width) + 1;
    uint16_t *table = BM_NEW(g->ctx, uint16_t, (size_t)length);
    table[0] = UINT16_MAX;
    for (int64_t i = 1; i < length; i++)
        table[i] = (uint16_t)lrint(UINT16_MAX * exp(-(((double)i + 0.5) * width - 0.5) * x->scale));
    return bm_const(g, BM_TYPE(BM_U16, length), table);
}

/* The sums of `count` entries at which the logarithm, in steps of `step`, rounds up once more. */
static struct bm_node *log_steps(struct bm_graph *g, int64_t count, double step)
{
    int64_t length = (int64_t)(log((double)count) / step) + 1;
    uint32_t *steps = BM_NEW(g->ctx, uint32_t, (size_t)length);
    for (int64_t i = 0; i < length; i++)
        steps[i] = (uint32_t)fmin(ceil(UINT16_MAX * exp(((double)i + 0.5) * step)), UINT32_MAX);
    return bm_const(g, BM_TYPE(BM_U32, length), steps);
}

struct bm_node *bm_quantise_softmax(struct bm_graph *g, struct bm_node *x, bool is_log, double step)
{
    if (!x)
        return NULL;
    const struct bm_word *word = &x->type.word;
    int shift = MIN(shift_within(word->scale, step), MAX_SOFTMAX_SHIFT);
    struct bm_node *table = exp_table(g, word, exp2(shift));
    if (!is_log)
        return BM_ADD(g, &bm_op_qsoftmax, (&(struct bm_qsoftmax){SOFTMAX_BITS, shift}), x, table);

    int64_t count = x->type.dim[x->type.rank - 1];
    double depth = exp2((double)word->bits) + log((double)count) / word->scale;
    struct bm_qsoftmax attrs = {(int64_t)ceil(log2(depth)) + 1, shift};
    if (depth > 0x1p31) {
        BM_FAIL(g, "this has no integer form: its results would need more than 32 bits");
        return NULL;
    }
    return BM_ADD(g, &bm_op_qlogsoftmax, &attrs, x, table,
                  log_steps(g, count, ldexp(word->scale, shift)));
}
