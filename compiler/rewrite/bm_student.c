/* The student as a float graph that has gradients, and as the graph that ships.
 *
 * branch_sum wants samples last, [spatial..., C, N], where the IR has them first. Tensors stay so
 * from one BM layer to the next, through ReLU, max pooling and flattening. */
#include "rewrite/bm_student.h"

#include "ops/math/math.h"
#include "ops/move/move.h"
#include "ops/train/train_ops.h"

/* x's elements in the shape of `type`, with its first axis moved to the end. */
static struct bm_node *shaped_last(struct bm_graph *g, struct bm_node *x,
                                   const struct bm_type *type)
{
    int64_t shape[BM_MAX_RANK];
    for (int i = 0; i < type->rank; i++)
        shape[i] = type->dim[(i + 1) % type->rank];
    return bm_reshape(g, x, (struct bm_ints){type->rank, shape});
}

static struct bm_node *flipped(struct bm_graph *g, struct bm_node *x, int64_t rows, int64_t columns)
{
    return bm_transpose(g, bm_reshape(g, x, BM_INTS(rows, columns)), BM_INTS(1, 0));
}

/* Each of these takes the source's node that x stands for. */
static struct bm_node *samples_last(struct bm_graph *g, struct bm_node *x, const struct bm_node *n)
{
    x = flipped(g, x, n->type.dim[0], bm_type_span(&n->type, 1, n->type.rank));
    return shaped_last(g, x, &n->type);
}

static struct bm_node *samples_first(struct bm_graph *g, struct bm_node *x, const struct bm_node *n)
{
    x = flipped(g, x, bm_type_span(&n->type, 1, n->type.rank), n->type.dim[0]);
    return bm_reshape(g, x, bm_shape(n));
}

/* Does n's work on x with samples last. NULL, with no error, if n is not of a kind that can. */
static struct bm_node *follow(struct bm_graph *g, const struct bm_node *n, struct bm_node *x)
{
    struct bm_type in = n->in[0]->type;
    if (n->op == &bm_op_relu)
        return bm_unary(g, n->op, x);
    if (n->op == &bm_op_reshape && n->type.rank > 1 && n->type.dim[0] == in.dim[0])
        return shaped_last(g, x, &n->type);
    if (n->op != &bm_op_pool_max)
        return NULL;
    in.dim[in.rank - 1] *= in.dim[0]; /* samples pool as further channels of one image */
    in.dim[0] = 1;
    x = bm_reshape(g, x, (struct bm_ints){in.rank, in.dim});
    return shaped_last(g, BM_ADD(g, n->op, n->attrs, x), &n->type);
}

static struct bm_node *snap(struct bm_graph *g, struct bm_node *x, struct bm_snap format)
{
    return BM_ADD(g, &bm_op_snap, &format, x);
}

static struct bm_snap snap_for(const struct bm_result *result)
{
    const struct bm_word *word = &result->word;
    return (struct bm_snap){word->scale, MAX(result->min, bm_word_min(word)) - word->zero,
                            MIN(result->max, bm_word_max(word)) - word->zero, 0};
}

/* One part of the layer's input x, in its unit and padded. */
static struct bm_node *input_part(struct bm_graph *g, const struct bm_layer *layer,
                                  struct bm_node *x, int part)
{
    x = bm_binary_scalar(g, &bm_op_mul, x, (part ? -1 : 1) / layer->input_unit);
    if (layer->stage == BM_ROUNDED) {
        struct bm_snap word = snap_for(&layer->input);
        x = snap(g, x, (struct bm_snap){1, 0, part ? -word.low : word.high, BM_OCTAVE});
    } else {
        x = bm_unary(g, &bm_op_relu, x);
    }
    return bm_pad_for(g, layer->source, x, 0);
}

/* Sets the operands that say what each weight reads. */
static void address_inputs(struct bm_graph *g, const struct bm_layer *layer, int32_t part_rows,
                           struct bm_node **in)
{
    struct bm_positions windows = bm_positions_of(g->ctx, layer->source);
    int32_t channels = bm_channels_of(layer->source->in[0]);
    struct bm_type type = layer->log_weight->type;
    type.dtype = BM_I32;
    int32_t *row = bm_alloc(g->ctx, bm_type_bytes(&type), 1);
    for (int64_t i = 0, places = bm_type_span(&type, 1, 4); i < places * layer->filters; i++) {
        struct bm_place place = bm_layer_place(layer, (int)(i / places), layer->index[i]);
        row[i] = place.part * part_rows + windows.tap[place.tap] * channels + place.channel;
    }
    for (int i = 0; i < windows.pixels; i++)
        windows.origin[i] *= channels;
    in[BM_BRANCH_ROW] = bm_const(g, type, row);
    in[BM_BRANCH_ORIGIN] = bm_const(g, BM_TYPE(BM_I32, windows.pixels), windows.origin);
}

/* [pixels, filters, samples]. `power` may be NULL. */
static struct bm_node *sum_branches(struct bm_network *net, const struct bm_layer *layer,
                                    struct bm_node *x, struct bm_node *power)
{
    struct bm_graph *g = net->graph;
    int64_t samples = layer->source->type.dim[0];
    struct bm_node *parts[2] = {0};
    for (int i = 0; i < layer->form.parts; i++)
        parts[i] = input_part(g, layer, x, i);
    x = bm_concat(g, 0, layer->form.parts, parts);
    if (!x)
        return NULL;
    int64_t rows = bm_type_count(&x->type) / samples;

    struct bm_branch_sum attrs = {0};
    struct bm_node *w = bm_network_parameter(net, layer->log_weight);
    if (layer->stage == BM_ROUNDED) {
        w = snap(g, w, (struct bm_snap){1.0F / BM_OCTAVE, -BM_EXP_ENTRIES, BM_GAIN_STEPS, 0});
        attrs.ceiling = BM_BRANCH_CEILING;
    }
    struct bm_node *in[BM_BRANCH_INPUTS] = {[BM_BRANCH_POWER] = power};
    in[BM_BRANCH_X] = bm_reshape(g, x, BM_INTS(rows, samples));
    in[BM_BRANCH_WEIGHT] = bm_unary(g, &bm_op_exp, bm_binary_scalar(g, &bm_op_mul, w, G_LN2));
    address_inputs(g, layer, (int32_t)(rows / layer->form.parts), in);
    return bm_add(g, &bm_op_branch_sum, &attrs, power ? BM_BRANCH_INPUTS : BM_BRANCH_POWER, in);
}

static struct bm_node *build_layer(struct bm_network *net, const struct bm_layer *layer,
                                   struct bm_node *x, struct bm_node *power)
{
    struct bm_graph *g = net->graph;
    struct bm_node *y = sum_branches(net, layer, x, power);
    struct bm_node *bias = bm_network_parameter(net, layer->bias);
    struct bm_node *unit = bm_const(g, layer->bias->type, layer->unit);
    if (layer->stage == BM_ROUNDED)
        bias = snap(g, bias, (struct bm_snap){1, -BM_MAX_BIAS, BM_MAX_BIAS, 0});
    bias = bm_binary(g, &bm_op_mul, bias, unit);
    if (layer->stage == BM_NORMALISED) {
        struct bm_node *gain =
            bm_binary(g, &bm_op_mul, bm_network_parameter(net, layer->gain), unit);
        y = bm_network_normalise(net, y, 1, BM_NORM_EPSILON, gain, bias, layer->mean,
                                 layer->variance);
    } else {
        y = bm_by_channel(g, &bm_op_add, bm_by_channel(g, &bm_op_mul, y, 1, unit), 1, bias);
    }
    if (layer->stage == BM_ROUNDED)
        y = snap(g, y, snap_for(&layer->output));
    return shaped_last(g, y, &layer->source->type);
}

/* Every node is built both ways round where it can be; the sweep drops what is not used. */
struct bm_node **bm_student_build(const struct bm_student *student, struct bm_network *net,
                                  float from, float to)
{
    const struct bm_graph *source = student->weights.source;
    struct bm_graph *g = net->graph;
    struct bm_node **made = bm_network_inputs(net, source);
    struct bm_node **last = BM_NEW(g->ctx, struct bm_node *, (size_t)source->n_ids);
    struct bm_node *power = from > 0 ? bm_network_ramp(net, from, to) : NULL;
    BM_FOR_NODES (n, source) {
        const struct bm_layer *layer = student->layer_at[n->id];
        struct bm_node *x = n->n_in ? last[n->in[0]->id] : NULL;
        g->loc = n->loc;
        if (layer && !x)
            x = samples_last(g, made[n->in[0]->id], n->in[0]);
        if (x)
            last[n->id] = layer ? build_layer(net, layer, x, power) : follow(g, n, x);
        if (layer || last[n->id])
            made[n->id] = samples_first(g, last[n->id], n);
        else if (!made[n->id])
            made[n->id] = bm_network_copy(net, &student->weights, n, made);
    }
    return made;
}

bool bm_student_observe(struct bm_ctx *ctx, const struct bm_student *student,
                        const struct bm_calibration *calibration, int count,
                        struct bm_observation *seen)
{
    struct bm_network net = bm_network_new(ctx, student->weights.source, false);
    struct bm_node **made = bm_student_build(student, &net, 0, 0);
    for (struct bm_observation *o = seen; o < seen + count; o++) {
        o->x = made[o->layer->in[0]->id];
        o->y = made[o->layer->id];
    }
    return bm_observe(ctx, net.graph, calibration, count, seen);
}

struct bm_observation *bm_student_observe_bm(struct bm_ctx *ctx, const struct bm_student *student,
                                             const struct bm_calibration *calibration)
{
    struct bm_observation *seen = BM_NEW(ctx, struct bm_observation, (size_t)student->n_layers);
    for (int i = 0; i < student->n_layers; i++)
        seen[i].layer = student->layers[i].source;
    return bm_student_observe(ctx, student, calibration, student->n_layers, seen) ? seen : NULL;
}

struct bm_graph *bm_student_export(const struct bm_student *student)
{
    const struct bm_graph *source = student->weights.source;
    struct bm_network net = bm_network_new(student->ctx, source, false);
    struct bm_node **made = bm_network_inputs(&net, source);
    BM_FOR_NODES (n, source) {
        const struct bm_layer *layer = student->layer_at[n->id];
        if (layer)
            made[n->id] = bm_layer_integer(net.graph, layer, made[n->in[0]->id]);
        else if (!made[n->id])
            made[n->id] = bm_network_copy(&net, &student->weights, n, made);
    }
    struct bm_graph *g = bm_network_finish(&net, source, made);
    for (struct bm_node *n = g ? g->first : NULL; n; n = n->next)
        if (n->data)
            n->data = bm_copy(g->ctx, n->data, bm_type_bytes(&n->type));
    return g;
}
