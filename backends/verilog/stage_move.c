/* Stages that only move words: transposes, broadcasts, slices and gathers.
 *
 * Each moves whole beats where the innermost words stay together, and buffers only the rows within
 * which the order changes. Where that is too slow, whole rows go through wires. */
#include "backends/verilog/route.h"
#include "base/whole.h"
#include "ops/move/move.h"

/* A divisor of `unit`: the stream's own beat, if that will do. */
static int beat_for_moving(const struct bm_stage *stage, const struct bm_stream *in, int64_t unit,
                           int64_t words)
{
    return unit % in->words == 0 && words / in->words <= stage->budget
               ? in->words
               : bm_beat_within(stage, unit, words);
}

/* Rows of `span` words each become `count`, of which word i is the row's sources[i]. */
static const struct bm_stream *move_by_wires(const struct bm_stage *stage,
                                             const struct bm_stream *in, int64_t span,
                                             const int64_t *sources, int64_t count, int64_t rows,
                                             int64_t abreast)
{
    int64_t *all = BM_NEW(stage->netlist->ctx, int64_t, (size_t)(abreast * count));
    for (int64_t i = 0; i < abreast * count; i++)
        all[i] = i / count * span + sources[i % count];
    in = bm_rebeat(stage, in, (int)(abreast * span));
    return bm_select(stage, &in, 1, all, abreast * count, rows / abreast);
}

/* Transposes and broadcasts. */

/* The addresses that the result's words have in the input. */
static struct bm_levels source_levels(const struct bm_node *n)
{
    const struct bm_type *x = &n->in[0]->type;
    struct bm_levels levels = {0};
    for (int axis = x->rank - 1; axis >= 0; axis--) {
        int from = axis;
        if (n->op == &bm_op_transpose)
            from = (int)((const struct bm_transpose *)n->attrs)->perm.v[axis];
        bm_levels_add(&levels, n->type.dim[axis],
                      x->dim[from] > 1 ? bm_type_span(x, from + 1, x->rank) : 0);
    }
    return bm_levels_merged(&levels);
}

const struct bm_stream *bm_stage_reorder(const struct bm_stage *stage, const struct bm_stream *in)
{
    struct bm_netlist *netlist = stage->netlist;
    struct bm_levels reads = source_levels(stage->node);
    int64_t span = bm_type_count(&stage->node->in[0]->type);
    int64_t rows = 1;
    if (reads.n && reads.count[reads.n - 1] * reads.stride[reads.n - 1] == span)
        rows = reads.count[--reads.n];
    if (!reads.n)
        return in;
    span /= rows;

    int64_t count = bm_levels_steps(&reads);
    int beat = beat_for_moving(stage, in, reads.stride[0] == 1 ? reads.count[0] : 1, rows * count);
    int64_t abreast = bm_blocks_abreast(stage, rows, count, beat);
    if (abreast) {
        int64_t *sources = BM_NEW(netlist->ctx, int64_t, (size_t)count);
        for (int64_t i = 0; i < count; i++)
            sources[i] = bm_levels_address(&reads, i);
        return move_by_wires(stage, in, span, sources, count, rows, abreast);
    }
    for (int i = 1; i < reads.n; i++)
        reads.stride[i] /= beat;
    reads.count[0] /= beat;
    struct bm_frame frame = bm_frame_of_rows(rows * span / beat, span / beat);
    return bm_add_pool(stage, bm_rebeat(stage, in, beat), &frame, 1, &reads);
}

/* Slices and gathers. */

/* Of each of `rows`, which is `length` slabs of `slab` words, the slabs that `indices` name. */
struct choice {
    int64_t rows, length, slab;
    const int64_t *indices;
    int64_t count;
};

/* The ring always starts at the first slab that is still to be read. */
static struct bm_picks plan_picks(struct bm_ctx *ctx, const struct choice *c, int64_t slab)
{
    int64_t *offset = BM_NEW(ctx, int64_t, (size_t)c->count);
    int64_t *jump = BM_NEW(ctx, int64_t, (size_t)c->count);
    int64_t first = c->length;
    for (int64_t i = c->count - 1; i >= 0; i--) {
        int64_t own = MIN(first, c->indices[i]);
        offset[i] = (c->indices[i] - own) * slab;
        jump[i] = (first - own) * slab;
        first = own;
    }
    jump[c->count - 1] += first * slab;
    return (struct bm_picks){c->count, slab, first * slab, offset, jump};
}

static bool repeats_every(const struct bm_picks *picks, int64_t period)
{
    for (int64_t i = period; i < picks->count; i++)
        if (picks->offset[i] != picks->offset[i - period] ||
            picks->jump[i] != picks->jump[i - period])
            return false;
    return true;
}

static const struct bm_stream *add_gather(const struct bm_stage *stage, const struct bm_stream *in,
                                          const struct choice *c)
{
    struct bm_netlist *netlist = stage->netlist;
    struct bm_picks picks = plan_picks(netlist->ctx, c, c->slab / in->words);
    int64_t period = 1;
    while (picks.count % period || !repeats_every(&picks, period))
        period++;
    picks.count = period;
    int64_t largest_offset = 0;
    int64_t largest_jump = picks.start;
    for (int64_t i = 0; i < picks.count; i++) {
        largest_offset = MAX(largest_offset, picks.offset[i]);
        largest_jump = MAX(largest_jump, picks.jump[i]);
    }
    int offset_bits = bm_unsigned_bits(largest_offset);
    int jump_bits = bm_unsigned_bits(largest_jump);

    struct bm_instance *gather =
        bm_stage_instance(stage, "gather", bm_whole_beats(netlist, in), in->bits, in->words);
    gather->route = BM_PICKS;
    gather->picks = picks;
    gather->rhythm.span = largest_offset + picks.slab;
    gather->rhythm.words = c->rows * c->length * picks.slab;
    gather->cycles = c->rows * MAX(c->length, c->count) * picks.slab;
    gather->copies = 1;
    bm_set_parameter(netlist, gather, "BITS", gather->in->bits);
    bm_set_parameter(netlist, gather, "SLAB", picks.slab);
    bm_set_parameter(netlist, gather, "START", picks.start);
    bm_set_parameter(netlist, gather, "PICKS", picks.count);
    bm_set_parameter(netlist, gather, "OFFSET_BITS", offset_bits);
    bm_set_parameter(netlist, gather, "JUMP_BITS", jump_bits);
    struct bm_rows rows;
    if (!bm_add_table(netlist, gather, "FILE", "", picks.count * (offset_bits + jump_bits), &rows))
        return gather->out;
    for (int64_t i = 0; i < picks.count; i++) {
        bm_put_field(&rows, picks.offset[i], offset_bits);
        bm_put_field(&rows, picks.jump[i], jump_bits);
        bm_end_row(&rows);
    }
    return gather->out;
}

static const struct bm_stream *choose_slabs(const struct bm_stage *stage,
                                            const struct bm_stream *in, const struct choice *c)
{
    bool is_run = true;
    for (int64_t i = 0; i < c->count; i++)
        is_run &= c->indices[i] == c->indices[0] + i;
    if (is_run && c->count == c->length)
        return in;

    int64_t together = bm_common_divisor(bm_common_divisor(c->length, c->count), c->indices[0]);
    int64_t row = MAX(c->length, c->count) * c->slab;
    int beat = beat_for_moving(stage, in, is_run ? together * c->slab : c->slab, c->rows * row);
    int64_t abreast = bm_blocks_abreast(stage, c->rows, row, beat);
    if (abreast) {
        int64_t count = c->count * c->slab;
        int64_t *sources = BM_NEW(stage->netlist->ctx, int64_t, (size_t)count);
        for (int64_t i = 0; i < count; i++)
            sources[i] = c->indices[i / c->slab] * c->slab + i % c->slab;
        return move_by_wires(stage, in, c->length * c->slab, sources, count, c->rows, abreast);
    }
    in = bm_rebeat(stage, in, beat);
    return is_run ? bm_keep_words(stage, in, row, c->indices[0] * c->slab, c->count * c->slab,
                                  c->rows * row)
                  : add_gather(stage, in, c);
}

/* One axis at a time, the outermost first. */
const struct bm_stream *bm_stage_slice(const struct bm_stage *stage, const struct bm_stream *in)
{
    const struct bm_slice *slice = stage->node->attrs;
    const struct bm_type *x = &stage->node->in[0]->type;
    const struct bm_type *y = &stage->node->type;
    for (int axis = 0; axis < x->rank; axis++) {
        int64_t *indices = BM_NEW(stage->netlist->ctx, int64_t, (size_t)y->dim[axis]);
        for (int64_t i = 0; i < y->dim[axis]; i++)
            indices[i] = slice->start.v[axis] + i * slice->step.v[axis];
        in = choose_slabs(stage, in,
                          &(struct choice){bm_type_span(y, 0, axis), x->dim[axis],
                                           bm_type_span(x, axis + 1, x->rank), indices,
                                           y->dim[axis]});
    }
    return in;
}

const struct bm_stream *bm_stage_gather(const struct bm_stage *stage, const struct bm_stream *in)
{
    const struct bm_node *list = stage->node->in[1];
    const struct bm_type *x = &stage->node->in[0]->type;
    int axis = (int)((const struct bm_along *)stage->node->attrs)->axis;
    int64_t count = bm_type_count(&list->type);
    int64_t *indices = BM_NEW(stage->netlist->ctx, int64_t, (size_t)count);
    for (int64_t i = 0; i < count; i++) {
        int64_t index = bm_load_int(list->data, list->type.dtype, i);
        indices[i] = index < 0 ? index + x->dim[axis] : index;
    }
    return choose_slabs(stage, in,
                        &(struct choice){bm_type_span(x, 0, axis), x->dim[axis],
                                         bm_type_span(x, axis + 1, x->rank), indices, count});
}
