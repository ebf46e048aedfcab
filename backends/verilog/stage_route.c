/* Where streams part and meet: forks, concatenations, changes of beat, and the queues and constants
 * that go with them. */
#include "backends/verilog/route.h"
#include "base/whole.h"
#include "ops/move/move.h"

/* Verilator unrolls no longer loop unless it is told to. */
enum { MOST_WIRED_WORDS = 1024 };

/* Beats. */

int bm_beat_of(const struct bm_stage *stage, const struct bm_type *type)
{
    int64_t words = MAX(stage->demand.words, bm_type_count(type));
    int beat = bm_beat_within(stage, type->rank ? type->dim[type->rank - 1] : 1, words);
    for (int axis = 0; axis < type->rank && words / beat > stage->budget; axis++) {
        int wider = bm_beat_within(stage, bm_type_span(type, axis, type->rank), words);
        if (wider <= MOST_WIRED_WORDS)
            return wider;
    }
    return beat;
}

int64_t bm_blocks_abreast(const struct bm_stage *stage, int64_t blocks, int64_t words, int beat)
{
    if (blocks * words / beat <= stage->budget || words > MOST_WIRED_WORDS)
        return 0;
    int64_t abreast = bm_beat_within(stage, blocks, blocks);
    return abreast * words <= MOST_WIRED_WORDS ? abreast : 1;
}

static const struct bm_stream *pack(const struct bm_stage *stage, const struct bm_stream *in,
                                    int beats)
{
    struct bm_instance *pack = bm_stage_instance(stage, "pack", in, in->bits, in->words * beats);
    pack->rhythm.gathers = beats;
    bm_set_parameter(stage->netlist, pack, "BITS", (int64_t)in->bits * in->words);
    bm_set_parameter(stage->netlist, pack, "BEATS", beats);
    return pack->out;
}

static const struct bm_stream *unpack(const struct bm_stage *stage, const struct bm_stream *in,
                                      int beats)
{
    struct bm_instance *unpack =
        bm_stage_instance(stage, "unpack", in, in->bits, in->words / beats);
    uint8_t *takes = BM_NEW(stage->netlist->ctx, uint8_t, (size_t)beats);
    takes[0] = 1;
    unpack->rhythm.takes = takes;
    unpack->rhythm.n_takes = beats;
    bm_set_parameter(stage->netlist, unpack, "BITS", (int64_t)in->bits * unpack->out->words);
    bm_set_parameter(stage->netlist, unpack, "BEATS", beats);
    return unpack->out;
}

/* By way of the least common multiple, which loses no cycle. */
const struct bm_stream *bm_rebeat(const struct bm_stage *stage, const struct bm_stream *in,
                                  int words)
{
    int common = (int)bm_common_divisor(in->words, words);
    if (words > common)
        in = pack(stage, in, words / common);
    return in->words > words ? unpack(stage, in, in->words / words) : in;
}

/* Forks. */

bool bm_is_channel_slice(const struct bm_node *n)
{
    if (!n || n->op != &bm_op_slice || n->type.rank == 0)
        return false;
    const struct bm_slice *slice = n->attrs;
    for (int axis = 0; axis < n->type.rank; axis++)
        if (slice->step.v[axis] != 1 ||
            (axis < n->type.rank - 1 && n->type.dim[axis] != n->in[0]->type.dim[axis]))
            return false;
    return true;
}

static int64_t first_channel(const struct bm_node *slice)
{
    return ((const struct bm_slice *)slice->attrs)->start.v[slice->type.rank - 1];
}

static void set_turns(const struct bm_stage *stage, struct bm_instance *instance, int ways,
                      struct bm_turns turns, int64_t words)
{
    struct bm_netlist *netlist = stage->netlist;
    const struct bm_stream *in = instance->in;
    instance->turns = turns;
    instance->cycles = words / in->words;
    bm_set_parameter(netlist, instance, "BITS", (int64_t)in->bits * in->words);
    bm_set_parameter(netlist, instance, "WAYS", ways);
    bm_set_parameter(netlist, instance, "PERIOD", turns.period);
    bm_set_list(netlist, instance, "FIRSTS", ways, turns.first);
    bm_set_list(netlist, instance, "LASTS", ways, turns.last);
}

static const GPtrArray *add_fork(const struct bm_stage *stage, const struct bm_stream *in, int ways,
                                 struct bm_turns turns, int64_t words)
{
    struct bm_instance *fork = bm_stage_instance(stage, "fork", in, in->bits, in->words);
    for (int i = 1; i < ways; i++)
        bm_add_output_stream(stage->netlist, fork);
    fork->route = BM_FORKS;
    set_turns(stage, fork, ways, turns, words);
    return fork->outs;
}

/* The beat in which the channel slices among `users` can be dealt out in time; 0 if there is none.
 */
static int dealing_beat(const struct bm_stage *stage, const struct bm_stream *in,
                        const GPtrArray *users)
{
    int64_t words = bm_type_count(&stage->node->type);
    int64_t unit = 0;
    for (guint i = 0; i < users->len; i++) {
        const struct bm_node *user = users->pdata[i];
        if (bm_is_channel_slice(user))
            unit =
                bm_common_divisor(bm_common_divisor(unit, first_channel(user)), bm_last_dim(user));
    }
    if (!unit)
        return 0;
    int64_t channels = bm_last_dim(stage->node);
    unit = bm_common_divisor(unit, channels);
    int beat = unit % in->words ? bm_beat_within(stage, unit, words) : in->words;
    return bm_blocks_abreast(stage, words / channels, channels, beat) ? 0 : beat;
}

const GPtrArray *bm_fork(const struct bm_stage *stage, const struct bm_stream *in,
                         const GPtrArray *users, bool *deals)
{
    int beat = dealing_beat(stage, in, users);
    int64_t period = beat ? bm_last_dim(stage->node) / beat : 1;
    int64_t *first = BM_NEW(stage->netlist->ctx, int64_t, users->len);
    int64_t *last = BM_NEW(stage->netlist->ctx, int64_t, users->len);
    for (guint i = 0; i < users->len; i++) {
        const struct bm_node *user = users->pdata[i];
        bool is_dealt = beat && bm_is_channel_slice(user);
        first[i] = is_dealt ? first_channel(user) / beat : 0;
        last[i] = first[i] + (is_dealt ? bm_last_dim(user) / beat : period) - 1;
    }
    *deals = beat > 0;
    return add_fork(stage, beat ? bm_rebeat(stage, in, beat) : in, (int)users->len,
                    (struct bm_turns){period, first, .last = last},
                    bm_type_count(&stage->node->type));
}

const struct bm_stream *bm_keep_words(const struct bm_stage *stage, const struct bm_stream *in,
                                      int64_t period, int64_t first, int64_t count, int64_t total)
{
    int64_t *ends = BM_NEW(stage->netlist->ctx, int64_t, 2);
    ends[0] = first / in->words;
    ends[1] = (first + count) / in->words - 1;
    struct bm_turns turns = {period / in->words, &ends[0], .last = &ends[1]};
    return add_fork(stage, in, 1, turns, total)->pdata[0];
}

/* Where streams meet. */

const struct bm_stream *bm_queue(const struct bm_stage *stage, const struct bm_stream *in,
                                 int64_t words)
{
    static const int64_t zero = 0;
    static const int64_t one = 1;
    struct bm_netlist *netlist = stage->netlist;
    struct bm_instance *queue =
        bm_stage_instance(stage, "queue", bm_whole_beats(netlist, in), in->bits, in->words);
    queue->route = BM_QUEUES;
    queue->picks = (struct bm_picks){1, 1, .offset = &zero, .jump = &one};
    queue->rhythm.span = 1;
    queue->rhythm.words = queue->cycles = words / in->words;
    queue->copies = 1;
    bm_set_parameter(netlist, queue, "BITS", queue->in->bits);
    return queue->out;
}

const struct bm_stream *bm_recite(const struct bm_stage *stage, const struct bm_node *constant,
                                  const struct bm_type *shape, int64_t zero, int bits, int beat)
{
    struct bm_netlist *netlist = stage->netlist;
    const struct bm_type *type = &constant->type;
    struct bm_levels levels = {0};
    int64_t period = 1; /* words after which it repeats */
    int64_t run = 0;    /* equal words in a row */
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        bool varies = type->dim[axis] > 1;
        run = varies && !run ? bm_levels_steps(&levels) : run;
        bm_levels_add(&levels, shape->dim[axis],
                      varies ? bm_type_span(type, axis + 1, type->rank) : 0);
        period = varies ? bm_levels_steps(&levels) : period;
    }
    int64_t hold = run && run % beat == 0 ? run / beat : 1;
    int64_t depth = period / bm_common_divisor(period, beat) / hold;

    struct bm_instance *source = bm_stage_instance(stage, "recite", NULL, bits, beat);
    source->route = BM_RECITES;
    bm_set_parameter(netlist, source, "BITS", (int64_t)bits * beat);
    bm_set_parameter(netlist, source, "DEPTH", depth);
    bm_set_parameter(netlist, source, "HOLD", hold);
    struct bm_rows rows;
    if (!bm_add_table(netlist, source, "FILE", "", depth * beat * bits, &rows))
        return source->out;
    for (int64_t row = 0; row < depth; row++) {
        for (int64_t i = row * hold * beat; i < (row * hold + 1) * beat; i++)
            bm_put_field(&rows,
                         bm_load_int(constant->data, type->dtype, bm_levels_address(&levels, i)) -
                             zero,
                         bits);
        bm_end_row(&rows);
    }
    return source->out;
}

struct bm_instance *bm_joining_instance(const struct bm_stage *stage, const char *module,
                                        const struct bm_stream *const *in, int count, int bits,
                                        int words)
{
    struct bm_instance *instance = bm_stage_instance(stage, module, in[0], bits, words);
    for (int i = 1; i < count; i++)
        g_ptr_array_add(instance->ins, (void *)in[i]);
    instance->route = BM_JOINS;
    instance->cycles = bm_type_count(&stage->node->type) / words;
    return instance;
}

const struct bm_stream *bm_select(const struct bm_stage *stage, const struct bm_stream *const *in,
                                  int count, const int64_t *sources, int64_t words, int64_t beats)
{
    struct bm_netlist *netlist = stage->netlist;
    struct bm_instance *select =
        bm_joining_instance(stage, "select", in, count, in[0]->bits, (int)words);
    int64_t words_in = 0;
    for (int i = 0; i < count; i++)
        words_in += in[i]->words;
    select->cycles = beats;
    bm_set_parameter(netlist, select, "BITS", in[0]->bits);
    bm_set_parameter(netlist, select, "WAYS", count);
    bm_set_parameter(netlist, select, "S_WORDS", words_in);
    bm_set_parameter(netlist, select, "M_WORDS", words);
    bm_set_list(netlist, select, "SOURCES", words, sources);
    return select->out;
}

/* Concatenation. Each of the result's rows is a row of every part, in turn. */

static int64_t row_of(const struct bm_node *concat, const struct bm_node *x)
{
    return bm_type_span(&x->type, (int)((const struct bm_along *)concat->attrs)->axis,
                        x->type.rank);
}

static const struct bm_stream *part_in_beats(const struct bm_stage *stage, const struct bm_node *x,
                                             const struct bm_stream *in, int64_t beat)
{
    return in ? bm_queue(stage, bm_rebeat(stage, in, (int)beat), bm_type_count(&x->type))
              : bm_recite(stage, x, &x->type, 0, (int)x->type.word.bits, (int)beat);
}

static const struct bm_stream *concat_by_wires(const struct bm_stage *stage,
                                               const struct bm_stream *const *in, int64_t abreast)
{
    const struct bm_node *n = stage->node;
    const struct bm_stream **ways =
        BM_NEW(stage->netlist->ctx, const struct bm_stream *, (size_t)n->n_in);
    int64_t row = row_of(n, n);
    int64_t *sources = BM_NEW(stage->netlist->ctx, int64_t, (size_t)(abreast * row));
    int64_t before = 0;
    for (int i = 0; i < n->n_in; i++) {
        int64_t own = row_of(n, n->in[i]);
        ways[i] = part_in_beats(stage, n->in[i], in[i], abreast * own);
        for (int64_t k = 0; k < abreast * own; k++)
            sources[k / own * row + before + k % own] = abreast * before + k;
        before += own;
    }
    return bm_select(stage, ways, n->n_in, sources, abreast * row,
                     bm_type_count(&n->type) / row / abreast);
}

const struct bm_stream *bm_stage_concat(const struct bm_stage *stage,
                                        const struct bm_stream *const *in)
{
    struct bm_ctx *ctx = stage->netlist->ctx;
    const struct bm_node *n = stage->node;
    int64_t words = bm_type_count(&n->type);
    int64_t unit = 0;
    for (int i = 0; i < n->n_in; i++)
        unit = bm_common_divisor(unit, row_of(n, n->in[i]));
    int beat = bm_beat_for(stage, unit);
    int64_t abreast = bm_blocks_abreast(stage, words / row_of(n, n), row_of(n, n), beat);
    if (abreast)
        return concat_by_wires(stage, in, abreast);

    const struct bm_stream **ways = BM_NEW(ctx, const struct bm_stream *, (size_t)n->n_in);
    int64_t *first = BM_NEW(ctx, int64_t, (size_t)n->n_in);
    int64_t *last = BM_NEW(ctx, int64_t, (size_t)n->n_in);
    struct bm_turns turns = {.first = first, .last = last};
    for (int i = 0; i < n->n_in; i++) {
        ways[i] = part_in_beats(stage, n->in[i], in[i], beat);
        first[i] = turns.period;
        turns.period += row_of(n, n->in[i]) / beat;
        last[i] = turns.period - 1;
    }
    while (!in[turns.leader])
        turns.leader++;
    struct bm_instance *merge =
        bm_joining_instance(stage, "merge", ways, n->n_in, ways[0]->bits, beat);
    merge->route = BM_MERGES;
    set_turns(stage, merge, n->n_in, turns, words);
    bm_set_parameter(stage->netlist, merge, "LEADER", turns.leader);
    return merge->out;
}
