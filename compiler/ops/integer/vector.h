/* Integer layers on the vector kernels, for those whose shapes and ranges allow it. */
#ifndef BM_OPS_INTEGER_VECTOR_H
#define BM_OPS_INTEGER_VECTOR_H

#include "ops/integer/result.h"

/* Offsets in scratch images and planes are int32_t. */
enum { BM_MAX_SCRATCH_BYTES = 1 << 29 };

/* Whether a qconv's sums, and its results before they are clamped, fit signed 32-bit lanes. */
bool bm_fits_lanes(struct bm_ctx *ctx, const struct bm_node *n);

/* Each lowers a qconv, or records nothing and returns false. */
bool bm_lower_qconv_binary(struct bm_plan *plan, const struct bm_node *n);
bool bm_lower_qconv_vector(struct bm_plan *plan, const struct bm_node *n);

/* bmconv_planes: a bmconv, with the same inputs, and perhaps the pool_max after it. It appears only
 * after bm_for_cpu(). */
struct bm_planes {
    struct bm_integer_conv layer;
    struct bm_ints pool_kernel, pool_stride; /* both empty for no pooling */
    /* Its memory holds planes, not the tensor of its type, because its one user is another
     * bmconv_planes. */
    bool keeps_planes;
};
extern const struct bm_op bm_op_bmconv_planes;

bool bm_suits_planes(const struct bm_node *bmconv);

/* A BM layer's list of live weights: see runtime/kernels/branch_list.h. `offsets` says where the
 * code for each index is, and moves by `group_step` from group to group; NULL means the index. */
struct bm_ref bm_branch_list(struct bm_plan *plan, const struct bm_node *layer,
                             const int32_t *offsets, int32_t group_step);

/* For examples: two filters on eight inputs. The tables are staircases, which are short to write.
 */
#define BM_EXAMPLE_BRANCHES                                                                    \
    "i = i32[2,2,1,3] {0, 3, 9, 1, 15, 4, 7, 2, 2, 12, 5, 6}\n"                                \
    "w = u8[2,2,1,3] {0, 9, 4, 2, 0, 20, 1, 3, 255, 8, 0, 5}\n"                                \
    "b = i32[2] {40, -3}; s = i8[2] {1, -1}\n"                                                 \
    "l = u8[8,1] {0, 30, 40, 46, 50, 53, 56, 58}; e = u8[8,1] {0, 2, 4, 8, 16, 32, 64, 128}\n" \
    "logs = reshape(broadcast(l, shape=[8,32]), shape=[256])\n"                                \
    "exps = reshape(broadcast(e, shape=[8,8]), shape=[64])\n"

/* Whether a layer has at most two spatial axes, and so uses only the last two of `p`. */
static inline bool bm_is_flat(const struct bm_node *layer)
{
    return ((const struct bm_window *)layer->attrs)->kernel.n < BM_MAX_SPATIAL;
}

static inline int64_t bm_ceil_div(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

#endif
