/* Padding and line buffers, and the stages that need little else: pooling and softmax.
 *
 * Padding is put into the stream, so a window is always a fixed set of offsets from a position that
 * only moves forward, whatever the number of axes, the stride or the dilation. */
#include "backends/verilog/layer.h"
#include "base/whole.h"
#include "ops/move/move.h"

enum { POOL_LATENCY = 2, SOFTMAX_LATENCY = 3 };

/* Along each axis, the innermost first: the padded size, and where the input lies in it. */
struct padding {
    int n;
    int64_t count[BM_MAX_RANK], first[BM_MAX_RANK], last[BM_MAX_RANK];
};

static const uint8_t *padding_rhythm(struct bm_ctx *ctx, const struct padding *p, int64_t beats)
{
    uint8_t *takes = BM_NEW(ctx, uint8_t, (size_t)beats);
    for (int64_t i = 0; i < beats; i++) {
        int64_t rest = i;
        takes[i] = 1;
        for (int axis = 0; axis < p->n; rest /= p->count[axis++])
            if (rest % p->count[axis] < p->first[axis] || rest % p->count[axis] > p->last[axis])
                takes[i] = 0;
    }
    return takes;
}

/* Outer axes that have no padding need no level. */
static struct padding padding_of(const struct bm_type *shape, const int64_t *before,
                                 const int64_t *after, int beat)
{
    struct padding p = {0};
    int outermost = 0;
    while (outermost < shape->rank - 1 && !before[outermost] && !after[outermost])
        outermost++;
    for (int axis = shape->rank - 1; axis >= outermost; axis--, p.n++) {
        int64_t unit = p.n == 0 ? beat : 1;
        p.count[p.n] = (before[axis] + shape->dim[axis] + after[axis]) / unit;
        p.first[p.n] = before[axis] / unit;
        p.last[p.n] = (before[axis] + shape->dim[axis]) / unit - 1;
    }
    return p;
}

const struct bm_stream *bm_pad_words(const struct bm_stage *stage, const struct bm_stream *in,
                                     const struct bm_type *shape, const int64_t *before,
                                     const int64_t *after, int64_t value)
{
    struct bm_netlist *netlist = stage->netlist;
    int last = shape->rank - 1;
    int64_t unit =
        bm_common_divisor(shape->dim[last], bm_common_divisor(before[last], after[last]));
    if (unit % in->words)
        in = bm_rebeat(stage, in, bm_beat_for(stage, unit));
    const struct padding p = padding_of(shape, before, after, in->words);
    int64_t beats = 1;
    for (int i = 0; i < p.n; i++)
        beats *= p.count[i];
    struct bm_instance *pad = bm_stage_instance(stage, "pad", in, in->bits, in->words);
    pad->cycles = bm_type_span(shape, 0, shape->rank - p.n) * beats;
    bm_set_parameter(netlist, pad, "WORDS", in->words);
    bm_set_parameter(netlist, pad, "BITS", in->bits);
    bm_set_sized(netlist, pad, "VALUE", in->bits, value);
    bm_set_parameter(netlist, pad, "LEVELS", p.n);
    bm_set_list(netlist, pad, "COUNTS", p.n, p.count);
    bm_set_list(netlist, pad, "FIRSTS", p.n, p.first);
    bm_set_list(netlist, pad, "LASTS", p.n, p.last);
    pad->rhythm.takes = padding_rhythm(netlist->ctx, &p, beats);
    pad->rhythm.n_takes = beats;
    return pad->out;
}

const struct bm_stream *bm_stage_pad(const struct bm_stage *stage, const struct bm_stream *in)
{
    const struct bm_node *n = stage->node;
    const struct bm_pad *pad = n->attrs;
    if (bm_same_shape(&n->type, &n->in[0]->type))
        return in;
    return bm_pad_words(stage, in, &n->in[0]->type, pad->before.v, pad->after.v,
                        bm_load_int(n->in[1]->data, n->type.dtype, 0));
}

const struct bm_stream *bm_pad_window(const struct bm_stage *stage, const struct bm_stream *in,
                                      int64_t value)
{
    const struct bm_window *window = stage->node->attrs;
    int64_t before[BM_MAX_RANK] = {0};
    int64_t after[BM_MAX_RANK] = {0};
    for (int axis = 0; axis < window->kernel.n; axis++) {
        before[axis + 1] = window->pad_before.v[axis];
        after[axis + 1] = window->pad_after.v[axis];
    }
    return bm_is_padded(stage->node)
               ? bm_pad_words(stage, in, &stage->node->in[0]->type, before, after, value)
               : in;
}

/* Sets bm_walk's parameters, whose names start with `prefix`, and returns the largest jump. */
static int64_t set_walk(struct bm_netlist *netlist, struct bm_instance *instance,
                        const char *prefix, struct bm_levels levels, int64_t period)
{
    if (levels.n == 0)
        bm_levels_add(&levels, 1, 0);
    int64_t jumps[BM_MAX_RANK + 1];
    int64_t largest = 0;
    for (int i = 0; i <= levels.n; i++) {
        jumps[i] = bm_levels_jump(&levels, i, period);
        largest = MAX(largest, jumps[i]);
    }
    struct bm_ctx *ctx = netlist->ctx;
    bm_set_parameter(netlist, instance, bm_format(ctx, "%sLEVELS", prefix), levels.n);
    bm_set_list(netlist, instance, bm_format(ctx, "%sCOUNTS", prefix), levels.n, levels.count);
    bm_set_list(netlist, instance, bm_format(ctx, "%sJUMPS", prefix), levels.n + 1, jumps);
    return largest;
}

void bm_set_window(const struct bm_stage *stage, struct bm_instance *instance,
                   const struct bm_frame *frame, int64_t ports, const int64_t *round_steps,
                   int64_t n_rounds)
{
    struct bm_rhythm *r = &instance->rhythm;
    assert(instance->in->words == 1);
    r->span = frame->span;
    r->positions = bm_levels_merged(&frame->positions);
    r->period = frame->period;
    r->words = frame->beats;
    r->round_steps = round_steps;
    r->n_rounds = n_rounds;
    r->is_banked = frame->is_banked;
    instance->copies = r->is_banked ? 2 * ports : ports;
    if (r->is_banked) {
        r->address_bits = bm_unsigned_bits(r->span - 1);
        bm_set_parameter(stage->netlist, instance, "BANKED", 1);
    }
    for (int64_t i = 0; i < n_rounds; i++)
        instance->cycles += frame->windows * round_steps[i];

    bm_set_parameter(stage->netlist, instance, "SPAN", frame->span);
    int64_t largest_jump = set_walk(stage->netlist, instance, "", r->positions, r->period);
    bm_set_parameter(stage->netlist, instance, "JUMP_BITS", bm_unsigned_bits(largest_jump));
}

static int64_t *equal_rounds(struct bm_ctx *ctx, int64_t count, int64_t steps)
{
    int64_t *rounds = BM_NEW(ctx, int64_t, (size_t)count);
    for (int64_t i = 0; i < count; i++)
        rounds[i] = steps;
    return rounds;
}

void bm_set_scan(const struct bm_stage *stage, struct bm_instance *instance,
                 const struct bm_frame *frame, int64_t ports, const struct bm_levels *round,
                 const struct bm_levels *rounds)
{
    struct bm_netlist *netlist = stage->netlist;
    struct bm_levels steps;
    struct bm_levels across;
    bm_levels_split(round, ports, &steps, &across);
    int64_t n_rounds = bm_levels_steps(rounds);
    bm_set_window(stage, instance, frame, ports,
                  equal_rounds(netlist->ctx, n_rounds, bm_levels_steps(&steps)), n_rounds);

    struct bm_levels taps = bm_levels_merged(&steps);
    struct bm_levels outer = bm_levels_merged(rounds);
    bm_set_parameter(netlist, instance, "TAP_INNER", taps.n);
    for (int i = 0; i < outer.n; i++)
        bm_levels_add(&taps, outer.count[i], outer.stride[i]);
    set_walk(netlist, instance, "TAP_", taps, 0);

    int64_t *offsets = BM_NEW(netlist->ctx, int64_t, (size_t)ports);
    for (int64_t p = 0; p < ports; p++)
        offsets[p] = frame->origin + bm_levels_address(&across, p);
    bm_set_parameter(netlist, instance, "PORTS", ports);
    bm_set_list(netlist, instance, "PORT_OFFSETS", ports, offsets);
}

const struct bm_stream *bm_add_pool(const struct bm_stage *stage, const struct bm_stream *in,
                                    const struct bm_frame *frame, int64_t ports,
                                    const struct bm_levels *rounds)
{
    struct bm_instance *pool =
        bm_stage_instance(stage, "pool", bm_whole_beats(stage->netlist, in), in->bits, in->words);
    bm_set_parameter(stage->netlist, pool, "WORDS", in->words);
    bm_set_parameter(stage->netlist, pool, "BITS", in->bits);
    bm_set_parameter(stage->netlist, pool, "SIGNED", stage->node->type.word.is_signed);
    bm_set_scan(stage, pool, frame, ports, &frame->taps, rounds);
    pool->rhythm.latency = POOL_LATENCY + bm_tree_levels(ports);
    return pool->out;
}

/* Wider beats come before more ports, each of which has a copy of the buffer. A pool halts while
 * the next layer's padding goes out, so that time is not its own. */
const struct bm_stream *bm_stage_pool_max(const struct bm_stage *stage, const struct bm_stream *in)
{
    const struct bm_node *n = stage->node;
    int64_t channels = bm_last_dim(n);
    int64_t count = bm_type_count(&n->type);
    struct bm_stage own = *stage;
    own.budget -= MAX(stage->demand.words - count, 0) / bm_beat_for(stage, channels);
    struct bm_frame frame = bm_frame_of(n, channels, 1);
    int64_t taps = bm_levels_steps(&frame.taps);
    int64_t words = MAX(frame.beats, count * taps);
    in = bm_arriving(stage, in, channels);
    if (words / in->words > own.budget)
        in = bm_rebeat(stage, in, bm_beat_within(&own, channels, words));

    frame = bm_frame_of(n, channels / in->words, 1);
    struct bm_levels rounds = {1, {channels / in->words}, {1}};
    int64_t beats = frame.windows * rounds.count[0];
    int64_t ports = 1;
    while (taps % ports || beats * (taps / ports) > MAX(own.budget, MAX(frame.beats, beats)))
        ports++;
    return bm_add_pool(stage, bm_pad_window(stage, in, bm_word_min(&n->type.word)), &frame, ports,
                       &rounds);
}

static void add_list_table(const struct bm_stage *stage, struct bm_instance *instance,
                           const char *parameter, const char *suffix, const struct bm_node *list)
{
    int64_t count = bm_type_count(&list->type);
    int bits = 8 * (int)bm_dtype_size(list->type.dtype);
    struct bm_rows rows;
    if (!bm_add_table(stage->netlist, instance, parameter, suffix, count * bits, &rows))
        return;
    for (int64_t i = 0; i < count; i++) {
        bm_put_field(&rows, bm_load_int(list->data, list->type.dtype, i), bits);
        bm_end_row(&rows);
    }
}

const struct bm_stream *bm_stage_softmax(const struct bm_stage *stage, const struct bm_stream *in)
{
    struct bm_netlist *netlist = stage->netlist;
    const struct bm_node *n = stage->node;
    const struct bm_qsoftmax *attrs = n->attrs;
    int64_t length = n->type.dim[n->type.rank - 1];
    in = bm_rebeat(stage, in, 1);
    struct bm_instance *softmax = bm_stage_instance(stage, "softmax", in, (int)attrs->bits, 1);
    bm_set_parameter(netlist, softmax, "BITS", in->bits);
    bm_set_parameter(netlist, softmax, "SIGNED", n->in[0]->type.word.is_signed);
    bm_set_parameter(netlist, softmax, "RESULT_BITS", attrs->bits);
    bm_set_parameter(netlist, softmax, "SHIFT", attrs->shift);
    bm_set_parameter(netlist, softmax, "DEPTH", bm_type_count(&n->in[1]->type));
    add_list_table(stage, softmax, "FILE", "", n->in[1]);

    /* A logarithm is one search of the steps for the whole row; a quotient is a division each. */
    bool is_log = n->op == &bm_op_qlogsoftmax;
    int64_t *rounds = equal_rounds(netlist->ctx, length, is_log ? 1 : attrs->bits);
    rounds[0] += 2 * length;
    if (is_log) {
        int64_t steps = bm_type_count(&n->in[2]->type);
        bm_set_parameter(netlist, softmax, "LOG_STEPS", steps);
        add_list_table(stage, softmax, "LOG_FILE", "_steps", n->in[2]);
        rounds[0] += 2 * bm_unsigned_bits(steps);
    }
    struct bm_frame frame = bm_frame_of_rows(bm_type_count(&n->type), length);
    bm_set_window(stage, softmax, &frame, 1, rounds, length);
    softmax->rhythm.latency = SOFTMAX_LATENCY;
    return softmax->out;
}
