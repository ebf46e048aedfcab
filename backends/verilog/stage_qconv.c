/* An ordinary layer: pad, bm_dot, bm_round.
 *
 * Lanes stand in a grid: each word that a port reads goes to several filters. Words are multiplied
 * as they are, so the input's zero point is taken out through the bias. */
#include "backends/verilog/layer.h"

enum { DOT_LATENCY = 3, PORT_COST = 40 };

struct layer {
    const struct bm_node *weight;
    int64_t filters, groups, fan_in;
    int weight_bits; /* 0 if all weights are equal, and so go into the multipliers */
    int sum_bits;
};

static int64_t weight_at(const struct layer *layer, int64_t input, int64_t filter)
{
    return bm_load_int(layer->weight->data, layer->weight->type.dtype,
                       input * layer->filters + filter);
}

/* A mean is such a layer. Its bias is 0, which lets the weight move outside the sum. */
static bool has_equal_weights(const struct layer *layer, const int64_t *bias)
{
    for (int64_t f = 0; f < layer->filters; f++)
        for (int64_t i = 0; i < layer->fan_in; i++)
            if (bias[f] || weight_at(layer, i, f) != weight_at(layer, 0, 0))
                return false;
    return weight_at(layer, 0, 0) > 0;
}

static struct bm_channel *describe_channels(const struct bm_stage *stage, struct layer *layer)
{
    const struct bm_node *n = stage->node;
    const int64_t *bias = n->in[BM_QCONV_BIAS]->data;
    const int32_t *multiplier = n->in[BM_QCONV_MULTIPLIER]->data;
    const int8_t *shift = n->in[BM_QCONV_SHIFT]->data;
    const struct bm_interval *sums = bm_layer_sums(stage->netlist->ctx, n);
    bool equal = has_equal_weights(layer, bias);
    int64_t outside = equal ? weight_at(layer, 0, 0) : 1;

    struct bm_channel *channels =
        BM_NEW(stage->netlist->ctx, struct bm_channel, (size_t)layer->filters);
    for (int64_t f = 0; f < layer->filters; f++) {
        int64_t at_zero = bias[f];
        for (int64_t i = 0; i < layer->fan_in; i++) {
            int64_t weight = weight_at(layer, i, f);
            at_zero -= n->in[0]->type.word.zero * weight;
            layer->weight_bits = equal ? 0 : MAX(layer->weight_bits, bm_signed_bits(weight));
        }
        channels[f] = (struct bm_channel){{sums[f].min / outside, sums[f].max / outside},
                                          at_zero / outside,
                                          multiplier[f] * outside,
                                          .shift = shift[f]};
    }
    return channels;
}

/* A fold's groups are the filters that are computed at once, and its lanes are the ports. */
static struct bm_fold choose_fold(const struct layer *layer, int bits, int beat, int64_t allowed)
{
    int64_t per_group = layer->filters / layer->groups;
    int64_t lane_cost = 3 * (int64_t)bits * layer->weight_bits + layer->sum_bits;
    struct bm_fold best = {0};
    for (int64_t ports = 1; ports <= layer->fan_in; ports++) {
        if (layer->fan_in % ports)
            continue;
        int64_t round_steps = layer->fan_in / ports;
        for (int64_t filters = beat; filters <= MIN(per_group, beat * round_steps);
             filters += beat) {
            int64_t cost =
                filters * (ports * lane_cost + 2 * (int64_t)layer->sum_bits) + ports * PORT_COST;
            struct bm_fold fold = {filters, ports, layer->filters / filters * round_steps, cost};
            if (per_group % filters == 0)
                bm_prefer_fold(&best, fold, allowed);
        }
    }
    assert(best.groups > 0);
    return best;
}

/* `round` walks one filter's reads in the order of its weights. */
static void write_weights(struct bm_rows *rows, const struct bm_dot *dot, int64_t filters,
                          struct bm_levels round)
{
    for (int i = 0; i < round.n; i++)
        round.stride[i] = i ? round.stride[i - 1] * round.count[i - 1] : 1;
    struct bm_levels steps;
    struct bm_levels ports;
    bm_levels_split(&round, dot->fold.lanes, &steps, &ports);
    for (int64_t first = 0; first < filters; first += dot->fold.groups) {
        for (int64_t step = 0; step < bm_levels_steps(&steps); step++) {
            int64_t base = bm_levels_address(&steps, step);
            for (int64_t f = first; f < first + dot->fold.groups; f++)
                for (int64_t p = 0; p < dot->fold.lanes; p++)
                    dot->put_weights(rows, dot->layer, base + bm_levels_address(&ports, p), f);
            bm_end_row(rows);
        }
    }
}

const struct bm_stream *bm_add_dot(const struct bm_stage *stage, const struct bm_stream *in,
                                   const struct bm_frame *frame, const struct bm_dot *dot)
{
    struct bm_netlist *netlist = stage->netlist;
    const struct bm_node *n = stage->node;
    int64_t filters = n->type.dim[n->type.rank - 1];
    int64_t groups = ((const struct bm_conv *)n->attrs)->groups;
    struct bm_levels round = {1, {dot->reads}, {1}};
    for (int i = 0; i < frame->taps.n; i++)
        bm_levels_add(&round, frame->taps.count[i], frame->taps.stride[i]);
    struct bm_levels rounds = {2, {filters / groups / dot->fold.groups, groups}, {0, dot->reads}};
    int64_t steps = bm_levels_steps(&rounds) * bm_levels_steps(&round) / dot->fold.lanes;

    struct bm_instance *instance = bm_stage_instance(stage, "dot", in, dot->sum_bits, dot->beat);
    instance->lanes = dot->fold.groups * dot->fold.lanes * MAX(dot->row, 1);
    instance->rhythm.latency = DOT_LATENCY;
    instance->rhythm.burst = dot->fold.groups / dot->beat;
    bm_set_parameter(netlist, instance, "BITS", n->in[0]->type.word.bits);
    bm_set_parameter(netlist, instance, "SIGNED", n->in[0]->type.word.is_signed);
    bm_set_parameter(netlist, instance, "WEIGHT_BITS", dot->weight_bits);
    if (dot->row) {
        bm_set_parameter(netlist, instance, "XNOR", 1);
        bm_set_parameter(netlist, instance, "ROW", dot->row);
    }
    bm_set_parameter(netlist, instance, "SUM_BITS", dot->sum_bits);
    bm_set_parameter(netlist, instance, "FILTERS", dot->fold.groups);
    bm_set_parameter(netlist, instance, "M_WORDS", dot->beat);
    bm_set_parameter(netlist, instance, "STEPS", steps);
    struct bm_rows rows;
    int64_t bits = steps * instance->lanes * dot->weight_bits;
    if (bits && bm_add_table(netlist, instance, "FILE", "", bits, &rows))
        write_weights(&rows, dot, filters, round);
    bm_set_scan(stage, instance, frame, dot->fold.lanes, &round, &rounds);
    return instance->out;
}

static void put_weight(struct bm_rows *rows, const void *layer, int64_t input, int64_t f)
{
    bm_put_field(rows, weight_at(layer, input, f), ((const struct layer *)layer)->weight_bits);
}

static const struct bm_stream *add_sums(const struct bm_stage *stage, const struct bm_stream *in,
                                        const struct layer *layer)
{
    const struct bm_type *x = &stage->node->in[0]->type;
    struct bm_frame frame = bm_pad_for_window(stage, &in, x->word.zero);
    int beat = bm_beat_for(stage, layer->filters / layer->groups);
    struct bm_dot dot = {
        .fold = choose_fold(layer, in->bits, beat, stage->budget / frame.windows),
        .reads = x->dim[x->rank - 1] / layer->groups,
        .weight_bits = layer->weight_bits,
        .sum_bits = layer->sum_bits,
        .beat = beat,
        .put_weights = put_weight,
        .layer = layer,
    };
    return bm_add_dot(stage, in, &frame, &dot);
}

bool bm_only_scales(const struct bm_node *n)
{
    const struct bm_conv *conv = n->attrs;
    return conv->window.kernel.n == 0 && bm_channels_of(n->in[0]) == conv->groups &&
           bm_channels_of(n) == conv->groups;
}

const struct bm_stream *bm_stage_scaling(const struct bm_stage *stage, const struct bm_stream *in)
{
    const struct bm_node *n = stage->node;
    const struct bm_word *x = &n->in[0]->type.word;
    const struct layer layer = {n->in[BM_QCONV_WEIGHT], .filters = bm_channels_of(n)};
    struct bm_channel *channels =
        BM_NEW(stage->netlist->ctx, struct bm_channel, (size_t)layer.filters);
    for (int64_t f = 0; f < layer.filters; f++) {
        int64_t multiplier = bm_load_int(n->in[BM_QCONV_MULTIPLIER]->data, BM_I32, f);
        channels[f] = (struct bm_channel){
            .range = {bm_word_min(x) - x->zero, bm_word_max(x) - x->zero},
            .bias = -x->zero,
            .multiplier = multiplier * weight_at(&layer, 0, f),
            .shift = (int)bm_load_int(n->in[BM_QCONV_SHIFT]->data, BM_I8, f),
            .addend = multiplier * bm_load_int(n->in[BM_QCONV_BIAS]->data, BM_I64, f),
        };
    }
    return bm_round_sums(stage, in, x->is_signed, bm_result_of(n), channels, layer.filters);
}

const struct bm_stream *bm_stage_qconv(const struct bm_stage *stage, const struct bm_stream *in)
{
    const struct bm_node *n = stage->node;
    const struct bm_integer_conv *attrs = n->attrs;
    struct layer layer = {n->in[BM_QCONV_WEIGHT], n->type.dim[n->type.rank - 1], attrs->conv.groups,
                          .fan_in = bm_fan_in(n)};
    const struct bm_channel *channels = describe_channels(stage, &layer);
    int sum_bits = bm_sum_bits(stage, channels, layer.filters);
    if (!sum_bits)
        return NULL;
    layer.sum_bits = MAX(sum_bits, MAX(in->bits, layer.weight_bits) + 1);
    return bm_round_sums(stage, add_sums(stage, in, &layer), true, &attrs->result, channels,
                         layer.filters);
}
