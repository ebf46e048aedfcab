/* Lowering a depthwise convolution to runtime/kernels/depthwise.h. The shapes that it does not take
 * are left to the product. */
#include "runtime/kernels/depthwise.h"

#include "ops/layer/conv.h"
#include "ops/layer/product.h"

static bool suits_tiles(const struct bm_axis *axis)
{
    int64_t last = (axis->out - 1) / BM_DEPTHWISE_PIXELS * BM_DEPTHWISE_PIXELS;
    bool middle_inside =
        last <= BM_DEPTHWISE_PIXELS || (axis->before <= BM_DEPTHWISE_PIXELS * axis->stride &&
                                        bm_axis_reach(axis, last) - axis->before <= axis->in);
    return (axis->kernel == 3 || axis->kernel == 5 || axis->kernel == 7) && axis->stride <= 2 &&
           axis->dilation == 1 && middle_inside;
}

bool bm_lower_depthwise(struct bm_plan *plan, const struct bm_node *n,
                        const struct bm_geometry *geometry)
{
    const struct bm_axis *axes[2];
    int64_t channels = geometry->channels, lanes = bm_lanes(plan->isa);
    if (!bm_plane_axes(geometry, n->type.rank - 2, axes) || bm_last_dim(n) != channels ||
        ((const struct bm_conv *)n->attrs)->groups != channels || channels < lanes ||
        (n->n_in > 3 && channels % lanes) || axes[0]->shifts * axes[1]->shifts > 1 ||
        !suits_tiles(axes[1]))
        return false;
    struct bm_depthwise_params p = {.images = (int32_t)geometry->images,
                                    .channels = (int32_t)channels,
                                    .dilation = (int32_t)axes[0]->dilation};
    for (int i = 0; i < 2; i++) {
        p.in[i] = (int32_t)axes[i]->in;
        p.out[i] = (int32_t)axes[i]->out;
        p.kernel[i] = (int32_t)axes[i]->kernel;
        p.stride[i] = (int32_t)axes[i]->stride;
        p.before[i] = (int32_t)axes[i]->before;
    }
    struct bm_ref residual = bm_lower_ending(plan, n, &p.ending);
    double cycles = (double)bm_type_count(&n->type) * (double)bm_fan_in(n) / (double)lanes;
    BM_CALL(plan, depthwise_rows, &p, bm_ref_of(plan, n), bm_ref_of(plan, n->in[0]),
            bm_ref_of(plan, n->in[1]), bm_ref_of(plan, n->in[2]), residual,
            p.images * p.out[0] > 1 ? bm_ref_share(plan, cycles) : BM_NO_REF);
    return true;
}
