/* Lowering a 3x3 convolution with constant weights to runtime/kernels/winograd.h. Its weights take
 * 16/9 of the room, so portable C, which may be meant for a small device, never uses it. */
#include "runtime/kernels/winograd.h"

#include "ops/layer/conv.h"
#include "ops/layer/product.h"

/* With less, the transforms or the fetching of weights cost what the products save. */
enum { FEWEST_BLOCKS = 16, FEWEST_CHANNELS = 16, FEWEST_FILTERS = 12 };

/* A 2x2 max pool takes just one block. */
static bool is_pooled(const struct bm_axis *axis)
{
    return axis->shifts == 2 && axis->shift_step == 1 && axis->stride == 2;
}

static bool fits(const struct bm_axis *axis, bool pooled)
{
    return axis->kernel == 3 && axis->dilation == 1 &&
           (pooled ? is_pooled(axis) : axis->shifts == 1 && axis->stride == 1);
}

/* G w G', from [3][3][count] to [4][4][count]. */
static const float *transformed(struct bm_ctx *ctx, const float *weight, int64_t count)
{
    static const double g[4][3] = {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}};
    float *result = BM_NEW(ctx, float, (size_t)(16 * count));
    for (int point = 0; point < 16; point++) {
        for (int64_t i = 0; i < count; i++) {
            double sum = 0;
            for (int tap = 0; tap < 9; tap++)
                sum += g[point / 4][tap / 3] * g[point % 4][tap % 3] * weight[tap * count + i];
            result[point * count + i] = (float)sum;
        }
    }
    return result;
}

bool bm_lower_winograd(struct bm_plan *plan, const struct bm_node *n,
                       const struct bm_geometry *geometry)
{
    const struct bm_axis *axes[] = {&geometry->axis[0], &geometry->axis[2]};
    int64_t lanes = plan->isa->vector_bytes / (int64_t)sizeof(float);
    int64_t channels = geometry->channels;
    int64_t filters = n->type.dim[n->type.rank - 1];
    struct bm_winograd_params p = {.images = (int32_t)geometry->images,
                                   .pooled = is_pooled(axes[0]),
                                   .vectors = filters > lanes ? 2 : 1};
    if (plan->isa->id == BM_ISA_PORTABLE || !n->in[1]->data || n->type.rank != 4 ||
        ((const struct bm_conv *)n->attrs)->groups > 1 || channels < FEWEST_CHANNELS ||
        channels % lanes || filters < FEWEST_FILTERS || !fits(axes[0], p.pooled) ||
        !fits(axes[1], p.pooled))
        return false;
    for (int i = 0; i < 2; i++) {
        p.in[i] = (int32_t)axes[i]->in;
        p.out[i] = (int32_t)axes[i]->out;
        p.before[i] = (int32_t)axes[i]->before;
        p.blocks[i] = p.pooled ? p.out[i] : (p.out[i] + 1) / 2;
    }
    if (p.images * p.blocks[0] * p.blocks[1] < FEWEST_BLOCKS || MIN(p.out[0], p.out[1]) < 2)
        return false;

    int64_t width = p.vectors * lanes;
    p.rows = p.vectors == 2 && plan->isa->registers <= 16 ? 6 : 8;
    p.channels = (int32_t)channels;
    p.filters = (int32_t)filters;
    p.columns = (int32_t)((filters + width - 1) / width * width);
    struct bm_product product = bm_product_new(plan, p.rows, channels, filters);
    product.b =
        &(struct bm_node){.data = transformed(plan->ctx, n->in[1]->data, channels * filters)};
    bm_nest_add(&product.params.nest, 16, (struct bm_place){.b = channels * filters});
    struct bm_ref weights = bm_product_pack(plan, &product, width);
    struct bm_ref residual = bm_lower_ending(plan, n, &p.ending);
    struct bm_ref points =
        bm_ref_scratch(plan, (size_t)((channels + p.columns) * 16 * p.rows) * sizeof(float));
    BM_CALL(plan, winograd, &p, bm_ref_of(plan, n), bm_ref_of(plan, n->in[0]), weights,
            bm_ref_of(plan, n->in[2]), residual, points);
    return true;
}
