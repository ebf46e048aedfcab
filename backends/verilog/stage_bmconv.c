/* A BM layer: bm_lookup for the logarithms, pad, bm_bipolar, bm_round.
 *
 * The hardware follows a schedule that holds only the weights that can win. A filter's branches,
 * longest first, are dealt in turn to the branch units, so the first unit is never the first to
 * finish; a unit's lanes share each branch's weights. */
#include "backends/verilog/layer.h"

enum { BIPOLAR_LATENCY = 5, LANE_COST = 45, UNIT_COST = 80 };

struct weight {
    int32_t input;
    uint8_t value;
    bool reads_negative;
};

struct branch {
    const struct weight *weights;
    int64_t length, number; /* the number keeps sorting stable */
    bool subtracts;
};

struct layer {
    const struct bm_node *node;
    int64_t filters, per_filter, longest;
    struct branch *branches; /* [filters, per_filter], longest first */
    int largest_code[2];     /* of the input's positive and negative parts */
    int code_bits, signs, exp_bits;
    int beat; /* filters that are worked on at once, each by units of its own */
};

static int exp_of(const struct layer *layer, int code)
{
    const struct bm_node *table = layer->node->in[BM_BMCONV_EXP];
    return ((const uint8_t *)table->data)[MIN(code, table->type.dim[0] - 1)];
}

static int longest_first(const void *a, const void *b)
{
    const struct branch *x = a;
    const struct branch *y = b;
    int64_t order = x->length != y->length ? y->length - x->length : x->number - y->number;
    return (order > 0) - (order < 0);
}

static void gather_branches(struct bm_ctx *ctx, struct layer *layer)
{
    const struct bm_node *indices = layer->node->in[BM_BMCONV_INDEX];
    const int32_t *index = indices->data;
    const uint8_t *value = layer->node->in[BM_BMCONV_WEIGHT]->data;
    int32_t fan_in = (int32_t)bm_fan_in(layer->node);
    struct weight *next = BM_NEW(ctx, struct weight, (size_t)bm_type_count(&indices->type));
    layer->branches = BM_NEW(ctx, struct branch, (size_t)(layer->filters * layer->per_filter));
    for (int64_t b = 0; b < layer->filters * layer->per_filter; b++) {
        const struct weight *first = next;
        for (int64_t i = 0; i < indices->type.dim[3]; i++, index++, value++) {
            bool negative = *index >= fan_in;
            if (exp_of(layer, MAX(layer->largest_code[negative] - *value, 0)) > 0)
                *next++ = (struct weight){*index % fan_in, *value, negative};
        }
        layer->branches[b] =
            (struct branch){first, next - first, b, b % layer->per_filter >= layer->per_filter / 2};
        layer->longest = MAX(layer->longest, next - first);
    }
    for (int64_t f = 0; f < layer->filters; f++)
        qsort(layer->branches + f * layer->per_filter, (size_t)layer->per_filter,
              sizeof *layer->branches, longest_first);
}

static struct layer describe_layer(struct bm_ctx *ctx, const struct bm_node *n)
{
    const struct bm_type *shape = &n->in[BM_BMCONV_INDEX]->type;
    const struct bm_word *x = &n->in[0]->type.word;
    const uint8_t *log_table = n->in[BM_BMCONV_LOG]->data;
    struct layer layer = {
        .node = n,
        .filters = shape->dim[0],
        .per_filter = 2 * shape->dim[2],
        .largest_code = {log_table[bm_word_max(x) - x->zero], log_table[x->zero - bm_word_min(x)]},
    };
    if (!bm_count_branches(n).reads_negative_parts)
        layer.largest_code[1] = 0;
    int largest = MAX(layer.largest_code[0], layer.largest_code[1]);
    layer.code_bits = bm_unsigned_bits(largest);
    layer.signs = layer.largest_code[1] > 0;
    layer.exp_bits = bm_unsigned_bits(exp_of(&layer, largest));
    gather_branches(ctx, &layer);
    return layer;
}

static const struct bm_stream *add_logarithms(const struct bm_stage *stage,
                                              const struct bm_stream *in, const struct layer *layer)
{
    const struct bm_word *x = &layer->node->in[0]->type.word;
    const uint8_t *log_table = layer->node->in[BM_BMCONV_LOG]->data;
    int bits = layer->code_bits + layer->signs;
    struct bm_instance *lookup = bm_stage_instance(stage, "lookup", in, bits, in->words);
    bm_set_parameter(stage->netlist, lookup, "WORDS", in->words);
    bm_set_parameter(stage->netlist, lookup, "BITS", in->bits);
    bm_set_parameter(stage->netlist, lookup, "RESULT_BITS", bits);
    struct bm_rows rows;
    int64_t count = INT64_C(1) << in->bits;
    if (bm_add_table(stage->netlist, lookup, "FILE", "", in->words * count * bits, &rows)) {
        for (int64_t word = 0; word < count; word++) {
            int64_t value = (word > bm_word_max(x) ? word - count : word) - x->zero;
            bm_put_field(&rows, value >= 0 || layer->signs ? log_table[ABS(value)] : 0,
                         layer->code_bits);
            bm_put_field(&rows, value < 0, layer->signs);
            bm_end_row(&rows);
        }
    }
    return lookup->out;
}

/* For the filters of one beat, from `first`. A fold's groups are each filter's branch units. */
static int64_t beat_steps(const struct layer *layer, int64_t first, struct bm_fold fold)
{
    int64_t most = 1;
    for (int64_t f = first; f < first + layer->beat; f++) {
        const struct branch *branches = layer->branches + f * layer->per_filter;
        int64_t steps = 0;
        for (int64_t b = 0; b < layer->per_filter; b += fold.groups)
            steps += (branches[b].length + fold.lanes - 1) / fold.lanes;
        most = MAX(most, steps);
    }
    return most;
}

/* The sizes worth trying: every small one, then steps of an eighth, and `largest` itself. */
static int64_t next_size(int64_t size, int64_t largest)
{
    return size < largest ? MIN(size + 1 + size / 8, largest) : size + 1;
}

static struct bm_fold choose_fold(const struct layer *layer, int64_t allowed)
{
    struct bm_fold best = {0};
    int64_t longest = MAX(layer->longest, 1);
    for (int64_t lanes = 1; lanes <= longest; lanes = next_size(lanes, longest)) {
        for (int64_t units = 1; units <= layer->per_filter;
             units = next_size(units, layer->per_filter)) {
            struct bm_fold fold = {units, lanes, .cost = units * (lanes * LANE_COST + UNIT_COST)};
            for (int64_t f = 0; f < layer->filters; f += layer->beat)
                fold.steps += beat_steps(layer, f, fold);
            bm_prefer_fold(&best, fold, allowed);
            if (fold.steps <= allowed)
                break;
        }
    }
    return best;
}

/* Where one unit has got to in a filter. */
struct cursor {
    int64_t branch, weight;
};

/* The two tables of a schedule. */
struct schedule {
    const struct layer *layer;
    struct bm_fold fold;
    struct bm_levels inputs; /* where a filter's inputs lie, from its group's first channel */
    int offset_bits;
    struct bm_rows offsets, weights;
    struct cursor *cursors; /* one for each unit */
};

static void write_unit_step(struct schedule *s, int64_t filter, struct cursor *at)
{
    const struct layer *layer = s->layer;
    int64_t groups = ((const struct bm_conv *)layer->node->attrs)->groups;
    int64_t first_channel = filter / (layer->filters / groups) * s->inputs.count[0];
    static const struct branch idle;
    const struct branch *branch = at->branch < layer->per_filter
                                      ? &layer->branches[filter * layer->per_filter + at->branch]
                                      : &idle;
    for (int64_t lane = 0; lane < s->fold.lanes; lane++, at->weight++) {
        bool is_live = at->weight < branch->length;
        struct weight w = is_live ? branch->weights[at->weight] : (struct weight){0, BM_DROPPED, 0};
        bm_put_field(&s->offsets, first_channel + bm_levels_address(&s->inputs, w.input),
                     s->offset_bits);
        bm_put_field(&s->weights, w.value, layer->code_bits);
        bm_put_field(&s->weights, w.reads_negative, layer->signs);
    }
    bool ends = at->weight >= branch->length;
    bm_put_field(&s->weights, ends, 1);
    bm_put_field(&s->weights, branch->subtracts, 1);
    if (ends)
        *at = (struct cursor){at->branch + s->fold.groups, 0};
}

static void write_beat(struct schedule *s, int64_t first)
{
    int64_t units = s->layer->beat * s->fold.groups;
    struct cursor *cursors = s->cursors;
    for (int64_t unit = 0; unit < units; unit++)
        cursors[unit] = (struct cursor){unit % s->fold.groups, 0};
    for (int64_t left = beat_steps(s->layer, first, s->fold); left > 0; left--) {
        for (int64_t unit = 0; unit < units; unit++)
            write_unit_step(s, first + unit / s->fold.groups, &cursors[unit]);
        bm_put_field(&s->weights, left == 1, 1);
        bm_end_row(&s->offsets);
        bm_end_row(&s->weights);
    }
}

static void add_tables(const struct bm_stage *stage, struct bm_instance *bipolar,
                       const struct layer *layer, const struct bm_frame *frame, struct bm_fold fold)
{
    struct schedule s = {layer, fold, .offset_bits = bm_unsigned_bits(frame->span - 1)};
    bm_levels_add(&s.inputs, bm_fan_in(layer->node) / bm_levels_steps(&frame->taps), 1);
    for (int i = 0; i < frame->taps.n; i++)
        bm_levels_add(&s.inputs, frame->taps.count[i], frame->taps.stride[i]);

    struct bm_netlist *netlist = stage->netlist;
    int64_t units = layer->beat * fold.groups;
    s.cursors = BM_NEW(netlist->ctx, struct cursor, (size_t)units);
    int64_t row_bits = bipolar->lanes * (layer->code_bits + layer->signs) + 2 * units + 1;
    struct bm_rows exp;
    bm_add_table(netlist, bipolar, "OFFSET_FILE", "_offsets",
                 fold.steps * bipolar->lanes * s.offset_bits, &s.offsets);
    bm_add_table(netlist, bipolar, "WEIGHT_FILE", "_weights", fold.steps * row_bits, &s.weights);
    if (!bm_add_table(netlist, bipolar, "EXP_FILE", "_exp",
                      units * layer->exp_bits << layer->code_bits, &exp))
        return;
    for (int64_t f = 0; f < layer->filters; f += layer->beat)
        write_beat(&s, f);
    int largest = MAX(layer->largest_code[0], layer->largest_code[1]);
    for (int code = 0; code < 1 << layer->code_bits; code++) {
        bm_put_field(&exp, exp_of(layer, MIN(code, largest)), layer->exp_bits);
        bm_end_row(&exp);
    }
}

static const struct bm_stream *add_bipolar(const struct bm_stage *stage, const struct bm_stream *in,
                                           const struct layer *layer, int sum_bits)
{
    struct bm_netlist *netlist = stage->netlist;
    struct bm_frame frame = bm_pad_for_window(stage, &in, 0);
    struct bm_fold fold = choose_fold(layer, stage->budget / frame.windows);
    int64_t beats = layer->filters / layer->beat;
    int64_t *rounds = BM_NEW(netlist->ctx, int64_t, (size_t)beats);
    for (int64_t i = 0; i < beats; i++)
        rounds[i] = beat_steps(layer, i * layer->beat, fold);

    struct bm_instance *bipolar = bm_stage_instance(stage, "bipolar", in, sum_bits, layer->beat);
    bipolar->lanes = layer->beat * fold.groups * fold.lanes;
    bipolar->rhythm.latency = BIPOLAR_LATENCY;
    bm_set_parameter(netlist, bipolar, "CODE_BITS", layer->code_bits);
    bm_set_parameter(netlist, bipolar, "SIGNS", layer->signs);
    bm_set_parameter(netlist, bipolar, "EXP_BITS", layer->exp_bits);
    bm_set_parameter(netlist, bipolar, "SUM_BITS", sum_bits);
    bm_set_parameter(netlist, bipolar, "UNITS", layer->beat * fold.groups);
    bm_set_parameter(netlist, bipolar, "M_WORDS", layer->beat);
    bm_set_parameter(netlist, bipolar, "LANES", fold.lanes);
    bm_set_parameter(netlist, bipolar, "STEPS", fold.steps);
    add_tables(stage, bipolar, layer, &frame, fold);
    bm_set_window(stage, bipolar, &frame, bipolar->lanes, rounds, beats);
    return bipolar->out;
}

const struct bm_stream *bm_stage_bmconv(const struct bm_stage *stage, const struct bm_stream *in)
{
    struct bm_ctx *ctx = stage->netlist->ctx;
    const struct bm_node *n = stage->node;
    struct layer layer = describe_layer(ctx, n);
    layer.beat = bm_beat_for(stage, layer.filters);
    const int32_t *bias = n->in[BM_BMCONV_BIAS]->data;
    const int8_t *shift = n->in[BM_BMCONV_SHIFT]->data;
    const struct bm_interval *sums = bm_layer_sums(ctx, n);
    struct bm_channel *channels = BM_NEW(ctx, struct bm_channel, (size_t)layer.filters);
    for (int64_t f = 0; f < layer.filters; f++)
        channels[f] = (struct bm_channel){sums[f], bias[f], 1, .shift = shift[f]};

    int sum_bits = bm_sum_bits(stage, channels, layer.filters);
    const struct bm_stream *codes = add_logarithms(stage, in, &layer);
    return bm_round_sums(stage,
                         add_bipolar(stage, codes, &layer, MAX(sum_bits, layer.exp_bits + 2)), true,
                         bm_result_of(n), channels, layer.filters);
}
