/* QONNX's Quant, BipolarQuant and Trunc. Each takes floats and gives floats that lie on a grid.
 * Where the grid is the same for a whole activation, the result is a dequantize, so that the next
 * layer can run on its words. */
#include "ops/integer/linear.h"
#include "ops/integer/result.h"
#include "ops/math/math.h"

enum { X, SCALE, ZERO, BITS };

struct quant {
    const char *rounding_mode;
    bool is_signed, narrow;
};

static const struct rounding {
    const char *name;
    const struct bm_op *op;
    bool of_size; /* it rounds |x| + offset, and keeps the sign */
    double offset;
} roundings[] = {
    {"ROUND", &bm_op_round, false, 0},
    {"HALF_EVEN", &bm_op_round, false, 0},
    {"CEIL", &bm_op_ceil, false, 0},
    {"FLOOR", &bm_op_floor, false, 0},
    {"UP", &bm_op_ceil, true, 0},
    {"DOWN", &bm_op_floor, true, 0},
    {"ROUND_TO_ZERO", &bm_op_floor, true, 0},
    {"HALF_UP", &bm_op_floor, true, 0.5},
    {"HALF_DOWN", &bm_op_ceil, true, -0.5},
};

static const struct rounding *find_rounding(struct bm_graph *g, const struct quant *a)
{
    for (size_t i = 0; i < G_N_ELEMENTS(roundings); i++)
        if (g_ascii_strcasecmp(a->rounding_mode, roundings[i].name) == 0)
            return &roundings[i];
    BM_FAIL(g,
            "rounding_mode is '%s', but must be ROUND, HALF_EVEN, CEIL, FLOOR, UP, DOWN, "
            "ROUND_TO_ZERO, HALF_UP or HALF_DOWN",
            a->rounding_mode);
    return NULL;
}

static struct bm_node *round_by(struct bm_graph *g, const struct rounding *how, struct bm_node *x)
{
    if (!how->of_size)
        return bm_unary(g, how->op, x);
    struct bm_node *size = bm_binary_scalar(g, &bm_op_add, bm_unary(g, &bm_op_abs, x), how->offset);
    return bm_binary(g, &bm_op_mul, bm_unary(g, &bm_op_sign, x), bm_unary(g, how->op, size));
}

static bool read_bits(struct bm_graph *g, const struct bm_node *n, int64_t *bits)
{
    double value = 0;
    if (!bm_need_const(g, n, "the bit width"))
        return false;
    if (!bm_is_one_number(n, &value) || !(value >= 1 && value <= 32) || value != rint(value))
        return BM_FAIL(g, "the bit width must be one whole number from 1 to 32");
    *bits = (int64_t)value;
    return true;
}

/* Sets the word's size and sign, and what it clips to. */
static bool read_range(struct bm_graph *g, const struct quant *a, const struct bm_node *bits,
                       struct bm_result *range)
{
    *range = (struct bm_result){.word = {.is_signed = a->is_signed, .scale = 1}};
    if (!read_bits(g, bits, &range->word.bits))
        return false;
    range->min = bm_word_min(&range->word) + (a->narrow && a->is_signed);
    range->max = bm_word_max(&range->word) - (a->narrow && !a->is_signed);
    return true;
}

static bool cast_inputs(struct bm_graph *g, const struct bm_use *use)
{
    for (int i = 0; i < use->n_in; i++)
        if (use->in[i] && !(use->in[i] = bm_cast(g, use->in[i], BM_F32)))
            return false;
    return true;
}

/* x / scale + zero */
static struct bm_node *in_steps(struct bm_graph *g, struct bm_node *const *in)
{
    return bm_binary(g, &bm_op_add, bm_binary(g, &bm_op_div, in[X], in[SCALE]), in[ZERO]);
}

static struct bm_node *from_steps(struct bm_graph *g, struct bm_node *q, struct bm_node *scale,
                                  struct bm_node *zero)
{
    return bm_binary(g, &bm_op_mul, bm_binary(g, &bm_op_sub, q, zero), scale);
}

/* Whether x can be words of this scale and zero point, which then go into `word`. */
static bool fits_words(const struct bm_node *x, const struct bm_node *scale,
                       const struct bm_node *zero, struct bm_word *word)
{
    double value = 0;
    if (x->data || scale->type.rank > x->type.rank || zero->type.rank > x->type.rank ||
        !bm_is_word_scale(scale, &word->scale) || !bm_is_one_number(zero, &value) ||
        value != rint(value) || value < (double)bm_word_min(word) ||
        value > (double)bm_word_max(word))
        return false;
    word->zero = (int64_t)value;
    return true;
}

/* (q - zero) * scale, for floats q that are whole but not yet clipped. */
static struct bm_node *clip_and_scale(struct bm_graph *g, struct bm_node *q,
                                      const struct bm_result *range, struct bm_node *scale,
                                      struct bm_node *zero)
{
    struct bm_word word = range->word;
    if (!q || !zero)
        return NULL;
    if (fits_words(q, scale, zero, &word))
        return BM_ADD(g, &bm_op_dequantize, NULL,
                      BM_ADD(g, &bm_op_words, &word, BM_ADD(g, &bm_op_quantize, range, q)));
    q = bm_binary_scalar(g, &bm_op_max, q, (double)range->min);
    return from_steps(g, bm_binary_scalar(g, &bm_op_min, q, (double)range->max), scale, zero);
}

/* scale where x >= 0, and -scale elsewhere. On the finest grid there is, every negative x clips to
 * the word -1 and every other to 0; twice that, plus 1, is the sign. */
static struct bm_node *bipolar(struct bm_graph *g, struct bm_node *x, struct bm_node *scale)
{
    static const struct bm_result step = {.word = {1, true, 0x1p-126F, 0}, .min = -1, .max = 0};
    struct bm_rescale sign = {.result = {.word = {2, true, 1, 1}, .min = -1, .max = 1},
                              .multiplier = BM_INTS(2)};
    struct bm_word word = {.bits = 2, .is_signed = true, .scale = 1};
    if (!x)
        return NULL;
    bool in_word = scale->type.rank <= x->type.rank && bm_is_word_scale(scale, &word.scale);
    if (!in_word)
        word.scale = 1;
    x = BM_ADD(g, &bm_op_rescale, &sign, BM_ADD(g, &bm_op_quantize, &step, x));
    x = BM_ADD(g, &bm_op_dequantize, NULL, BM_ADD(g, &bm_op_words, &word, x));
    return in_word ? x : bm_binary(g, &bm_op_mul, x, scale);
}

static bool bipolar_expand(struct bm_graph *g, const struct bm_use *use)
{
    return cast_inputs(g, use) && (use->out[0] = bipolar(g, use->in[X], use->in[SCALE]));
}

/* One signed bit means -1 or 1. */
static struct bm_node *quant_to_sign(struct bm_graph *g, struct bm_node *const *in)
{
    struct bm_word word = {.bits = 1};
    if (fits_words(in[X], in[SCALE], in[ZERO], &word) && word.zero == 0)
        return bipolar(g, in[X], in[SCALE]);
    return from_steps(g, bipolar(g, in_steps(g, in), bm_scalar(g, BM_F32, 1)), in[SCALE], in[ZERO]);
}

static bool quant_expand(struct bm_graph *g, const struct bm_use *use)
{
    struct bm_node **in = use->in;
    const struct rounding *how = find_rounding(g, use->attrs);
    struct bm_result range;
    if (!how || !read_range(g, use->attrs, in[BITS], &range) || !cast_inputs(g, use))
        return false;
    /* Quant adds the zero point before it rounds, and quantize after: alike if it is even. */
    struct bm_result direct = range;
    if (range.word.bits == 1 && range.word.is_signed)
        use->out[0] = quant_to_sign(g, in);
    else if (how->op == &bm_op_round && fits_words(in[X], in[SCALE], in[ZERO], &direct.word) &&
             direct.word.zero % 2 == 0)
        use->out[0] =
            BM_ADD(g, &bm_op_dequantize, NULL, BM_ADD(g, &bm_op_quantize, &direct, in[X]));
    else
        use->out[0] =
            clip_and_scale(g, round_by(g, how, in_steps(g, in)), &range, in[SCALE], in[ZERO]);
    return use->out[0] != NULL;
}

/* Version 1: Trunc(x, scale, zero, bits, new bits) drops the low bits, and clips nothing. */
static struct bm_node *drop_bits(struct bm_graph *g, const struct bm_use *use,
                                 const struct rounding *how, struct bm_node *q)
{
    int64_t from = 0;
    int64_t to = 0;
    if (!read_bits(g, use->in[BITS], &from) || !read_bits(g, use->in[BITS + 1], &to))
        return NULL;
    q = round_by(g, how, bm_binary_scalar(g, &bm_op_div, q, ldexp(1, (int)(from - to))));
    /* Words with bits to spare, but not so many that the next layer's sums pass 64. */
    struct bm_result any = {.word = {CLAMP(to + 1, 24, 32), true, 1, 0}};
    any.min = bm_word_min(&any.word);
    any.max = bm_word_max(&any.word);
    return clip_and_scale(g, q, &any, use->in[SCALE], use->in[ZERO]);
}

/* Version 2: Trunc(x, scale, zero, bits, new scale, new bits) divides by the power of two nearest
 * to the scales' ratio, and clips. */
static struct bm_node *change_scale(struct bm_graph *g, const struct bm_use *use,
                                    const struct rounding *how, struct bm_node *q)
{
    struct bm_node *scale = use->in[BITS + 1];
    struct bm_result range;
    if (!read_range(g, use->attrs, use->in[BITS + 2], &range))
        return NULL;
    struct bm_node *ratio = bm_binary(g, &bm_op_div, scale, use->in[SCALE]);
    struct bm_node *octaves =
        bm_binary_scalar(g, &bm_op_div, bm_unary(g, &bm_op_log, ratio), G_LN2);
    ratio = bm_binary(g, &bm_op_pow, bm_scalar(g, BM_F32, 2), bm_unary(g, &bm_op_round, octaves));
    return clip_and_scale(g, round_by(g, how, bm_binary(g, &bm_op_div, q, ratio)), &range, scale,
                          bm_binary(g, &bm_op_div, use->in[ZERO], ratio));
}

static bool trunc_expand(struct bm_graph *g, const struct bm_use *use)
{
    const struct rounding *how = find_rounding(g, use->attrs);
    if (!how || !cast_inputs(g, use))
        return false;
    struct bm_node *q = bm_unary(g, &bm_op_round, in_steps(g, use->in));
    use->out[0] = use->in[BITS + 2] ? change_scale(g, use, how, q) : drop_bits(g, use, how, q);
    return use->out[0] != NULL;
}

static const struct bm_attr quant_attrs[] = {
    {BM_ATTR(struct quant, rounding_mode)},
    {BM_ATTR_AS("signed", struct quant, is_signed)},
    {BM_ATTR(struct quant, narrow)},
    {0},
};
static const struct quant quant_defaults = {"ROUND", .is_signed = true};

#define QONNX .domain = "qonnx.custom_op.general"
#define QUANT                                                                             \
    QONNX, .doc = "Rounds to a grid of 1 to 32 bits, in any rounding mode.", .inputs = 4, \
           BM_ATTRS(struct quant, quant_attrs), .defaults = &quant_defaults,              \
           .expand = quant_expand

const struct bm_op bm_op_onnx_quant = {.onnx = "Quant", QUANT};
const struct bm_op bm_op_onnx_int_quant = {.onnx = "IntQuant", QUANT};

const struct bm_op bm_op_onnx_bipolar_quant = {
    .onnx = "BipolarQuant",
    QONNX,
    .doc = "The scale, negated where the input is negative.",
    .inputs = 2,
    .expand = bipolar_expand,
};

const struct bm_op bm_op_onnx_trunc = {
    .onnx = "Trunc",
    QONNX,
    .doc = "Drops the low bits of quantised values; versions 1 and 2.",
    .inputs = 5,
    .max_inputs = 6,
    BM_ATTRS(struct quant, quant_attrs),
    .defaults = &(const struct quant){"FLOOR", .is_signed = true},
    .expand = trunc_expand,
};
