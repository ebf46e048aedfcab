/* concat, and ONNX's Concat. */
#include "ops/move/view.h"

static bool concat_infer(struct bm_graph *g, struct bm_node *n)
{
    int64_t axis = ((const struct bm_along *)n->attrs)->axis;
    const struct bm_type *first = &n->in[0]->type;
    if (!bm_check_plain_axis(g, axis, n->in[0]))
        return false;
    n->type = *first;
    for (int i = 1; i < n->n_in; i++) {
        struct bm_type part = n->in[i]->type;
        n->type.dim[axis] += part.dim[axis];
        part.dim[axis] = first->dim[axis];
        if (part.dtype != first->dtype || !bm_same_shape(&part, first))
            return BM_FAIL(g, "cannot join %s and %s along axis %" PRId64,
                           bm_type_text(g->ctx, first), bm_type_text(g->ctx, &n->in[i]->type),
                           axis);
        if (!bm_word_equal(&part.word, &first->word))
            return BM_FAIL(g, "inputs 1 and %d have different number formats", i + 1);
    }
    return true;
}

static void concat_lower(struct bm_plan *plan, const struct bm_node *n)
{
    int64_t axis = ((const struct bm_along *)n->attrs)->axis;
    struct bm_view to = bm_dense_view(&n->type);
    for (int i = 0; i < n->n_in; i++) {
        const struct bm_node *part = n->in[i];
        bm_lower_copy(plan, &part->type, n, to, part, bm_dense_view(&part->type));
        to.first += part->type.dim[axis] * to.step[axis];
    }
}

static struct bm_node *concat_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy,
                                   int input)
{
    int axis = (int)((const struct bm_along *)n->attrs)->axis;
    int64_t start = 0;
    for (int i = 0; i < input; i++)
        start += n->in[i]->type.dim[axis];
    return bm_slice_axis(g, dy, axis, start, n->in[input]->type.dim[axis]);
}

const struct bm_op bm_op_concat = {
    .name = "concat",
    .doc = "Joins tensors along an axis.",
    .inputs = 1,
    .max_inputs = BM_VARIADIC,
    .traits = BM_MOVES_DATA | BM_ALONG_AXIS,
    BM_ATTRS(struct bm_along, bm_along_attrs),
    .infer = concat_infer,
    .lower = concat_lower,
    .grad = concat_grad,
    .examples =
        (const char *const[]){
            "input a: f32[2,3,5]; input b: f32[2,1,5]; output concat(a, b, a, axis=1)",
            "input a: i64[3,1]; input b: i64[3,2]; output concat(a, b, axis=1)", NULL},
};

struct bm_node *bm_concat(struct bm_graph *g, int axis, int count, struct bm_node *const *parts)
{
    return count == 1 ? parts[0] : bm_add(g, &bm_op_concat, &(struct bm_along){axis}, count, parts);
}

static bool expand_concat(struct bm_graph *g, const struct bm_use *use)
{
    int64_t axis = ((const struct bm_along *)use->attrs)->axis;
    return bm_check_axis(g, &axis, use->in[0]->type.rank) &&
           (use->out[0] = bm_concat(g, (int)axis, use->n_in, use->in));
}

static const struct bm_attr concat_attrs[] = {
    {BM_ATTR(struct bm_along, axis), .required = true},
    {0},
};

const struct bm_op bm_op_onnx_concat = {
    .onnx = "Concat",
    .doc = "Joins tensors along an axis.",
    .inputs = 1,
    .max_inputs = BM_VARIADIC,
    BM_ATTRS(struct bm_along, concat_attrs),
    .expand = expand_concat,
};
