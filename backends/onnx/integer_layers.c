/* The sums of qconv and bmconv in standard operators.
 *
 * Both work on a matrix of patches, with a row for each of a neuron's inputs and a column for each
 * sample and position. So a BM layer gathers whole rows, which runtimes do quickly. */
#include "backends/onnx/exporter.h"
#include "ops/integer/result.h"
#include "ops/move/move.h"

static int64_t columns(const struct bm_node *n)
{
    return bm_type_span(&n->type, 0, n->type.rank - 1);
}

/* [N, spatial..., C] to [C, N, spatial...], padded with zeros. */
static const char *planes(struct bm_onnx_writer *w, const struct bm_node *n, const char *x)
{
    const struct bm_window *window = n->attrs;
    int rank = n->type.rank;
    int64_t perm[BM_MAX_RANK] = {0};
    for (int i = 0; i < rank; i++)
        perm[i] = (i + rank - 1) % rank;
    x = bm_onnx_transpose(w, x, (struct bm_ints){rank, perm});
    if (!bm_any_nonzero(window->pad_before) && !bm_any_nonzero(window->pad_after))
        return x;
    return BM_EMIT(w, "Pad", x, bm_onnx_list(w, bm_onnx_plane_pads(w->ctx, window)));
}

/* [kernel, outputs]: the position that each tap reads along one spatial axis. */
static const char *taps(struct bm_onnx_writer *w, const struct bm_node *n, int axis)
{
    const struct bm_window *window = n->attrs;
    int64_t kernel = window->kernel.v[axis];
    int64_t outputs = n->type.dim[axis + 1];
    int64_t *offsets = BM_NEW(w->ctx, int64_t, (size_t)kernel);
    for (int64_t k = 0; k < kernel; k++)
        offsets[k] = k * window->dilation.v[axis];
    const char *first = bm_onnx_i64(w, 0);
    const char *end = bm_onnx_i64(w, outputs * window->stride.v[axis]);
    const char *origins = BM_EMIT(w, "Range", first, end, bm_onnx_i64(w, window->stride.v[axis]));
    return BM_EMIT(
        w, "Add", origins,
        bm_onnx_tensor(w, NULL, (struct bm_tensor){BM_TYPE(BM_I64, kernel, 1), offsets}));
}

/* From planes that hold `blocks` groups of channels, to [blocks, kernel..., channels, N,
 * outputs...]. */
static const char *patches(struct bm_onnx_writer *w, const struct bm_node *n, const char *x,
                           int64_t blocks)
{
    const struct bm_conv *conv = n->attrs;
    int spatial = conv->window.kernel.n;
    if (!spatial)
        return x;
    int rank = 3 + 2 * spatial;
    int64_t shape[BM_MAX_RANK] = {blocks, bm_last_dim(n->in[0]) / conv->groups, n->type.dim[0]};
    int64_t perm[BM_MAX_RANK] = {0};
    perm[spatial + 1] = 1;
    perm[spatial + 2] = 2;
    for (int axis = spatial - 1; axis >= 0; axis--) {
        int at = 3 + 2 * axis;
        x = bm_onnx_gather(w, x, taps(w, n, axis), 2 + axis);
        shape[at] = conv->window.kernel.v[axis];
        shape[at + 1] = n->type.dim[axis + 1];
        perm[1 + axis] = at;
        perm[3 + spatial + axis] = at + 1;
    }
    return bm_onnx_transpose(w, bm_onnx_reshape(w, x, (struct bm_ints){rank, shape}),
                             (struct bm_ints){rank, perm});
}

/* From a row for each filter to the layer's own shape. */
static const char *channels_last(struct bm_onnx_writer *w, const struct bm_node *n,
                                 const char *rows)
{
    rows = bm_onnx_reshape(w, rows, BM_INTS(bm_last_dim(n), columns(n)));
    return bm_onnx_reshape(w, bm_onnx_transpose(w, rows, BM_INTS(1, 0)), bm_shape(n));
}

static const char *wide_sums(struct bm_onnx_writer *w, const struct bm_node *n,
                             const char *const *in)
{
    int64_t groups = ((const struct bm_conv *)n->attrs)->groups;
    const char *x = planes(w, n, bm_onnx_centred(w, in[BM_QCONV_X], &n->in[0]->type.word, BM_I64));
    x = bm_onnx_reshape(w, patches(w, n, x, groups), BM_INTS(groups, bm_fan_in(n), columns(n)));
    const char *weight = bm_onnx_reshape(w, bm_onnx_cast(w, in[BM_QCONV_WEIGHT], BM_I64),
                                         BM_INTS(bm_fan_in(n), groups, bm_last_dim(n) / groups));
    return channels_last(w, n,
                         BM_EMIT(w, "MatMul", bm_onnx_transpose(w, weight, BM_INTS(1, 2, 0)), x));
}

enum { BYTE_BIAS = 128 };

/* Signed bytes move up by BYTE_BIAS: on some CPUs, onnxruntime saturates sums of mixed signs. */
static const char *unsigned_bytes(struct bm_onnx_writer *w, const char *x, enum bm_dtype dtype)
{
    const struct bm_word moved = {.zero = -BYTE_BIAS};
    return dtype == BM_U8 ? x : bm_onnx_cast(w, bm_onnx_centred(w, x, &moved, BM_I32), BM_U8);
}

static const char *byte_sums(struct bm_onnx_writer *w, const struct bm_node *n,
                             const char *const *in)
{
    const struct bm_conv *conv = n->attrs;
    const struct bm_type *type = &n->in[BM_QCONV_X]->type;
    int rank = type->rank;
    int64_t zero = type->word.zero + (type->word.is_signed ? BYTE_BIAS : 0);
    const char *x = unsigned_bytes(w, in[BM_QCONV_X], type->dtype);
    const char *weight = unsigned_bytes(w, in[BM_QCONV_WEIGHT], BM_I8);
    const char *x_zero = bm_onnx_scalar(w, BM_U8, (double)zero);
    const char *weight_zero = bm_onnx_scalar(w, BM_U8, BYTE_BIAS);
    if (rank == 2)
        return BM_EMIT(w, "MatMulInteger", x, weight, x_zero, weight_zero);

    struct bm_onnx_layout image = bm_onnx_channels_at(rank, rank - 1);
    struct bm_onnx_layout filters = bm_onnx_filters_first(rank);
    int64_t back[BM_MAX_RANK];
    x = bm_onnx_transpose(w, x, (struct bm_ints){rank, image.axis});
    weight = bm_onnx_transpose(w, weight, (struct bm_ints){rank, filters.axis});
    const char *y = BM_EMIT(w, "ConvInteger", x, weight, x_zero, weight_zero);
    bm_onnx_set_window(w, &conv->window, true);
    bm_onnx_set_int(w, "group", conv->groups);
    return bm_onnx_transpose(w, y, bm_inverse_perm((struct bm_ints){rank, image.axis}, back));
}

const char *bm_onnx_qconv_sums(struct bm_onnx_writer *w, const struct bm_node *n,
                               const char *const *in)
{
    const struct bm_conv *conv = n->attrs;
    bool in_bytes = n->in[BM_QCONV_X]->type.word.bits <= 8 &&
                    n->in[BM_QCONV_WEIGHT]->type.dtype == BM_I8 &&
                    bm_fan_in(n) <= INT32_MAX / (UINT8_MAX * UINT8_MAX) &&
                    (conv->window.kernel.n || conv->groups == 1);
    return in_bytes ? bm_onnx_cast(w, byte_sums(w, n, in), BM_I64) : wide_sums(w, n, in);
}

/* The rows of codes are [2 signs, groups, fan-in], and a layer's indices know only their group. */
static const char *rows_read(struct bm_onnx_writer *w, const struct bm_node *n, const char *index)
{
    int64_t groups = ((const struct bm_conv *)n->attrs)->groups;
    int64_t filters = bm_last_dim(n);
    if (groups == 1)
        return index;
    int64_t *starts = BM_NEW(w->ctx, int64_t, (size_t)filters);
    for (int64_t f = 0; f < filters; f++)
        starts[f] = f / (filters / groups) * bm_fan_in(n);
    index = bm_onnx_cast(w, index, BM_I64);
    const char *is_negative = BM_EMIT(w, "Div", index, bm_onnx_i64(w, bm_fan_in(n)));
    const char *skip = BM_EMIT(w, "Mul", is_negative, bm_onnx_i64(w, (groups - 1) * bm_fan_in(n)));
    const char *start =
        bm_onnx_tensor(w, NULL, (struct bm_tensor){BM_TYPE(BM_I64, filters, 1, 1, 1), starts});
    return BM_EMIT(w, "Add", BM_EMIT(w, "Add", index, skip), start);
}

/* Codes are held in floats, which every runtime can take maxima of. */
static const char *code_rows(struct bm_onnx_writer *w, const struct bm_node *n,
                             const char *const *in)
{
    int64_t blocks = 2 * ((const struct bm_conv *)n->attrs)->groups;
    const char *x = planes(w, n, bm_onnx_centred(w, in[BM_BMCONV_X], &n->in[0]->type.word, BM_F32));
    const char *both = BM_EMIT(w, "Concat", x, BM_EMIT(w, "Neg", x));
    bm_onnx_set_int(w, "axis", 0);
    const char *parts = bm_onnx_cast(w, BM_EMIT(w, "Relu", both), BM_I32);
    const char *codes = bm_onnx_gather(w, bm_onnx_cast(w, in[BM_BMCONV_LOG], BM_F32), parts, 0);
    return bm_onnx_reshape(w, patches(w, n, codes, blocks),
                           BM_INTS(blocks * bm_fan_in(n), columns(n)));
}

const char *bm_onnx_bmconv_sums(struct bm_onnx_writer *w, const struct bm_node *n,
                                const char *const *in)
{
    static const int64_t signs[] = {1, -1};
    const int64_t *dim = n->in[BM_BMCONV_INDEX]->type.dim; /* F, 2, K, L */
    const char *rows = code_rows(w, n, in);
    const char *terms = bm_onnx_gather(w, rows, rows_read(w, n, in[BM_BMCONV_INDEX]), 0);
    const char *weight = bm_onnx_reshape(w, bm_onnx_cast(w, in[BM_BMCONV_WEIGHT], BM_F32),
                                         BM_INTS(dim[0], 2, dim[2], dim[3], 1));
    const char *best = bm_onnx_reduce(w, "ReduceMax", BM_EMIT(w, "Sub", terms, weight), 3, false);

    const char *first = bm_onnx_scalar(w, BM_F32, 0);
    const char *last = bm_onnx_scalar(w, BM_F32, (double)bm_last_dim(n->in[BM_BMCONV_EXP]) - 1);
    const char *entry = bm_onnx_cast(w, BM_EMIT(w, "Clip", best, first, last), BM_I32);
    const char *branches = bm_onnx_gather(w, bm_onnx_cast(w, in[BM_BMCONV_EXP], BM_I64), entry, 0);

    const char *by_sign = bm_onnx_reduce(w, "ReduceSum", branches, 2, false);
    by_sign = BM_EMIT(w, "Mul", by_sign,
                      bm_onnx_tensor(w, NULL, (struct bm_tensor){BM_TYPE(BM_I64, 2, 1), signs}));
    return channels_last(w, n, bm_onnx_reduce(w, "ReduceSum", by_sign, 1, false));
}
