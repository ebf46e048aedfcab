/* The student as a float graph that has gradients, and as the graph that ships. */
#include "rewrite/bm_student.h"

#include "ops/math/algebra.h"
#include "ops/train/train_ops.h"

struct bm_student bm_student_new(struct bm_ctx *ctx, const struct bm_graph *source, int layers)
{
    return (struct bm_student){
        .ctx = ctx,
        .weights = bm_weights_new(ctx, source),
        .layer_at = BM_NEW(ctx, struct bm_layer *, (size_t)source->n_ids),
        .format_at = BM_NEW(ctx, const struct bm_result *, (size_t)source->n_ids),
        .layers = BM_NEW(ctx, struct bm_layer, (size_t)layers),
    };
}

static struct bm_node *snap(struct bm_graph *g, struct bm_node *x, struct bm_snap format)
{
    return BM_ADD(g, &bm_op_snap, &format, x);
}

static struct bm_snap snap_for(const struct bm_result *result)
{
    const struct bm_word *word = &result->word;
    return (struct bm_snap){word->scale, MAX(result->min, bm_word_min(word)) - word->zero,
                            MIN(result->max, bm_word_max(word)) - word->zero};
}

/* Where each pixel of the layer's input is, once that is padded. */
static struct bm_node *padded_places(struct bm_graph *g, const struct bm_layer *layer,
                                     int64_t *padded)
{
    struct bm_positions windows = bm_positions_of(g->ctx, layer->source);
    *padded = windows.padded;
    return bm_const(g, BM_TYPE(BM_I32, windows.inputs), windows.input);
}

/* One part of the layer's input x, in its unit and padded. */
static struct bm_node *input_part(struct bm_graph *g, const struct bm_layer *layer,
                                  struct bm_lanes x, int part)
{
    if (x.rectified && part)
        x = (struct bm_lanes){.x = bm_lanes_settle(g, x)};
    struct bm_branch_input attrs = {0};
    if (layer->stage == BM_ROUNDED) {
        struct bm_snap word = snap_for(&layer->input);
        attrs.octave = layer->octave;
        attrs.high = (float)(part ? -word.low : word.high);
    }
    struct bm_node *places = padded_places(g, layer, &attrs.padded);
    struct bm_node *k = bm_lanes_coefficients(g, x, (part ? -1 : 1) / layer->input_unit);
    return BM_ADD(g, &bm_op_branch_input, &attrs, x.x, k, places);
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
        struct bm_weight_place place = bm_layer_place(layer, (int)(i / places), layer->index[i]);
        row[i] = place.part * part_rows + windows.tap[place.tap] * channels + place.channel;
    }
    for (int i = 0; i < windows.pixels; i++)
        windows.origin[i] *= channels;
    in[BM_BRANCH_ROW] = bm_const(g, type, row);
    in[BM_BRANCH_ORIGIN] = bm_const(g, BM_TYPE(BM_I32, windows.pixels), windows.origin);
}

/* [pixels, filters, samples]. `power` may be NULL. */
static struct bm_node *sum_branches(struct bm_network *net, const struct bm_layer *layer,
                                    struct bm_lanes input, struct bm_node *power)
{
    struct bm_graph *g = net->graph;
    struct bm_node *parts[2] = {0};
    for (int i = 0; i < layer->form.parts; i++)
        parts[i] = input_part(g, layer, input, i);
    struct bm_node *x = bm_concat(g, 0, layer->form.parts, parts);
    if (!x)
        return NULL;

    struct bm_branch_sum attrs = {0};
    struct bm_node *w = bm_network_parameter(net, layer->log_weight);
    if (layer->stage == BM_ROUNDED) {
        int64_t octave = layer->octave;
        w = snap(g, w,
                 (struct bm_snap){1 / (float)octave, -BM_EXP_OCTAVES * octave,
                                  BM_GAIN_OCTAVES * octave});
        attrs.ceiling = bm_layer_ceiling(layer);
    }
    struct bm_node *in[BM_BRANCH_INPUTS] = {[BM_BRANCH_POWER] = power};
    in[BM_BRANCH_X] = x;
    in[BM_BRANCH_WEIGHT] = bm_unary(g, &bm_op_exp, bm_binary_scalar(g, &bm_op_mul, w, G_LN2));
    address_inputs(g, layer, (int32_t)(x->type.dim[0] / layer->form.parts), in);
    return bm_add(g, &bm_op_branch_sum, &attrs, power ? BM_BRANCH_INPUTS : BM_BRANCH_POWER, in);
}

static struct bm_lanes rounded_to(struct bm_graph *g, struct bm_lanes y,
                                  const struct bm_result *format)
{
    return (struct bm_lanes){.x = snap(g, bm_lanes_settle(g, y), snap_for(format))};
}

static struct bm_lanes build_layer(struct bm_network *net, const struct bm_layer *layer,
                                   struct bm_lanes x, struct bm_node *power)
{
    struct bm_graph *g = net->graph;
    struct bm_node *sums = sum_branches(net, layer, x, power);
    struct bm_node *bias = bm_network_parameter(net, layer->bias);
    struct bm_node *unit = bm_const(g, BM_TYPE(BM_F32, 1, layer->filters), layer->unit);
    if (layer->stage == BM_ROUNDED)
        bias = snap(g, bias, (struct bm_snap){1, -BM_MAX_BIAS, BM_MAX_BIAS});
    struct bm_affine k = {mul(g, bias, unit), unit};
    if (layer->stage == BM_NORMALISED) {
        k.gain = mul(g, bm_network_parameter(net, layer->gain), unit);
        k = bm_network_normalise(net, sums, 1, BM_NORM_EPSILON, k, layer->mean, layer->variance);
    }
    struct bm_lanes y = {k.offset && k.gain ? sums : NULL, k.offset, k.gain, false};
    return layer->stage == BM_ROUNDED ? rounded_to(g, y, &layer->output) : y;
}

/* Every node is built both ways round where it can be; the sweep drops what is not used. */
struct bm_built bm_student_build(const struct bm_student *student, struct bm_network *net,
                                 float from, float to)
{
    const struct bm_graph *source = student->weights.source;
    struct bm_graph *g = net->graph;
    struct bm_node **made = bm_network_inputs(net, source);
    struct bm_lanes *lanes = BM_NEW(g->ctx, struct bm_lanes, (size_t)source->n_ids);
    struct bm_node *power = from > 0 ? bm_network_ramp(net, from, to) : NULL;
    BM_FOR_NODES (n, source) {
        const struct bm_layer *layer = student->layer_at[n->id];
        const struct bm_result *format = student->format_at[n->id];
        struct bm_lanes *y = &lanes[n->id];
        g->loc = n->loc;
        if (layer) {
            const struct bm_node *x = n->in[0];
            *y = build_layer(net, layer,
                             lanes[x->id].x ? lanes[x->id] : bm_to_lanes(g, made[x->id], x), power);
        } else {
            *y = bm_lanes_follow(net, &student->weights, n, made, lanes);
        }
        if (format)
            *y = rounded_to(g, *y, format);
        if (layer || y->x)
            made[n->id] = bm_from_lanes(g, *y, n);
        else if (!made[n->id])
            made[n->id] = bm_network_copy(net, &student->weights, n, made);
    }
    return (struct bm_built){made, lanes};
}

bool bm_student_observe(struct bm_ctx *ctx, const struct bm_student *student,
                        const struct bm_calibration *calibration, int count,
                        struct bm_observation *seen)
{
    struct bm_network net = bm_network_new(ctx, student->weights.source, false);
    struct bm_node **made = bm_student_build(student, &net, 0, 0).made;
    for (struct bm_observation *o = seen; o < seen + count; o++) {
        o->x = o->layer->op->traits & BM_LAYER ? made[o->layer->in[0]->id] : NULL;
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
        if (student->format_at[n->id])
            made[n->id] =
                BM_ADD(net.graph, &bm_op_dequantize, NULL,
                       BM_ADD(net.graph, &bm_op_quantize, student->format_at[n->id], made[n->id]));
    }
    struct bm_graph *g = bm_network_finish(&net, source, made);
    for (struct bm_node *n = g ? g->first : NULL; n; n = n->next)
        if (n->data)
            n->data = bm_copy(g->ctx, n->data, bm_type_bytes(&n->type));
    return g;
}
