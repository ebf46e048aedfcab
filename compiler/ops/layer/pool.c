/* Max and mean pooling, and their gradients. */
#include "runtime/kernels/pool.h"

#include "ops/layer/product.h"
#include "ops/layer/window.h"

static bool infer_float_pool(struct bm_graph *g, struct bm_node *n)
{
    return bm_need_floats(g, n) && bm_infer_window(g, n);
}

static bool infer_max(struct bm_graph *g, struct bm_node *n)
{
    enum bm_dtype dtype = n->in[0]->type.dtype;
    if (dtype != BM_F32 &&
        (bm_dtype_is_float(dtype) || dtype == BM_BOOL || bm_dtype_size(dtype) > 4))
        return BM_FAIL(g, "the input is %s, but must be f32 or integers of up to 32 bits",
                       bm_dtype_name(dtype));
    return bm_infer_window(g, n);
}

static bool infer_argmax(struct bm_graph *g, struct bm_node *n)
{
    bool ok = infer_float_pool(g, n);
    n->type.dtype = BM_I64;
    return ok;
}

/* Every input after x has the shape of the pool's result. */
static bool infer_grad(struct bm_graph *g, struct bm_node *n)
{
    if (!infer_float_pool(g, n))
        return false;
    for (int i = 1; i < n->n_in; i++)
        if (!bm_same_shape(&n->in[i]->type, &n->type))
            return BM_FAIL(g, "input %d is %s, but the pool gives %s", i + 1,
                           bm_shape_text(g->ctx, &n->in[i]->type), bm_shape_text(g->ctx, &n->type));
    return bm_infer_same(g, n);
}

static int32_t lowest_word(const struct bm_type *type)
{
    if (type->word.bits)
        return (int32_t)bm_word_min(&type->word);
    if (type->dtype == BM_F32 || !bm_dtype_is_signed(type->dtype))
        return 0;
    return (int32_t)(-(INT64_C(1) << (8 * bm_dtype_size(type->dtype) - 1)));
}

static struct bm_pool_params params_of(const struct bm_node *n, const struct bm_node *pooled)
{
    const struct bm_window *window = n->attrs;
    const struct bm_type *x = &n->in[0]->type;
    struct bm_geometry geometry = bm_geometry_of(window, x, &pooled->type);
    struct bm_pool_params p = {
        .images = (int32_t)geometry.images,
        .channels = (int32_t)geometry.channels,
        .padded = bm_reads_padding(&geometry),
        .type = x->dtype,
        .lowest = lowest_word(x),
        .share = 1.0F / (float)bm_ints_product(window->kernel),
    };
    for (int i = 0; i < BM_MAX_SPATIAL; i++) {
        const struct bm_axis *axis = &geometry.axis[i];
        p.in[i] = (int32_t)axis->in;
        p.out[i] = (int32_t)axis->out;
        p.kernel[i] = (int32_t)axis->kernel;
        p.stride[i] = (int32_t)axis->stride;
        p.dilation[i] = (int32_t)axis->dilation;
        p.before[i] = (int32_t)axis->before;
        p.overlapping |= axis->out > 1 && bm_axis_reach(axis, 1) > axis->stride;
    }
    return p;
}

static void lower_pool(struct bm_plan *plan, const struct bm_node *n)
{
    struct bm_pool_params p = params_of(n, n);
    struct bm_ref x = bm_ref_of(plan, n->in[0]);
    struct bm_ref y = bm_ref_of(plan, n);
    if (n->op == &bm_op_pool_mean)
        BM_CALL(plan, pool_mean, &p, y, x);
    else if (n->op == &bm_op_pool_argmax)
        BM_CALL(plan, pool_argmax, &p, y, x);
    else if (p.type == BM_F32)
        BM_CALL(plan, pool_max, &p, y, x);
    else if (bm_dtype_size(p.type) == 1)
        BM_CALL(plan, pool_max_bytes, &p, y, x);
    else
        BM_CALL(plan, pool_max_words, &p, y, x);
}

static void lower_grad(struct bm_plan *plan, const struct bm_node *n)
{
    const struct bm_window *window = n->attrs;
    struct bm_pool_params p = params_of(n, n->in[1]);
    struct bm_ref dx = bm_ref_of(plan, n);
    struct bm_ref dy = bm_ref_of(plan, n->in[1]);
    int64_t visits = bm_type_count(&n->in[1]->type) * bm_ints_product(window->kernel);
    if (p.overlapping || p.padded || visits != bm_type_count(&n->type))
        bm_lower_clear(plan, dx, bm_type_count(&n->type));
    if (n->n_in == 2)
        BM_CALL(plan, pool_mean_grad, &p, dx, dy);
    else
        BM_CALL(plan, pool_max_grad, &p, dx, bm_ref_of(plan, n->in[0]), dy,
                bm_ref_of(plan, n->in[2]));
}

static const struct bm_attr window_attrs[] = {BM_WINDOW_ATTRS, {0}};

const struct bm_op bm_op_pool_max_grad = {
    .name = "pool_max_grad",
    .doc = "From x, dy and y: the gradient of pool_max, which goes to each window's first maximum.",
    .inputs = 3,
    BM_ATTRS(struct bm_window, window_attrs),
    .infer = infer_grad,
    .lower = lower_grad,
    .examples =
        (const char *const[]){"input x: f32[1,5,17]; input dy: f32[1,4,17]\n"
                              "output pool_max_grad(x, dy, pool_max(x, kernel=[2]), kernel=[2])",
                              NULL},
};

const struct bm_op bm_op_pool_mean_grad = {
    .name = "pool_mean_grad",
    .doc = "From x and dy: the gradient of pool_mean.",
    .inputs = 2,
    BM_ATTRS(struct bm_window, window_attrs),
    .infer = infer_grad,
    .lower = lower_grad,
    .examples = (const char *const[]){"input x: f32[1,5,7]; input dy: f32[1,2,7]\n"
                                      "output pool_mean_grad(x, dy, kernel=[2], stride=[2])",
                                      NULL},
};

static struct bm_node *pool_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy,
                                 G_GNUC_UNUSED int input)
{
    return n->op == &bm_op_pool_max ? BM_ADD(g, &bm_op_pool_max_grad, n->attrs, n->in[0], dy, n)
                                    : BM_ADD(g, &bm_op_pool_mean_grad, n->attrs, n->in[0], dy);
}

const struct bm_op bm_op_pool_max = {
    .name = "pool_max",
    .doc = "The largest element of each window, channels last. Padding never wins; a NaN does.",
    .inputs = 1,
    .traits = BM_WINDOWED,
    BM_ATTRS(struct bm_window, window_attrs),
    .infer = infer_max,
    .lower = lower_pool,
    .grad = pool_grad,
    .examples =
        (const char *const[]){"input x: f32[2,4,5,7]; output pool_max(x, kernel=[2,2], "
                              "stride=[2,2], pad_after=[0,1])",
                              "input x: i8[1,5,17]; output pool_max(x, kernel=[3], pad_before=[1])",
                              "input x: i16[1,5,3]; output pool_max(x, kernel=[2], dilation=[2])",
                              NULL},
};

const struct bm_op bm_op_pool_mean = {
    .name = "pool_mean",
    .doc = "The mean of each window, channels last, with padding counted as zeros.",
    .inputs = 1,
    .traits = BM_WINDOWED,
    BM_ATTRS(struct bm_window, window_attrs),
    .infer = infer_float_pool,
    .lower = lower_pool,
    .grad = pool_grad,
    .examples = (const char *const[]){"input x: f32[2,4,3,17]; output pool_mean(x, kernel=[3,2], "
                                      "stride=[2,1], pad_before=[1,0])",
                                      NULL},
};

const struct bm_op bm_op_pool_argmax = {
    .name = "pool_argmax",
    .doc = "The pixel that holds each window's first maximum, counted through its image.",
    .inputs = 1,
    BM_ATTRS(struct bm_window, window_attrs),
    .infer = infer_argmax,
    .lower = lower_pool,
    .examples =
        (const char *const[]){"input x: f32[2,4,3,2]; output pool_argmax(x, kernel=[2,2])", NULL},
};
