/* Partitioned and binary layers, in terms of the integer model.
 *
 * A partitioned layer is an fconv, qconv or bmconv with groups = S. Where S does not divide a size,
 * the builder adds channels: zeros on the input (bm_pad_channels), spare filters inside, and a
 * slice of the output.
 *
 * A binary layer is a qconv in which the weights of each filter differ only in sign. Every back end
 * stores such weights in one bit each, and computes by XNOR and popcount. Its input is usually
 *
 *     steps           1-bit words, which stand for 0 and 1. The sign is 2 * step - 1.
 *     sums of steps   from connect: 0 to 2 between neighbours, 0 to S with full connection
 *     bytes           in a first layer
 *
 * Padding holds the zero point, as in any qconv: the step 0, which is the sign -1. So train on
 * (sign + 1) / 2, with zero padding; batch norm absorbs the difference. Imported signs that may be
 * 0, or are padded with 0, are 2-bit words instead. pool_max works on all of these. */
#ifndef BM_OPS_INTEGER_BINARY_H
#define BM_OPS_INTEGER_BINARY_H

#include "ops/integer/integer.h"

/* connect(x): the last axis is cut into `groups` equal parts, and part m of the result is
 *
 *     x[m] + x[m + neighbour]   for a neighbour of -1 or +1; a missing part adds nothing
 *     SUM x[k] over all k       for a neighbour of 0: full connection
 *
 * On f32 it has a gradient. On words it is exact: with t = 2 terms, or `groups` for full
 * connection, the result has x's scale, the zero point t * x.zero, and ceil(log2 t) more bits. */
struct bm_connect {
    int64_t groups, neighbour;
};
extern const struct bm_op bm_op_connect;
int64_t bm_connect_terms(const struct bm_node *connect); /* t */

/* signs(bits): an i8 tensor of `shape`, whose element i is +1 if bit i % 8 of byte i / 8 is set,
 * and otherwise -1. Files hold binary weights so; it folds to a constant when they are read. */
struct bm_signs {
    struct bm_ints shape;
};
extern const struct bm_op bm_op_signs;

#define BM_STEP_WORD ((struct bm_word){.bits = 1, .scale = 1})

/* Whether a node is a binary layer. A mean, with no negative weight, is not, nor is a mere scale.
 */
bool bm_is_binary(const struct bm_node *n);

/* Of a binary layer's filter f: the size of its weights; whether one is not negative; and how many
 * are not. */
int64_t bm_filter_size(const struct bm_node *layer, int64_t f);
bool bm_weight_bit(const struct bm_node *layer, int64_t input, int64_t f);
int64_t bm_positive_weights(const struct bm_node *layer, int64_t f);

/* Floats or words with zeros after the last axis, up to `channels`. */
struct bm_node *bm_pad_channels(struct bm_graph *g, struct bm_node *x, int64_t channels);

/* The steps x >= at, of an f32 tensor. It is a quantize, so on an input it makes a 1-bit port. The
 * boundary may lie a few floats below `at`. */
struct bm_node *bm_threshold(struct bm_graph *g, struct bm_node *x, float at);

/* The format of that quantize. False if its boundary is not just at `at`. */
bool bm_threshold_word(float at, struct bm_word *word);

/* y[f] = gain[f] * SUM (weight >= 0 ? x : -x) + offset[f], where x is what the words stand for, and
 * gain and offset hold the batch norm. A gain may have either sign, or be 0. */
struct bm_binary_layer {
    struct bm_conv conv;
    const struct bm_node *weight; /* a constant, of any graph: [kernel..., C / groups, F] */
    const double *gain, *offset;
};

/* The steps y >= 0, exactly. */
struct bm_node *bm_binary_steps(struct bm_graph *g, struct bm_node *x,
                                const struct bm_binary_layer *layer);

/* y as 16-bit words that cannot overflow, such as logits. The gains become the filters' sizes,
 * the largest 127. */
struct bm_node *bm_binary_words(struct bm_graph *g, struct bm_node *x,
                                const struct bm_binary_layer *layer);

#endif
