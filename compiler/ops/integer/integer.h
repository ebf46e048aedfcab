/* The integer model: what the interpreter, the C and the Verilog all compute, to the bit.
 *
 * An integer model is a graph in which each input goes to one quantize (or is itself words), each
 * output comes from a dequantize (or is itself words), and all between are words: these primitives,
 * pool_max, and those that move data. Tuned models store these nodes as they are, so their
 * attributes, inputs and meaning are a file format. All inputs but the first are constants, except
 * in rescale. */
#ifndef BM_OPS_INTEGER_INTEGER_H
#define BM_OPS_INTEGER_INTEGER_H

#include "ops/layer/layer.h"

/* How a sum becomes a word, given a shift s:
 *
 *     v = word.zero + (s > 0 ? (sum + (1 << (s - 1))) >> s : sum << -s)
 *     v = clamp(v, min, max)     the model's own clipping, such as a ReLU
 *     v = clamp(v, word's range) if this changes v, that is an overflow
 *
 * Nothing before that wraps: `infer` proves from the constants that 64 bits are enough. Every zero
 * point lies in its word's range.
 *
 * That rounds halves up. Models that come quantised round them to even, so qconv and rescale can:
 * with `ties_to_even` and s > 0, the sum first loses 1 if its bit s is 0. */
struct bm_result {
    struct bm_word word;
    int64_t min, max; /* INT64_MIN and INT64_MAX where the model does not clip */
    bool ties_to_even;
};

/* quantize(x), with struct bm_result: sum = x * (1 / scale), one float multiply rounded to even,
 * and s = 0. NaN gives the zero point. */
extern const struct bm_op bm_op_quantize;

/* dequantize(q): (float)(q - zero) * scale. */
extern const struct bm_op bm_op_dequantize;

/* words(x), with struct bm_word: the same integers in another format, or with bits = 0 in none. It
 * computes nothing, so the element type stays, and the format holds all that x can. Models with
 * integer ports have it where others have quantize and dequantize. */
extern const struct bm_op bm_op_words;

/* Of qconv and bmconv. */
struct bm_integer_conv {
    struct bm_conv conv;
    struct bm_result result;
};

/* An ordinary layer. Padding holds x's zero point.
 *
 *     sum = (bias[f] + SUM (x - x.zero) * weight) * multiplier[f],  s = shift[f]
 *
 * Where every multiplier is 1, the hardware has none. */
enum {
    BM_QCONV_X,
    BM_QCONV_WEIGHT,     /* i8, i16 or i32 [kernel..., C / groups, F] */
    BM_QCONV_BIAS,       /* i64 [F] */
    BM_QCONV_MULTIPLIER, /* i32 [F] */
    BM_QCONV_SHIFT,      /* i8 [F], 0 to 62 */
    BM_QCONV_INPUTS
};
extern const struct bm_op bm_op_qconv;

/* A BM layer, on words of at most 8 bits. Each filter adds K branches and subtracts K, of L weights
 * each. With n = bm_fan_in(), index i < n reads the positive part of the neuron's input i (in the
 * order of qconv's weights), and n + i its negative part. Padding has neither.
 *
 *     code   = log[part],  where part = max(x - x.zero, 0) or max(x.zero - x, 0)
 *     branch = exp[min(MAX over its L weights of max(code - weight, 0), length of exp - 1)]
 *     sum    = bias[f] + SUM branch[f, 0, k] - SUM branch[f, 1, k],  s = shift[f]
 *
 * Both tables start with 0 and never fall. A weight of BM_DROPPED never wins, and fills a short
 * branch. */
enum {
    BM_BMCONV_X,
    BM_BMCONV_INDEX,  /* i32 [F, 2, K, L] */
    BM_BMCONV_WEIGHT, /* u8 [F, 2, K, L]: minus the logarithm, in steps of the code */
    BM_BMCONV_BIAS,   /* i32 [F] */
    BM_BMCONV_SHIFT,  /* i8 [F], -7 to 15 */
    BM_BMCONV_LOG,    /* u8 [256] */
    BM_BMCONV_EXP,    /* u8 [64], for 8 steps an octave, or [128], for 16 */
    BM_BMCONV_INPUTS
};
enum { BM_DROPPED = 255 };
extern const struct bm_op bm_op_bmconv;

/* rescale(x...), elementwise: sum = SUM (x[i] - x[i].zero) * multiplier[i], s = shift. It adds,
 * changes format, and clips. */
struct bm_rescale {
    struct bm_result result;
    struct bm_ints multiplier;
    int64_t shift;
};
extern const struct bm_op bm_op_rescale;

/* qsoftmax(x, table), along the last axis, with a u16 table whose first entry is not 0:
 *
 *     e = table[min((MAX x - x) >> shift, length of table - 1)]
 *     y = (e << (bits - 1)) / SUM e, rounded down
 *
 * The result is unsigned, with scale 2^(1 - bits) and zero point 0. */
struct bm_qsoftmax {
    int64_t bits, shift;
};
extern const struct bm_op bm_op_qsoftmax;

/* qlogsoftmax(x, table, steps), with the same attributes and e, and u32 steps that never fall:
 *
 *     n = how many steps are at most SUM e
 *     y = max(x - MAX x - (n << shift), -2^(bits - 1))
 *
 * The result is signed, with x's scale and zero point 0. With u = x.scale * 2^shift, table[i] is
 * about table[0] * exp(-i u), and steps[i] about table[0] * exp((i + 1/2) u). */
extern const struct bm_op bm_op_qlogsoftmax;

/* The result stage of a quantize, qconv, bmconv or rescale; NULL for any other node. */
const struct bm_result *bm_result_of(const struct bm_node *n);

/* Whether it clips all that would overflow. */
bool bm_never_overflows(const struct bm_result *result);

/* That stage on one sum. Sets *overflow, which may be NULL, if there is one. */
int64_t bm_result_word(const struct bm_result *result, int64_t sum, int shift, bool *overflow);

/* Whether n slides a window that has padding. */
bool bm_is_padded(const struct bm_node *n);

/* Whether each of n's elements is sure to be one of its only input's, whatever their format. */
bool bm_passes_values(const struct bm_node *n);

struct bm_interval {
    int64_t min, max;
};

/* What the words of a node can be: its format's range, less what the result stage that made them
 * clips. */
struct bm_interval bm_word_interval(const struct bm_node *n);

/* For each filter of a qconv or bmconv, the range of its sum over all words of x's format, with the
 * bias but before any multiplier. Every partial sum that starts from the bias lies in it too. It is
 * exact for qconv; for bmconv it lets all branches of one sign peak while the others are 0. */
struct bm_interval *bm_layer_sums(struct bm_ctx *ctx, const struct bm_node *layer);

/* Of a bmconv, over all its filters. A branch is live if any of its weights is not BM_DROPPED. */
struct bm_branch_counts {
    int64_t weights, branches;
    int64_t longest; /* the most live weights in one branch */
    bool reads_negative_parts;
};
struct bm_branch_counts bm_count_branches(const struct bm_node *layer);

/* The part of an integer model between its ports' conversions, as a graph whose inputs and outputs
 * are words in the model's own layout. NULL, with no error, if g is not an integer model. */
struct bm_graph *bm_raw_graph(struct bm_ctx *ctx, const struct bm_graph *g);

#endif
