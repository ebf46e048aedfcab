/* Where streams part and meet: forks, sums, concatenations, and the queues that keep them moving.
 */
#include "backends/verilog/stage.h"
#include "ops/move/move.h"

bool bm_is_channel_slice(const struct bm_node *n)
{
    if (n->op != &bm_op_slice || n->type.rank == 0)
        return false;
    const struct bm_slice *slice = n->attrs;
    for (int axis = 0; axis < n->type.rank; axis++)
        if (slice->step.v[axis] != 1 ||
            (axis < n->type.rank - 1 && n->type.dim[axis] != n->in[0]->type.dim[axis]))
            return false;
    return true;
}

int64_t bm_first_channel(const struct bm_node *slice)
{
    return ((const struct bm_slice *)slice->attrs)->start.v[slice->type.rank - 1];
}

/* Way i has the beats from first[i] to last[i] of every `period`. */
static void set_turns(const struct bm_stage *stage, struct bm_instance *instance, int ways,
                      int64_t period, const int64_t *first, const int64_t *last)
{
    struct bm_netlist *netlist = stage->netlist;
    const struct bm_stream *in = instance->in;
    instance->turns = (struct bm_turns){period, first, last};
    instance->cycles = bm_type_count(&stage->node->type) / in->words;
    bm_set_parameter(netlist, instance, "BITS", (int64_t)in->bits * in->words);
    bm_set_parameter(netlist, instance, "WAYS", ways);
    bm_set_parameter(netlist, instance, "PERIOD", period);
    bm_set_list(netlist, instance, "FIRSTS", ways, first);
    bm_set_list(netlist, instance, "LASTS", ways, last);
}

const GPtrArray *bm_fork(const struct bm_stage *stage, const struct bm_stream *in,
                         const GPtrArray *users)
{
    struct bm_netlist *netlist = stage->netlist;
    int ways = (int)users->len;
    int64_t period = 1;
    for (int i = 0; i < ways; i++)
        if (bm_is_channel_slice(users->pdata[i]))
            period = bm_channels_of(stage->node) / in->words;

    struct bm_instance *fork = bm_stage_instance(stage, "fork", in, in->bits, in->words);
    int64_t *first = BM_NEW(netlist->ctx, int64_t, (size_t)ways);
    int64_t *last = BM_NEW(netlist->ctx, int64_t, (size_t)ways);
    for (int i = 0; i < ways; i++) {
        const struct bm_node *user = users->pdata[i];
        bool is_slice = bm_is_channel_slice(user);
        first[i] = is_slice ? bm_first_channel(user) / in->words : 0;
        last[i] = first[i] + (is_slice ? bm_channels_of(user) / in->words : period) - 1;
        if (i > 0)
            bm_add_output_stream(netlist, fork);
    }
    fork->route = BM_FORKS;
    set_turns(stage, fork, ways, period, first, last);
    return fork->outs;
}

const struct bm_stream *bm_queue(const struct bm_stage *stage, const struct bm_node *carried,
                                 const struct bm_stream *in, int64_t least_words)
{
    static const int64_t one_step = 1;
    struct bm_netlist *netlist = stage->netlist;
    int64_t beats = bm_type_count(&carried->type) / in->words;

    struct bm_instance *queue =
        bm_stage_instance(stage, "queue", bm_whole_beats(netlist, in), in->bits, in->words);
    queue->rhythm = (struct bm_rhythm){.latency = 1,
                                       .span = 1,
                                       .least_words = least_words / in->words,
                                       .period = 1,
                                       .words = beats,
                                       .round_steps = &one_step,
                                       .n_rounds = 1};
    queue->cycles = beats;
    queue->copies = 1;
    bm_set_parameter(netlist, queue, "BITS", queue->in->bits);

    return queue->out;
}

/* An instance that reads `count` streams of one width. */
static struct bm_instance *gathering(const struct bm_stage *stage, const char *module,
                                     const struct bm_stream *const *in, int count)
{
    int bits = (int)stage->node->type.word.bits;
    struct bm_instance *instance = bm_stage_instance(stage, module, in[0], bits, in[0]->words);
    for (int i = 1; i < count; i++) {
        assert(in[i]->bits == in[0]->bits && in[i]->words == in[0]->words);
        g_ptr_array_add(instance->ins, (void *)in[i]);
    }
    return instance;
}

const struct bm_stream *bm_join(const struct bm_stage *stage, const struct bm_stream *const *in)
{
    struct bm_netlist *netlist = stage->netlist;
    const struct bm_node *n = stage->node;
    struct bm_instance *join = gathering(stage, "join", in, n->n_in);
    join->route = BM_JOINS;
    join->cycles = bm_type_count(&n->type) / in[0]->words;
    bm_set_parameter(netlist, join, "BITS", in[0]->bits);
    bm_set_parameter(netlist, join, "SIGNED", n->type.word.is_signed);
    bm_set_parameter(netlist, join, "SUM_BITS", n->type.word.bits);
    bm_set_parameter(netlist, join, "WORDS", in[0]->words);
    bm_set_parameter(netlist, join, "WAYS", n->n_in);
    return join->out;
}

const struct bm_stream *bm_merge(const struct bm_stage *stage, const struct bm_stream *const *in)
{
    const struct bm_node *n = stage->node;
    int64_t *first = BM_NEW(stage->netlist->ctx, int64_t, (size_t)n->n_in);
    int64_t *last = BM_NEW(stage->netlist->ctx, int64_t, (size_t)n->n_in);
    int64_t period = 0;
    for (int i = 0; i < n->n_in; i++) {
        first[i] = period;
        period += bm_channels_of(n->in[i]) / in[i]->words;
        last[i] = period - 1;
    }
    struct bm_instance *merge = gathering(stage, "merge", in, n->n_in);
    merge->route = BM_MERGES;
    set_turns(stage, merge, n->n_in, period, first, last);
    return merge->out;
}
