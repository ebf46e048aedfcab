/* Makes the binary layers of an imported model read single bits.
 *
 *     sign(x)                  -> dequantize(quantize(x)), on the finest grid, beside a binary
 * layer qconv(2 * step - 1, w)   -> qconv(step, 2 * w), with the rest in the bias quantize(2 * x -
 * 1)      -> quantize(x), with a scale that puts its boundary at the same float
 *
 * The first is a pass of its own, before integer_layers. All are exact, but that a float below
 * 2^-126 in size may count as 0. Signs that can be 0, or that a layer pads with 0, stay 2-bit
 * words. */
#include <float.h>

#include "ops/integer/binary.h"
#include "ops/integer/result.h"
#include "ops/math/math.h"
#include "ops/move/move.h"
#include "passes/passes.h"
#include "passes/thresholds.h"

/* Sign nodes. */

static bool has_binary_weights(const struct bm_node *n)
{
    const float *weight = n->op == &bm_op_fconv ? n->in[1]->data : NULL;
    if (!weight || bm_fan_in(n) < 2)
        return false;
    for (int64_t i = 0, count = bm_type_count(&n->in[1]->type); i < count; i++)
        if (fabsf(weight[i]) != fabsf(weight[i % bm_last_dim(n)]))
            return false;
    return true;
}

static struct bm_node *sign_in_words(struct bm_graph *g, const struct bm_node *sign)
{
    static const struct bm_result finest = {.word = {2, true, FLT_MIN, 0}, .min = -1, .max = 1};
    static const struct bm_word word = {.bits = 2, .is_signed = true, .scale = 1};
    g->loc = sign->loc;
    struct bm_node *q = BM_ADD(g, &bm_op_quantize, &finest, sign->in[0]);
    return BM_ADD(g, &bm_op_dequantize, NULL, BM_ADD(g, &bm_op_words, &word, q));
}

static bool is_float_sign(const struct bm_node *n)
{
    return n->op == &bm_op_sign && n->type.dtype == BM_F32;
}

static bool sign_words(struct bm_graph *g)
{
    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
    BM_FOR_NODES (n, g) {
        struct bm_run run;
        struct bm_node *x = n->n_in ? bm_run_back(&run, n->in[0], bm_passes_values) : n;
        if (is_float_sign(x) && has_binary_weights(n))
            g_hash_table_add(chosen, x);
        if (is_float_sign(n) && has_binary_weights(x))
            g_hash_table_add(chosen, n);
    }
    BM_VISIT_NODES (n, g)
        if (g_hash_table_contains(chosen, n) && !bm_rewrite(g, n, sign_in_words(g, n)))
            return false;
    return true;
}

const struct bm_pass bm_pass_sign_words = {
    .name = "sign_words",
    .doc = "Gives the signs that binary layers read and give a format, so that they run in words.",
    .run = sign_words,
};

/* Layers. */

/* Whether a layer gives the sign of a sum that is never 0. */
static bool skips_zero(const struct bm_node *n)
{
    const struct bm_result *result = bm_result_of(n);
    if ((!bm_is_binary(n) && bm_fan_in(n) != 1) || result->min != -1 || result->max != 1 ||
        result->word.zero != 0 || !bm_never_overflows(bm_result_of(n)))
        return false;
    for (int64_t f = 0; f < bm_last_dim(n); f++) {
        int64_t bias = bm_load_int(n->in[BM_QCONV_BIAS]->data, BM_I64, f);
        int64_t size = bm_filter_size(n, f);
        if ((size ? bias % size : bias) == 0 ||
            bm_load_int(n->in[BM_QCONV_MULTIPLIER]->data, BM_I32, f) < 1 ||
            bm_load_int(n->in[BM_QCONV_SHIFT]->data, BM_I8, f) != 0)
            return false;
    }
    return true;
}

/* If n has only two words, which rise with one bit: those words. */
static bool has_two_words(const struct bm_node *n, struct bm_interval *words)
{
    *words = (struct bm_interval){-1, 1};
    if (n->op == &bm_op_qconv)
        return n->uses == 1 && skips_zero(n);
    if (n->op != &bm_op_rescale || n->n_in != 1 || n->in[0]->type.word.bits != 1 ||
        !bm_never_overflows(bm_result_of(n)))
        return false;
    const struct bm_rescale *a = n->attrs;
    struct bm_interval bit = bm_centred_range(&n->in[0]->type.word);
    words->min = bm_result_word(&a->result, bit.min * a->multiplier.v[0], (int)a->shift, NULL);
    words->max = bm_result_word(&a->result, bit.max * a->multiplier.v[0], (int)a->shift, NULL);
    return words->min < words->max;
}

/* And that bit. */
static struct bm_node *bit_behind(struct bm_graph *g, const struct bm_node *n)
{
    if (n->op == &bm_op_qconv) {
        struct bm_integer_conv attrs = *(const struct bm_integer_conv *)n->attrs;
        attrs.result = (struct bm_result){BM_STEP_WORD, 0, 1, false};
        g->loc = n->loc;
        return bm_add(g, n->op, &attrs, n->n_in, n->in);
    }
    struct bm_node *bit = n->in[0];
    g->loc = bit->loc;
    bool may_move = bit->op == &bm_op_quantize && bit->uses == 1 && n->uses == 1 &&
                    bm_never_overflows(bm_result_of(bit));
    struct bm_node *early = may_move ? bm_early_threshold(g, bit) : NULL;
    return early ? early : bit;
}

/* The layer on `bit`, where its input was `words`.min for the lower bit, and .max for the higher.
 */
static struct bm_node *layer_on_bit(struct bm_graph *g, const struct bm_node *n,
                                    struct bm_node *bit, struct bm_interval words)
{
    const struct bm_node *old = n->in[BM_QCONV_WEIGHT];
    int64_t gain = words.max - words.min;
    int64_t at_zero =
        words.min - n->in[0]->type.word.zero - gain * bm_centred_range(&bit->type.word).min;
    int64_t filters = bm_last_dim(n);
    struct bm_type type = old->type;
    type.dtype = BM_I8;
    for (int64_t f = 0; f < filters; f++)
        if (bm_filter_size(n, f) * gain > INT8_MAX)
            type.dtype = BM_I32;

    void *weight = bm_alloc(g->ctx, bm_type_bytes(&type), 1);
    int64_t *bias = bm_copy(g->ctx, n->in[BM_QCONV_BIAS]->data, (size_t)filters * sizeof *bias);
    for (int64_t i = 0, count = bm_type_count(&type); i < count; i++) {
        int64_t w = bm_load_int(old->data, old->type.dtype, i);
        bm_store_int(weight, type.dtype, i, w * gain);
        bias[i % filters] += w * at_zero;
    }
    struct bm_node *in[BM_QCONV_INPUTS] = {bit, bm_const(g, type, weight),
                                           bm_const(g, BM_TYPE(BM_I64, filters), bias),
                                           n->in[BM_QCONV_MULTIPLIER], n->in[BM_QCONV_SHIFT]};
    return bm_add_like(g, n, in);
}

static bool read_bits(struct bm_graph *g, struct bm_node *n)
{
    if (n->op != &bm_op_qconv || n->in[0]->type.word.bits != 2 ||
        n->in[BM_QCONV_WEIGHT]->type.dtype == BM_I32 || bm_is_padded(n) || !bm_is_binary(n))
        return false;
    struct bm_run run;
    struct bm_interval words;
    const struct bm_node *source = bm_run_back(&run, n->in[0], bm_passes_values);
    if (!has_two_words(source, &words))
        return false;
    struct bm_node *bit = bit_behind(g, source);
    for (int i = run.count - 1; i >= 0; i--)
        if (run.node[i]->op != &bm_op_words)
            bit = bm_add_like(g, run.node[i], &bit);
    return bit && bm_rewrite(g, n, layer_on_bit(g, n, bit, words));
}

static bool simplify_signs(struct bm_graph *g, struct bm_node *n)
{
    return n->op == &bm_op_quantize ? bm_rewrite(g, n, bm_thresholds_on_words(g, n))
                                    : read_bits(g, n);
}

const struct bm_pass bm_pass_binary_layers = {
    .name = "binary_layers",
    .doc = "Lets binary layers read one bit for each sign that cannot be 0.",
    .visit = simplify_signs,
};
