/* The primitives that fconv becomes: when it is fused, and when it is differentiated. */
#ifndef BM_OPS_LAYER_CONV_H
#define BM_OPS_LAYER_CONV_H

#include "ops/layer/window.h"
#include "ops/lower.h"

struct bm_ending_params;

/* fconv_fused(x, weight, bias[, residual]) = clamp(fconv + residual, min, max). With `shifts`, it
 * is the largest such result as the window moves on by `shift_step`, that many times along each
 * axis: a max pool, whose own stride has gone into the window's. If it is `planar`, x has two
 * spatial axes, and its elements lie channels first, whatever its shape says. With `planar_result`,
 * so do the result's. Only graphs fitted to a CPU hold it. */
struct bm_fused_conv {
    struct bm_conv conv;
    float min, max;
    struct bm_ints shifts, shift_step;
    bool planar, planar_result;
};
extern const struct bm_op bm_op_fconv_fused;

/* pointwise_fused(x, weight, bias): the same clamp on a pointwise layer whose images lie channels
 * first, as [N, C, pixels]. Its weight is [F, C], and its other attributes are not used. */
extern const struct bm_op bm_op_pointwise_fused;

/* fconv_transposed(y, weight): each element of y adds its filter to a window of the result, which
 * is just large enough. The weight is fconv's, and the window has no padding. */
extern const struct bm_op bm_op_fconv_transposed;

/* fconv_weight_grad(x, dy): the gradient at fconv's weight. */
extern const struct bm_op bm_op_fconv_weight_grad;

/* The transpose of fconv: y spread through the weight, onto an image of spatial size `size`. Here
 * pad_before may be negative, and pad_after is ignored. */
struct bm_node *bm_conv_transposed(struct bm_graph *g, const struct bm_conv *conv,
                                   struct bm_node *y, struct bm_node *weight, const int64_t *size);

struct bm_node *bm_fconv_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy, int input);
struct bm_node *bm_fconv_transposed_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy,
                                         int input);

void bm_lower_fconv(struct bm_plan *plan, const struct bm_node *n); /* fused or not */
void bm_lower_pointwise_fused(struct bm_plan *plan, const struct bm_node *n);
void bm_lower_fconv_transposed(struct bm_plan *plan, const struct bm_node *n);
void bm_lower_fconv_weight_grad(struct bm_plan *plan, const struct bm_node *n);

/* The estimate for a float layer with a planar result; infinite if it cannot have one. */
double bm_planar_conv_cycles(const struct bm_isa *isa, const struct bm_node *layer);
void bm_lower_planar_conv(struct bm_plan *plan, const struct bm_node *n);

/* The axes down and across, if a window has one or two; a single one lies across. */
static inline bool bm_plane_axes(const struct bm_geometry *geometry, int rank,
                                 const struct bm_axis **axes)
{
    axes[0] = &geometry->axis[rank == 2 ? 0 : 2];
    axes[1] = &geometry->axis[rank == 2 ? 2 : 0];
    return rank == 1 || rank == 2;
}

/* Fills in what follows the sums of an fconv, fused or not, and returns its residual, if any. */
struct bm_ref bm_lower_ending(struct bm_plan *plan, const struct bm_node *n,
                              struct bm_ending_params *ending);

/* Each lowers such a layer, unless it is planar, and returns true, if its kernel suits the layer.
 */
bool bm_lower_row_product(struct bm_plan *plan, const struct bm_node *n,
                          const struct bm_geometry *geometry);
bool bm_lower_depthwise(struct bm_plan *plan, const struct bm_node *n,
                        const struct bm_geometry *geometry);
bool bm_lower_winograd(struct bm_plan *plan, const struct bm_node *n,
                       const struct bm_geometry *geometry);

#endif
