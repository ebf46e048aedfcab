/* Finding the integers in quantised arithmetic that was written with floats.
 *
 * By now a layer's weights are floats again: constant folding has dequantized them, and other
 * passes may have transposed them or folded a batch norm in. But each filter's still lie on a grid,
 * and that is all that a qconv needs. */
#include "passes/integer_form.h"

#include "ops/integer/result.h"
#include "ops/math/math.h"
#include "ops/move/move.h"

enum {
    MULTIPLIER_BITS = 24,     /* all that a float scale has */
    SUM_MULTIPLIER_BITS = 21, /* so that two bytes' products add up in 32 bits */
    FEWEST_MULTIPLIER_BITS = 16,
    FEW_LEVELS = 16, /* in a result this coarse, no threshold may move at all */
    MAX_MEAN_WEIGHTS = 1 << 22,
};

static const double float_error = 1e-6;   /* relative: a few roundings */
static const double fold_error = 0x1p-22; /* relative: of one float over another */
static const double step_error = 0x1p-8;  /* in steps of a result that is not coarse */

/* One filter computes (SUM (x - x.zero) * round(weight / step) + bias) * step * x.scale. */
struct filter {
    double step, bias;
    double largest; /* of its integer weights, in size */
    double reach;   /* a bound on the size of the SUM */
    int64_t gain;   /* makes the grid finer, so that the bias lies on it too */
};

struct layer {
    struct bm_conv conv;
    struct bm_node *x; /* words */
    struct bm_type weight_type;
    const float *weight, *bias;
    int64_t fan_in, n_filters;
    struct filter *filters;
    int64_t *whole_bias;
    int32_t *multiplier;
    int8_t *shift;
};

static double largest_centred(const struct bm_node *words)
{
    struct bm_interval range = bm_centred_range(&words->type.word);
    return (double)MAX(range.max, -range.min);
}

static bool nearly_whole(double value)
{
    return fabs(value - rint(value)) <= float_error * fabs(value);
}

/* The coarsest grid that holds a filter's weights in 16 bits, or 0. Their smallest is some whole
 * number of steps. */
static double find_step(const float *weight, int64_t count, int64_t stride, double smallest,
                        double largest)
{
    int64_t at = 0; /* stays on the weight that refuted the last guess */
    for (int steps = 1; largest / smallest * steps < INT16_MAX + 0.5; steps++) {
        int64_t passed = 0;
        for (; passed < count && nearly_whole(weight[at * stride] / smallest * steps); passed++)
            at = at + 1 < count ? at + 1 : 0;
        if (passed == count)
            return largest / rint(largest / smallest * steps);
    }
    return 0;
}

static bool find_grid(const struct layer *l, int64_t f, double step_if_empty)
{
    double smallest = INFINITY;
    double largest = 0;
    double total = 0;
    for (int64_t i = 0; i < l->fan_in; i++) {
        double size = fabsf(l->weight[i * l->n_filters + f]);
        smallest = size > 0 ? fmin(smallest, size) : smallest;
        largest = fmax(largest, size);
        total += size;
    }
    double bias = l->bias ? l->bias[f] : 0;
    if (!isfinite(total + bias))
        return false;
    double step = largest > 0 ? find_step(l->weight + f, l->fan_in, l->n_filters, smallest, largest)
                              : step_if_empty;
    /* A folded batch norm must not move a sum that was just 0. */
    bias /= step * l->x->type.word.scale;
    if (fabs(bias - rint(bias)) <= fold_error * fabs(bias))
        bias = rint(bias);
    if (step > 0)
        l->filters[f] = (struct filter){step, bias, fmax(rint(largest / step), 1),
                                        (total / step + 1) * largest_centred(l->x), .gain = 1};
    return step > 0;
}

static bool describe_mean(struct bm_graph *g, const struct bm_window *window, int64_t channels,
                          struct layer *l)
{
    double taps = 1;
    l->conv = (struct bm_conv){*window, channels};
    for (int i = 0; i < window->kernel.n; i++) {
        l->weight_type.dim[l->weight_type.rank++] = window->kernel.v[i];
        taps *= (double)window->kernel.v[i];
    }
    l->weight_type.dim[l->weight_type.rank++] = 1;
    l->weight_type.dim[l->weight_type.rank++] = channels;
    if (taps * (double)channels > MAX_MEAN_WEIGHTS)
        return false;
    float *weight = BM_NEW(g->ctx, float, (size_t)bm_type_count(&l->weight_type));
    for (int64_t i = 0; i < bm_type_count(&l->weight_type); i++)
        weight[i] = (float)(1 / taps);
    l->weight = weight;
    return true;
}

/* A mean over spatial axes is a pool whose window covers them. */
static bool describe_reduction(struct bm_graph *g, const struct bm_node *n, struct layer *l)
{
    static const int64_t ones[BM_MAX_SPATIAL] = {1, 1, 1};
    static const int64_t zeros[BM_MAX_SPATIAL] = {0};
    const struct bm_type *from = &l->x->type;
    int axes = from->rank - 2;
    if (axes < 1 || axes > BM_MAX_SPATIAL || n->type.dim[0] != from->dim[0] ||
        bm_last_dim(n) != bm_last_dim(l->x))
        return false;
    int64_t *kernel = BM_NEW(g->ctx, int64_t, BM_MAX_SPATIAL);
    for (int i = 0; i < axes; i++)
        kernel[i] = from->dim[i + 1] / n->type.dim[i + 1];
    struct bm_window window = {
        {axes, kernel}, {axes, ones}, {axes, ones}, {axes, zeros}, {axes, zeros}};
    return describe_mean(g, &window, bm_last_dim(n), l);
}

static bool describe_weights(struct bm_graph *g, const struct bm_node *n, struct layer *l)
{
    if (n->op == &bm_op_pool_mean)
        return describe_mean(g, n->attrs, bm_last_dim(n), l);
    if (n->op == &bm_op_reduce_mean)
        return describe_reduction(g, n, l);
    if (n->op != &bm_op_fconv)
        return false;
    l->conv = *(const struct bm_conv *)n->attrs;
    l->weight_type = n->in[1]->type;
    l->weight = n->in[1]->data;
    l->bias = n->in[2]->data;
    return l->weight && l->bias;
}

/* `unit` is a step of the result, which a filter with no weights must resolve. */
static bool describe(struct bm_graph *g, const struct bm_node *n, double unit, struct layer *l)
{
    if (n->n_in == 0 || n->in[0]->op != &bm_op_dequantize || bm_type_count(&n->type) == 0 ||
        bm_type_count(&n->in[0]->type) == 0)
        return false;
    *l = (struct layer){.x = n->in[0]->in[0]};
    if (!describe_weights(g, n, l))
        return false;
    l->n_filters = bm_last_dim(n);
    l->fan_in = bm_type_count(&l->weight_type) / l->n_filters;
    l->filters = BM_NEW(g->ctx, struct filter, (size_t)l->n_filters);
    l->whole_bias = BM_NEW(g->ctx, int64_t, (size_t)l->n_filters);
    l->multiplier = BM_NEW(g->ctx, int32_t, (size_t)l->n_filters);
    l->shift = BM_NEW(g->ctx, int8_t, (size_t)l->n_filters);
    for (int64_t f = 0; f < l->n_filters; f++)
        if (!find_grid(l, f, ldexp(unit, -12) / l->x->type.word.scale))
            return false;
    return true;
}

static struct bm_node *add_qconv(struct bm_graph *g, const struct layer *l,
                                 const struct bm_result *result)
{
    struct bm_type type = l->weight_type;
    int64_t count = bm_type_count(&type);
    g_autofree double *whole = g_new(double, (size_t)count);
    type.dtype = BM_I8;
    for (int64_t i = 0; i < count; i++) {
        const struct filter *filter = &l->filters[i % l->n_filters];
        whole[i] = rint(l->weight[i] / filter->step) * (double)filter->gain;
        if (whole[i] < INT8_MIN || whole[i] > INT8_MAX)
            type.dtype = BM_I16;
    }
    void *weight = bm_alloc(g->ctx, bm_type_bytes(&type), 1);
    for (int64_t i = 0; i < count; i++)
        bm_store_int(weight, type.dtype, i, (int64_t)whole[i]);

    struct bm_node *in[BM_QCONV_INPUTS] = {l->x};
    in[BM_QCONV_WEIGHT] = bm_const(g, type, weight);
    in[BM_QCONV_BIAS] = bm_const(g, BM_TYPE(BM_I64, l->n_filters), l->whole_bias);
    in[BM_QCONV_MULTIPLIER] = bm_const(g, BM_TYPE(BM_I32, l->n_filters), l->multiplier);
    in[BM_QCONV_SHIFT] = bm_const(g, BM_TYPE(BM_I8, l->n_filters), l->shift);
    return bm_add(g, &bm_op_qconv, &(struct bm_integer_conv){l->conv, *result}, BM_QCONV_INPUTS,
                  in);
}

/* Writes each ratio as multiplier / 2^shift, with at most `bits` in the largest, and no factor of
 * two to spare. Returns the shift, which is negative if a ratio needs more bits than that. */
static int as_fractions(const double *ratio, int count, int bits, int64_t *multiplier)
{
    int shift = BM_MAX_SHIFT;
    for (int i = 0; i < count; i++)
        if (ratio[i] != 0)
            shift = MIN(shift, bits - 1 - ilogb(ratio[i]));
    int64_t all = 0;
    for (int i = 0; i < count; i++)
        all |= multiplier[i] = llrint(ldexp(ratio[i], shift));
    for (; shift > 0 && all % 2 == 0; shift--, all /= 2)
        for (int i = 0; i < count; i++)
            multiplier[i] /= 2;
    return shift;
}

/* Whether filter f's integers give the words that real arithmetic does, for every sum. Both rise
 * with the sum, so it is enough that they agree round each threshold. */
static bool keeps_thresholds(const struct layer *l, int64_t f, double ratio,
                             const struct bm_result *result)
{
    const struct filter *filter = &l->filters[f];
    struct bm_result_params p = bm_result_params(result);
    for (int64_t level = p.min - p.zero; level < p.max - p.zero; level++) {
        double threshold = floor(((double)level + 0.5) / ratio - filter->bias);
        for (int side = -1; side <= 1; side++) {
            double sum = CLAMP(threshold + side, -floor(filter->reach), floor(filter->reach));
            double real = rint((sum + filter->bias) * ratio) + (double)p.zero;
            int64_t scaled = ((int64_t)sum * filter->gain + l->whole_bias[f]) * l->multiplier[f];
            if (CLAMP(real, (double)p.min, (double)p.max) !=
                (double)bm_sum_to_word(&p, scaled, l->shift[f], NULL))
                return false;
        }
    }
    return true;
}

/* Sets filter f's bias, multiplier and shift for its gain. False if they are not faithful. */
static bool try_gain(const struct layer *l, int64_t f, const struct bm_result *result)
{
    const struct filter *filter = &l->filters[f];
    struct bm_result_params p = bm_result_params(result);
    double gain = (double)filter->gain;
    double bias = filter->bias * gain;
    double ratio = filter->step * l->x->type.word.scale / result->word.scale;
    /* Once a sum of 1 saturates the result, a greater ratio changes nothing. */
    double fine_ratio = fmin(ratio / gain, (double)MAX(MAX(p.max - p.zero, p.zero - p.min), 1));
    int bits = MIN(MULTIPLIER_BITS, 60 - ilogb(filter->reach * gain + fabs(bias) + 1));
    if (bits < FEWEST_MULTIPLIER_BITS)
        return false;
    int64_t multiplier = 0;
    int shift = as_fractions(&fine_ratio, 1, bits, &multiplier);
    if (shift < 0)
        return false;
    l->multiplier[f] = (int32_t)multiplier;
    l->shift[f] = (int8_t)shift;
    l->whole_bias[f] = llrint(bias);
    if (p.max - p.min >= FEW_LEVELS)
        return nearly_whole(bias) || fabs(bias - rint(bias)) * ratio / gain <= step_error;
    if (keeps_thresholds(l, f, ratio, result))
        return true;
    l->whole_bias[f] += bias > rint(bias) ? 1 : -1;
    return keeps_thresholds(l, f, ratio, result);
}

struct bm_node *bm_layer_in_words(struct bm_graph *g, const struct bm_node *n,
                                  const struct bm_result *result)
{
    struct layer l;
    if (!describe(g, n, result->word.scale, &l))
        return NULL;
    for (int64_t f = 0; f < l.n_filters; f++) {
        struct filter *filter = &l.filters[f];
        while (!try_gain(&l, f, result)) {
            filter->gain += filter->gain < INT8_MAX ? 1 : filter->gain / 8;
            if (filter->largest * (double)filter->gain > INT16_MAX)
                return NULL;
        }
    }
    struct bm_result even = *result;
    even.ties_to_even = true;
    return add_qconv(g, &l, &even);
}

struct bm_node *bm_layer_through_words(struct bm_graph *g, const struct bm_node *n)
{
    struct layer l;
    if (n->op != &bm_op_fconv || !describe(g, n, 1, &l))
        return NULL;
    float *scale = BM_NEW(g->ctx, float, (size_t)l.n_filters);
    gulong reach = 0;
    bool has_bias = false;
    for (int64_t f = 0; f < l.n_filters; f++) {
        if (l.filters[f].reach > INT32_MAX)
            return NULL;
        reach = MAX(reach, (gulong)l.filters[f].reach);
        has_bias |= l.bias[f] != 0;
        l.multiplier[f] = 1;
        scale[f] = (float)(l.filters[f].step * l.x->type.word.scale);
    }
    struct bm_result sums = {
        .word = {.bits = g_bit_storage(reach) + 1, .is_signed = true, .scale = 1},
        .min = INT64_MIN,
        .max = INT64_MAX};
    struct bm_node *y = BM_ADD(g, &bm_op_dequantize, NULL, add_qconv(g, &l, &sums));
    y = bm_binary(g, &bm_op_mul, y, bm_const(g, BM_TYPE(BM_F32, l.n_filters), scale));
    return has_bias ? bm_binary(g, &bm_op_add, y, n->in[2]) : y;
}

/* A constant term is held in words with this many bits below a step of the result. */
enum { CONSTANT_FRACTION_BITS = 12, CONSTANT_HEADROOM_BITS = 8 };

static bool fits_constant_words(const struct bm_node *n, const struct bm_word *word)
{
    const float *values = n->data;
    for (int64_t i = 0, count = bm_type_count(&n->type); i < count; i++)
        if (!(fabsf(values[i]) < ldexpf(word->scale, (int)word->bits - 2)))
            return false;
    return isnormal(word->scale);
}

struct bm_node *bm_sum_in_words(struct bm_graph *g, struct bm_node *n,
                                const struct bm_result *result)
{
    int count = n->op == &bm_op_add || n->op == &bm_op_sub ? 2 : 1;
    struct bm_node *const *terms = count == 2 ? n->in : &n;
    int64_t bits = MIN(result->word.bits + CONSTANT_HEADROOM_BITS + CONSTANT_FRACTION_BITS, 32);
    struct bm_result constant = {
        .word = {bits, true, ldexpf(result->word.scale, -CONSTANT_FRACTION_BITS), 0},
        .min = INT64_MIN,
        .max = INT64_MAX,
    };
    double ratio[2] = {0};
    for (int i = 0; i < count; i++) {
        if (terms[i]->data ? !fits_constant_words(terms[i], &constant.word)
                           : terms[i]->op != &bm_op_dequantize)
            return NULL;
        double scale = terms[i]->data ? constant.word.scale : terms[i]->in[0]->type.word.scale;
        ratio[i] = (i == 1 && n->op == &bm_op_sub ? -scale : scale) / result->word.scale;
    }
    int64_t multiplier[2] = {0};
    int shift = as_fractions(
        ratio, count, result->word.bits <= 8 ? SUM_MULTIPLIER_BITS : MULTIPLIER_BITS, multiplier);
    for (int i = 0; i < count; i++) {
        double error = fabs(ldexp((double)multiplier[i], -shift) - ratio[i]);
        double reach = terms[i]->data ? ldexp(1, (int)bits) : largest_centred(terms[i]->in[0]);
        if (shift < 0 || (error > float_error * fabs(ratio[i]) && error * reach > step_error))
            return NULL;
    }
    struct bm_node *in[2] = {0};
    for (int i = 0; i < count; i++)
        in[i] = terms[i]->data ? BM_ADD(g, &bm_op_quantize, &constant, terms[i]) : terms[i]->in[0];
    struct bm_rescale sum = {*result, {count, multiplier}, shift};
    sum.result.ties_to_even = shift > 0;
    return bm_add(g, &bm_op_rescale, &sum, count, in);
}
