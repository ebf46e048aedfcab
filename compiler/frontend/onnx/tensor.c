/* Stored tensors, dense and sparse. Raw data stays where the parser put it. */
#include <inttypes.h>

#include "frontend/onnx/importer.h"

enum { EXTERNAL = 1, MAX_DENSIFIED_MIB = 768 };

static bool read_type(struct bm_ctx *ctx, const struct bm_loc *loc, const Onnx__Tensor *stored,
                      size_t rank, const int64_t *dims, struct bm_type *type)
{
    if (!bm_dtype_name(stored->data_type))
        return bm_error(ctx, loc, "tensor '%s' has %s, which is not supported", stored->name,
                        bm_foreign_dtype_name(ctx, stored->data_type));
    *type = (struct bm_type){.dtype = (enum bm_dtype)stored->data_type, .rank = (int)rank};
    for (size_t i = 0; i < MIN(rank, BM_MAX_RANK); i++)
        type->dim[i] = dims[i];
    return bm_type_check(ctx, loc, type);
}

/* The list in which a tensor without raw data keeps its elements. */
struct listed {
    size_t count;
    const void *data;
    enum bm_dtype dtype;
};

static struct listed listed_elements(const Onnx__Tensor *stored)
{
    switch (stored->data_type) {
    case BM_F32:
        return (struct listed){stored->n_float_data, stored->float_data, BM_F32};
    case BM_F64:
        return (struct listed){stored->n_double_data, stored->double_data, BM_F64};
    case BM_I64:
        return (struct listed){stored->n_int64_data, stored->int64_data, BM_I64};
    case BM_U32:
    case BM_U64:
        return (struct listed){stored->n_uint64_data, stored->uint64_data, BM_U64};
    default:
        return (struct listed){stored->n_int32_data, stored->int32_data, BM_I32};
    }
}

static const void *narrowed(struct bm_ctx *ctx, struct listed list, enum bm_dtype dtype)
{
    if (list.dtype == dtype && list.count)
        return list.data;
    void *data = bm_alloc(ctx, list.count, bm_dtype_size(dtype));
    enum bm_dtype bits = dtype == BM_F16 ? BM_U16 : dtype;
    for (int64_t i = 0; i < (int64_t)list.count; i++)
        bm_store_int(data, bits, i, bm_load_int(list.data, list.dtype, i));
    return data;
}

static const void *elements(struct bm_onnx_file *file, const struct bm_loc *loc,
                            const Onnx__Tensor *stored, const struct bm_type *type)
{
    struct bm_ctx *ctx = file->ctx;
    size_t bytes = bm_type_bytes(type);
    if (stored->data_location == EXTERNAL)
        return bm_onnx_external_data(file, loc, stored, bytes);
    struct listed list = listed_elements(stored);
    size_t held =
        stored->raw_data.len ? stored->raw_data.len : list.count * bm_dtype_size(type->dtype);
    if (held == bytes)
        return stored->raw_data.len ? stored->raw_data.data : narrowed(ctx, list, type->dtype);
    bm_error(ctx, loc, "tensor '%s' holds %zu bytes, but %s needs %zu", stored->name, held,
             bm_type_text(ctx, type), bytes);
    return NULL;
}

static bool read_dense(struct bm_onnx_file *file, const struct bm_loc *loc,
                       const Onnx__Tensor *stored, struct bm_tensor *tensor)
{
    if (!read_type(file->ctx, loc, stored, stored->n_dims, stored->dims, &tensor->type))
        return false;
    if (stored->has_segment)
        return bm_error(file->ctx, loc,
                        "tensor '%s' is stored in segments, which are not supported", stored->name);
    tensor->data = elements(file, loc, stored, &tensor->type);
    if (tensor->data && tensor->type.dtype == BM_BOOL) {
        uint8_t *truths = (uint8_t *)tensor->data;
        for (int64_t i = 0, count = bm_type_count(&tensor->type); i < count; i++)
            truths[i] = truths[i] != 0;
    }
    return tensor->data != NULL;
}

/* Where a sparse tensor's i-th value goes; -1 if that is outside it. An index is either a position
 * or a row of coordinates. */
static int64_t position(const struct bm_type *type, const struct bm_tensor *indices, int64_t i)
{
    const int64_t *index = indices->data;
    if (indices->type.rank == 1)
        return index[i] < bm_type_count(type) ? index[i] : -1;
    int64_t at = 0;
    for (int axis = 0; axis < type->rank; axis++) {
        int64_t coordinate = index[i * type->rank + axis];
        if (coordinate < 0 || coordinate >= type->dim[axis])
            return -1;
        at = at * type->dim[axis] + coordinate;
    }
    return at;
}

static bool read_sparse(struct bm_onnx_file *file, const struct bm_loc *loc,
                        const Onnx__SparseTensor *stored, struct bm_tensor *tensor)
{
    struct bm_ctx *ctx = file->ctx;
    struct bm_type *type = &tensor->type;
    struct bm_tensor values = {0};
    struct bm_tensor indices = {0};
    if (!stored->values || !stored->indices)
        return bm_error(ctx, loc, "a sparse tensor lacks its values or its indices");
    if (!read_dense(file, loc, stored->values, &values) ||
        !read_dense(file, loc, stored->indices, &indices) ||
        !read_type(ctx, loc, stored->values, stored->n_dims, stored->dims, type))
        return false;

    const char *name = stored->values->name;
    int64_t count = bm_type_count(&values.type);
    if (!bm_same_type(&indices.type, &BM_TYPE(BM_I64, count)) &&
        !bm_same_type(&indices.type, &BM_TYPE(BM_I64, count, type->rank)))
        return bm_error(ctx, loc, "sparse tensor '%s' has %" PRId64 " values, but indices %s", name,
                        count, bm_type_text(ctx, &indices.type));
    ctx->folded_bytes += bm_type_bytes(type);
    if (ctx->folded_bytes > (size_t)MAX_DENSIFIED_MIB << 20)
        return bm_error(ctx, loc, "sparse tensors grow past the limit of %d MiB",
                        MAX_DENSIFIED_MIB);

    size_t size = bm_dtype_size(type->dtype);
    char *dense = bm_alloc(ctx, bm_type_bytes(type), 1);
    for (int64_t i = 0; i < count; i++) {
        int64_t at = position(type, &indices, i);
        if (at < 0)
            return bm_error(ctx, loc, "sparse tensor '%s' has an index outside its shape %s", name,
                            bm_shape_text(ctx, type));
        memcpy(dense + (size_t)at * size, (const char *)values.data + (size_t)i * size, size);
    }
    tensor->data = dense;
    return true;
}

struct bm_tensor bm_onnx_computable(struct bm_ctx *ctx, struct bm_tensor tensor)
{
    if (tensor.type.dtype != BM_F16 && tensor.type.dtype != BM_F64)
        return tensor;
    int64_t count = bm_type_count(&tensor.type);
    float *floats = BM_NEW(ctx, float, (size_t)count);
    for (int64_t i = 0; i < count; i++)
        floats[i] = (float)bm_load_real(tensor.data, tensor.type.dtype, i);
    tensor.type.dtype = BM_F32;
    tensor.data = floats;
    return tensor;
}

const struct bm_tensor *bm_onnx_constant(struct bm_importer *importer, const Onnx__Tensor *dense,
                                         const Onnx__SparseTensor *sparse)
{
    struct bm_graph *g = importer->g;
    void *key = dense ? (void *)dense : (void *)sparse;
    struct bm_tensor *tensor = g_hash_table_lookup(importer->constants, key);
    if (tensor)
        return tensor;
    tensor = BM_NEW(g->ctx, struct bm_tensor, 1);
    if (dense ? !read_dense(&importer->file, &g->loc, dense, tensor)
              : !read_sparse(&importer->file, &g->loc, sparse, tensor))
        return NULL;
    *tensor = bm_onnx_computable(g->ctx, *tensor);
    g_hash_table_insert(importer->constants, key, tensor);
    return tensor;
}

bool bm_read_onnx_tensor(struct bm_ctx *ctx, const char *path, struct bm_tensor *tensor)
{
    struct bm_onnx_file file = {.ctx = ctx, .path = path};
    const Onnx__Tensor *stored = bm_onnx_read_lone_tensor(&file);
    return stored && read_dense(&file, BM_IN_FILE(path), stored, tensor);
}
