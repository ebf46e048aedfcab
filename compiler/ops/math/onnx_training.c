/* ONNX's Softmax, LogSoftmax, BatchNormalization and Dropout, which become the primitives that
 * training looks for. */
#include "ops/math/algebra.h"

static const struct bm_attr softmax_attrs[] = {{BM_ATTR(struct bm_softmax, axis)}, {0}};

static bool softmax_expand(struct bm_graph *g, const struct bm_use *use)
{
    struct bm_softmax softmax = *(const struct bm_softmax *)use->attrs;
    struct bm_node *rows = bm_softmax_rows(g, use, &softmax.axis);
    return yield(use,
                 bm_reshape(g, BM_ADD(g, &bm_op_softmax, &softmax, rows), bm_shape(use->in[0])));
}

#define SOFTMAX(type, is_log)                                                \
    .onnx = (type), .inputs = 1, BM_ATTRS(struct bm_softmax, softmax_attrs), \
    .defaults = &(const struct bm_softmax){BM_UNSET, (is_log)}, .expand = softmax_expand

const struct bm_op bm_op_onnx_softmax = {SOFTMAX("Softmax", false),
                                         .doc = "exp(x) over its sum along an axis."};
const struct bm_op bm_op_onnx_log_softmax = {SOFTMAX("LogSoftmax", true),
                                             .doc = "The logarithm of Softmax."};

struct batch_norm {
    float epsilon, momentum;
    bool spatial, is_test, training_mode;
};

static const struct bm_attr batch_norm_attrs[] = {
    {BM_ATTR(struct batch_norm, epsilon)},       {BM_ATTR(struct batch_norm, momentum)},
    {BM_ATTR(struct batch_norm, spatial)},       {BM_ATTR(struct batch_norm, is_test)},
    {BM_ATTR(struct batch_norm, training_mode)}, {0},
};

/* Puts the batch's own statistics in the place of in[3] and in[4], and gives the running ones. */
static void use_batch_statistics(struct bm_graph *g, const struct bm_use *use, struct bm_node **in)
{
    float momentum = ((const struct batch_norm *)use->attrs)->momentum;
    struct bm_ints axes = bm_other_axes(g, in[0]->type.rank, 1);
    struct bm_node *mean = bm_reduce(g, &bm_op_reduce_mean, in[0], axes);
    struct bm_node *batch[] = {
        mean, bm_reduce(g, &bm_op_reduce_mean, square(g, sub(g, in[0], mean)), axes)};
    for (int i = 0; i < 2; i++) {
        struct bm_node *fresh = bm_drop_axes(g, batch[i], axes);
        use->out[1 + i] = add(g, times(g, in[3 + i], momentum), times(g, fresh, 1 - momentum));
        in[3 + i] = fresh;
    }
}

static bool batch_norm_expand(struct bm_graph *g, const struct bm_use *use)
{
    const struct batch_norm *attrs = use->attrs;
    struct bm_node *x = use->in[0];
    struct bm_node *in[] = {x, use->in[1], use->in[2], use->in[3], use->in[4]};
    if (!bm_need_rank(g, x, 1))
        return false;
    if (!attrs->spatial || x->type.rank == 1) {
        int64_t size = bm_type_span(&x->type, 1, x->type.rank);
        for (int i = 0; i < 5; i++)
            if (!(in[i] = bm_reshape(g, in[i], i ? BM_INTS(size) : BM_INTS(x->type.dim[0], size))))
                return false;
    }
    if (use->opset < 7 ? !attrs->is_test : use->opset < 14 ? use->n_out > 1 : attrs->training_mode)
        use_batch_statistics(g, use, in);
    struct bm_batch_norm norm = {1, attrs->epsilon};
    return yield(use, bm_reshape(g, bm_add(g, &bm_op_batch_norm, &norm, 5, in), bm_shape(x)));
}

const struct bm_op bm_op_onnx_batch_normalization = {
    .onnx = "BatchNormalization",
    .doc = "Normalises each channel; folded into a layer where one is next to it.",
    .inputs = 5,
    .max_outputs = 5,
    BM_ATTRS(struct batch_norm, batch_norm_attrs),
    .defaults = &(const struct batch_norm){.epsilon = 1e-5F, .momentum = 0.9F, .spatial = true},
    .expand = batch_norm_expand,
};

struct dropout {
    float ratio;
    bool is_test;
    int64_t seed;
};

static const struct bm_attr dropout_attrs[] = {
    {BM_ATTR(struct dropout, ratio)},
    {BM_ATTR(struct dropout, is_test)},
    {BM_ATTR(struct dropout, seed)},
    {0},
};

/* The one element of an optional input, if it is constant; else `otherwise`. */
static double known(const struct bm_node *n, double otherwise)
{
    return n && n->data && bm_type_count(&n->type) == 1 ? bm_load_real(n->data, n->type.dtype, 0)
                                                        : otherwise;
}

static bool dropout_expand(struct bm_graph *g, const struct bm_use *use)
{
    const struct dropout *attrs = use->attrs;
    struct bm_node *x = use->in[0];
    if (use->in[2] && !bm_need_const(g, use->in[2], "training_mode"))
        return false;
    bool training = use->opset < 7 ? !attrs->is_test : known(use->in[2], 0) != 0;
    if (training && use->in[1] && !bm_need_const(g, use->in[1], "the ratio"))
        return false;
    struct bm_dropout dropout = {(float)known(use->in[1], attrs->ratio)};
    if (training && dropout.ratio != 0) {
        BM_FAIL(g, "in training mode its result is random");
        return bm_note(g->ctx,
                       "export the model for inference: in PyTorch, call model.eval() first");
    }
    if (use->n_out > 1)
        use->out[1] = bm_broadcast(g, bm_scalar(g, use->opset < 10 ? x->type.dtype : BM_BOOL, 1),
                                   bm_shape(x));
    return yield(use, BM_ADD(g, &bm_op_dropout, &dropout, x));
}

const struct bm_op bm_op_onnx_dropout = {
    .onnx = "Dropout",
    .doc = "The identity, except in `bmcc train`. Training mode is refused.",
    .inputs = 1,
    .max_inputs = 3,
    .max_outputs = 2,
    BM_ATTRS(struct dropout, dropout_attrs),
    .defaults = &(const struct dropout){.ratio = 0.5F},
    .expand = dropout_expand,
};
