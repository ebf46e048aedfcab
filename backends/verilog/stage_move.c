/* Stages that only move words: transposes, slices and broadcasts. */
#include "backends/verilog/layer.h"
#include "ops/move/move.h"

/* Where the elements of a transpose, slice or broadcast lie in its input: the outermost axis
 * first, from `*origin`. */
static void source_strides(const struct bm_node *n, int64_t *strides, int64_t *origin)
{
    const struct bm_type *x = &n->in[0]->type;
    for (int axis = 0; axis < x->rank; axis++) {
        int from = axis;
        if (n->op == &bm_op_transpose)
            from = (int)((const struct bm_transpose *)n->attrs)->perm.v[axis];
        strides[axis] = x->dim[from] > 1 ? bm_type_span(x, from + 1, x->rank) : 0;
        if (n->op == &bm_op_slice) {
            const struct bm_slice *slice = n->attrs;
            *origin += slice->start.v[axis] * strides[axis];
            strides[axis] *= n->type.dim[axis] > 1 ? slice->step.v[axis] : 0;
        }
    }
}

/* Buffers the shortest rows within which all the reordering happens. */
const struct bm_stream *bm_stage_reorder(const struct bm_stage *stage, const struct bm_stream *in)
{
    const struct bm_type *y = &stage->node->type;
    int64_t strides[BM_MAX_RANK] = {0};
    int64_t origin = 0;
    source_strides(stage->node, strides, &origin);
    int64_t span = bm_type_count(&stage->node->in[0]->type);
    int kept = 0;
    while (kept < y->rank && origin < MAX(span / y->dim[kept], 1) &&
           (y->dim[kept] == 1 || strides[kept] * y->dim[kept] == span) &&
           (stage->node->op != &bm_op_slice || y->dim[kept] == stage->node->in[0]->type.dim[kept]))
        span /= y->dim[kept++];
    if (kept == y->rank && in->words == 1)
        return in;

    struct bm_levels rounds = {0};
    for (int axis = y->rank - 1; axis >= kept; axis--)
        bm_levels_add(&rounds, y->dim[axis], strides[axis]);
    struct bm_frame frame = bm_frame_of_rows(stage, span);
    frame.origin = origin;
    return bm_add_pool(stage, in, &frame, 1, &rounds);
}
