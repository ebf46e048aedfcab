/* A binary layer: pad, bm_pack, bm_dot with XNORs, then bm_threshold or bm_round.
 *
 * Channels are packed into rows, so that one read of one RAM port feeds many lanes. A negative
 * weight inverts its word's bits, so a filter's sum is a count, which differs from the signed sum
 * by a constant. A row that the channels do not fill is padded with the zero point, under weights
 * of +1. */
#include "backends/verilog/layer.h"
#include "ops/integer/binary.h"

enum { PORT_COST = 40, PADDING_COST = 20, WEIGHTS_A_LUT = 64 };

struct layer {
    const struct bm_node *n;
    const struct bm_result *result;
    int64_t filters, groups, channels, taps; /* `channels` in a group */
    int64_t row, rows;                       /* words in a row; rows in a group's channels */
    struct bm_fold fold;                     /* its filters, ports and row */
    int beat;                                /* the least, of the sums */
    int sum_bits;
};

/* Whether the result is one bit that cannot overflow. */
static bool is_thresholded(const struct bm_result *result)
{
    return result->word.bits == 1 && bm_never_overflows(result);
}

/* Whether a filter's weights are negated, so that its result's bit rises with its count. */
static bool is_negated(const struct layer *l, int64_t f)
{
    const int32_t *multiplier = l->n->in[BM_QCONV_MULTIPLIER]->data;
    return is_thresholded(l->result) && (multiplier[f] < 0) != l->result->word.is_signed;
}

static int64_t largest_count(const struct layer *l)
{
    const struct bm_word *x = &l->n->in[0]->type.word;
    return l->taps * l->rows * l->row * (bm_word_max(x) - bm_word_min(x));
}

/* The result stage of (bias + count) * multiplier + addend. Words count from their format's least.
 */
static struct bm_channel describe_channel(const struct layer *l, int64_t f)
{
    const struct bm_word *x = &l->n->in[0]->type.word;
    int64_t fan_in = l->taps * l->channels;
    int64_t positives = bm_positive_weights(l->n, f);
    int64_t negatives = is_negated(l, f) ? positives : fan_in - positives;
    int64_t spare = l->taps * l->rows * l->row - fan_in;
    int64_t below = x->zero - bm_word_min(x);
    int64_t above = bm_word_max(x) - x->zero;
    int64_t others = fan_in - negatives;
    int64_t multiplier = bm_load_int(l->n->in[BM_QCONV_MULTIPLIER]->data, BM_I32, f);
    return (struct bm_channel){
        .range = {-others * below - negatives * above, others * above + negatives * below},
        .bias = -(others + spare) * below - negatives * above,
        .multiplier = multiplier * bm_filter_size(l->n, f) * (is_negated(l, f) ? -1 : 1),
        .shift = (int)bm_load_int(l->n->in[BM_QCONV_SHIFT]->data, BM_I8, f),
        .addend = multiplier * bm_load_int(l->n->in[BM_QCONV_BIAS]->data, BM_I64, f),
    };
}

/* Folding. */

/* Keeps in `best` the best fold on rows of l->row words, if it is better. `pixels` come in
 * for every `windows`. */
static void try_row(struct layer *best, struct layer l, const struct bm_stream *in, int64_t pixels,
                    int64_t windows, int64_t allowed)
{
    int64_t reads = l.taps * l.rows;
    int64_t per_group = l.filters / l.groups;

    int64_t arriving = pixels * l.groups * l.rows * (l.row / in->words);
    int64_t spare = l.rows * l.row - l.channels;
    int64_t fixed =
        l.row * in->bits + (spare ? PADDING_COST : 0) + spare * l.taps * l.filters / WEIGHTS_A_LUT;
    for (int64_t ports = 1; ports <= reads; ports++) {
        if (reads % ports)
            continue;
        for (int64_t filters = l.beat; filters <= MIN(per_group, l.beat * (reads / ports));
             filters += l.beat) {
            int64_t cycles = windows * (l.filters / filters) * (reads / ports);
            int64_t cost = filters * (3 * ports * l.row * in->bits + 3 * (int64_t)l.sum_bits) +
                           ports * (PORT_COST + l.row * in->bits) + fixed;
            l.fold = (struct bm_fold){filters, .ports = ports, .row = l.row,
                                      .cycles = MAX(cycles, arriving), .cost = cost};
            if (per_group % filters == 0 && bm_prefer_fold(&best->fold, l.fold, allowed))
                *best = l;
        }
    }
}

static void choose_fold(struct layer *best, const struct bm_stage *stage,
                        const struct bm_stream *in)
{
    struct layer l = *best;
    struct bm_frame frame = bm_frame_of(l.n, 1, 1);
    for (l.row = in->words; l.row <= l.channels; l.row += in->words) {
        int64_t rows = (l.channels + l.row - 1) / l.row;
        if (rows == l.rows)
            continue;
        l.rows = rows;
        l.sum_bits = MAX(bm_unsigned_bits(largest_count(&l) + 1), in->bits + 1);
        try_row(best, l, in, frame.beats, frame.windows, stage->budget);
    }
}

/* Instances. */

static const struct bm_stream *pack_rows(const struct bm_stage *stage, const struct bm_stream *in,
                                         const struct layer *l)
{
    const struct bm_type *x = &l->n->in[0]->type;
    int64_t runs = bm_frame_of(l->n, l->groups, 1).beats;
    int64_t after = l->rows * l->row - l->channels;
    if (after)
        in = bm_pad_words(stage, in, &BM_TYPE(x->dtype, runs, l->channels), (const int64_t[]){0, 0},
                          (const int64_t[]){0, after}, x->word.zero);
    return bm_rebeat(stage, in, (int)l->row);
}

static void put_row(struct bm_rows *rows, const void *layer, int64_t read, int64_t f)
{
    const struct layer *l = layer;
    int64_t first = read % l->rows * l->row;
    for (int64_t c = first; c < first + l->row; c++)
        bm_put_field(rows,
                     c >= l->channels || bm_weight_bit(l->n, read / l->rows * l->channels + c, f) !=
                                             is_negated(l, f),
                     1);
}

static const struct bm_stream *add_counts(const struct bm_stage *stage, const struct bm_stream *in,
                                          struct layer *l)
{
    in = bm_pad_window(stage, bm_arriving(stage, in, l->channels), l->n->in[0]->type.word.zero);
    choose_fold(l, stage, in);
    struct bm_dot dot = {.fold = l->fold,
                         .groups = 1,
                         .reads = l->rows,
                         .is_binary = true,
                         .weight_bits = 1,
                         .sum_bits = l->sum_bits,
                         .put_weights = put_row,
                         .layer = l};
    return bm_add_dot(stage, pack_rows(stage, in, l), &dot);
}

/* The least count that gives the bit 1, or one more than any. */
static int64_t threshold_of(const struct layer *l, const struct bm_channel *c)
{
    int64_t low = c->range.min;
    int64_t high = c->range.max + 1;
    while (low < high) {
        int64_t sum = low + (high - low) / 2;
        /* The whole is sure to fit, though its parts are not. */
        uint64_t scaled = (uint64_t)sum * (uint64_t)c->multiplier + (uint64_t)c->addend;
        if (bm_result_word(l->result, (int64_t)scaled, c->shift, NULL))
            high = sum;
        else
            low = sum + 1;
    }
    return low - c->bias;
}

static const struct bm_stream *add_threshold(const struct bm_stage *stage,
                                             const struct bm_stream *counts, const struct layer *l)
{
    struct bm_netlist *netlist = stage->netlist;
    int beat = counts->words;
    struct bm_instance *threshold = bm_stage_instance(stage, "threshold", counts, 1, beat);
    threshold->cycles = bm_type_count(&l->n->type) / beat;
    bm_set_parameter(netlist, threshold, "SUM_BITS", l->sum_bits);
    bm_set_parameter(netlist, threshold, "WORDS", beat);
    bm_set_parameter(netlist, threshold, "BEATS", l->filters / beat);
    struct bm_rows rows;
    if (!bm_add_table(netlist, threshold, "FILE", "", l->filters * l->sum_bits, &rows))
        return threshold->out;
    for (int64_t f = 0; f < l->filters; f++) {
        struct bm_channel channel = describe_channel(l, f);
        bm_put_field(&rows, threshold_of(l, &channel), l->sum_bits);
        if ((f + 1) % beat == 0)
            bm_end_row(&rows);
    }
    return threshold->out;
}

const struct bm_stream *bm_stage_binary(const struct bm_stage *stage, const struct bm_stream *in)
{
    const struct bm_node *n = stage->node;
    const struct bm_integer_conv *attrs = n->attrs;
    const struct bm_type *x = &n->in[0]->type;
    struct layer l = {n, &attrs->result, n->type.dim[n->type.rank - 1],
                      .groups = attrs->conv.groups};
    l.channels = x->dim[x->rank - 1] / l.groups;
    l.taps = bm_fan_in(n) / l.channels;
    l.beat = bm_beat_for(stage, l.filters / l.groups);
    const struct bm_stream *counts = add_counts(stage, in, &l);
    if (is_thresholded(l.result))
        return add_threshold(stage, counts, &l);
    struct bm_channel *channels = BM_NEW(stage->netlist->ctx, struct bm_channel, (size_t)l.filters);
    for (int64_t f = 0; f < l.filters; f++)
        channels[f] = describe_channel(&l, f);
    return bm_round_sums(stage, counts, false, l.result, channels, l.filters);
}
