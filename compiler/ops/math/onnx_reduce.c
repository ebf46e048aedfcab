/* ONNX's operators that work along axes: reductions, ArgMax, Hardmax, CumSum and TopK. */
#include <float.h>

#include "ops/math/algebra.h"

struct reduce {
    struct bm_ints axes;
    bool keepdims, noop_with_empty_axes;
};

static const struct bm_attr reduce_attrs[] = {
    {BM_ATTR(struct reduce, axes)},
    {BM_ATTR(struct reduce, keepdims)},
    {BM_ATTR(struct reduce, noop_with_empty_axes)},
    {0},
};

/* after(reduce(before(x))), where the first and last are optional. */
struct recipe {
    const struct bm_op *before, *reduce, *after;
};

/* Takes the largest element out first, unless it is infinite. */
static struct bm_node *log_sum_exp(struct bm_graph *g, struct bm_node *x, struct bm_ints axes)
{
    struct bm_node *top = clamp(g, bm_reduce(g, &bm_op_reduce_max, x, axes), -FLT_MAX, FLT_MAX);
    struct bm_node *sum =
        bm_reduce(g, &bm_op_reduce_sum, bm_unary(g, &bm_op_exp, sub(g, x, top)), axes);
    return add(g, bm_unary(g, &bm_op_log, sum), top);
}

static struct bm_node *follow(struct bm_graph *g, const struct recipe *recipe, struct bm_node *x,
                              struct bm_ints axes)
{
    if (recipe->before == &bm_op_exp)
        return log_sum_exp(g, x, axes);
    if (recipe->before)
        x = recipe->before == &bm_op_mul ? square(g, x) : bm_unary(g, recipe->before, x);
    x = bm_reduce(g, recipe->reduce, x, axes);
    return recipe->after ? bm_unary(g, recipe->after, x) : x;
}

static bool reduce_expand(struct bm_graph *g, const struct bm_use *use)
{
    const struct reduce *attrs = use->attrs;
    const struct recipe *recipe = use->op->detail;
    struct bm_node *x = use->in[0];
    struct bm_ints axes = attrs->axes;
    if ((use->in[1] && !bm_read_ints(g, use->in[1], "the axes", &axes)) ||
        !bm_check_axes(g, &axes, x->type.rank))
        return false;
    if (axes.n == 0 && !attrs->noop_with_empty_axes)
        axes = bm_axis_range(g, 0, x->type.rank);
    struct bm_node *y = follow(g, recipe, recipe->after ? bm_cast(g, x, BM_F32) : x, axes);
    y = bm_cast(g, y, x->type.dtype);
    return yield(use, attrs->keepdims ? y : bm_drop_axes(g, y, axes));
}

#define REDUCE(type, text, ...)                                                                  \
    .onnx = (type), .doc = (text), .inputs = 1, .max_inputs = 2,                                 \
    BM_ATTRS(struct reduce, reduce_attrs), .defaults = &(const struct reduce){.keepdims = true}, \
    .expand = reduce_expand, .detail = &(const struct recipe)                                    \
    {                                                                                            \
        __VA_ARGS__                                                                              \
    }

const struct bm_op bm_op_onnx_reduce_sum = {
    REDUCE("ReduceSum", "The sum.", .reduce = &bm_op_reduce_sum)};
const struct bm_op bm_op_onnx_reduce_mean = {
    REDUCE("ReduceMean", "The mean.", .reduce = &bm_op_reduce_mean)};
const struct bm_op bm_op_onnx_reduce_max = {
    REDUCE("ReduceMax", "The largest.", .reduce = &bm_op_reduce_max)};
const struct bm_op bm_op_onnx_reduce_min = {
    REDUCE("ReduceMin", "The smallest.", .reduce = &bm_op_reduce_min)};
const struct bm_op bm_op_onnx_reduce_prod = {
    REDUCE("ReduceProd", "The product.", .reduce = &bm_op_reduce_prod)};
const struct bm_op bm_op_onnx_reduce_l1 = {
    REDUCE("ReduceL1", "The sum of magnitudes.", &bm_op_abs, &bm_op_reduce_sum, NULL)};
const struct bm_op bm_op_onnx_reduce_l2 = {REDUCE("ReduceL2", "The root of the sum of squares.",
                                                  &bm_op_mul, &bm_op_reduce_sum, &bm_op_sqrt)};
const struct bm_op bm_op_onnx_reduce_sum_square = {
    REDUCE("ReduceSumSquare", "The sum of squares.", &bm_op_mul, &bm_op_reduce_sum, NULL)};
const struct bm_op bm_op_onnx_reduce_log_sum = {
    REDUCE("ReduceLogSum", "The logarithm of the sum.", NULL, &bm_op_reduce_sum, &bm_op_log)};
const struct bm_op bm_op_onnx_reduce_log_sum_exp = {
    REDUCE("ReduceLogSumExp", "The logarithm of the sum of exponentials.", &bm_op_exp,
           &bm_op_reduce_sum, &bm_op_log)};

struct extreme {
    struct bm_top_k top;
    bool keepdims;
};

static const struct bm_attr extreme_attrs[] = {
    {BM_ATTR_AS("axis", struct extreme, top.axis)},
    {BM_ATTR(struct extreme, keepdims)},
    {BM_ATTR_AS("select_last_index", struct extreme, top.last)},
    {0},
};

static bool extreme_expand(struct bm_graph *g, const struct bm_use *use)
{
    struct extreme attrs = *(const struct extreme *)use->attrs;
    if (!bm_check_axis(g, &attrs.top.axis, use->in[0]->type.rank))
        return false;
    struct bm_node *y = BM_ADD(g, &bm_op_top_k, &attrs.top, use->in[0]);
    return yield(use, attrs.keepdims ? y : bm_drop_axes(g, y, BM_INTS(attrs.top.axis)));
}

#define EXTREME(type, is_min, text)                                                      \
    .onnx = (type), .doc = (text), .inputs = 1, BM_ATTRS(struct extreme, extreme_attrs), \
    .defaults = &(const struct extreme){{.k = 1, .smallest = (is_min)}, true},           \
    .expand = extreme_expand

const struct bm_op bm_op_onnx_arg_max = {EXTREME("ArgMax", false, "Where the largest element is.")};
const struct bm_op bm_op_onnx_arg_min = {EXTREME("ArgMin", true, "Where the smallest element is.")};

static const struct bm_attr hardmax_attrs[] = {{BM_ATTR(struct bm_top_k, axis)}, {0}};

static bool hardmax_expand(struct bm_graph *g, const struct bm_use *use)
{
    struct bm_top_k top = *(const struct bm_top_k *)use->attrs;
    struct bm_node *rows = bm_softmax_rows(g, use, &top.axis);
    if (!rows)
        return false;
    struct bm_node *places = bm_iota(g, rows->type.dim[top.axis], (int)top.axis, rows->type.rank);
    struct bm_node *hits = bm_binary(g, &bm_op_equal, BM_ADD(g, &bm_op_top_k, &top, rows), places);
    return yield(use, bm_reshape(g, bm_cast(g, hits, BM_F32), bm_shape(use->in[0])));
}

const struct bm_op bm_op_onnx_hardmax = {
    .onnx = "Hardmax",
    .doc = "1 at the first largest element along an axis, and 0 elsewhere.",
    .inputs = 1,
    BM_ATTRS(struct bm_top_k, hardmax_attrs),
    .defaults = &(const struct bm_top_k){.axis = BM_UNSET, .k = 1},
    .expand = hardmax_expand,
};

static const struct bm_attr scan_attrs[] = {
    {BM_ATTR(struct bm_scan, exclusive)}, {BM_ATTR(struct bm_scan, reverse)}, {0}};

static bool scan_expand(struct bm_graph *g, const struct bm_use *use)
{
    struct bm_scan scan = *(const struct bm_scan *)use->attrs;
    return bm_read_int(g, use->in[1], "the axis", &scan.axis) &&
           bm_check_axis(g, &scan.axis, use->in[0]->type.rank) &&
           yield(use, BM_ADD(g, use->op->detail, &scan, use->in[0]));
}

#define SCAN(type, primitive, text)                                                   \
    .onnx = (type), .doc = (text), .inputs = 2, BM_ATTRS(struct bm_scan, scan_attrs), \
    .expand = scan_expand, .detail = &(primitive)

const struct bm_op bm_op_onnx_cum_sum = {SCAN("CumSum", bm_op_cumsum, "Running sums.")};
const struct bm_op bm_op_onnx_cum_prod = {SCAN("CumProd", bm_op_cumprod, "Running products.")};

struct top_k {
    int64_t axis, k;
    bool largest, sorted;
};

static const struct bm_attr top_k_attrs[] = {
    {BM_ATTR(struct top_k, axis)},
    {BM_ATTR(struct top_k, k)},
    {BM_ATTR(struct top_k, largest)},
    {BM_ATTR(struct top_k, sorted)},
    {0},
};

static bool top_k_expand(struct bm_graph *g, const struct bm_use *use)
{
    const struct top_k *attrs = use->attrs;
    struct bm_top_k top = {attrs->axis, attrs->k, .smallest = !attrs->largest};
    if (!use->in[1] && top.k == BM_UNSET)
        return BM_FAIL(g, "k is missing");
    if ((use->in[1] && !bm_read_int(g, use->in[1], "k", &top.k)) ||
        !bm_check_axis(g, &top.axis, use->in[0]->type.rank))
        return false;
    use->out[1] = BM_ADD(g, &bm_op_top_k, &top, use->in[0]);
    return yield(use, bm_pick(g, use->in[0], use->out[1], (int)top.axis));
}

const struct bm_op bm_op_onnx_top_k = {
    .onnx = "TopK",
    .doc = "The k largest or smallest elements along an axis, sorted, and where they are.",
    .inputs = 1,
    .max_inputs = 2,
    .max_outputs = 2,
    BM_ATTRS(struct top_k, top_k_attrs),
    .defaults = &(const struct top_k){-1, BM_UNSET, true, true},
    .expand = top_k_expand,
};
