/* A BM layer: bm_lookup for the logarithms, then a schedule or an unrolled layer.
 *
 * Only weights that can win are listed, given the range of the input. A branch that subtracts is
 * inverted instead, and the difference goes into the bias, so no sum is negative. */
#include "backends/verilog/terms.h"

struct layer {
    const struct bm_node *node;
    int largest_code[2]; /* of the input's positive and negative parts */
    int code_bits;
    int largest_margin;
    struct bm_terms terms;
};

static int exp_of(const struct layer *layer, int margin)
{
    const struct bm_node *table = layer->node->in[BM_BMCONV_EXP];
    return ((const uint8_t *)table->data)[CLAMP(margin, 0, table->type.dim[0] - 1)];
}

/* Weights lie in the order of their branches, which keeps sorting stable. */
static int longest_first(const void *a, const void *b)
{
    const struct bm_term *x = a;
    const struct bm_term *y = b;
    return x->length != y->length ? y->length - x->length
                                  : (x->weights > y->weights) - (x->weights < y->weights);
}

/* Lists the weights of one branch that can win. Returns the largest that it can be. */
static int gather_branch(struct layer *layer, int64_t branch, struct bm_weight *weights,
                         int32_t *length)
{
    const struct bm_node *n = layer->node;
    int64_t room = n->in[BM_BMCONV_INDEX]->type.dim[3];
    const int32_t *index = (const int32_t *)n->in[BM_BMCONV_INDEX]->data + branch * room;
    const uint8_t *value = (const uint8_t *)n->in[BM_BMCONV_WEIGHT]->data + branch * room;
    int32_t fan_in = (int32_t)bm_fan_in(n);
    int largest = 0;
    for (int64_t i = 0; i < room; i++) {
        bool negative = index[i] >= fan_in;
        int margin = layer->largest_code[negative] - value[i];
        if (exp_of(layer, margin) == 0)
            continue;
        int inverted = (1 << layer->code_bits) - 1 - value[i];
        weights[(*length)++] =
            (struct bm_weight){index[i] % fan_in, negative << layer->code_bits | inverted};
        largest = MAX(largest, margin);
    }
    layer->largest_margin = MAX(layer->largest_margin, largest);
    return exp_of(layer, largest);
}

/* Fills `terms` and `starts`, and the range of each channel's sum. */
static void gather_branches(struct layer *layer, struct bm_weight *weights, struct bm_term *terms,
                            int64_t *starts, struct bm_channel *channels)
{
    struct bm_terms *all = &layer->terms;
    int64_t per_filter = 2 * layer->node->in[BM_BMCONV_INDEX]->type.dim[2];
    for (int64_t f = 0; f < all->filters; f++) {
        struct bm_term *next = terms + starts[f];
        for (int64_t b = 0; b < per_filter; b++) {
            struct bm_term term = {weights + all->weights, .subtracts = b >= per_filter / 2};
            int size =
                gather_branch(layer, f * per_filter + b, weights + all->weights, &term.length);
            if (term.length)
                *next++ = term;
            channels[f].range.min -= term.subtracts ? size : 0;
            channels[f].range.max += term.subtracts ? 0 : size;
            all->weights += term.length;
            all->longest = MAX(all->longest, term.length);
        }
        starts[f + 1] = next - terms;
        all->most = MAX(all->most, starts[f + 1] - starts[f]);
        qsort(terms + starts[f], (size_t)(starts[f + 1] - starts[f]), sizeof *terms, longest_first);
    }
    all->terms = terms;
    all->starts = starts;
}

/* The table covers the margins that occur, until it saturates. */
static void describe_exp(struct bm_ctx *ctx, struct layer *layer)
{
    struct bm_terms *terms = &layer->terms;
    int last = (int)layer->node->in[BM_BMCONV_EXP]->type.dim[0] - 1;
    terms->index_bits = bm_unsigned_bits(MIN(layer->largest_margin, last));
    terms->exp_bits = bm_unsigned_bits(exp_of(layer, layer->largest_margin));
    uint8_t *exp = BM_NEW(ctx, uint8_t, (size_t)1 << terms->index_bits);
    for (int i = 0; i < 1 << terms->index_bits; i++)
        exp[i] = (uint8_t)exp_of(layer, MIN(i, layer->largest_margin));
    terms->exp = exp;
}

static void describe_channels(struct layer *layer, struct bm_channel *channels)
{
    struct bm_terms *terms = &layer->terms;
    const int32_t *bias = layer->node->in[BM_BMCONV_BIAS]->data;
    const int8_t *shift = layer->node->in[BM_BMCONV_SHIFT]->data;
    terms->sum_bits = terms->exp_bits;
    for (int64_t f = 0; f < terms->filters; f++) {
        struct bm_interval sum = channels[f].range;
        int64_t excess = 0;
        for (int64_t t = terms->starts[f]; t < terms->starts[f + 1]; t++)
            excess += terms->terms[t].subtracts * ((1 << terms->exp_bits) - 1);
        channels[f] = (struct bm_channel){
            {bias[f] + sum.min, bias[f] + sum.max}, bias[f] - excess, 1, .shift = shift[f]};
        terms->sum_bits = MAX(terms->sum_bits, bm_unsigned_bits(sum.max + excess));
    }
    terms->channels = channels;
}

static struct layer describe_codes(const struct bm_node *n)
{
    int64_t zero = n->in[0]->type.word.zero;
    struct bm_interval x = bm_word_interval(n->in[0]);
    const uint8_t *log_table = n->in[BM_BMCONV_LOG]->data;
    struct layer layer = {n, .largest_code = {log_table[CLAMP(x.max - zero, 0, UINT8_MAX)],
                                              log_table[CLAMP(zero - x.min, 0, UINT8_MAX)]}};
    if (!bm_count_branches(n).reads_negative_parts)
        layer.largest_code[1] = 0;
    layer.code_bits = bm_unsigned_bits(MAX(layer.largest_code[0], layer.largest_code[1]));
    bool signs = layer.largest_code[1] > 0;
    int bits = layer.code_bits + signs;
    layer.terms =
        (struct bm_terms){bm_last_dim(n), .bits = bits, .weight_bits = bits, .is_signed = signs};
    return layer;
}

static const struct bm_stream *add_logarithms(const struct bm_stage *stage,
                                              const struct bm_stream *in, const struct layer *layer)
{
    const struct bm_word *x = &layer->node->in[0]->type.word;
    const uint8_t *log_table = layer->node->in[BM_BMCONV_LOG]->data;
    int bits = layer->terms.bits;
    struct bm_instance *lookup = bm_stage_instance(stage, "lookup", in, bits, in->words);
    bm_set_parameter(stage->netlist, lookup, "WORDS", in->words);
    bm_set_parameter(stage->netlist, lookup, "BITS", in->bits);
    bm_set_parameter(stage->netlist, lookup, "RESULT_BITS", bits);
    struct bm_rows rows;
    int64_t count = INT64_C(1) << in->bits;
    if (bm_add_table(stage->netlist, lookup, "FILE", "", in->words * count * bits, &rows)) {
        for (int64_t word = 0; word < count; word++) {
            int64_t value = (word > bm_word_max(x) ? word - count : word) - x->zero;
            bm_put_field(&rows, MIN(log_table[ABS(value)], layer->largest_code[value < 0]),
                         layer->code_bits);
            bm_put_field(&rows, value < 0, layer->terms.is_signed);
            bm_end_row(&rows);
        }
    }
    return lookup->out;
}

const struct bm_stream *bm_stage_bmconv(const struct bm_stage *stage, const struct bm_stream *in)
{
    const struct bm_node *n = stage->node;
    const struct bm_type *shape = &n->in[BM_BMCONV_INDEX]->type;
    size_t filters = (size_t)shape->dim[0];
    g_autofree struct bm_weight *weights = g_new(struct bm_weight, (size_t)bm_type_count(shape));
    g_autofree struct bm_term *terms = g_new(struct bm_term, filters * 2 * (size_t)shape->dim[2]);
    g_autofree int64_t *starts = g_new0(int64_t, filters + 1);
    g_autofree struct bm_channel *channels = g_new0(struct bm_channel, filters);
    struct layer layer = describe_codes(n);
    gather_branches(&layer, weights, terms, starts, channels);
    describe_exp(stage->netlist->ctx, &layer);
    describe_channels(&layer, channels);

    in = add_logarithms(stage, bm_arriving(stage, in, bm_last_dim(n->in[0])), &layer);
    struct bm_fold fold = bm_fold_sparse(stage, in->words, &layer.terms);
    if (bm_prefer_fold(&fold, bm_fold_unrolled(stage, &layer.terms), bm_layer_budget(stage)))
        return bm_add_unrolled(stage, in, &layer.terms);
    return bm_add_sparse(stage, in, &layer.terms, fold);
}
