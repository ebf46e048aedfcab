/* Integer layers on the vector kernels, for those whose shapes and ranges allow it. */
#ifndef BM_OPS_INTEGER_VECTOR_H
#define BM_OPS_INTEGER_VECTOR_H

#include "base/whole.h"
#include "ops/integer/result.h"
#include "runtime/kernels/byte_vector.h"

/* Offsets in scratch images and planes are int32_t. */
enum { BM_MAX_SCRATCH_BYTES = 1 << 29 };

/* Whether a qconv's sums, and its results before they are clamped, fit signed 32-bit lanes. */
bool bm_fits_lanes(struct bm_ctx *ctx, const struct bm_node *n);

/* The same, and whether its words and weights fit 16 bits, and it has at most two spatial axes. */
bool bm_suits_dots(struct bm_ctx *ctx, const struct bm_node *n);

/* Input i of filter f, in the order of qconv's weights. */
int64_t bm_qconv_weight(const struct bm_node *n, int64_t i, int64_t f);

/* Each lowers a qconv, or records nothing and returns false. */
bool bm_lower_qconv_binary(struct bm_plan *plan, const struct bm_node *n);
bool bm_lower_qconv_vector(struct bm_plan *plan, const struct bm_node *n);

/* A BM layer's list of live weights: see runtime/kernels/branch_list.h. `offsets` is [groups, 2,
 * fan-in], and says where the code for each index is; NULL means the index. */
struct bm_ref bm_branch_list(struct bm_plan *plan, const struct bm_node *layer,
                             const int32_t *offsets, int64_t length);

/* [parts, 256]: the code of each input byte's positive part, then perhaps of its negative part. */
struct bm_ref bm_code_tables(struct bm_plan *plan, const struct bm_node *layer, int64_t parts);

/* For words of at most 8 bits. */
struct bm_byte_result_params bm_byte_result_params(const struct bm_result_params *result);

/* For examples: two filters on eight inputs. The tables are staircases, which are short to write.
 */
#define BM_EXAMPLE_BRANCHES                                                                    \
    "i = i32[2,2,1,3] {0, 3, 9, 1, 15, 4, 7, 2, 2, 12, 5, 6}\n"                                \
    "w = u8[2,2,1,3] {0, 9, 4, 2, 0, 20, 1, 3, 255, 8, 0, 5}\n"                                \
    "b = i32[2] {40, -3}; s = i8[2] {1, -1}\n"                                                 \
    "l = u8[8,1] {0, 30, 40, 46, 50, 53, 56, 58}; e = u8[8,1] {0, 2, 4, 8, 16, 32, 64, 128}\n" \
    "logs = reshape(broadcast(l, shape=[8,32]), shape=[256])\n"                                \
    "exps = reshape(broadcast(e, shape=[8,8]), shape=[64])\n"

/* A layer of those, and its pooling `p`. */
#define BM_EXAMPLE_PLANES                                                          \
    BM_EXAMPLE_BRANCHES                                                            \
    "input x: f32[1,71,2]; q = quantize(x, bits=8, signed=true, scale=0.02)\n"     \
    "h = bmconv(q, i, w, b, s, logs, exps, kernel=[4], stride=[1], dilation=[1], " \
    "pad_before=[1], pad_after=[1], bits=8, min=0)\n"                              \
    "p = pool_max(h, kernel=[2], stride=[2], dilation=[1], pad_before=[0], pad_after=[0])\n"

/* Whether a layer has at most two spatial axes, and so uses only the last two of `p`. */
static inline bool bm_is_flat(const struct bm_node *layer)
{
    return ((const struct bm_window *)layer->attrs)->kernel.n < BM_MAX_SPATIAL;
}

/* The largest size of a number in it. */
static inline int64_t bm_interval_size(struct bm_interval a)
{
    return MAX(a.max, -MAX(a.min, -INT64_MAX));
}

#endif
