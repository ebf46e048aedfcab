/* Sums and products of tensors, word by word: bm_join or bm_product, then bm_round.
 *
 * Streams arrive in the result's shape, and a constant operand is recited as one more. */
#include "backends/verilog/route.h"
#include "base/whole.h"
#include "ops/integer/elementwise.h"
#include "ops/integer/result.h"

struct operand {
    const struct bm_stream *stream;
    bool is_signed;
    int64_t zero;
    struct bm_interval centred; /* the range of its words less `zero` */
};

/* A constant is stored less its zero point, in the fewest bits. */
static struct operand constant_operand(const struct bm_stage *stage, const struct bm_node *x,
                                       int beat)
{
    struct operand o = {0};
    for (int64_t i = 0, count = bm_type_count(&x->type); i < count; i++) {
        int64_t value = bm_load_int(x->data, x->type.dtype, i) - x->type.word.zero;
        o.centred = (struct bm_interval){MIN(o.centred.min, value), MAX(o.centred.max, value)};
    }
    o.is_signed = o.centred.min < 0;
    int bits = o.is_signed ? MAX(bm_signed_bits(o.centred.min), bm_signed_bits(o.centred.max))
                           : bm_unsigned_bits(o.centred.max);
    o.stream = bm_recite(stage, x, &stage->node->type, x->type.word.zero, bits, beat);
    return o;
}

static struct operand *operands_of(const struct bm_stage *stage, const struct bm_stream *const *in)
{
    const struct bm_node *n = stage->node;
    struct operand *operands = BM_NEW(stage->netlist->ctx, struct operand, (size_t)n->n_in);
    int beat = bm_beat_of(stage, &n->type);
    int streams = 0;
    for (int i = 0; i < n->n_in; i++)
        streams += in[i] != NULL;
    for (int i = 0; i < n->n_in; i++) {
        const struct bm_word *word = &n->in[i]->type.word;
        if (!in[i]) {
            operands[i] = constant_operand(stage, n->in[i], beat);
            continue;
        }
        const struct bm_stream *stream = bm_rebeat(stage, in[i], beat);
        operands[i] = (struct operand){
            streams > 1 ? bm_queue(stage, stream, bm_type_count(&n->type)) : stream,
            word->is_signed, word->zero, bm_centred_range(word)};
    }
    return operands;
}

static int widest(const struct operand *operands, int count)
{
    int bits = 0;
    for (int i = 0; i < count; i++)
        bits = MAX(bits, operands[i].stream->bits);
    return bits;
}

static struct bm_instance *add_joining(const struct bm_stage *stage, const char *module,
                                       const struct operand *operands, int sum_bits)
{
    int count = stage->node->n_in;
    int beat = operands[0].stream->words;
    const struct bm_stream **ways =
        BM_NEW(stage->netlist->ctx, const struct bm_stream *, (size_t)count);
    for (int i = 0; i < count; i++)
        ways[i] = operands[i].stream;
    struct bm_instance *instance = bm_joining_instance(stage, module, ways, count, sum_bits, beat);
    bm_set_parameter(stage->netlist, instance, "WORDS", beat);
    bm_set_parameter(stage->netlist, instance, "SUM_BITS", sum_bits);
    return instance;
}

/* Sums. */

bool bm_needs_join(const struct bm_node *n)
{
    int streams = 0;
    bool is_held = false;
    for (int i = 0; i < n->n_in; i++) {
        const struct bm_node *x = n->in[i];
        streams += !x->data;
        is_held |= x->data && bm_type_count(&x->type) > 1 && bm_last_dim(x) < bm_last_dim(n);
    }
    return streams > 1 || is_held;
}

/* bm_join's lists, with an entry for each signed binary digit of each factor. */
enum { FIRSTS, WIDTHS, SIGNS, SHIFTS, NEGATES, LISTS };
struct terms {
    int64_t count, *lists[LISTS];
};

static void add_term(struct terms *terms, const struct operand *o, int64_t first, int shift,
                     bool negates)
{
    const int64_t fields[LISTS] = {first, o->stream->bits, o->is_signed, shift, negates};
    for (int i = 0; i < LISTS; i++)
        terms->lists[i][terms->count] = fields[i];
    terms->count++;
}

static void add_terms(struct terms *terms, const struct operand *o, int64_t first, int64_t factor)
{
    if (!factor) {
        add_term(terms, o, first, 0, false);
        add_term(terms, o, first, 0, true);
    }
    uint64_t rest = (uint64_t)factor;
    for (int shift = 0; rest && shift < 64; shift++) {
        uint64_t digit = UINT64_C(1) << shift;
        if (!(rest & digit))
            continue;
        bool negates = rest & digit << 1;
        add_term(terms, o, first, shift, negates);
        rest = negates ? rest + digit : rest - digit;
    }
}

static const struct bm_stream *add_join(const struct bm_stage *stage,
                                        const struct operand *operands, int64_t divisor,
                                        int sum_bits)
{
    static const char *const names[LISTS] = {"FIRSTS", "WIDTHS", "SIGNS", "SHIFTS", "NEGATES"};
    struct bm_netlist *netlist = stage->netlist;
    const struct bm_ints factors = ((const struct bm_rescale *)stage->node->attrs)->multiplier;
    struct terms terms = {0};
    for (int i = 0; i < LISTS; i++)
        terms.lists[i] = BM_NEW(netlist->ctx, int64_t, 33 * (size_t)factors.n);
    int64_t bits_in = 0;
    for (int i = 0; i < factors.n; i++) {
        add_terms(&terms, &operands[i], bits_in, factors.v[i] / divisor);
        bits_in += (int64_t)operands[i].stream->bits * operands[i].stream->words;
    }
    struct bm_instance *join = add_joining(stage, "join", operands, sum_bits);
    bm_set_parameter(netlist, join, "WAYS", factors.n);
    bm_set_parameter(netlist, join, "S_BITS", bits_in);
    bm_set_parameter(netlist, join, "TERMS", terms.count);
    for (int i = 0; i < LISTS; i++)
        bm_set_list(netlist, join, names[i], terms.count, terms.lists[i]);
    return join->out;
}

/* Whether the join's sums are the result's words as they stand, as between sub-layers. */
static bool needs_no_rounding(const struct bm_result *result, const struct bm_channel *c)
{
    int64_t zero = result->word.zero;
    return c->multiplier == 1 && !c->shift && c->bias == -zero &&
           c->range.min >= MAX(result->min, bm_word_min(&result->word)) - zero &&
           c->range.max <= MIN(result->max, bm_word_max(&result->word)) - zero;
}

const struct bm_stream *bm_stage_sum(const struct bm_stage *stage,
                                     const struct bm_stream *const *in)
{
    const struct bm_node *n = stage->node;
    const struct bm_rescale *attrs = n->attrs;
    const struct operand *operands = operands_of(stage, in);
    int64_t divisor = 0;
    for (int i = 0; i < n->n_in; i++)
        divisor = bm_common_divisor(divisor, ABS(attrs->multiplier.v[i]));
    divisor = MAX(divisor, 1);

    /* The node's own check has bounded these sums, since each zero point lies in its word. */
    struct bm_channel channel = {.multiplier = divisor, .shift = (int)attrs->shift};
    uint64_t at_zero = 0;
    for (int i = 0; i < n->n_in; i++) {
        bm_accumulate(&channel.range, operands[i].centred, attrs->multiplier.v[i] / divisor);
        at_zero += (uint64_t)operands[i].zero * (uint64_t)(attrs->multiplier.v[i] / divisor);
    }
    channel.bias = (int64_t)-at_zero;
    int least_bits = widest(operands, n->n_in);
    if (needs_no_rounding(&attrs->result, &channel) && n->type.word.bits >= least_bits)
        return add_join(stage, operands, divisor, (int)n->type.word.bits);
    int sum_bits = bm_sum_bits(stage, &channel, 1);
    if (!sum_bits)
        return NULL;
    return bm_round_sums(stage, add_join(stage, operands, divisor, MAX(sum_bits, least_bits)), true,
                         &attrs->result, &channel, 1);
}

/* Products. */

static void set_factor(struct bm_netlist *netlist, struct bm_instance *product, const char *prefix,
                       const struct operand *o)
{
    struct bm_ctx *ctx = netlist->ctx;
    bm_set_parameter(netlist, product, bm_format(ctx, "%s_BITS", prefix), o->stream->bits);
    bm_set_parameter(netlist, product, bm_format(ctx, "%s_SIGNED", prefix), o->is_signed);
    bm_set_sized(netlist, product, bm_format(ctx, "%s_ZERO", prefix), o->stream->bits + 1, o->zero);
}

const struct bm_stream *bm_stage_product(const struct bm_stage *stage,
                                         const struct bm_stream *const *in)
{
    const struct bm_shifted *attrs = stage->node->attrs;
    const struct operand *operands = operands_of(stage, in);
    struct bm_interval by_least = {0};
    struct bm_interval by_most = {0};
    bm_accumulate(&by_least, operands[0].centred, operands[1].centred.min);
    bm_accumulate(&by_most, operands[0].centred, operands[1].centred.max);
    struct bm_channel channel = {{MIN(by_least.min, by_most.min), MAX(by_least.max, by_most.max)},
                                 .multiplier = 1,
                                 .shift = (int)attrs->shift};
    int sum_bits = MAX(bm_sum_bits(stage, &channel, 1), widest(operands, 2) + 1);
    struct bm_instance *product = add_joining(stage, "product", operands, sum_bits);
    set_factor(stage->netlist, product, "A", &operands[0]);
    set_factor(stage->netlist, product, "B", &operands[1]);
    return bm_round_sums(stage, product->out, true, &attrs->result, &channel, 1);
}
