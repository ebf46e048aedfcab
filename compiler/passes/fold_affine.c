/* fconv(x, w, b) * s + t -> fconv(x, w * s, b * s + t)
 * fconv(x * s + t, w, b) -> fconv(x, w * s, b + SUM w * t), if t is 0 or nothing is padded
 *
 * for constants s and t that vary only by channel, with or without a reshape between. Equal but for
 * rounding, since a layer is linear. Padding stands for zeros after the shift, so it forbids the
 * second form. fold_bias does only the additions of the first, which leave the weights alone. */
#include "ir/elements.h"
#include "ops/layer/layer.h"
#include "ops/math/math.h"
#include "ops/move/move.h"
#include "passes/passes.h"

/* A shift that moves into the next layer cancels against its sum of products, which costs the
 * result as many bits as the shift's terms are large. This keeps the error near 1e-5. */
static const double MAX_CANCELLED = 256;

/* One operator, as x * scale + shift. */
struct affine {
    struct bm_node *x;
    const struct bm_node *op, *constant;
    bool constant_is_first;
};

static struct bm_node *before_reshape(struct bm_node *n)
{
    return n->op == &bm_op_reshape && n->uses == 1 ? n->in[0] : n;
}

static bool match_affine(const struct bm_node *n, struct affine *a)
{
    if ((n->op != &bm_op_add && n->op != &bm_op_sub && n->op != &bm_op_mul &&
         n->op != &bm_op_div) ||
        n->type.dtype != BM_F32 || bm_type_count(&n->type) == 0)
        return false;
    bool is_first = n->in[0]->data != NULL;
    *a = (struct affine){n->in[is_first], n, n->in[!is_first], is_first};
    return a->constant->data && bm_same_shape(&a->x->type, &n->type) &&
           !(is_first && n->op == &bm_op_div);
}

static bool scales(const struct affine *a)
{
    return a->op->op != &bm_op_add && (a->op->op != &bm_op_sub || a->constant_is_first);
}

static bool shifts(const struct affine *a)
{
    return a->op->op == &bm_op_add || a->op->op == &bm_op_sub;
}

/* Whether the constant repeats after every `channels` elements of the result. */
static bool varies_by_channel(const struct affine *a, int64_t channels)
{
    const struct bm_type *y = &a->op->type;
    int axis = 0;
    while (axis < y->rank && a->constant->type.dim[axis] == 1)
        axis++;
    return channels % bm_type_span(y, axis, y->rank) == 0;
}

struct coefficients {
    double scale, shift;
};

static struct coefficients coefficients_at(const struct affine *a, int64_t channel)
{
    const struct bm_type *y = &a->op->type, *constant = &a->constant->type;
    int64_t index = 0, step = 1;
    for (int i = y->rank - 1; i >= 0; channel /= y->dim[i], step *= constant->dim[i], i--)
        index += channel % constant->dim[i] * step;
    double c = ((const float *)a->constant->data)[index];
    if (a->op->op == &bm_op_sub)
        return a->constant_is_first ? (struct coefficients){-1, c} : (struct coefficients){1, -c};
    if (a->op->op == &bm_op_add)
        return (struct coefficients){1, c};
    return (struct coefficients){a->op->op == &bm_op_mul ? c : 1 / c, 0};
}

/* Weights that several layers share are not worth a copy. */
static bool is_foldable(const struct bm_node *layer, bool needs_weights)
{
    return layer->op == &bm_op_fconv && layer->in[2]->data &&
           (!needs_weights || (layer->in[1]->data && layer->in[1]->uses == 1));
}

/* A layer like `layer` on x, with its weights multiplied by `scale` if that is given. NULL if they
 * overflow. */
static struct bm_node *refitted(struct bm_graph *g, const struct bm_node *layer, struct bm_node *x,
                                struct bm_node *scale, const float *bias)
{
    struct bm_node *weight = scale ? bm_binary(g, &bm_op_mul, layer->in[1], scale) : layer->in[1];
    if (!weight || (scale && !bm_all_finite(weight->data, BM_F32, bm_type_count(&weight->type))))
        return NULL;
    return bm_add_like(g, layer,
                       (struct bm_node *[]){x, weight, bm_const(g, layer->in[2]->type, bias)});
}

static struct bm_node *into_layer_before(struct bm_graph *g, const struct affine *a)
{
    const struct bm_node *layer = before_reshape(a->x);
    if (layer->uses != 1 || !is_foldable(layer, scales(a)))
        return NULL;
    int64_t filters = layer->in[2]->type.dim[0];
    if (!varies_by_channel(a, filters))
        return NULL;
    const float *old_bias = layer->in[2]->data;
    float *scale = BM_NEW(g->ctx, float, (size_t)filters);
    float *bias = BM_NEW(g->ctx, float, (size_t)filters);
    for (int64_t f = 0; f < filters; f++) {
        struct coefficients c = coefficients_at(a, f);
        scale[f] = (float)c.scale;
        bias[f] = (float)(old_bias[f] * c.scale + c.shift);
        if (scales(a) && !isfinite(bias[f]))
            return NULL;
    }
    g->loc = layer->loc;
    struct bm_node *by = scales(a) ? bm_const(g, layer->in[2]->type, scale) : NULL;
    return bm_reshape(g, refitted(g, layer, layer->in[0], by, bias), bm_shape(a->op));
}

static struct bm_node *into_layer_after(struct bm_graph *g, const struct bm_node *layer,
                                        const struct affine *a)
{
    const struct bm_conv *conv = layer->attrs;
    const struct bm_type *x = &layer->in[0]->type;
    int64_t channels = x->dim[x->rank - 1], filters = layer->in[2]->type.dim[0];
    bool is_padded =
        bm_any_nonzero(conv->window.pad_before) || bm_any_nonzero(conv->window.pad_after);
    if (!varies_by_channel(a, channels) || (shifts(a) && is_padded) || filters == 0)
        return NULL;
    g_autofree struct coefficients *c = g_new0(struct coefficients, (size_t)channels);
    for (int64_t i = 0; i < channels; i++)
        c[i] = coefficients_at(a, i);

    int64_t depth = channels / conv->groups, fan_in = bm_fan_in(layer);
    const float *weight = layer->in[1]->data, *old_bias = layer->in[2]->data;
    float *scale = BM_NEW(g->ctx, float, (size_t)(depth * filters));
    float *bias = BM_NEW(g->ctx, float, (size_t)filters);
    for (int64_t f = 0; f < filters; f++) {
        const struct coefficients *group = c + f / (filters / conv->groups) * depth;
        double sum = old_bias[f], size = 0;
        for (int64_t i = 0; i < fan_in; i++) {
            double term = weight[i * filters + f] * group[i % depth].shift;
            sum += term;
            size += fabs(term);
            scale[i % depth * filters + f] = (float)group[i % depth].scale;
        }
        if (!(size <= MAX_CANCELLED))
            return NULL;
        bias[f] = (float)sum;
    }
    struct bm_node *by = scales(a) ? bm_const(g, BM_TYPE(BM_F32, depth, filters), scale) : NULL;
    return refitted(g, layer, bm_reshape(g, a->x, bm_shape(layer->in[0])), by, bias);
}

static bool fold_bias(struct bm_graph *g, struct bm_node *n)
{
    struct affine a;
    return match_affine(n, &a) && !scales(&a) && bm_rewrite(g, n, into_layer_before(g, &a));
}

static bool fold_affine(struct bm_graph *g, struct bm_node *n)
{
    struct affine a;
    if (!is_foldable(n, true))
        return match_affine(n, &a) && bm_rewrite(g, n, into_layer_before(g, &a));
    struct bm_node *layer = n;
    while (match_affine(before_reshape(layer->in[0]), &a) && a.op->uses == 1) {
        struct bm_node *folded = into_layer_after(g, layer, &a);
        if (!bm_rewrite(g, layer, folded))
            break;
        layer = folded;
    }
    return layer != n;
}

const struct bm_pass bm_pass_fold_bias = {
    .name = "fold_bias",
    .doc = "Moves the addition of a constant into the bias of the layer before it.",
    .visit = fold_bias,
    .once = true,
};

const struct bm_pass bm_pass_fold_affine = {
    .name = "fold_affine",
    .doc = "Moves a scale and shift of each channel into the layer before or after it.",
    .visit = fold_affine,
    .once = true,
};
