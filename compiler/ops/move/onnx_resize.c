/* Resize and Upsample. Every mode is separable, so axes are resampled one at a time: the nearest
 * mode is one gather, and the others a weighted sum of one gather for each tap. */
#include "ops/math/math.h"
#include "ops/move/view.h"

enum mode { NEAREST, LINEAR, CUBIC, BILINEAR };
static const char *const modes[] = {"nearest", "linear", "cubic", "bilinear", NULL};

enum transform { HALF_PIXEL, SYMMETRIC, PYTORCH, ALIGN_CORNERS, ASYMMETRIC, TF_NEAREST, CROP };
static const char *const transforms[] = {
    "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
    "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize", NULL,
};

/* The last is what opsets before 11 do, and has no name. */
enum rounding { HALF_DOWN, HALF_UP, DOWN, UP, UP_IF_SHRINKING };
static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil",
                                        NULL};

enum policy { STRETCH, NOT_LARGER, NOT_SMALLER };
static const char *const policies[] = {"stretch", "not_larger", "not_smaller", NULL};

struct resize {
    enum mode mode;
    enum transform coordinate_transformation_mode;
    enum rounding nearest_mode;
    enum policy keep_aspect_ratio_policy;
    bool antialias, exclude_outside;
    float cubic_coeff_a, extrapolation_value;
    struct bm_ints axes;
    struct bm_floats scales;
    float height_scale, width_scale;
};

static const struct bm_attr resize_attrs[] = {
    {BM_CHOICE(struct resize, mode, modes)},
    {BM_CHOICE(struct resize, coordinate_transformation_mode, transforms)},
    {BM_CHOICE(struct resize, nearest_mode, roundings)},
    {BM_CHOICE(struct resize, keep_aspect_ratio_policy, policies)},
    {BM_ATTR(struct resize, antialias)},
    {BM_ATTR(struct resize, exclude_outside)},
    {BM_ATTR(struct resize, cubic_coeff_a)},
    {BM_ATTR(struct resize, extrapolation_value)},
    {BM_ATTR(struct resize, axes)},
    {0},
};

static const struct bm_attr upsample_attrs[] = {
    {BM_CHOICE(struct resize, mode, modes)},
    {BM_ATTR(struct resize, scales)},
    {BM_ATTR(struct resize, height_scale)},
    {BM_ATTR(struct resize, width_scale)},
    {0},
};

/* What happens along one axis. */
struct axis {
    int number;
    int64_t from, to;     /* lengths */
    double scale, extent; /* `extent` is `to` before it is rounded */
    double roi_start, roi_end;
};

/* The place in the input that output element i stands for. */
static double source(const struct resize *a, const struct axis *axis, int64_t i)
{
    double x = (double)i, last = (double)axis->from - 1, centred = (x + 0.5) / axis->scale;
    switch (a->coordinate_transformation_mode) {
    case SYMMETRIC:
        return (double)axis->from / 2 * (1 - (double)axis->to / axis->extent) + centred - 0.5;
    case PYTORCH:
        return axis->to > 1 ? centred - 0.5 : 0;
    case ALIGN_CORNERS:
        return axis->to > 1 ? x * last / (double)(axis->to - 1) : 0;
    case ASYMMETRIC:
        return x / axis->scale;
    case TF_NEAREST:
        return centred;
    case CROP:
        x = axis->to > 1 ? x / (double)(axis->to - 1) : 0.5;
        return (axis->roi_start + x * (axis->roi_end - axis->roi_start)) * last;
    default:
        return centred - 0.5;
    }
}

static int32_t inside(const struct axis *axis, double position)
{
    return (int32_t)fmin(fmax(position, 0), (double)axis->from - 1);
}

static struct bm_node *nearest(struct bm_graph *g, const struct resize *a, const struct axis *axis,
                               struct bm_node *x)
{
    enum rounding how = a->nearest_mode;
    if (how == UP_IF_SHRINKING)
        how = axis->scale < 1 ? UP : DOWN;
    int32_t *index = BM_NEW(g->ctx, int32_t, (size_t)axis->to);
    for (int64_t i = 0; i < axis->to; i++) {
        /* At a scale's own precision, so that one such as 1/3 lands on whole numbers. */
        double at = (float)source(a, axis, i);
        at += how == HALF_DOWN ? -0.5 : how == HALF_UP ? 0.5 : 0;
        index[i] = inside(axis, how == HALF_DOWN || how == UP ? ceil(at) : floor(at));
    }
    return bm_gather(g, x, bm_const(g, BM_TYPE(BM_I32, axis->to), index), axis->number);
}

/* The triangle, or Keys' cubic, at distance d. */
static double filter(const struct resize *a, double d)
{
    double c = a->cubic_coeff_a;
    if (a->mode != CUBIC)
        return fmax(1 - d, 0);
    return d <= 1  ? ((c + 2) * d - (c + 3)) * d * d + 1
           : d < 2 ? c * (((d - 5) * d + 8) * d - 4)
                   : 0;
}

/* A list as long as the resized axis, as a constant that broadcasts along the others. */
static struct bm_node *along(struct bm_graph *g, const struct axis *axis, int rank,
                             enum bm_dtype dtype, const void *data)
{
    struct bm_type type = {dtype, .rank = rank};
    for (int i = 0; i < rank; i++)
        type.dim[i] = i == axis->number ? axis->to : 1;
    return bm_const(g, type, data);
}

static struct bm_node *interpolate(struct bm_graph *g, const struct resize *a,
                                   const struct axis *axis, struct bm_node *x)
{
    double squeeze = a->antialias ? fmin(axis->scale, 1) : 1;
    int64_t reach = (int64_t)ceil((a->mode == CUBIC ? 2 : 1) / squeeze), taps = 2 * reach;
    if (!bm_type_check(g->ctx, &g->loc, &BM_TYPE(BM_F32, taps, axis->to)))
        return NULL;
    int32_t *index = BM_NEW(g->ctx, int32_t, (size_t)(taps * axis->to));
    float *weight = BM_NEW(g->ctx, float, (size_t)(taps * axis->to));
    for (int64_t i = 0; i < axis->to; i++) {
        double at = source(a, axis, i), total = 0;
        for (int64_t t = 0; t < taps; t++) {
            double position = floor(at) + (double)(t + 1 - reach);
            int64_t k = t * axis->to + i;
            index[k] = inside(axis, position);
            if (!a->exclude_outside || index[k] == position)
                total += weight[k] = (float)filter(a, fabs(position - at) * squeeze);
        }
        for (int64_t t = 0; t < taps && total != 0; t++)
            weight[t * axis->to + i] /= (float)total;
    }
    struct bm_node *sum = NULL;
    for (int64_t t = 0; t < taps && (t == 0 || sum); t++) {
        struct bm_node *list = bm_const(g, BM_TYPE(BM_I32, axis->to), index + t * axis->to);
        struct bm_node *by = along(g, axis, x->type.rank, BM_F32, weight + t * axis->to);
        struct bm_node *term = bm_binary(g, &bm_op_mul, bm_gather(g, x, list, axis->number), by);
        sum = t ? bm_binary(g, &bm_op_add, sum, term) : term;
    }
    return sum;
}

static struct bm_node *extrapolate(struct bm_graph *g, const struct resize *a,
                                   const struct axis *axis, struct bm_node *y)
{
    uint8_t *is_inside = BM_NEW(g->ctx, uint8_t, (size_t)axis->to);
    for (int64_t i = 0; i < axis->to; i++) {
        float at = (float)source(a, axis, i);
        is_inside[i] = at >= 0 && at <= (float)(axis->from - 1);
    }
    struct bm_node *mask = along(g, axis, y->type.rank, BM_BOOL, is_inside);
    return bm_where(g, mask, y, bm_scalar(g, y->type.dtype, a->extrapolation_value));
}

static bool is_unchanged(const struct resize *a, const struct axis *axis)
{
    return axis->scale == 1 && (a->coordinate_transformation_mode != CROP ||
                                (axis->roi_start == 0 && axis->roi_end == 1));
}

/* Integers are interpolated as floats, then rounded and saturated. */
static struct bm_node *back_to(struct bm_graph *g, struct bm_node *y, enum bm_dtype dtype)
{
    if (!y || y->type.dtype == dtype)
        return y;
    struct bm_word word = {8 * (int64_t)bm_dtype_size(dtype),
                           .is_signed = bm_dtype_is_signed(dtype)};
    y = bm_unary(g, &bm_op_round, y);
    if (word.bits <= 16) {
        y = bm_binary_scalar(g, &bm_op_max, y, (double)bm_word_min(&word));
        y = bm_binary_scalar(g, &bm_op_min, y, (double)bm_word_max(&word));
    }
    return bm_cast(g, y, dtype);
}

/* Later axes go first, so that the larger gathers copy whole rows. */
static struct bm_node *resample(struct bm_graph *g, const struct resize *a, const struct axis *axes,
                                struct bm_node *x)
{
    struct bm_type y = x->type;
    for (int i = 0; i < a->axes.n; i++)
        y.dim[axes[i].number] = axes[i].to;
    if (!bm_type_check(g->ctx, &g->loc, &y))
        return NULL;
    if (bm_type_count(&y) == 0)
        return bm_const_fill(g, y, 0);
    if (a->mode != NEAREST)
        x = bm_cast(g, x, BM_F32);
    for (int i = a->axes.n - 1; x && i >= 0; i--)
        if (!is_unchanged(a, &axes[i]))
            x = a->mode == NEAREST ? nearest(g, a, &axes[i], x) : interpolate(g, a, &axes[i], x);
    for (int i = 0; x && i < a->axes.n; i++)
        if (a->coordinate_transformation_mode == CROP && !is_unchanged(a, &axes[i]))
            x = extrapolate(g, a, &axes[i], x);
    return back_to(g, x, y.dtype);
}

static bool size_by_scales(struct bm_graph *g, const struct resize *a, struct axis *axes)
{
    if (a->scales.n != a->axes.n)
        return BM_FAIL(g, "there are %d scales for %d axes", a->scales.n, a->axes.n);
    for (int i = 0; i < a->axes.n; i++) {
        float scale = a->scales.v[i], extent = scale * (float)axes[i].from;
        if (!(scale > 0 && extent <= BM_MAX_ELEMENTS))
            return BM_FAIL(g, "the scale %g is not positive, or is too large", scale);
        axes[i].scale = scale;
        axes[i].extent = scale == 1 ? (double)axes[i].from : extent;
        axes[i].to = (int64_t)axes[i].extent;
    }
    return true;
}

static bool size_by_sizes(struct bm_graph *g, const struct resize *a, struct bm_ints sizes,
                          struct axis *axes)
{
    if (!bm_check_length(g, sizes, a->axes.n, "'sizes'") ||
        !bm_check_range(g, sizes, 0, BM_MAX_ELEMENTS, "'sizes'"))
        return false;
    double common = NAN; /* which fmin and fmax ignore */
    for (int i = 0; i < sizes.n; i++) {
        if (axes[i].from == 0 && sizes.v[i])
            return BM_FAIL(g, "cannot resize the empty axis %d", axes[i].number);
        axes[i].to = sizes.v[i];
        axes[i].extent = (double)sizes.v[i];
        axes[i].scale = axes[i].extent / (double)MAX(axes[i].from, 1);
        common = (a->keep_aspect_ratio_policy == NOT_LARGER ? fmin : fmax)(common, axes[i].scale);
    }
    for (int i = 0; i < sizes.n && a->keep_aspect_ratio_policy != STRETCH; i++) {
        axes[i].scale = common;
        axes[i].extent = common * (double)axes[i].from;
        axes[i].to = (int64_t)(axes[i].extent + 0.5);
    }
    return true;
}

/* Exporters pass an empty tensor for an input that they mean to omit. */
static struct bm_node *given(struct bm_node *input)
{
    return input && bm_type_count(&input->type) ? input : NULL;
}

static bool read_roi(struct bm_graph *g, const struct bm_node *input, int count, struct axis *axes)
{
    struct bm_floats roi;
    if (!bm_read_floats(g, input, "'roi'", &roi))
        return false;
    if (roi.n != 2 * count)
        return BM_FAIL(g, "'roi' has %d values, but must have %d", roi.n, 2 * count);
    for (int i = 0; i < count; i++) {
        axes[i].roi_start = roi.v[i];
        axes[i].roi_end = roi.v[count + i];
    }
    return true;
}

/* Where a scale gives a fractional length, ONNX's tests for the older opsets align the corners of
 * that length, and its text those of the rounded one. The results differ widely. */
static bool check_corners(struct bm_graph *g, const struct resize *a, int opset,
                          const struct axis *axes)
{
    if (opset >= 18 || a->coordinate_transformation_mode != ALIGN_CORNERS)
        return true;
    for (int i = 0; i < a->axes.n; i++) {
        if (axes[i].to > 1 && axes[i].extent - (double)axes[i].to > 1e-6 * axes[i].extent) {
            BM_FAIL(g, "align_corners to a length of %g has two meanings at opset %d",
                    axes[i].extent, opset);
            return bm_note(g->ctx, "export with sizes in place of scales, or at opset 18 or later");
        }
    }
    return true;
}

static bool expand_resize(struct bm_graph *g, const struct bm_use *use)
{
    struct resize a = *(const struct resize *)use->attrs;
    bool is_old = use->op->attrs == upsample_attrs || use->opset < 11;
    struct bm_node *x = use->in[0], *scales = given(use->in[is_old ? 1 : 2]);
    struct bm_node *roi = is_old ? NULL : given(use->in[1]),
                   *target = is_old ? NULL : given(use->in[3]);
    const float by_side[] = {1, 1, a.height_scale, a.width_scale};
    if (a.height_scale != 0)
        a.scales = (struct bm_floats){4, by_side};
    if (is_old) {
        a.coordinate_transformation_mode = ASYMMETRIC;
        a.nearest_mode = UP_IF_SHRINKING;
    }
    if (scales && target)
        return BM_FAIL(g, "it has both scales and sizes, but must have only one");
    struct bm_ints sizes = {0};
    if (!bm_resolve_axes(g, &a.axes, x->type.rank) ||
        (scales && !bm_read_floats(g, scales, "'scales'", &a.scales)) ||
        (target && !bm_read_ints(g, target, "'sizes'", &sizes)))
        return false;
    struct axis axes[BM_MAX_RANK] = {0};
    for (int i = 0; i < a.axes.n; i++)
        axes[i] = (struct axis){(int)a.axes.v[i], x->type.dim[a.axes.v[i]], .roi_end = 1};
    if (roi && a.coordinate_transformation_mode == CROP && !read_roi(g, roi, a.axes.n, axes))
        return false;
    return (target ? size_by_sizes(g, &a, sizes, axes) : size_by_scales(g, &a, axes)) &&
           check_corners(g, &a, use->opset, axes) && (use->out[0] = resample(g, &a, axes, x));
}

const struct bm_op bm_op_onnx_resize = {
    .onnx = "Resize",
    .doc = "Resamples by constant scales or sizes, in any mode.",
    .inputs = 1,
    .max_inputs = 4,
    BM_ATTRS(struct resize, resize_attrs),
    .defaults = &(const struct resize){.cubic_coeff_a = -0.75F},
    .expand = expand_resize,
};

const struct bm_op bm_op_onnx_upsample = {
    .onnx = "Upsample",
    .doc = "The old form of Resize.",
    .inputs = 1,
    .max_inputs = 2,
    BM_ATTRS(struct resize, upsample_attrs),
    .expand = expand_resize,
};
