/* An ordinary layer, in the cheapest of three forms: a scan that uses every weight, a schedule of
 * those that are not 0, or unrolled.
 *
 * Words count from their format's least, so none is negative, and the input's zero point is taken
 * out through the bias. */
#include "backends/verilog/terms.h"

enum { PORT_COST = 20, GEARBOX_COST = 3 };

struct layer {
    const struct bm_node *weight;
    int64_t filters, groups, fan_in;
    int64_t
        outside; /* if all weights are equal they go into the multipliers; otherwise this is 1 */
    int weight_bits; /* 0 if they do */
    int bits, sum_bits;
    struct bm_dot dot;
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
    int64_t outside = layer->outside = equal ? weight_at(layer, 0, 0) : 1;
    const struct bm_word *x = &n->in[0]->type.word;

    struct bm_channel *channels =
        BM_NEW(stage->netlist->ctx, struct bm_channel, (size_t)layer->filters);
    for (int64_t f = 0; f < layer->filters; f++) {
        int64_t at_least = bias[f];
        for (int64_t i = 0; i < layer->fan_in; i++) {
            int64_t weight = weight_at(layer, i, f);
            at_least -= (x->zero - bm_word_min(x)) * weight;
            layer->weight_bits = equal ? 0 : MAX(layer->weight_bits, bm_signed_bits(weight));
        }
        channels[f] = (struct bm_channel){{sums[f].min / outside, sums[f].max / outside},
                                          at_least / outside,
                                          multiplier[f] * outside,
                                          .shift = shift[f]};
    }
    return channels;
}

/* Scans. */

struct search {
    const struct bm_stage *stage;
    struct layer *layer;
    int in_words;
    int64_t budget;
};

/* Tries each number of ports and filters, for beats that hold a row of each of `groups`. */
static void try_beat(const struct search *s, int64_t groups, int64_t row)
{
    struct layer *l = s->layer;
    int64_t beat = groups * row;
    struct bm_frame frame =
        bm_frame_of(s->stage->node, bm_last_dim(s->stage->node->in[0]) / beat, 1);
    int64_t reads = l->fan_in / row;
    int64_t most_filters = l->filters / l->groups * groups;
    int64_t port = PORT_COST + bm_ring_cost(beat * l->bits, frame.span);
    int64_t gearbox = beat % s->in_words ? GEARBOX_COST * (beat + s->in_words) * l->bits : 0;
    for (int64_t ports = 1; ports <= reads && ports * row <= BM_MOST_LANES; ports++) {
        for (int64_t filters = groups > 1 ? most_filters : 1;
             reads % ports == 0 && filters <= MIN(most_filters, BM_MOST_LANES); filters++) {
            if (most_filters % filters)
                continue;
            int64_t steps = l->filters / filters * (reads / ports);
            int64_t lanes = filters * ports * row;
            int64_t words =
                MAX(bm_beat_for(s->stage, filters), (filters - 1) / (reads / ports) + 1);
            struct bm_fold fold = {
                filters, .ports = ports, .row = row,
                .cycles =
                    MAX(MAX(steps * frame.windows, frame.beats), s->stage->demand.words / filters),
                .cost = lanes * bm_product_cost(l->bits, l->weight_bits) + ports * port + gearbox +
                        (2 * filters - words) * l->sum_bits + words * bm_round_cost(l->sum_bits) +
                        (l->weight_bits ? bm_rom_cost(lanes * l->weight_bits, steps) : 0)};
            if (bm_prefer_fold(&l->dot.fold, fold, s->budget))
                l->dot.groups = groups;
        }
    }
}

/* A beat is part of one group's channels, or all those of several groups. */
static void fold_scan(const struct bm_stage *stage, const struct bm_stream *in, struct layer *l)
{
    struct search s = {stage, l, in->words, .budget = bm_layer_budget(stage)};
    int64_t channels = bm_last_dim(stage->node->in[0]) / l->groups;
    for (int64_t row = 1; row <= channels; row++)
        if (channels % row == 0)
            try_beat(&s, 1, row);
    for (int64_t groups = 2; groups <= l->groups; groups++)
        if (l->groups % groups == 0)
            try_beat(&s, groups, channels);
    assert(l->dot.fold.row > 0);
    l->dot.reads = channels / l->dot.fold.row;
}

static void put_row(struct bm_rows *rows, const void *layer, int64_t read, int64_t f)
{
    const struct layer *l = layer;
    for (int64_t i = 0; i < l->dot.fold.row; i++)
        bm_put_field(rows, weight_at(l, read * l->dot.fold.row + i, f), l->weight_bits);
}

static const struct bm_stream *add_scan(const struct bm_stage *stage, const struct bm_stream *in,
                                        struct layer *l, const struct bm_channel *channels)
{
    const struct bm_node *n = stage->node;
    l->dot.weight_bits = l->weight_bits;
    l->dot.sum_bits = l->sum_bits;
    l->dot.put_weights = put_row;
    l->dot.layer = l;
    in = bm_rebeat(stage, in, (int)(l->dot.groups * l->dot.fold.row));
    in = bm_add_dot(stage, bm_pad_window(stage, in, n->in[0]->type.word.zero), &l->dot);
    return bm_round_sums(stage, in, true, bm_result_of(n), channels, l->filters);
}

/* Lists the weights that are not 0, in the arrays given. */
static struct bm_terms list_products(const struct layer *l, struct bm_weight *weights,
                                     struct bm_term *products, int64_t *starts)
{
    struct bm_terms terms = {l->filters,
                             starts,
                             products,
                             .longest = 1,
                             .bits = l->bits,
                             .weight_bits = l->weight_bits ? l->weight_bits : 2,
                             .sum_bits = l->sum_bits};
    for (int64_t f = 0; f < l->filters; f++) {
        for (int32_t i = 0; i < l->fan_in; i++) {
            struct bm_weight *w = &weights[terms.weights];
            *w = (struct bm_weight){i, (int32_t)(weight_at(l, i, f) / l->outside)};
            if (w->value)
                products[terms.weights++] = (struct bm_term){w, .length = 1};
        }
        starts[f + 1] = terms.weights;
        terms.most = MAX(terms.most, starts[f + 1] - starts[f]);
    }
    return terms;
}

bool bm_only_scales(const struct bm_node *n)
{
    const struct bm_conv *conv = n->attrs;
    return conv->window.kernel.n == 0 && bm_last_dim(n->in[0]) == conv->groups &&
           bm_last_dim(n) == conv->groups;
}

const struct bm_stream *bm_stage_scaling(const struct bm_stage *stage, const struct bm_stream *in)
{
    const struct bm_node *n = stage->node;
    const struct bm_word *x = &n->in[0]->type.word;
    const struct layer layer = {n->in[BM_QCONV_WEIGHT], .filters = bm_last_dim(n)};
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
    const struct bm_conv *conv = n->attrs;
    struct layer layer = {n->in[BM_QCONV_WEIGHT], bm_last_dim(n), conv->groups, bm_fan_in(n),
                          .bits = in->bits};
    const struct bm_channel *channels = describe_channels(stage, &layer);
    int sum_bits = bm_sum_bits(stage, channels, layer.filters);
    if (!sum_bits)
        return NULL;
    layer.sum_bits = MAX(sum_bits, MAX(in->bits, layer.weight_bits) + 1);

    size_t count = (size_t)(layer.filters * layer.fan_in);
    g_autofree struct bm_weight *weights = g_new(struct bm_weight, count);
    g_autofree struct bm_term *products = g_new(struct bm_term, count);
    g_autofree int64_t *starts = g_new0(int64_t, (size_t)layer.filters + 1);
    struct bm_terms terms = list_products(&layer, weights, products, starts);
    terms.is_signed = n->in[0]->type.word.is_signed;
    terms.padding = n->in[0]->type.word.zero;
    terms.channels = channels;

    fold_scan(stage, in, &layer);
    int64_t budget = bm_layer_budget(stage);
    int64_t depth = bm_last_dim(n->in[0]);
    struct bm_fold fold = layer.dot.fold;
    bool is_sparse = bm_prefer_fold(
        &fold, bm_fold_sparse(stage, bm_arriving_beat(stage, in, depth), &terms), budget);
    if (bm_prefer_fold(&fold, bm_fold_unrolled(stage, &terms), budget))
        return bm_add_unrolled(stage, in, &terms);
    return is_sparse ? bm_add_sparse(stage, bm_arriving(stage, in, depth), &terms, fold)
                     : add_scan(stage, in, &layer, channels);
}
