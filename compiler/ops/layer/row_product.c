/* Lowering a layer with constant weights and one pixel of result, whose window is all of its input,
 * to runtime/kernels/row_product.h. */
#include "runtime/kernels/row_product.h"

#include "ops/layer/conv.h"
#include "ops/layer/product.h"
#include "ops/math/math.h"
#include "ops/move/move.h"
#include "runtime/kernels/panels.h"

/* With fewer, listing an input costs what skipping it saves. */
enum { FEWEST_SPARSE_VECTORS = 4, MOST_VIEWS = 4 };

/* After a ReLU, about half of the elements are zeros. */
static bool is_rectified(const struct bm_node *x)
{
    for (int i = 0; i < MOST_VIEWS; i++)
        if (x->op == &bm_op_reshape || x->op == &bm_op_transpose || x->op == &bm_op_pool_max)
            x = x->in[0];
    return x->op == &bm_op_relu ||
           (x->op == &bm_op_fconv_fused && ((const struct bm_fused_conv *)x->attrs)->min == 0);
}

static bool is_finite(const struct bm_node *weight)
{
    for (int64_t i = 0, count = bm_type_count(&weight->type); i < count; i++)
        if (!isfinite(((const float *)weight->data)[i]))
            return false;
    return true;
}

static struct bm_ref packed(struct bm_plan *plan, const struct bm_row_product_params *p,
                            const float *weight, int64_t vectors)
{
    int64_t lanes = bm_lanes(plan->isa), count = vectors * lanes * p->depth;
    float *panels = BM_NEW(plan->ctx, float, (size_t)count);
    for (int64_t first = 0, width; first < p->columns; first += width) {
        width = bm_row_panel_vectors(vectors - first / lanes) * lanes;
        struct bm_panels_params panel = {.nest.turns = 1,
                                         .depth = p->depth,
                                         .columns = (int32_t)MIN(width, p->columns - first),
                                         .row_step = p->columns,
                                         .column_step = 1,
                                         .width = (int32_t)width};
        bm_k_panels(&panel, panels + first * p->depth, weight + first);
    }
    return bm_ref_const(plan, BM_F32, (size_t)count, panels);
}

bool bm_lower_row_product(struct bm_plan *plan, const struct bm_node *n,
                          const struct bm_geometry *geometry)
{
    const struct bm_node *x = n->in[0], *weight = n->in[1];
    if (!weight->data || bm_type_count(&n->type) != bm_last_dim(n) ||
        ((const struct bm_conv *)n->attrs)->groups > 1 || bm_reads_padding(geometry) ||
        bm_type_count(&x->type) != bm_fan_in(n) || bm_fan_in(n) == 0)
        return false;
    struct bm_row_product_params p = {.depth = (int32_t)bm_fan_in(n),
                                      .columns = (int32_t)bm_last_dim(n)};
    int64_t vectors = (p.columns - 1) / bm_lanes(plan->isa) + 1;
    bool sparse = vectors >= FEWEST_SPARSE_VECTORS && is_rectified(x) && is_finite(weight);
    struct bm_ref residual = bm_lower_ending(plan, n, &p.ending);
    double cycles = bm_fetch_cycles((double)bm_type_bytes(&weight->type));
    BM_CALL(plan, row_product, &p, bm_ref_of(plan, n), bm_ref_of(plan, x),
            packed(plan, &p, weight->data, vectors), bm_ref_of(plan, n->in[2]), residual,
            sparse ? bm_ref_scratch(plan, (size_t)p.depth * sizeof(int32_t)) : BM_NO_REF,
            vectors > BM_ROW_SUMS ? bm_ref_share(plan, cycles) : BM_NO_REF);
    return true;
}
