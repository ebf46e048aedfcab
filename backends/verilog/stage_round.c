/* The result stage in hardware, and the stages that are nothing else.
 *
 * The bias and the half that rounds become one offset for each channel. Left shifts, and any
 * multiplier that all channels share, become one constant that is applied by shifts and adds. */
#include "backends/verilog/layer.h"

enum { ROUND_LATENCY = 2 };

/* The same arithmetic as bm_round's parameters describe it. */
struct rounding {
    int64_t constant;
    int least_shift;
    int64_t *factors, *offsets, *shifts;
    int width, factor_bits, offset_bits, shift_bits;
};

static bool too_wide(const struct bm_stage *stage)
{
    return bm_error(stage->netlist->ctx, &stage->node->loc,
                    "this has no hardware: its sums need more than 64 bits");
}

int bm_sum_bits(const struct bm_stage *stage, const struct bm_channel *channels, int64_t count)
{
    int bits = 1;
    for (const struct bm_channel *c = channels; c < channels + count; c++) {
        struct bm_interval sum;
        if (__builtin_sub_overflow(c->range.min, c->bias, &sum.min) ||
            __builtin_sub_overflow(c->range.max, c->bias, &sum.max))
            return too_wide(stage);
        bits = MAX(bits, MAX(bm_signed_bits(sum.min), bm_signed_bits(sum.max)));
    }
    return bits;
}

static bool scaled(int64_t value, int64_t multiplier, int left, int64_t addend, int64_t *result)
{
    return !__builtin_mul_overflow(value, multiplier, result) &&
           !__builtin_mul_overflow(*result, INT64_C(1) << left, result) &&
           !__builtin_add_overflow(*result, addend, result);
}

/* False if a value passes 64 bits. */
static bool plan_rounding(struct rounding *r, const struct bm_channel *channels, int64_t count)
{
    bool shared = true;
    r->least_shift = channels[0].shift;
    for (int64_t i = 0; i < count; i++) {
        shared &= channels[i].multiplier == channels[0].multiplier;
        r->least_shift = MIN(r->least_shift, channels[i].shift);
    }
    int left = MAX(-r->least_shift, 0);
    r->least_shift += left;
    for (int64_t i = 0; i < count; i++) {
        const struct bm_channel *c = &channels[i];
        int64_t half = c->shift > 0 ? INT64_C(1) << (c->shift + left - 1) : 0;
        int64_t addend = 0;
        struct bm_interval total;
        if (!scaled(c->addend, 1, left, half, &addend) ||
            !scaled(c->bias, c->multiplier, left, addend, &r->offsets[i]) ||
            !scaled(c->range.min, c->multiplier, left, addend, &total.min) ||
            !scaled(c->range.max, c->multiplier, left, addend, &total.max))
            return false;
        r->factors[i] = c->multiplier;
        r->shifts[i] = c->shift + left - r->least_shift;
        r->width = MAX(r->width, MAX(bm_signed_bits(total.min), bm_signed_bits(total.max)));
        r->factor_bits = shared ? 0 : MAX(r->factor_bits, bm_signed_bits(c->multiplier));
        r->offset_bits = MAX(r->offset_bits, bm_signed_bits(r->offsets[i]));
        r->shift_bits = MAX(r->shift_bits, bm_unsigned_bits(r->shifts[i]));
    }
    return scaled(shared ? channels[0].multiplier : 1, 1, left, 0, &r->constant) &&
           bm_signed_bits(r->constant) < 63;
}

struct bm_digits bm_signed_digits(int64_t value)
{
    int64_t half = ABS(value) >> 1;
    int64_t three_halves = ABS(value) + half;
    int64_t up = three_halves & (half ^ three_halves);
    int64_t down = half & (half ^ three_halves);
    return value < 0 ? (struct bm_digits){down, up} : (struct bm_digits){up, down};
}

static void set_digits(struct bm_netlist *netlist, struct bm_instance *round, int64_t constant)
{
    struct bm_digits digits = bm_signed_digits(constant);
    int count = bm_unsigned_bits(digits.plus | digits.minus);
    bm_set_parameter(netlist, round, "DIGITS", count);
    bm_set_sized(netlist, round, "PLUS", count, digits.plus);
    bm_set_sized(netlist, round, "MINUS", count, digits.minus);
}

static void set_bounds(struct bm_netlist *netlist, struct bm_instance *round,
                       const struct bm_result *result, int width)
{
    int64_t min = bm_word_min(&result->word);
    int64_t max = bm_word_max(&result->word);
    bm_set_sized(netlist, round, "LOW", width, MAX(min, result->min) - result->word.zero);
    bm_set_sized(netlist, round, "HIGH", width, MIN(max, result->max) - result->word.zero);
    bm_set_parameter(netlist, round, "LOW_OVERFLOWS", result->min < min);
    bm_set_parameter(netlist, round, "HIGH_OVERFLOWS", result->max > max);
    bm_set_sized(netlist, round, "ZERO", (int)result->word.bits, result->word.zero);
    bm_set_parameter(netlist, round, "TIES_TO_EVEN", result->ties_to_even);
}

static void set_channels(struct bm_netlist *netlist, struct bm_instance *round,
                         const struct rounding *r, int64_t count)
{
    int words = round->in->words;
    int64_t entries = count;
    while (entries % words)
        entries += count;
    bm_set_parameter(netlist, round, "WORDS", words);
    bm_set_parameter(netlist, round, "BEATS", entries / words);
    bm_set_parameter(netlist, round, "OFFSET_BITS", r->offset_bits);
    bm_set_parameter(netlist, round, "SHIFT_BITS", r->shift_bits);
    bm_set_parameter(netlist, round, "FACTOR_BITS", r->factor_bits);
    bm_set_parameter(netlist, round, "SHIFT", r->least_shift);
    struct bm_rows rows;
    int64_t bits = entries * (r->offset_bits + r->shift_bits + r->factor_bits);
    if (!bm_add_table(netlist, round, "FILE", "", bits, &rows))
        return;
    for (int64_t i = 0; i < entries; i++) {
        bm_put_field(&rows, r->offsets[i % count], r->offset_bits);
        bm_put_field(&rows, r->shifts[i % count], r->shift_bits);
        bm_put_field(&rows, r->factors[i % count], r->factor_bits);
        if ((i + 1) % words == 0)
            bm_end_row(&rows);
    }
}

const struct bm_stream *bm_round_runs(const struct bm_stage *stage, const struct bm_stream *sums,
                                      bool is_signed, const struct bm_result *result,
                                      const struct bm_channel *channels, int64_t count,
                                      int64_t repeats)
{
    struct bm_netlist *netlist = stage->netlist;
    struct rounding r = {.factors = BM_NEW(netlist->ctx, int64_t, (size_t)count),
                         .offsets = BM_NEW(netlist->ctx, int64_t, (size_t)count),
                         .shifts = BM_NEW(netlist->ctx, int64_t, (size_t)count)};
    if (!plan_rounding(&r, channels, count)) {
        too_wide(stage);
        return NULL;
    }
    int bits = (int)result->word.bits;
    int widest_operand = MAX(MAX(sums->bits, bits + 1), MAX(r.offset_bits, r.factor_bits));
    int width = MAX(r.width, widest_operand + 1);

    struct bm_instance *round = bm_stage_instance(stage, "round", sums, bits, sums->words);
    round->cycles = bm_type_count(&stage->node->type) / sums->words;
    round->has_overflow = true;
    round->rhythm.latency = ROUND_LATENCY;
    bm_set_parameter(netlist, round, "SUM_BITS", sums->bits);
    bm_set_parameter(netlist, round, "SIGNED", is_signed);
    bm_set_parameter(netlist, round, "WIDTH", width);
    bm_set_parameter(netlist, round, "BITS", bits);
    bm_set_parameter(netlist, round, "REPEATS", repeats);
    set_channels(netlist, round, &r, count);
    set_digits(netlist, round, r.constant);
    set_bounds(netlist, round, result, width);
    return round->out;
}

const struct bm_stream *bm_round_sums(const struct bm_stage *stage, const struct bm_stream *sums,
                                      bool is_signed, const struct bm_result *result,
                                      const struct bm_channel *channels, int64_t count)
{
    return bm_round_runs(stage, sums, is_signed, result, channels, count, 1);
}

/* Element i of a constant that is broadcast to `shape`, less its zero point. */
static int64_t broadcast_word(const struct bm_node *constant, const struct bm_type *shape,
                              int64_t i)
{
    const struct bm_type *type = &constant->type;
    struct bm_levels levels = {0};
    for (int axis = shape->rank - 1; axis >= 0; axis--)
        bm_levels_add(&levels, shape->dim[axis],
                      type->dim[axis] > 1 ? bm_type_span(type, axis + 1, type->rank) : 0);
    return bm_load_int(constant->data, type->dtype, bm_levels_address(&levels, i)) -
           type->word.zero;
}

/* After how many words a rescale's constant operands repeat. */
static int64_t period_of_constants(const struct bm_node *n)
{
    for (int axis = 0; axis < n->type.rank; axis++)
        for (int i = 0; i < n->n_in; i++)
            if (n->in[i]->data && n->in[i]->type.dim[axis] > 1)
                return bm_type_span(&n->type, axis, n->type.rank);
    return 1;
}

const struct bm_stream *bm_stage_rescale(const struct bm_stage *stage, const struct bm_stream *in)
{
    const struct bm_node *n = stage->node;
    const struct bm_rescale *attrs = n->attrs;
    const struct bm_word *x = &bm_streamed_input(n)->type.word;
    int64_t count = period_of_constants(n);
    struct bm_channel *channels = BM_NEW(stage->netlist->ctx, struct bm_channel, (size_t)count);
    for (int64_t c = 0; c < count; c++) {
        channels[c] = (struct bm_channel){{bm_word_min(x) - x->zero, bm_word_max(x) - x->zero},
                                          -x->zero,
                                          .shift = (int)attrs->shift};
        for (int i = 0; i < n->n_in; i++) {
            if (n->in[i]->data)
                channels[c].addend +=
                    broadcast_word(n->in[i], &n->type, c) * attrs->multiplier.v[i];
            else
                channels[c].multiplier = attrs->multiplier.v[i];
        }
    }
    return bm_round_sums(stage, in, x->is_signed, &attrs->result, channels, count);
}

const struct bm_stream *bm_stage_words(const struct bm_stage *stage, const struct bm_stream *in)
{
    const struct bm_word *x = &stage->node->in[0]->type.word;
    struct bm_result wider = {.word = stage->node->type.word, .min = INT64_MIN, .max = INT64_MAX};
    wider.word.zero = 0;
    struct bm_channel channel = {{bm_word_min(x), bm_word_max(x)}, .multiplier = 1};
    return wider.word.bits == x->bits ? in
                                      : bm_round_sums(stage, in, x->is_signed, &wider, &channel, 1);
}
