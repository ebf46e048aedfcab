/* A layer with its weights as constants: pad, a bm_taps for each axis, bm_unrolled, bm_round.
 *
 * An ordinary weight becomes a shifted word for each of its fewest signed binary digits. A word
 * that is subtracted is inverted instead, and the difference goes into the bias. */
#include "backends/verilog/terms.h"

/* The fields of an entry in bm_unrolled's LIST. */
enum { WEIGHT_AT = 21, LIVE_AT = 30, SUBTRACTS_AT = 31 };

enum { MOST_SUM_BITS = 62 };

/* What one filter's tree adds up. */
struct tally {
    int64_t units;
    struct bm_digits digits; /* for an ordinary layer, the sums of its weights' */
};

static struct tally tally_of(const struct bm_terms *terms, int64_t f)
{
    struct tally tally = {.units = terms->exp_bits ? terms->starts[f + 1] - terms->starts[f] : 0};
    for (int64_t t = terms->starts[f]; !terms->exp_bits && t < terms->starts[f + 1]; t++) {
        struct bm_digits digits = bm_signed_digits(terms->terms[t].weights->value);
        tally.units += __builtin_popcountll((uint64_t)(digits.plus | digits.minus));
        tally.digits.plus += digits.plus;
        tally.digits.minus += digits.minus;
    }
    tally.units = MAX(tally.units, 1);
    return tally;
}

struct bm_fold bm_fold_unrolled(const struct bm_stage *stage, const struct bm_terms *terms)
{
    const struct bm_node *n = stage->node;
    struct bm_frame frame = bm_frame_of(n, bm_last_dim(n->in[0]), 1);
    int64_t window = bm_levels_steps(&frame.taps) * bm_last_dim(n->in[0]);
    if (window >> WEIGHT_AT || terms->filters > BM_MOST_LANES ||
        terms->bits + terms->weight_bits + bm_tree_levels(terms->most) >= MOST_SUM_BITS)
        return (struct bm_fold){.cycles = INT64_MAX, .cost = INT64_MAX};
    int64_t units = 0;
    for (int64_t f = 0; f < terms->filters; f++)
        units += tally_of(terms, f).units;
    int64_t cost = terms->exp_bits
                       ? units * bm_exp_cost(terms) + bm_lanes_cost(terms, terms->weights, false) -
                             units * terms->index_bits
                       : units * (terms->bits + 3);
    cost += terms->filters * bm_round_cost(terms->sum_bits) + window * terms->bits / 2 +
            bm_ram_cost(terms->bits, frame.span);
    return (struct bm_fold){.cycles = bm_frame_of(n, 1, 1).beats, .cost = cost};
}

struct list {
    const struct bm_node *node;
    const struct bm_terms *terms;
    struct bm_levels inputs;
    int64_t lanes;
    GArray *entries; /* of uint32_t */
};

static void add_entry(struct list *list, int64_t f, int32_t input, int32_t weight, bool subtracts)
{
    int64_t address = bm_first_input(list->node, f) + bm_levels_address(&list->inputs, input);
    uint32_t entry = (uint32_t)address | (uint32_t)weight << WEIGHT_AT | UINT32_C(1) << LIVE_AT |
                     (uint32_t)subtracts << SUBTRACTS_AT;
    g_array_append_val(list->entries, entry);
}

static void add_branches(struct list *list, int64_t f)
{
    const struct bm_terms *terms = list->terms;
    for (int64_t t = terms->starts[f]; t < terms->starts[f + 1]; t++) {
        const struct bm_term *term = &terms->terms[t];
        for (int32_t i = 0; i < term->length; i++)
            add_entry(list, f, term->weights[i].input, term->weights[i].value, term->subtracts);
        g_array_set_size(list->entries, list->entries->len + (guint)(list->lanes - term->length));
    }
}

/* In order of shift, so that neighbours in the tree line up. */
static void add_digits(struct list *list, int64_t f)
{
    const struct bm_terms *terms = list->terms;
    for (int shift = 0; shift < terms->weight_bits; shift++) {
        for (int64_t t = terms->starts[f]; t < terms->starts[f + 1]; t++) {
            const struct bm_weight *w = terms->terms[t].weights;
            struct bm_digits digits = bm_signed_digits(w->value);
            bool subtracts = digits.minus >> shift & 1;
            if (subtracts || digits.plus >> shift & 1)
                add_entry(list, f, w->input, shift, subtracts);
        }
    }
}

/* As bm_whole_windows() lays them out. */
static struct bm_levels window_taps(const struct bm_node *n)
{
    struct bm_levels taps = bm_frame_of(n, 1, 1).taps;
    int64_t stride = bm_last_dim(n->in[0]);
    for (int i = taps.n - 1; i >= 0; stride *= taps.count[i--])
        taps.stride[i] = stride;
    return taps;
}

static void set_lists(const struct bm_stage *stage, struct bm_instance *unrolled,
                      const struct bm_terms *terms)
{
    struct bm_levels taps = window_taps(stage->node);
    g_autoptr(GArray) entries = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    struct list list = {stage->node, terms, bm_neuron_inputs(stage->node, &taps),
                        MAX(terms->longest, 1), entries};
    g_autofree int64_t *starts = g_new0(int64_t, (size_t)terms->filters + 1);
    for (int64_t f = 0; f < terms->filters; f++) {
        if (terms->exp_bits)
            add_branches(&list, f);
        else
            add_digits(&list, f);
        starts[f + 1] = starts[f] + tally_of(terms, f).units;
        g_array_set_size(entries, (guint)(starts[f + 1] * list.lanes));
    }
    bm_set_list(stage->netlist, unrolled, "STARTS", terms->filters + 1, starts);
    bm_set_long_list(stage->netlist, unrolled, "LIST", entries->len,
                     (uint32_t *)(void *)entries->data);
}

const struct bm_stream *bm_add_unrolled(const struct bm_stage *stage, const struct bm_stream *in,
                                        const struct bm_terms *terms)
{
    struct bm_netlist *netlist = stage->netlist;
    const struct bm_node *n = stage->node;
    in = bm_rebeat(stage, in, (int)bm_last_dim(n->in[0]));
    in = bm_whole_windows(stage, bm_pad_window(stage, in, terms->padding));

    int term_bits = terms->exp_bits ? terms->exp_bits : terms->bits + terms->weight_bits - 1;
    int sum_bits = terms->exp_bits ? terms->sum_bits : term_bits;
    int levels = 1;
    int64_t largest_word = (INT64_C(1) << terms->bits) - 1;
    struct bm_channel *channels =
        bm_copy(netlist->ctx, terms->channels, (size_t)terms->filters * sizeof *channels);
    for (int64_t f = 0; f < terms->filters; f++) {
        struct tally tally = tally_of(terms, f);
        levels = MAX(levels, bm_tree_levels(tally.units));
        sum_bits = MAX(sum_bits,
                       bm_unsigned_bits(largest_word * (tally.digits.plus + tally.digits.minus)));
        channels[f].bias -= largest_word * tally.digits.minus;
    }

    struct bm_instance *unrolled =
        bm_stage_instance(stage, "unrolled", in, sum_bits, (int)terms->filters);
    unrolled->cycles = bm_frame_of(n, 1, 1).windows;
    unrolled->lanes = terms->weights;
    unrolled->rhythm.latency =
        levels + (terms->exp_bits ? bm_branch_latency(terms->longest, false) : 0);
    bm_set_terms(stage, unrolled, terms);
    bm_set_parameter(netlist, unrolled, "TERM_BITS", term_bits);
    bm_set_parameter(netlist, unrolled, "S_WORDS", in->words);
    bm_set_parameter(netlist, unrolled, "LANES", MAX(terms->longest, 1));
    bm_set_parameter(netlist, unrolled, "SUM_LEVELS", levels);
    if (netlist->files)
        set_lists(stage, unrolled, terms);
    return bm_round_sums(stage, unrolled->out, false, bm_result_of(n), channels, terms->filters);
}
