/* Finding what a graph can learn, and building its training and frozen forms. */
#include "train/network.h"

#include "ops/layer/conv.h"
#include "ops/math/math.h"
#include "ops/train/binarise.h"
#include "ops/train/channel.h"
#include "train/quick_conv.h"

enum { NORM_SCALE = 1, NORM_BIAS, NORM_MEAN, NORM_VARIANCE };

struct bm_parameter *bm_parameter_new(struct bm_ctx *ctx, struct bm_type type, const float *value)
{
    size_t count = (size_t)bm_type_count(&type);
    struct bm_parameter *p = BM_NEW(ctx, struct bm_parameter, 1);
    *p = (struct bm_parameter){
        .type = type,
        .value = value ? bm_copy(ctx, value, count * sizeof *value) : BM_NEW(ctx, float, count),
        .rate = 1,
        .mean = BM_NEW(ctx, float, count),
        .square = BM_NEW(ctx, float, count),
    };
    return p;
}

struct bm_network bm_network_new(struct bm_ctx *ctx, const struct bm_graph *like, bool training)
{
    GArray *bindings = g_array_new(FALSE, FALSE, sizeof(struct bm_binding));
    return (struct bm_network){bm_graph_like(ctx, like), training,
                               bm_own(ctx, bindings, (GDestroyNotify)g_array_unref), .like = like};
}

static struct bm_node *bind_input(struct bm_network *net, struct bm_type type,
                                  struct bm_binding binding)
{
    assert(net->training && net->graph->n_inputs > 0);
    const char *name = bm_format(net->graph->ctx, "bound%u", net->bindings->len);
    binding.node = bm_add_input(net->graph, name, type);
    g_array_append_val(net->bindings, binding);
    return binding.node;
}

struct bm_node *bm_network_parameter(struct bm_network *net, struct bm_parameter *parameter)
{
    if (!net->training)
        return bm_const(net->graph, parameter->type, parameter->value);
    return bind_input(net, parameter->type,
                      (struct bm_binding){BM_LEARNED, .parameter = parameter});
}

struct bm_node *bm_network_ramp(struct bm_network *net, float from, float to)
{
    return bind_input(net, (struct bm_type){.dtype = BM_F32},
                      (struct bm_binding){BM_RAMP, .from = from, .to = to});
}

struct bm_affine bm_network_normalise(struct bm_network *net, struct bm_node *x, int axis,
                                      float epsilon, struct bm_affine wanted,
                                      struct bm_parameter *mean, struct bm_parameter *variance)
{
    struct bm_graph *g = net->graph;
    struct bm_node *moments = BM_ADD(g, &bm_op_channel_moments, &(struct bm_along){axis}, x);
    struct bm_node *centre = bm_slice_axis(g, moments, 0, 0, 1);
    struct bm_node *spread = bm_slice_axis(g, moments, 0, 1, 1);
    struct bm_binding averages[] = {{BM_AVERAGED, centre, .parameter = mean},
                                    {BM_AVERAGED, spread, .parameter = variance}};
    g_array_append_vals(net->bindings, averages, G_N_ELEMENTS(averages));
    spread = bm_unary(g, &bm_op_sqrt, bm_binary_scalar(g, &bm_op_add, spread, epsilon));
    struct bm_node *gain = bm_binary(g, &bm_op_div, wanted.gain, spread);
    centre = bm_binary(g, &bm_op_mul, gain, centre);
    return (struct bm_affine){bm_binary(g, &bm_op_sub, wanted.offset, centre), gain};
}

/* Layers and embedding tables learn. So do tensors that are added to or multiply what has passed
 * through one, which leaves out scalars and the normalisation of the model's input. */
static bool is_learned(const struct bm_node *n, int input, bool after_layer)
{
    const struct bm_node *constant = n->in[input];
    if (!constant->data || constant->type.dtype != BM_F32)
        return false;
    if (n->op == &bm_op_fconv || n->op == &bm_op_fconv_transposed || n->op == &bm_op_gather ||
        n->op == &bm_op_batch_norm || n->op == &bm_op_matmul || n->op == &bm_op_binarise)
        return true;
    return (n->op == &bm_op_add || n->op == &bm_op_mul) && after_layer &&
           bm_type_count(&constant->type) > 1;
}

/* Weights that are all 0 are a way to start, not a way to prune. */
static bool is_pruned(const struct bm_node *weights)
{
    int64_t count = bm_type_count(&weights->type);
    int64_t zeros = 0;
    for (int64_t i = 0; i < count; i++)
        zeros += ((const float *)weights->data)[i] == 0;
    return zeros < count && 4 * zeros >= count;
}

struct bm_weights bm_weights_new(struct bm_ctx *ctx, const struct bm_graph *source)
{
    struct bm_weights weights = {source, BM_NEW(ctx, struct bm_parameter **, source->n_ids), 0};
    g_autofree bool *after_layer = g_new0(bool, (size_t)source->n_ids);
    BM_FOR_NODES (n, source) {
        struct bm_parameter **of = BM_NEW(ctx, struct bm_parameter *, (size_t)n->n_in);
        weights.of[n->id] = of;
        for (int i = 0; i < n->n_in; i++)
            after_layer[n->id] = after_layer[n->id] || after_layer[n->in[i]->id];
        for (int i = 0; i < n->n_in; i++) {
            if (!is_learned(n, i, after_layer[n->id]))
                continue;
            of[i] = bm_parameter_new(ctx, n->in[i]->type, n->in[i]->data);
            of[i]->decays = n->in[i]->type.rank > 1 && n->op != &bm_op_add && n->op != &bm_op_mul;
            if (n->op == &bm_op_fconv && i == 1 && is_pruned(n->in[i]))
                of[i]->pruned = n->in[i]->data;
            after_layer[n->id] = true;
            weights.count++;
        }
    }
    return weights;
}

struct bm_node **bm_network_inputs(struct bm_network *net, const struct bm_graph *source)
{
    struct bm_node **made = BM_NEW(net->graph->ctx, struct bm_node *, (size_t)source->n_ids);
    for (int i = 0; i < source->n_inputs; i++)
        made[source->inputs[i]->id] = bm_add_like(net->graph, source->inputs[i], NULL);
    return made;
}

struct bm_graph *bm_network_finish(struct bm_network *net, const struct bm_graph *source,
                                   struct bm_node *const *made)
{
    for (int i = 0; i < source->n_outputs; i++) {
        struct bm_node *output = made[source->outputs[i].node->id];
        if (!output)
            return NULL;
        bm_add_output(net->graph, source->outputs[i].name, output);
    }
    bm_sweep(net->graph);
    return net->graph;
}

struct bm_node *bm_network_copy(struct bm_network *net, const struct bm_weights *weights,
                                const struct bm_node *n, struct bm_node *const *made)
{
    struct bm_graph *g = net->graph;
    struct bm_parameter **of = weights->of[n->id];
    bool normalises =
        net->training && n->op == &bm_op_batch_norm && of[NORM_MEAN] && of[NORM_VARIANCE];
    struct bm_node **in = BM_NEW(g->ctx, struct bm_node *, (size_t)n->n_in);
    g->loc = n->loc;
    for (int i = 0; i < (normalises ? NORM_MEAN : n->n_in); i++)
        in[i] = of[i] ? bm_network_parameter(net, of[i]) : made[n->in[i]->id];

    if (normalises) {
        const struct bm_batch_norm *a = n->attrs;
        struct bm_affine k = {in[NORM_BIAS], in[NORM_SCALE]};
        k = bm_network_normalise(net, in[0], (int)a->axis, a->epsilon, k, of[NORM_MEAN],
                                 of[NORM_VARIANCE]);
        return bm_channel_affine(g, in[0], (int)a->axis, k.offset, k.gain);
    }
    if (net->training && n->op == &bm_op_dropout) {
        const struct bm_dropout *a = n->attrs;
        struct bm_binding mask = {BM_MASK, .from = a->ratio};
        return bm_binary(g, &bm_op_mul, in[0], bind_input(net, n->type, mask));
    }
    if (net->training && n->op == &bm_op_fconv)
        return bm_quick_conv(g, n, in);
    /* A maximum commutes with relu, whose gradient then has fewer values to gate. */
    if (net->training && n->op == &bm_op_pool_max && n->in[0]->uses == 1 && in[0] &&
        in[0]->op == &bm_op_relu)
        return bm_unary(g, &bm_op_relu, bm_add_like(g, n, in[0]->in));
    return bm_add_like(g, n, in);
}

struct bm_node **bm_network_copy_all(struct bm_network *net, const struct bm_weights *weights)
{
    const struct bm_graph *source = weights->source;
    struct bm_node **made = bm_network_inputs(net, source);
    BM_FOR_NODES (n, source)
        if (!made[n->id])
            made[n->id] = bm_network_copy(net, weights, n, made);
    return made;
}

struct bm_graph *bm_weights_freeze(struct bm_ctx *ctx, const struct bm_weights *weights)
{
    struct bm_network net = bm_network_new(ctx, weights->source, false);
    return bm_network_finish(&net, weights->source, bm_network_copy_all(&net, weights));
}
