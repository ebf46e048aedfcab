/* The integer primitives in standard operators, to the bit: ops/integer/integer.h has the formulas.
 * Sums are i64, as there. */
#include "backends/onnx/exporter.h"
#include "ops/integer/binary.h"
#include "ops/integer/elementwise.h"
#include "ops/integer/result.h"

const char *bm_onnx_centred(struct bm_onnx_writer *w, const char *x, const struct bm_word *word,
                            enum bm_dtype dtype)
{
    x = bm_onnx_cast(w, x, dtype);
    return word->zero ? BM_EMIT(w, "Sub", x, bm_onnx_scalar(w, dtype, (double)word->zero)) : x;
}

/* `type` on a tensor and an i64 constant. */
static const char *with(struct bm_onnx_writer *w, const char *type, const char *x, int64_t constant)
{
    return BM_EMIT(w, type, x, bm_onnx_i64(w, constant));
}

/* 2^max(exponent, 0) */
static const char *power_of_two(struct bm_onnx_writer *w, const char *exponent)
{
    const char *bits = bm_onnx_cast(w, with(w, "Max", exponent, 0), BM_U64);
    const char *power = BM_EMIT(w, "BitShift", bm_onnx_scalar(w, BM_U64, 1), bits);
    bm_onnx_set(w, "direction", (struct bm_value){BM_ATTR_STRING, .string = "LEFT"});
    return bm_onnx_cast(w, power, BM_I64);
}

/* Div rounds towards zero, but Mod takes the divisor's sign. */
static const char *floor_divide(struct bm_onnx_writer *w, const char *x, const char *divisor)
{
    return BM_EMIT(w, "Div", BM_EMIT(w, "Sub", x, BM_EMIT(w, "Mod", x, divisor)), divisor);
}

static const char *shifted(struct bm_onnx_writer *w, const char *sum, const char *shift,
                           bool ties_to_even)
{
    const char *up = power_of_two(w, BM_EMIT(w, "Neg", shift));
    const char *down = power_of_two(w, shift);
    const char *half = with(w, "Div", down, 2);
    sum = BM_EMIT(w, "Mul", sum, up);
    if (ties_to_even) {
        const char *is_even = with(w, "Mod", with(w, "Add", floor_divide(w, sum, down), 1), 2);
        const char *rounds = with(w, "Min", with(w, "Max", shift, 0), 1);
        sum = BM_EMIT(w, "Sub", sum, BM_EMIT(w, "Mul", is_even, rounds));
    }
    return floor_divide(w, BM_EMIT(w, "Add", sum, half), down);
}

/* Takes floats or integers. Doubles hold every word, and keep the order of larger values. */
static const char *clamped(struct bm_onnx_writer *w, const char *x, struct bm_interval range,
                           enum bm_dtype to)
{
    const char *min = bm_onnx_scalar(w, BM_F64, (double)range.min);
    const char *max = bm_onnx_scalar(w, BM_F64, (double)range.max);
    return bm_onnx_cast(w, BM_EMIT(w, "Clip", bm_onnx_cast(w, x, BM_F64), min, max), to);
}

static const char *to_words(struct bm_onnx_writer *w, const struct bm_node *n, const char *x)
{
    if (n->type.word.zero)
        x = with(w, "Add", x, n->type.word.zero);
    return clamped(w, x, bm_word_interval(n), n->type.dtype);
}

static const char *quantize_body(struct bm_onnx_writer *w, const struct bm_node *n,
                                 const char *const *in)
{
    const int64_t past_any_word = INT64_C(1) << 33;
    const char *x = BM_EMIT(w, "Mul", in[0], bm_onnx_scalar(w, BM_F32, 1 / n->type.word.scale));
    const char *is_nan = BM_EMIT(w, "IsNaN", x);
    x = BM_EMIT(w, "Round", BM_EMIT(w, "Where", is_nan, bm_onnx_scalar(w, BM_F32, 0), x));
    return to_words(w, n,
                    clamped(w, x, (struct bm_interval){-past_any_word, past_any_word}, BM_I64));
}

static const char *dequantize_body(struct bm_onnx_writer *w, const struct bm_node *n,
                                   const char *const *in)
{
    const struct bm_word *word = &n->in[0]->type.word;
    const char *x = bm_onnx_cast(w, bm_onnx_centred(w, in[0], word, BM_I64), BM_F32);
    return BM_EMIT(w, "Mul", x, bm_onnx_scalar(w, BM_F32, word->scale));
}

static const char *words_body(struct bm_onnx_writer *w, G_GNUC_UNUSED const struct bm_node *n,
                              const char *const *in)
{
    return BM_EMIT(w, "Identity", in[0]);
}

static const char *rescale_body(struct bm_onnx_writer *w, const struct bm_node *n,
                                const char *const *in)
{
    const struct bm_rescale *a = n->attrs;
    const char *sum = NULL;
    for (int i = 0; i < n->n_in; i++) {
        const char *x = bm_onnx_centred(w, in[i], &n->in[i]->type.word, BM_I64);
        const char *term = with(w, "Mul", x, a->multiplier.v[i]);
        sum = sum ? BM_EMIT(w, "Add", sum, term) : term;
    }
    return to_words(w, n, shifted(w, sum, bm_onnx_i64(w, a->shift), a->result.ties_to_even));
}

static const char *finish_shifted(struct bm_onnx_writer *w, const struct bm_node *n,
                                  const char *sum)
{
    const struct bm_shifted *a = n->attrs;
    return to_words(w, n, shifted(w, sum, bm_onnx_i64(w, a->shift), false));
}

static const char *qmul_body(struct bm_onnx_writer *w, const struct bm_node *n,
                             const char *const *in)
{
    const char *a = bm_onnx_centred(w, in[0], &n->in[0]->type.word, BM_I64);
    const char *b = bm_onnx_centred(w, in[1], &n->in[1]->type.word, BM_I64);
    return finish_shifted(w, n, BM_EMIT(w, "Mul", a, b));
}

/* A binary search for the piece, so that no tensor is larger than x. */
static const char *qtable_body(struct bm_onnx_writer *w, const struct bm_node *n,
                               const char *const *in)
{
    const char *x = bm_onnx_cast(w, in[BM_QTABLE_X], BM_I64);
    const char *at = bm_onnx_i64(w, 0);
    for (int64_t left = bm_last_dim(n->in[BM_QTABLE_OFFSETS]); left > 1; left -= left / 2) {
        const char *start =
            bm_onnx_gather(w, in[BM_QTABLE_STARTS], with(w, "Add", at, left / 2 - 1), 0);
        const char *passed = bm_onnx_cast(w, BM_EMIT(w, "LessOrEqual", start, x), BM_I64);
        at = BM_EMIT(w, "Add", at, with(w, "Mul", passed, left / 2));
    }
    const char *slope = bm_onnx_gather(w, bm_onnx_cast(w, in[BM_QTABLE_SLOPES], BM_I64), at, 0);
    const char *product = BM_EMIT(w, "Mul", x, slope);
    const char *offset = bm_onnx_gather(w, in[BM_QTABLE_OFFSETS], at, 0);
    return finish_shifted(w, n, BM_EMIT(w, "Add", offset, product));
}

static const char *finish_layer(struct bm_onnx_writer *w, const struct bm_node *n, const char *sum,
                                const char *shift)
{
    return to_words(w, n,
                    shifted(w, sum, bm_onnx_cast(w, shift, BM_I64), bm_result_of(n)->ties_to_even));
}

static const char *qconv_body(struct bm_onnx_writer *w, const struct bm_node *n,
                              const char *const *in)
{
    const char *sum = BM_EMIT(w, "Add", bm_onnx_qconv_sums(w, n, in), in[BM_QCONV_BIAS]);
    sum = BM_EMIT(w, "Mul", sum, bm_onnx_cast(w, in[BM_QCONV_MULTIPLIER], BM_I64));
    return finish_layer(w, n, sum, in[BM_QCONV_SHIFT]);
}

static const char *bmconv_body(struct bm_onnx_writer *w, const struct bm_node *n,
                               const char *const *in)
{
    const char *sum = bm_onnx_bmconv_sums(w, n, in);
    sum = BM_EMIT(w, "Add", sum, bm_onnx_cast(w, in[BM_BMCONV_BIAS], BM_I64));
    return finish_layer(w, n, sum, in[BM_BMCONV_SHIFT]);
}

/* As rows of [groups, width]. Full connection sums the groups; otherwise they are padded and
 * shifted. */
static const char *connect_body(struct bm_onnx_writer *w, const struct bm_node *n,
                                const char *const *in)
{
    const struct bm_connect *a = n->attrs;
    bool in_words = n->type.word.bits;
    int64_t rows = bm_type_span(&n->type, 0, n->type.rank - 1);
    struct bm_ints parts = BM_INTS(rows, a->groups, bm_last_dim(n) / a->groups);
    const char *x = in_words ? bm_onnx_centred(w, in[0], &n->in[0]->type.word, BM_I64) : in[0];
    x = bm_onnx_reshape(w, x, parts);
    if (a->neighbour) {
        struct bm_ints pads = BM_INTS(0, -a->neighbour, 0, 0, a->neighbour, 0);
        x = BM_EMIT(w, "Add", x, BM_EMIT(w, "Pad", x, bm_onnx_list(w, pads)));
    } else {
        x = bm_onnx_reduce(w, "ReduceSum", x, 1, true);
        x = BM_EMIT(w, "Expand", x, bm_onnx_list(w, parts));
    }
    x = bm_onnx_reshape(w, x, bm_shape(n));
    return in_words ? to_words(w, n, x) : x;
}

static const char *signs_body(struct bm_onnx_writer *w, const struct bm_node *n,
                              const char *const *in)
{
    const char *bytes = bm_onnx_reshape(w, bm_onnx_cast(w, in[0], BM_I64), BM_INTS(-1, 1));
    const char *moved =
        BM_EMIT(w, "Div", bytes, bm_onnx_list(w, BM_INTS(1, 2, 4, 8, 16, 32, 64, 128)));
    const char *bits = bm_onnx_reshape(w, with(w, "Mod", moved, 2), BM_INTS(-1));
    const char *first = bm_onnx_list(w, BM_INTS(0));
    bits = BM_EMIT(w, "Slice", bits, first, bm_onnx_list(w, BM_INTS(bm_type_count(&n->type))));
    const char *signs = bm_onnx_cast(w, with(w, "Sub", with(w, "Mul", bits, 2), 1), BM_I8);
    return bm_onnx_reshape(w, signs, bm_shape(n));
}

/* What both kinds of softmax start from. */
struct exponentials {
    const char *distance; /* MAX x - x */
    const char *e, *sum;
};

static struct exponentials exponentials(struct bm_onnx_writer *w, const struct bm_node *n,
                                        const char *const *in)
{
    const struct bm_qsoftmax *a = n->attrs;
    int last = n->type.rank - 1;
    struct exponentials result;
    const char *x = bm_onnx_cast(w, in[0], BM_F64);
    const char *distance = BM_EMIT(w, "Sub", bm_onnx_reduce(w, "ReduceMax", x, last, true), x);
    result.distance = bm_onnx_cast(w, distance, BM_I64);
    const char *entry = clamped(w, with(w, "Div", result.distance, INT64_C(1) << a->shift),
                                (struct bm_interval){0, bm_last_dim(n->in[1]) - 1}, BM_I64);
    result.e = bm_onnx_gather(w, bm_onnx_cast(w, in[1], BM_I64), entry, 0);
    result.sum = bm_onnx_reduce(w, "ReduceSum", result.e, last, true);
    return result;
}

static const char *qsoftmax_body(struct bm_onnx_writer *w, const struct bm_node *n,
                                 const char *const *in)
{
    struct exponentials parts = exponentials(w, n, in);
    const char *scaled = with(w, "Mul", parts.e, INT64_C(1) << (n->type.word.bits - 1));
    return bm_onnx_cast(w, BM_EMIT(w, "Div", scaled, parts.sum), n->type.dtype);
}

static const char *qlogsoftmax_body(struct bm_onnx_writer *w, const struct bm_node *n,
                                    const char *const *in)
{
    const struct bm_qsoftmax *a = n->attrs;
    struct exponentials parts = exponentials(w, n, in);
    const char *passed = BM_EMIT(w, "LessOrEqual", bm_onnx_cast(w, in[2], BM_I64), parts.sum);
    const char *count =
        bm_onnx_reduce(w, "ReduceSum", bm_onnx_cast(w, passed, BM_I64), n->type.rank - 1, true);
    const char *logarithm = with(w, "Mul", count, -(INT64_C(1) << a->shift));
    return to_words(w, n, BM_EMIT(w, "Sub", logarithm, parts.distance));
}

bm_onnx_body *bm_onnx_integer_body(const struct bm_op *op)
{
    static const struct {
        const struct bm_op *op;
        bm_onnx_body *body;
    } bodies[] = {
        {&bm_op_quantize, quantize_body}, {&bm_op_dequantize, dequantize_body},
        {&bm_op_words, words_body},       {&bm_op_rescale, rescale_body},
        {&bm_op_qconv, qconv_body},       {&bm_op_bmconv, bmconv_body},
        {&bm_op_qsoftmax, qsoftmax_body}, {&bm_op_qlogsoftmax, qlogsoftmax_body},
        {&bm_op_connect, connect_body},   {&bm_op_signs, signs_body},
        {&bm_op_qmul, qmul_body},         {&bm_op_qtable, qtable_body},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(bodies); i++)
        if (bodies[i].op == op)
            return bodies[i].body;
    return NULL;
}
