/* A function of one word. A narrow word addresses a table of the results. For a wide one, a binary
 * search with an instance for each level finds the piece, whose line then goes to bm_round. */
#include "backends/verilog/route.h"
#include "ops/integer/elementwise.h"

enum { MOST_LOOKUP_BITS = 10, LINE_LATENCY = 2 };

static const struct bm_stream *add_lookup(const struct bm_stage *stage, const struct bm_stream *in)
{
    struct bm_netlist *netlist = stage->netlist;
    const struct bm_node *n = stage->node;
    const struct bm_shifted *attrs = n->attrs;
    int bits = (int)n->type.word.bits;
    struct bm_instance *lookup = bm_stage_instance(stage, "lookup", in, bits, in->words);
    lookup->cycles = bm_type_count(&n->type) / in->words;
    bm_set_parameter(netlist, lookup, "BITS", in->bits);
    bm_set_parameter(netlist, lookup, "RESULT_BITS", bits);
    bm_set_parameter(netlist, lookup, "WORDS", in->words);
    struct bm_rows rows;
    if (!bm_add_table(netlist, lookup, "FILE", "", (int64_t)in->words * bits << in->bits, &rows))
        return lookup->out;
    for (int64_t row = 0; row < 1 << in->bits; row++) {
        int64_t x = row > bm_word_max(&n->in[0]->type.word) ? row - (1 << in->bits) : row;
        bm_put_field(&rows,
                     bm_result_word(&attrs->result, bm_qtable_sum(n, x), (int)attrs->shift, NULL),
                     bits);
        bm_end_row(&rows);
    }
    return lookup->out;
}

static int64_t pieces_of(const struct bm_node *n)
{
    return bm_type_count(&n->in[BM_QTABLE_SLOPES]->type);
}

/* The first word of piece i; one past the last word, if there is no such piece. */
static int64_t start_of(const struct bm_node *n, int64_t i)
{
    const struct bm_word *x = &n->in[0]->type.word;
    return i == 0             ? bm_word_min(x)
           : i < pieces_of(n) ? ((const int64_t *)n->in[BM_QTABLE_STARTS]->data)[i - 1]
                              : bm_word_max(x) + 1;
}

static void set_word(struct bm_netlist *netlist, struct bm_instance *instance,
                     const struct bm_node *n)
{
    const struct bm_word *x = &n->in[0]->type.word;
    instance->cycles = bm_type_count(&n->type) / instance->in->words;
    bm_set_parameter(netlist, instance, "BITS", x->bits);
    bm_set_parameter(netlist, instance, "SIGNED", x->is_signed);
    bm_set_parameter(netlist, instance, "INDEX_BITS", instance->in->bits - x->bits);
    bm_set_parameter(netlist, instance, "WORDS", instance->in->words);
}

/* Halves the `size` pieces that each word may still be in. */
static const struct bm_stream *add_halving(const struct bm_stage *stage, const struct bm_stream *in,
                                           int64_t size)
{
    const struct bm_node *n = stage->node;
    const struct bm_word *x = &n->in[0]->type.word;
    int64_t depth = (pieces_of(n) + size - 1) / size;
    struct bm_instance *halve = bm_stage_instance(stage, "halve", in, in->bits + 1, in->words);
    set_word(stage->netlist, halve, n);
    bm_set_parameter(stage->netlist, halve, "DEPTH", depth);
    struct bm_rows rows;
    if (!bm_add_table(stage->netlist, halve, "FILE", "", in->words * depth * (x->bits + 1), &rows))
        return halve->out;
    for (int64_t i = 0; i < depth; i++) {
        bm_put_field(&rows, start_of(n, i * size + size / 2) - bm_word_min(x), (int)x->bits + 1);
        bm_end_row(&rows);
    }
    return halve->out;
}

/* Lines are straight, so their ends bound them. */
static struct bm_interval sums_of(const struct bm_node *n)
{
    struct bm_interval range = {0};
    for (int64_t i = 0; i < 2 * pieces_of(n); i++) {
        int64_t x = start_of(n, (i + 1) / 2) - i % 2;
        int64_t sum = bm_qtable_sum(n, MAX(x, start_of(n, 0)));
        range = (struct bm_interval){MIN(range.min, sum), MAX(range.max, sum)};
    }
    return range;
}

/* Only whole sums need fit their bits, so an offset may wrap. */
static const struct bm_stream *add_line(const struct bm_stage *stage, const struct bm_stream *in,
                                        int sum_bits)
{
    const struct bm_node *n = stage->node;
    const int64_t *offsets = n->in[BM_QTABLE_OFFSETS]->data;
    const int32_t *slopes = n->in[BM_QTABLE_SLOPES]->data;
    int64_t depth = pieces_of(n);
    int slope_bits = 1;
    for (int64_t i = 0; i < depth; i++)
        slope_bits = MAX(slope_bits, bm_signed_bits(slopes[i]));
    sum_bits = MAX(sum_bits, MAX(slope_bits, (int)n->in[0]->type.word.bits));

    struct bm_instance *line = bm_stage_instance(stage, "line", in, sum_bits, in->words);
    line->rhythm.latency = LINE_LATENCY;
    set_word(stage->netlist, line, n);
    bm_set_parameter(stage->netlist, line, "DEPTH", depth);
    bm_set_parameter(stage->netlist, line, "SLOPE_BITS", slope_bits);
    bm_set_parameter(stage->netlist, line, "SUM_BITS", sum_bits);
    struct bm_rows rows;
    if (!bm_add_table(stage->netlist, line, "FILE", "", in->words * depth * (slope_bits + sum_bits),
                      &rows))
        return line->out;
    for (int64_t i = 0; i < depth; i++) {
        bm_put_field(&rows, offsets[i], sum_bits);
        bm_put_field(&rows, slopes[i], slope_bits);
        bm_end_row(&rows);
    }
    return line->out;
}

const struct bm_stream *bm_stage_table(const struct bm_stage *stage, const struct bm_stream *in)
{
    const struct bm_node *n = stage->node;
    const struct bm_shifted *attrs = n->attrs;
    in = bm_rebeat(stage, in, bm_beat_of(stage, &n->type));
    if (in->bits <= MOST_LOOKUP_BITS && bm_never_overflows(&attrs->result))
        return add_lookup(stage, in);
    for (int level = bm_unsigned_bits(pieces_of(n) - 1); level > 0; level--)
        in = add_halving(stage, in, INT64_C(1) << level);
    struct bm_channel channel = {sums_of(n), .multiplier = 1, .shift = (int)attrs->shift};
    return bm_round_sums(stage, add_line(stage, in, bm_sum_bits(stage, &channel, 1)), true,
                         &attrs->result, &channel, 1);
}
