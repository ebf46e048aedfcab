/* Into words and out of them: quantize, dequantize and words. */
#include "ops/integer/result.h"
#include "runtime/kernels/quantize.h"

/* Words this short, and their differences, fit the lanes of a vector. */
enum { NARROW_BITS = 29 };

static bool quantize_infer(struct bm_graph *g, struct bm_node *n)
{
    const struct bm_result *result = n->attrs;
    n->type = n->in[0]->type;
    if (n->type.dtype != BM_F32)
        return BM_FAIL(g, "the input is %s, but must be f32", bm_type_text(g->ctx, &n->type));
    return bm_infer_result(g, n, result) &&
           (isfinite(1 / result->word.scale) ||
            BM_FAIL(g, "the scale %g is too small to invert", result->word.scale));
}

static void quantize_lower(struct bm_plan *plan, const struct bm_node *n)
{
    struct bm_quantize_params p = {(int32_t)bm_type_count(&n->type), 1 / n->type.word.scale,
                                   bm_result_params(n->attrs), n->type.word.bits <= NARROW_BITS};
    BM_CALL(plan, quantize, &p, bm_ref_of(plan, n), bm_ref_of(plan, n->in[0]), plan->overflow);
}

static const struct bm_attr quantize_attrs[] = {BM_RESULT_ATTRS(struct bm_result, ), {0}};

const struct bm_op bm_op_quantize = {
    .name = "quantize",
    .doc = "Rounds floats to words of up to 32 bits.",
    .inputs = 1,
    .traits = BM_ELEMENTWISE,
    BM_ATTRS(struct bm_result, quantize_attrs),
    .defaults = &(const struct bm_result)BM_DEFAULT_RESULT,
    .infer = quantize_infer,
    .lower = quantize_lower,
    .examples =
        (const char *const[]){
            "input x: f32[3,23]; output quantize(x, bits=8, scale=0.01, zero=100, min=20)",
            "input x: f32[15]; output quantize(x, bits=20, signed=true, scale=0.00001)", NULL},
};

static bool dequantize_infer(struct bm_graph *g, struct bm_node *n)
{
    n->type = n->in[0]->type;
    n->type.dtype = BM_F32;
    n->type.word = (struct bm_word){0};
    return bm_need_words(g, n->in[0]);
}

static void dequantize_lower(struct bm_plan *plan, const struct bm_node *n)
{
    const struct bm_type *from = &n->in[0]->type;
    struct bm_dequantize_params p = {(int32_t)bm_type_count(from), from->dtype, from->word.scale,
                                     from->word.zero, from->word.bits <= NARROW_BITS};
    BM_CALL(plan, dequantize, &p, bm_ref_of(plan, n), bm_ref_of(plan, n->in[0]));
}

const struct bm_op bm_op_dequantize = {
    .name = "dequantize",
    .doc = "Gives the floats that words stand for.",
    .inputs = 1,
    .traits = BM_ELEMENTWISE,
    .infer = dequantize_infer,
    .lower = dequantize_lower,
    .examples = (const char *const[]){"input x: f32[2,17]; output dequantize(quantize(x, bits=6, "
                                      "signed=true, scale=0.0625, zero=-3))",
                                      NULL},
};

static bool words_infer(struct bm_graph *g, struct bm_node *n)
{
    const struct bm_word *word = n->attrs;
    const struct bm_type *from = &n->in[0]->type;
    n->type = *from;
    n->type.word = word->bits ? *word : (struct bm_word){0};
    if (!word->bits)
        return bm_need_words(g, n->in[0]);
    if (!bm_check_word(g, word))
        return false;
    int64_t bits = from->word.bits ? from->word.bits : 8 * (int64_t)bm_dtype_size(from->dtype);
    return (bm_word_dtype(word) == from->dtype && word->bits >= bits) ||
           BM_FAIL(g, "the format must hold all values of %s, in the same element type",
                   bm_type_text(g->ctx, from));
}

static void words_lower(struct bm_plan *plan, const struct bm_node *n)
{
    bm_ref_alias(plan, n, bm_ref_of(plan, n->in[0]));
}

static const struct bm_attr words_attrs[] = {BM_WORD_ATTRS(struct bm_word, ), {0}};

const struct bm_op bm_op_words = {
    .name = "words",
    .doc = "Gives integers a number format, or with bits=0 takes it away.",
    .inputs = 1,
    .traits = BM_ELEMENTWISE,
    BM_ATTRS(struct bm_word, words_attrs),
    .defaults = &(const struct bm_word){.scale = 1},
    .infer = words_infer,
    .lower = words_lower,
    .examples =
        (const char *const[]){
            "input x: u8[2,5]; output dequantize(words(x, bits=8, scale=0.5, zero=7))", NULL},
};
