/* Random feed-forward graphs. Each step takes any earlier tensors, and fits them to each other. */
#include "chain.h"
#include "ops/integer/elementwise.h"
#include "ops/move/move.h"

enum { MAX_TENSORS = 16, MAX_OPERANDS = 3 };

static struct bm_node *tensors[MAX_TENSORS];
static bool is_used[MAX_TENSORS];
static int count;

/* Mostly a recent one, so that paths grow long. */
static struct bm_node *any_tensor(void)
{
    int64_t i = one_in(2) ? count - 1 : between(0, count - 1);
    is_used[i] = true;
    return tensors[i];
}

/* Evenly spaced, as in up-sampling, or in any order. */
static struct bm_node *gather_to(struct bm_node *x, int axis, int64_t size)
{
    int64_t length = x->type.dim[axis];
    int64_t *indices = BM_NEW(g->ctx, int64_t, (size_t)size);
    bool is_even = !one_in(3);
    for (int64_t i = 0; i < size; i++)
        indices[i] = is_even ? i * length / size : between(-length, length - 1);
    return bm_gather(g, x, bm_const_ints(g, (struct bm_ints){(int)size, indices}), axis);
}

static struct bm_node *pad_to(struct bm_node *x, int axis, int64_t size)
{
    int64_t before[BM_MAX_RANK] = {0};
    int64_t after[BM_MAX_RANK] = {0};
    before[axis] = between(0, size - x->type.dim[axis]);
    after[axis] = size - x->type.dim[axis] - before[axis];
    struct bm_type scalar = x->type;
    scalar.rank = 0;
    return bm_pad(
        g, x, random_const(scalar, bm_word_min(&scalar.word), bm_word_max(&scalar.word)),
        (struct bm_pad){.before = {x->type.rank, before}, .after = {x->type.rank, after}});
}

static struct bm_node *resized(struct bm_node *x, int axis, int64_t size)
{
    if (!x || x->type.dim[axis] == size)
        return x;
    if (one_in(2))
        return gather_to(x, axis, size);
    return x->type.dim[axis] < size
               ? pad_to(x, axis, size)
               : bm_slice_axis(g, x, axis, between(0, x->type.dim[axis] - size), size);
}

/* Any tensor, or now and then a constant, in that shape. */
static struct bm_node *operand(struct bm_type shape)
{
    if (one_in(5))
        return random_const(shape, bm_word_min(&shape.word), bm_word_max(&shape.word));
    struct bm_node *x = any_tensor();
    if (x->type.rank != shape.rank) {
        x = resized(bm_reshape(g, x, BM_INTS(bm_type_count(&x->type))), 0, bm_type_count(&shape));
        return bm_reshape(g, x, (struct bm_ints){shape.rank, shape.dim});
    }
    for (int pass = 0; pass < 2; pass++)
        for (int axis = 0; x && axis < shape.rank; axis++)
            if (pass || shape.dim[axis] < x->type.dim[axis])
                x = resized(x, axis, shape.dim[axis]);
    return x;
}

static struct bm_node *broadcasting_operand(struct bm_type shape)
{
    for (int axis = 0, broadcasts = one_in(2); broadcasts && axis < shape.rank; axis++)
        shape.dim[axis] = one_in(2) ? shape.dim[axis] : 1;
    return operand(shape);
}

static struct bm_node *add_sum(struct bm_node *x)
{
    struct bm_node *in[MAX_OPERANDS];
    int64_t multipliers[MAX_OPERANDS];
    struct bm_rescale attrs = {random_result(true), {one_in(4) ? 3 : 2, multipliers}, 0};
    int64_t widest = 0;
    for (int i = 0, own = (int)between(0, 1); i < attrs.multiplier.n; i++) {
        in[i] = i == own ? x : broadcasting_operand(x->type);
        multipliers[i] = one_in(2) ? 16 << between(0, 2) : between(-100, 100);
        widest = MAX(widest, in[i] ? in[i]->type.word.bits : 0);
    }
    attrs.shift = widest + 7 - attrs.result.word.bits;
    return bm_add(g, &bm_op_rescale, &attrs, attrs.multiplier.n, in);
}

static struct bm_node *add_product(struct bm_node *x)
{
    struct bm_node *other = one_in(8) ? x : broadcasting_operand(x->type);
    struct bm_shifted attrs = {.result = random_result(false)};
    if (other)
        attrs.shift =
            MAX(x->type.word.bits + other->type.word.bits - attrs.result.word.bits - 1, 0);
    return BM_ADD(g, &bm_op_qmul, &attrs, x, other);
}

static struct bm_node *in_format(struct bm_node *x, struct bm_word word)
{
    if (!x || bm_word_equal(&x->type.word, &word))
        return x;
    struct bm_rescale attrs = {{word, bm_word_min(&word), bm_word_max(&word), false},
                               BM_INTS(1),
                               x->type.word.bits - word.bits};
    return BM_ADD(g, &bm_op_rescale, &attrs, x);
}

static struct bm_node *add_concat(struct bm_node *x)
{
    struct bm_node *parts[MAX_OPERANDS];
    int axis = one_in(2) ? x->type.rank - 1 : (int)between(0, x->type.rank - 1);
    int n = one_in(4) ? 3 : 2;
    for (int i = 0, own = (int)between(0, 1); i < n; i++) {
        struct bm_type shape = x->type;
        shape.dim[axis] = one_in(2) ? shape.dim[axis] : between(1, 4);
        parts[i] = i == own ? x : in_format(operand(shape), shape.word);
    }
    return bm_concat(g, axis, n, parts);
}

static struct bm_node *add_table(struct bm_node *x)
{
    const struct bm_word *word = &x->type.word;
    int64_t pieces = between(2, 11);
    int64_t *starts = BM_NEW(g->ctx, int64_t, (size_t)pieces);
    int64_t step = 2 * (bm_word_max(word) - bm_word_min(word)) / pieces + 1;
    for (int64_t i = 0, start = bm_word_min(word); i < pieces; i++) {
        start += between(0, step);
        starts[i] = MIN(start, bm_word_max(word));
    }
    struct bm_shifted attrs = {.result = random_result(false)};
    if (one_in(2)) {
        attrs.result.min = bm_word_min(&attrs.result.word);
        attrs.result.max = bm_word_max(&attrs.result.word);
    }
    attrs.shift = MAX(word->bits + 7 - attrs.result.word.bits, 0);
    int64_t reach = INT64_C(32) << word->bits;
    struct bm_node *offsets = random_const(BM_TYPE(BM_I64, pieces), -reach, reach);
    return BM_ADD(g, &bm_op_qtable, &attrs, x, bm_const(g, BM_TYPE(BM_I64, pieces - 1), starts),
                  offsets, random_const(BM_TYPE(BM_I32, pieces), -60, 60));
}

/* As DepthToSpace does: splits an axis, transposes, and merges two others. */
static struct bm_node *add_regrouping(struct bm_node *x, int axis)
{
    int rank = x->type.rank;
    int64_t shape[BM_MAX_RANK] = {0};
    int64_t factor = between(2, 4);
    while (x->type.dim[axis] % factor)
        factor--;
    for (int i = 0; i <= rank; i++)
        shape[i] = i == axis ? factor : x->type.dim[i - (i > axis)] / (i == axis + 1 ? factor : 1);
    x = add_transpose(bm_reshape(g, x, (struct bm_ints){rank + 1, shape}));
    axis = (int)between(0, rank - 1);
    for (int i = 0; i < rank; i++)
        shape[i] = bm_type_span(&x->type, i + (i > axis), i + 1 + (i >= axis));
    return bm_reshape(g, x, (struct bm_ints){rank, shape});
}

static struct bm_node *add_step(struct bm_node *x)
{
    int axis = (int)between(0, x->type.rank - 1);
    switch (between(0, 12)) {
    case 0:
    case 1:
    case 2:
        return add_sum(x);
    case 3:
        return add_product(x);
    case 4:
    case 5:
        return add_concat(x);
    case 6:
        return add_table(x);
    case 7:
        return resized(x, axis, between(1, 2 * x->type.dim[axis]));
    case 8:
        return add_regrouping(x, axis);
    default:
        return add_stage(x);
    }
}

void build_graph(void)
{
    for (int64_t left = one_in(2) ? 1 : between(1, 3); left > 0; left--, count++)
        tensors[count] = random_input(bm_format(g->ctx, "x%d", count));
    for (int64_t left = between(2, 7); left > 0; left--) {
        bool was_used[MAX_TENSORS];
        memcpy(was_used, is_used, sizeof is_used);
        struct bm_mark mark = bm_mark(g->ctx);
        struct bm_node *y = add_step(any_tensor());
        bm_forget(g->ctx, mark); /* sums may pass 64 bits */
        if (y && bm_type_count(&y->type) <= MAX_WORDS)
            tensors[count++] = y;
        else
            memcpy(is_used, was_used, sizeof is_used);
    }
    for (int i = count - 1; i >= 0; i--)
        if (!is_used[i] || one_in(12))
            bm_add_output(g, bm_format(g->ctx, "y%d", i), tensors[i]);
    bm_sweep(g);
}
