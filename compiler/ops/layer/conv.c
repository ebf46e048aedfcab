/* Float convolution and its relatives: what they accept. conv_lower.c computes them. */
#include "ops/layer/conv.h"
#include "ops/layer/fold_work.h"

#include <inttypes.h>

static int64_t channels_of(const struct bm_node *n)
{
    return n->type.rank ? n->type.dim[n->type.rank - 1] : 0;
}

/* [kernel..., channels / groups, filters] */
static struct bm_type weight_type(const struct bm_conv *conv, int64_t channels, int64_t filters)
{
    struct bm_type type = {.dtype = BM_F32};
    for (int i = 0; i < conv->window.kernel.n; i++)
        type.dim[type.rank++] = conv->window.kernel.v[i];
    type.dim[type.rank++] = channels / conv->groups;
    type.dim[type.rank++] = filters;
    return type;
}

static bool need_shape(struct bm_graph *g, const char *what, const struct bm_node *n,
                       struct bm_type expected)
{
    return bm_same_shape(&n->type, &expected) ||
           BM_FAIL(g, "the %s is %s, but must be %s", what, bm_shape_text(g->ctx, &n->type),
                   bm_shape_text(g->ctx, &expected));
}

static bool infer_fconv(struct bm_graph *g, struct bm_node *n)
{
    int64_t filters = channels_of(n->in[1]);
    return bm_need_floats(g, n) && bm_infer_conv(g, n, filters) &&
           need_shape(g, "weight", n->in[1],
                      weight_type(n->attrs, channels_of(n->in[0]), filters)) &&
           need_shape(g, "bias", n->in[2], BM_TYPE(BM_F32, filters));
}

static bool infer_fused(struct bm_graph *g, struct bm_node *n)
{
    struct bm_fused_conv *fused = (struct bm_fused_conv *)n->attrs; /* n's own copy */
    const struct bm_window *window = &fused->conv.window;
    if (!infer_fconv(g, n) || !bm_check_list(g, "shifts", &fused->shifts, window->kernel.n, 1) ||
        !bm_check_list(g, "shift_step", &fused->shift_step, window->kernel.n, 1))
        return false;
    for (int i = 0; i < window->kernel.n; i++) {
        int64_t room = n->in[0]->type.dim[i + 1] + window->pad_before.v[i] +
                       window->pad_after.v[i] - bm_window_span(window, i) -
                       (fused->shifts.v[i] - 1) * fused->shift_step.v[i];
        if (room < 0)
            return BM_FAIL(g, "the shifts pass the end of spatial axis %d", i);
        n->type.dim[i + 1] = room / window->stride.v[i] + 1;
    }
    if (fused->planar && (window->kernel.n != 2 || fused->conv.groups > 1))
        return BM_FAIL(g, "a planar layer needs two spatial axes and one group");
    if (fused->planar_result &&
        !(fused->planar && g->isa && isfinite(bm_planar_conv_cycles(g->isa, n))))
        return BM_FAIL(g, "only bmcc's own passes give a layer a planar result");
    if (n->n_in > 3 && !bm_ints_all(fused->shifts, 1))
        return BM_FAIL(g, "it can have a residual or shifts, but has both");
    return n->n_in == 3 || need_shape(g, "residual", n->in[3], n->type);
}

static bool infer_planes(struct bm_graph *g, struct bm_node *n)
{
    if (n->in[0]->type.rank != 3)
        return BM_FAIL(g, "the input is %s, but needs a batch, channels and pixels",
                       bm_shape_text(g->ctx, &n->in[0]->type));
    n->type = n->in[0]->type;
    n->type.dim[1] = channels_of(n->in[2]);
    return bm_need_floats(g, n) &&
           need_shape(g, "bias", n->in[2], BM_TYPE(BM_F32, n->type.dim[1])) &&
           need_shape(g, "weight", n->in[1],
                      BM_TYPE(BM_F32, n->type.dim[1], n->in[0]->type.dim[1])) &&
           bm_afford_fold(g, n, &n->type, (double)n->in[0]->type.dim[1]);
}

static bool infer_transposed(struct bm_graph *g, struct bm_node *n)
{
    struct bm_conv *conv = (struct bm_conv *)n->attrs; /* n's own copy */
    const struct bm_type *weight = &n->in[1]->type;
    int64_t filters = channels_of(n->in[0]);
    if (!bm_need_floats(g, n) || !bm_check_window(g, &conv->window, n->in[0]))
        return false;
    if (!bm_ints_all(conv->window.pad_before, 0) || !bm_ints_all(conv->window.pad_after, 0))
        return BM_FAIL(g, "it takes no padding: slice its result instead");
    if (conv->groups < 1 || conv->groups > MAX(filters, 1) || filters % conv->groups)
        return BM_FAIL(g, "%" PRId64 " groups do not divide %" PRId64 " channels", conv->groups,
                       filters);
    n->type = n->in[0]->type;
    for (int i = 0; i < conv->window.kernel.n; i++) {
        int64_t *size = &n->type.dim[i + 1];
        *size =
            *size ? (*size - 1) * conv->window.stride.v[i] + bm_window_span(&conv->window, i) : 0;
    }
    int64_t channels = weight->rank < 2 ? 0 : weight->dim[weight->rank - 2] * conv->groups;
    n->type.dim[n->type.rank - 1] = channels;
    return need_shape(g, "weight", n->in[1], weight_type(conv, channels, filters)) &&
           bm_afford_fold(g, n, &n->in[0]->type,
                          (double)bm_type_count(weight) / (double)MAX(filters, 1));
}

static bool infer_weight_grad(struct bm_graph *g, struct bm_node *n)
{
    int64_t filters = channels_of(n->in[1]);
    if (!bm_need_floats(g, n) || !bm_infer_conv(g, n, filters) ||
        !need_shape(g, "gradient", n->in[1], n->type))
        return false;
    n->type = weight_type(n->attrs, channels_of(n->in[0]), filters);
    return true;
}

static const struct bm_attr conv_attrs[] = {BM_CONV_ATTRS, {0}};
static const struct bm_conv conv_defaults = {.groups = 1};
static const struct bm_fused_conv fused_defaults = {
    .conv.groups = 1, .min = -INFINITY, .max = INFINITY};

const struct bm_op bm_op_fconv = {
    .name = "fconv",
    .doc = "A float conv or fc layer, channels last, with a weight of [kernel..., C / groups, F].",
    .inputs = 3,
    .traits = BM_LAYER | BM_WINDOWED,
    BM_ATTRS(struct bm_conv, conv_attrs),
    .defaults = &conv_defaults,
    .infer = infer_fconv,
    .lower = bm_lower_fconv,
    .grad = bm_fconv_grad,
    .examples =
        (const char *const[]){
            "input x: f32[1,9]; output fconv(x, random(f32[9,17]), random(f32[17]))",
            "input x: f32[2,5,4,3]; input w: f32[3,2,3,7]; input b: f32[7]\n"
            "output fconv(x, w, b, kernel=[3,2], stride=[2,1], pad_before=[1,0], pad_after=[1,1])",
            "input x: f32[1,6,17]; input w: f32[3,1,17]\n"
            "output fconv(x, w, random(f32[17]), kernel=[3], dilation=[2], pad_before=[2], "
            "groups=17)",
            NULL},
};

const struct bm_op bm_op_fconv_fused = {
    .name = "fconv_fused",
    .doc = "An fconv with the sum, clipping and max pooling that follow it.",
    .inputs = 3,
    .max_inputs = 4,
    BM_ATTRS(struct bm_fused_conv,
             ((const struct bm_attr[]){BM_CONV_ATTRS,
                                       {BM_ATTR(struct bm_fused_conv, min)},
                                       {BM_ATTR(struct bm_fused_conv, max)},
                                       {BM_ATTR(struct bm_fused_conv, shifts)},
                                       {BM_ATTR(struct bm_fused_conv, shift_step)},
                                       {BM_ATTR(struct bm_fused_conv, planar)},
                                       {BM_ATTR(struct bm_fused_conv, planar_result)},
                                       {0}})),
    .defaults = &fused_defaults,
    .infer = infer_fused,
    .lower = bm_lower_fconv,
    .examples =
        (const char *const[]){
            "input x: f32[1,9,2]; output fconv_fused(x, random(f32[3,2,9]), random(f32[9]), "
            "kernel=[3], stride=[2], shifts=[2], min=0.0)",
            NULL},
};

const struct bm_op bm_op_pointwise_fused = {
    .name = "pointwise_fused",
    .doc = "A pointwise layer and its clipping, on [N, C, pixels], with a weight of [F, C].",
    .inputs = 3,
    BM_ATTRS(struct bm_fused_conv,
             ((const struct bm_attr[]){
                 {BM_ATTR(struct bm_fused_conv, min)}, {BM_ATTR(struct bm_fused_conv, max)}, {0}})),
    .defaults = &fused_defaults,
    .infer = infer_planes,
    .lower = bm_lower_pointwise_fused,
    .examples =
        (const char *const[]){
            "input x: f32[2,3,17]\n"
            "output pointwise_fused(x, random(f32[7,3]), random(f32[7]), min=0.0)",
            NULL},
};

const struct bm_op bm_op_fconv_transposed = {
    .name = "fconv_transposed",
    .doc = "The transpose of an fconv without padding or bias.",
    .inputs = 2,
    BM_ATTRS(struct bm_conv, conv_attrs),
    .defaults = &conv_defaults,
    .infer = infer_transposed,
    .lower = bm_lower_fconv_transposed,
    .grad = bm_fconv_transposed_grad,
    .examples = (const char *const[]){"input y: f32[2,3,2,4]; input w: f32[2,3,3,4]\n"
                                      "output fconv_transposed(y, w, kernel=[2,3], stride=[2,2])",
                                      NULL},
};

const struct bm_op bm_op_fconv_weight_grad = {
    .name = "fconv_weight_grad",
    .doc = "The gradient at an fconv's weight, from its input and the gradient at its result.",
    .inputs = 2,
    BM_ATTRS(struct bm_conv, conv_attrs),
    .defaults = &conv_defaults,
    .infer = infer_weight_grad,
    .lower = bm_lower_fconv_weight_grad,
    .examples = (const char *const[]){"input x: f32[2,5,3]; input dy: f32[2,4,9]\n"
                                      "output fconv_weight_grad(x, dy, kernel=[3], pad_after=[1])",
                                      NULL},
};
