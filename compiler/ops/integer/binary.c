/* Binary layers: knowing them, building them, and the packed form of their weights. */
#include "ops/integer/binary.h"

#include <float.h>

#include "ops/integer/vector.h"
#include "runtime/kernels/signs.h"

enum { LOGIT_BITS = 16, SCALES_TRIED = 4 };

int64_t bm_filter_size(const struct bm_node *layer, int64_t f)
{
    const struct bm_node *weight = layer->in[BM_QCONV_WEIGHT];
    return llabs(bm_load_int(weight->data, weight->type.dtype, f));
}

bool bm_is_binary(const struct bm_node *n)
{
    if (n->op != &bm_op_qconv || bm_fan_in(n) < 2)
        return false;
    const struct bm_node *weight = n->in[BM_QCONV_WEIGHT];
    int64_t filters = bm_last_dim(n);
    bool any_negative = false;
    for (int64_t row = 0, count = bm_type_count(&weight->type); row < count; row += filters) {
        for (int64_t f = 0; f < filters; f++) {
            int64_t w = bm_load_int(weight->data, weight->type.dtype, row + f);
            if (llabs(w) != bm_filter_size(n, f))
                return false;
            any_negative |= w < 0;
        }
    }
    return any_negative;
}

bool bm_weight_bit(const struct bm_node *layer, int64_t input, int64_t f)
{
    const struct bm_node *weight = layer->in[BM_QCONV_WEIGHT];
    return bm_load_int(weight->data, weight->type.dtype, input * bm_last_dim(layer) + f) >= 0;
}

int64_t bm_positive_weights(const struct bm_node *layer, int64_t f)
{
    int64_t count = 0;
    for (int64_t i = 0, fan_in = bm_fan_in(layer); i < fan_in; i++)
        count += bm_weight_bit(layer, i, f);
    return count;
}

/* Thresholds. */

static bool passes(const struct bm_word *word, float x)
{
    return rintf(x * (1 / word->scale)) + (float)word->zero >= 1;
}

/* Tries the scales round 2 |at| for one that passes `at` but not `below`. */
static bool find_scale(float at, float below, struct bm_word *word)
{
    *word = (struct bm_word){1, false, CLAMP(2 * fabsf(at), FLT_MIN, FLT_MAX), at <= 0};
    for (int i = 0; i < SCALES_TRIED && word->scale > FLT_MIN; i++)
        word->scale = nextafterf(word->scale, 0);
    for (int i = 0; i < 2 * SCALES_TRIED; i++) {
        if (passes(word, at) && !passes(word, below))
            return true;
        word->scale = nextafterf(word->scale, FLT_MAX);
    }
    return false;
}

bool bm_threshold_word(float at, struct bm_word *word)
{
    float below = at == 0 ? -FLT_MIN : nextafterf(at, -INFINITY);
    bool is_exact = find_scale(at, below, word);
    for (int i = 0; i < SCALES_TRIED && !find_scale(at, below, word); i++)
        below = nextafterf(below, -INFINITY);
    return is_exact;
}

struct bm_node *bm_threshold(struct bm_graph *g, struct bm_node *x, float at)
{
    struct bm_result result = {.min = 0, .max = 1};
    bm_threshold_word(at, &result.word);
    return BM_ADD(g, &bm_op_words, &BM_STEP_WORD, BM_ADD(g, &bm_op_quantize, &result, x));
}

/* Layers. */

/* Filter f's weights are the layer's signs times factor[f]. */
static struct bm_node *add_layer(struct bm_graph *g, struct bm_node *x,
                                 const struct bm_binary_layer *layer, const int8_t *factor,
                                 const int64_t *bias, int shift, struct bm_result result)
{
    const struct bm_node *source = layer->weight;
    struct bm_type type = source->type;
    int64_t filters = bm_last_dim(source);
    int64_t count = bm_type_count(&type);
    int8_t *weight = BM_NEW(g->ctx, int8_t, (size_t)count);
    for (int64_t i = 0; i < count; i++) {
        int sign = bm_load_real(source->data, type.dtype, i) >= 0 ? 1 : -1;
        weight[i] = (int8_t)(sign * factor[i % filters]);
    }
    type.dtype = BM_I8;
    type.word = (struct bm_word){0};
    struct bm_integer_conv attrs = {layer->conv, result};
    return BM_ADD(g, &bm_op_qconv, &attrs, x, bm_const(g, type, weight),
                  bm_const(g, BM_TYPE(BM_I64, filters), bias),
                  bm_const_fill(g, BM_TYPE(BM_I32, filters), 1),
                  bm_const_fill(g, BM_TYPE(BM_I8, filters), shift));
}

static bool check_layer(struct bm_graph *g, const struct bm_node *x,
                        const struct bm_binary_layer *layer)
{
    if (!x || !bm_need_words(g, x))
        return false;
    for (int64_t f = 0; f < bm_last_dim(layer->weight); f++)
        if (!isfinite(layer->gain[f]) || !isfinite(layer->offset[f]))
            return BM_FAIL(g, "the layer's batch norm is not finite");
    return true;
}

/* A bound on the size of a filter's sum, in steps of x. */
static double reach_of(const struct bm_node *x, const struct bm_binary_layer *layer)
{
    const struct bm_type *weight = &layer->weight->type;
    struct bm_interval range = bm_centred_range(&x->type.word);
    return (double)bm_type_span(weight, 0, weight->rank - 1) * (double)MAX(range.max, -range.min);
}

struct bm_node *bm_binary_steps(struct bm_graph *g, struct bm_node *x,
                                const struct bm_binary_layer *layer)
{
    if (!check_layer(g, x, layer))
        return NULL;
    size_t filters = (size_t)bm_last_dim(layer->weight);
    int8_t *factor = BM_NEW(g->ctx, int8_t, filters);
    int64_t *bias = BM_NEW(g->ctx, int64_t, filters);
    double reach = reach_of(x, layer);
    for (size_t f = 0; f < filters; f++) {
        double slope = fabs(layer->gain[f]) * x->type.word.scale;
        double offset = layer->offset[f];
        double least = slope > 0 ? ceil(-offset / slope) : offset >= 0 ? -INFINITY : INFINITY;
        factor[f] = layer->gain[f] < 0 ? -1 : 1;
        bias[f] = 1 - (int64_t)CLAMP(least, -reach, reach + 1);
    }
    return add_layer(g, x, layer, factor, bias, 0, (struct bm_result){BM_STEP_WORD, 0, 1, false});
}

struct bm_node *bm_binary_words(struct bm_graph *g, struct bm_node *x,
                                const struct bm_binary_layer *layer)
{
    if (!check_layer(g, x, layer))
        return NULL;
    size_t filters = (size_t)bm_last_dim(layer->weight);
    int8_t *factor = BM_NEW(g->ctx, int8_t, filters);
    int64_t *bias = BM_NEW(g->ctx, int64_t, filters);
    double unit = 0x1p-100; /* what 1 in a sum stands for */
    for (size_t f = 0; f < filters; f++)
        unit = fmax(unit, fmax(fabs(layer->gain[f]) * x->type.word.scale / INT8_MAX,
                               ldexp(fabs(layer->offset[f]), -30)));
    double largest = 0;
    for (size_t f = 0; f < filters; f++) {
        factor[f] = (int8_t)lrint(layer->gain[f] * x->type.word.scale / unit);
        bias[f] = llrint(layer->offset[f] / unit);
        largest = fmax(largest, reach_of(x, layer) * abs(factor[f]) + (double)llabs(bias[f]));
    }
    int shift = 0;
    while (ldexp(largest, -shift) >= INT16_MAX)
        shift++;
    struct bm_word word = {LOGIT_BITS, true, (float)ldexp(unit, shift), 0};
    return add_layer(g, x, layer, factor, bias, shift,
                     (struct bm_result){word, INT64_MIN, INT64_MAX, false});
}

/* Packed weights. */

static bool signs_infer(struct bm_graph *g, struct bm_node *n)
{
    struct bm_ints shape = ((const struct bm_signs *)n->attrs)->shape;
    if (!bm_check_between(g, "the rank", shape.n, 1, BM_MAX_RANK))
        return false;
    n->type = (struct bm_type){.dtype = BM_I8, .rank = shape.n};
    memcpy(n->type.dim, shape.v, (size_t)shape.n * sizeof *shape.v);
    return bm_type_check(g->ctx, &g->loc, &n->type) &&
           bm_need_table(g, n->in[0], "the list of bits",
                         BM_TYPE(BM_U8, bm_ceil_div(bm_type_count(&n->type), CHAR_BIT)));
}

static void signs_lower(struct bm_plan *plan, const struct bm_node *n)
{
    struct bm_signs_params p = {(int32_t)bm_type_count(&n->type)};
    BM_CALL(plan, signs, &p, bm_ref_of(plan, n), bm_ref_of(plan, n->in[0]));
}

static const struct bm_attr signs_attrs[] = {{BM_ATTR(struct bm_signs, shape), .required = true},
                                             {0}};

static const char *const signs_examples[] = {
    "input x: f32[2,9]; q = quantize(x, bits=1, min=0, max=1); p = u8[3] {157, 42, 3}\n"
    "b = i64[2] {1, 0}; m = i32[2] {1, 1}; s = i8[2] {0, 0}\n"
    "output qconv(q, signs(p, shape=[9,2]), b, m, s, bits=5, signed=true)",
    NULL,
};

const struct bm_op bm_op_signs = {
    .name = "signs",
    .doc = "Unpacks constant bits, the lowest of each byte first, to -1 and 1.",
    .inputs = 1,
    BM_ATTRS(struct bm_signs, signs_attrs),
    .infer = signs_infer,
    .lower = signs_lower,
    .examples = signs_examples,
};
