/* ONNX's activations, as formulas on the primitives. None overflows for a large input. */
#include "ops/math/activation.h"

#include "ops/math/algebra.h"

/* Defines a formula in x and the coefficients c. */
#define FORMULA(name)                                                  \
    static struct bm_node *name(struct bm_graph *g, struct bm_node *x, \
                                G_GNUC_UNUSED struct bm_coefficients c)

static struct bm_node *below_zero(struct bm_graph *g, struct bm_node *x)
{
    return bm_binary_scalar(g, &bm_op_min, x, 0);
}

FORMULA(relu)
{
    return bm_unary(g, &bm_op_relu, x);
}

FORMULA(hyperbolic_tangent)
{
    return bm_unary(g, &bm_op_tanh, x);
}

FORMULA(sigmoid)
{
    return bm_unary(g, &bm_op_sigmoid, x);
}

FORMULA(softplus)
{
    return bm_unary(g, &bm_op_softplus, x);
}

FORMULA(affine)
{
    return plus(g, times(g, x, c.alpha), c.beta);
}

FORMULA(scaled_tanh)
{
    return times(g, bm_unary(g, &bm_op_tanh, times(g, x, c.beta)), c.alpha);
}

FORMULA(leaky_relu)
{
    if (c.alpha > 0 && c.alpha <= 1)
        return bm_binary(g, &bm_op_max, x, times(g, x, c.alpha));
    return add(g, relu(g, x, c), times(g, below_zero(g, x), c.alpha));
}

FORMULA(thresholded_relu)
{
    return bm_binary(g, &bm_op_gate, x, plus(g, x, -c.alpha));
}

FORMULA(hard_sigmoid)
{
    return clamp(g, affine(g, x, c), 0, 1);
}

FORMULA(hard_swish)
{
    return mul(g, x, hard_sigmoid(g, x, (struct bm_coefficients){1.0F / 6, 0.5F}));
}

FORMULA(elu)
{
    struct bm_node *curve = plus(g, bm_unary(g, &bm_op_exp, below_zero(g, x)), -1);
    return add(g, relu(g, x, c), times(g, curve, c.alpha));
}

FORMULA(celu)
{
    struct bm_node *curve =
        plus(g, bm_unary(g, &bm_op_exp, times(g, below_zero(g, x), 1 / c.alpha)), -1);
    return add(g, relu(g, x, c), times(g, curve, c.alpha));
}

FORMULA(softsign)
{
    return divide(g, x, plus(g, bm_unary(g, &bm_op_abs, x), 1));
}

FORMULA(swish)
{
    return mul(g, x, sigmoid(g, times(g, x, c.alpha), c));
}

FORMULA(mish)
{
    return mul(g, x, hyperbolic_tangent(g, softplus(g, x, c), c));
}

static const struct bm_activation activations[] = {
    {"Relu", relu, 0, {0, 0}},
    {"Tanh", hyperbolic_tangent, 0, {0, 0}},
    {"Sigmoid", sigmoid, 0, {0, 0}},
    {"Softplus", softplus, 0, {0, 0}},
    {"Affine", affine, 2, {1, 0}},
    {"ScaledTanh", scaled_tanh, 2, {1, 1}},
    {"LeakyRelu", leaky_relu, 1, {0.01F, 0}},
    {"ThresholdedRelu", thresholded_relu, 1, {1, 0}},
    {"HardSigmoid", hard_sigmoid, 2, {0.2F, 0.5F}},
    {"HardSwish", hard_swish, 0, {0, 0}},
    {"Elu", elu, 1, {1, 0}},
    {"Celu", celu, 1, {1, 0}},
    {"Softsign", softsign, 0, {0, 0}},
    {"Swish", swish, 1, {1, 0}},
    {"Mish", mish, 0, {0, 0}},
};

const struct bm_activation *bm_activation_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(activations); i++)
        if (g_ascii_strcasecmp(activations[i].name, name) == 0)
            return &activations[i];
    return NULL;
}

static bool activation_expand(struct bm_graph *g, const struct bm_use *use)
{
    const struct bm_activation *activation = bm_activation_named(use->op->onnx);
    const struct bm_coefficients *given = use->attrs;
    struct bm_coefficients c = {isnan(given->alpha) ? activation->defaults.alpha : given->alpha,
                                isnan(given->beta) ? activation->defaults.beta : given->beta};
    return bm_need_kind(g, use->in[0], BM_FLOATS) &&
           yield(use, activation->apply(g, use->in[0], c));
}

/* An operator with n coefficients has the last n rows. */
static const struct bm_attr coefficient_attrs[] = {
    {BM_ATTR(struct bm_coefficients, beta)},
    {BM_ATTR(struct bm_coefficients, alpha)},
    {0},
};

#define ACTIVATION(type, n, text)                                            \
    .onnx = (type), .doc = (text), .inputs = 1, .expand = activation_expand, \
    BM_ATTRS(struct bm_coefficients, coefficient_attrs + 2 - (n)),           \
    .defaults = &(const struct bm_coefficients)                              \
    {                                                                        \
        NAN, NAN                                                             \
    }

const struct bm_op bm_op_onnx_leaky_relu = {
    ACTIVATION("LeakyRelu", 1, "x, or alpha x below zero.")};
const struct bm_op bm_op_onnx_thresholded_relu = {
    ACTIVATION("ThresholdedRelu", 1, "x above alpha, and 0 elsewhere.")};
const struct bm_op bm_op_onnx_hard_sigmoid = {
    ACTIVATION("HardSigmoid", 2, "alpha x + beta, clipped to 0..1.")};
const struct bm_op bm_op_onnx_hard_swish = {
    ACTIVATION("HardSwish", 0, "x times x / 6 + 1 / 2, clipped to 0..1.")};
const struct bm_op bm_op_onnx_elu = {ACTIVATION("Elu", 1, "x, or alpha (exp(x) - 1) below zero.")};
const struct bm_op bm_op_onnx_celu = {
    ACTIVATION("Celu", 1, "x, or alpha (exp(x / alpha) - 1) below zero.")};
const struct bm_op bm_op_onnx_softsign = {ACTIVATION("Softsign", 0, "x / (1 + |x|).")};
const struct bm_op bm_op_onnx_swish = {ACTIVATION("Swish", 1, "x sigmoid(alpha x).")};
const struct bm_op bm_op_onnx_mish = {ACTIVATION("Mish", 0, "x tanh(softplus(x)).")};

static const struct bm_attr selu_attrs[] = {
    {BM_ATTR(struct bm_coefficients, alpha)},
    {BM_ATTR_AS("gamma", struct bm_coefficients, beta)},
    {0},
};

static bool selu_expand(struct bm_graph *g, const struct bm_use *use)
{
    const struct bm_coefficients *c = use->attrs;
    return yield(use, times(g, elu(g, use->in[0], *c), c->beta));
}

const struct bm_op bm_op_onnx_selu = {
    .onnx = "Selu",
    .doc = "gamma times Elu.",
    .inputs = 1,
    BM_ATTRS(struct bm_coefficients, selu_attrs),
    .defaults = &(const struct bm_coefficients){1.67326319F, 1.05070102F},
    .expand = selu_expand,
};

static const struct bm_attr shrink_attrs[] = {
    {BM_ATTR_AS("lambd", struct bm_coefficients, alpha)},
    {BM_ATTR_AS("bias", struct bm_coefficients, beta)},
    {0},
};

static bool shrink_expand(struct bm_graph *g, const struct bm_use *use)
{
    const struct bm_coefficients *c = use->attrs;
    struct bm_node *x = bm_cast(g, use->in[0], BM_F32);
    struct bm_node *high = bm_binary(g, &bm_op_gate, plus(g, x, -c->beta), plus(g, x, -c->alpha));
    struct bm_node *y =
        bm_where(g, bm_binary_scalar(g, &bm_op_less, x, -c->alpha), plus(g, x, c->beta), high);
    return yield(use, bm_cast(g, y, use->in[0]->type.dtype));
}

const struct bm_op bm_op_onnx_shrink = {
    .onnx = "Shrink",
    .doc = "0 within lambd of zero; elsewhere x, moved towards zero by bias.",
    .inputs = 1,
    BM_ATTRS(struct bm_coefficients, shrink_attrs),
    .defaults = &(const struct bm_coefficients){0.5F, 0},
    .expand = shrink_expand,
};

/* Before opset 7, a list of slopes is one for each channel. */
static bool prelu_expand(struct bm_graph *g, const struct bm_use *use)
{
    struct bm_node *x = use->in[0];
    struct bm_node *slope = use->in[1];
    if (use->opset < 7 && slope->type.rank == 1 && x->type.rank > 1)
        slope = bm_place_at(g, slope, 1, x->type.rank);
    return bm_need_broadcast_to(g, slope, x, "the slope") &&
           yield(use, add(g, bm_unary(g, &bm_op_relu, x), mul(g, below_zero(g, x), slope)));
}

const struct bm_op bm_op_onnx_prelu = {
    .onnx = "PRelu", .doc = "x, or slope times x below zero.", .inputs = 2, .expand = prelu_expand};

struct gelu {
    enum { EXACT, BY_TANH } approximate;
};

static const char *const approximations[] = {"none", "tanh", NULL};
static const struct bm_attr gelu_attrs[] = {{BM_CHOICE(struct gelu, approximate, approximations)},
                                            {0}};

static bool gelu_expand(struct bm_graph *g, const struct bm_use *use)
{
    struct bm_node *x = use->in[0];
    struct bm_node *share;
    if (((const struct gelu *)use->attrs)->approximate == BY_TANH) {
        /* (1 + tanh u) / 2 is sigmoid(2 u). */
        struct bm_node *cubic = mul(g, x, plus(g, times(g, square(g, x), 0.044715), 1));
        share = bm_unary(g, &bm_op_sigmoid, times(g, cubic, 2 * sqrt(2 / G_PI)));
    } else {
        share = times(g, plus(g, bm_unary(g, &bm_op_erf, times(g, x, 1 / G_SQRT2)), 1), 0.5);
    }
    return yield(use, mul(g, x, share));
}

const struct bm_op bm_op_onnx_gelu = {
    .onnx = "Gelu",
    .doc = "x times the normal distribution's share below x.",
    .inputs = 1,
    BM_ATTRS(struct gelu, gelu_attrs),
    .expand = gelu_expand,
};

struct clip {
    float min, max;
};

static const struct bm_attr clip_attrs[] = {
    {BM_ATTR(struct clip, min)}, {BM_ATTR(struct clip, max)}, {0}};

/* The bounds are attributes before opset 11, and inputs from then on. */
static bool clip_expand(struct bm_graph *g, const struct bm_use *use)
{
    const struct clip *clip = use->attrs;
    struct bm_node *y = use->in[0];
    for (int upper = 0; upper < 2; upper++) {
        struct bm_node *bound = use->in[1 + upper];
        float given = upper ? clip->max : clip->min;
        if (!bound && isnan(given))
            continue;
        bound = bound ? bm_as_scalar(g, bound, upper ? "max" : "min") : bm_number_like(g, y, given);
        if (!upper && bound && bound->data && bm_load_real(bound->data, bound->type.dtype, 0) == 0)
            y = bm_unary(g, &bm_op_relu, y);
        else
            y = bm_binary(g, upper ? &bm_op_min : &bm_op_max, y, bound);
    }
    return yield(use, y);
}

const struct bm_op bm_op_onnx_clip = {
    .onnx = "Clip",
    .doc = "Limits x to a range.",
    .inputs = 1,
    .max_inputs = 3,
    BM_ATTRS(struct clip, clip_attrs),
    .defaults = &(const struct clip){NAN, NAN},
    .expand = clip_expand,
};
