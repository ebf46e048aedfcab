/* Messages for the generated packer, all in the arena. It only reads the strings that it is given.
 */
#include "backends/onnx/writer.h"

struct bm_onnx_writer bm_onnx_writer(struct bm_ctx *ctx, bool is_function)
{
    return (struct bm_onnx_writer){ctx, bm_list(ctx), is_function ? NULL : bm_list(ctx),
                                   .names = bm_table(ctx, g_str_hash, g_str_equal)};
}

void *bm_onnx_message(struct bm_ctx *ctx, const ProtobufCMessageDescriptor *descriptor)
{
    void *message = bm_alloc(ctx, 1, descriptor->sizeof_message);
    protobuf_c_message_init(descriptor, message);
    return message;
}

const char *bm_onnx_unique(struct bm_onnx_writer *w, const char *wanted)
{
    const char *name = wanted;
    int *number = g_hash_table_lookup(w->names, wanted);
    while (number && g_hash_table_contains(w->names, name))
        name = bm_format(w->ctx, "%s_%d", wanted, ++*number);
    g_hash_table_insert(w->names, (void *)name, BM_NEW(w->ctx, int, 1));
    return name;
}

static const char *fresh_name(struct bm_onnx_writer *w, const char *kind)
{
    return bm_onnx_unique(w, w->stem ? bm_format(w->ctx, "%s/%s", w->stem, kind) : kind);
}

const char *bm_onnx_add(struct bm_onnx_writer *w, const char *type, int count,
                        const char *const *inputs)
{
    Onnx__Node *node = BM_ONNX_NEW(w->ctx, Node, node);
    node->op_type = (char *)type;
    node->name = (char *)fresh_name(w, type);
    node->n_input = (size_t)count;
    node->input = bm_copy(w->ctx, inputs, (size_t)count * sizeof *inputs);
    node->n_output = 1;
    node->output = bm_copy(w->ctx, &node->name, sizeof node->name);
    g_ptr_array_add(w->nodes, node);
    return node->name;
}

Onnx__Node *bm_onnx_last(const struct bm_onnx_writer *w)
{
    return w->nodes->pdata[w->nodes->len - 1];
}

const char *bm_onnx_second_output(struct bm_onnx_writer *w)
{
    Onnx__Node *node = bm_onnx_last(w);
    const char *outputs[] = {node->output[0], bm_onnx_unique(w, node->output[0])};
    node->n_output = G_N_ELEMENTS(outputs);
    node->output = bm_copy(w->ctx, outputs, sizeof outputs);
    return outputs[1];
}

static Onnx__Tensor *stored_tensor(struct bm_ctx *ctx, const struct bm_tensor *tensor)
{
    Onnx__Tensor *stored = BM_ONNX_NEW(ctx, Tensor, tensor);
    stored->n_dims = (size_t)tensor->type.rank;
    stored->dims = bm_copy(ctx, tensor->type.dim, stored->n_dims * sizeof *stored->dims);
    stored->has_data_type = stored->has_raw_data = true;
    stored->data_type = (int32_t)tensor->type.dtype;
    stored->raw_data = (ProtobufCBinaryData){bm_type_bytes(&tensor->type), (uint8_t *)tensor->data};
    return stored;
}

static void store_value(struct bm_ctx *ctx, Onnx__Attribute *a, struct bm_value value)
{
    switch (value.kind) {
    case BM_ATTR_INT:
        a->type = BM_ONNX_INT;
        a->has_i = true;
        a->i = value.integer;
        break;
    case BM_ATTR_FLOAT:
        a->type = BM_ONNX_FLOAT;
        a->has_f = true;
        a->f = value.real;
        break;
    case BM_ATTR_STRING:
        a->type = BM_ONNX_STRING;
        a->has_s = true;
        a->s = (ProtobufCBinaryData){strlen(value.string), (uint8_t *)value.string};
        break;
    case BM_ATTR_INTS:
        a->type = BM_ONNX_INTS;
        a->n_ints = (size_t)value.ints.n;
        a->ints = bm_copy(ctx, value.ints.v, a->n_ints * sizeof *a->ints);
        break;
    default:
        assert(value.kind == BM_ATTR_TENSOR); /* no primitive has the other kinds */
        a->type = BM_ONNX_TENSOR;
        a->t = stored_tensor(ctx, value.tensor);
    }
}

void bm_onnx_set(struct bm_onnx_writer *w, const char *name, struct bm_value value)
{
    Onnx__Attribute *attribute = BM_ONNX_NEW(w->ctx, Attribute, attribute);
    attribute->name = (char *)name;
    attribute->has_type = true;
    store_value(w->ctx, attribute, value);

    Onnx__Node *node = bm_onnx_last(w);
    Onnx__Attribute **all = BM_NEW(w->ctx, Onnx__Attribute *, node->n_attribute + 1);
    for (size_t i = 0; i < node->n_attribute; i++)
        all[i] = node->attribute[i];
    all[node->n_attribute++] = attribute;
    node->attribute = all;
}

void bm_onnx_set_int(struct bm_onnx_writer *w, const char *name, int64_t value)
{
    bm_onnx_set(w, name, (struct bm_value){BM_ATTR_INT, .integer = value});
}

void bm_onnx_set_ints(struct bm_onnx_writer *w, const char *name, struct bm_ints values)
{
    if (values.n)
        bm_onnx_set(w, name, (struct bm_value){BM_ATTR_INTS, .ints = values});
}

void bm_onnx_set_all(struct bm_onnx_writer *w, const struct bm_attr *table, const void *attrs)
{
    for (const struct bm_attr *attr = table; attr && attr->name; attr++) {
        struct bm_value value = bm_attr_get(attr, attrs);
        if (value.kind == BM_ATTR_INTS)
            bm_onnx_set_ints(w, attr->name, value.ints);
        else
            bm_onnx_set(w, attr->name, value);
    }
}

const char *bm_onnx_tensor(struct bm_onnx_writer *w, const char *name, struct bm_tensor tensor)
{
    if (!w->initializers) {
        const char *constant = bm_onnx_add(w, "Constant", 0, NULL);
        bm_onnx_set(w, "value", (struct bm_value){BM_ATTR_TENSOR, .tensor = &tensor});
        return constant;
    }
    Onnx__Tensor *stored = stored_tensor(w->ctx, &tensor);
    stored->name = (char *)(name ? bm_onnx_unique(w, name) : fresh_name(w, "constant"));
    g_ptr_array_add(w->initializers, stored);
    return stored->name;
}

const char *bm_onnx_scalar(struct bm_onnx_writer *w, enum bm_dtype dtype, double value)
{
    void *data = bm_alloc(w->ctx, 1, bm_dtype_size(dtype));
    bm_store_real(data, dtype, 0, value);
    return bm_onnx_tensor(w, NULL, (struct bm_tensor){{.dtype = dtype}, data});
}

const char *bm_onnx_i64(struct bm_onnx_writer *w, int64_t value)
{
    return bm_onnx_tensor(
        w, NULL, (struct bm_tensor){{.dtype = BM_I64}, bm_copy(w->ctx, &value, sizeof value)});
}

const char *bm_onnx_list(struct bm_onnx_writer *w, struct bm_ints values)
{
    const void *data = bm_copy(w->ctx, values.v, (size_t)values.n * sizeof *values.v);
    return bm_onnx_tensor(w, NULL, (struct bm_tensor){BM_TYPE(BM_I64, values.n), data});
}

const char *bm_onnx_cast(struct bm_onnx_writer *w, const char *x, enum bm_dtype to)
{
    const char *y = BM_EMIT(w, "Cast", x);
    bm_onnx_set_int(w, "to", to);
    return y;
}

const char *bm_onnx_reshape(struct bm_onnx_writer *w, const char *x, struct bm_ints shape)
{
    const char *y = BM_EMIT(w, "Reshape", x, bm_onnx_list(w, shape));
    bool is_empty = false;
    for (int i = 0; i < shape.n; i++)
        is_empty |= shape.v[i] == 0;
    if (is_empty)
        bm_onnx_set_int(w, "allowzero", 1);
    return y;
}

const char *bm_onnx_transpose(struct bm_onnx_writer *w, const char *x, struct bm_ints perm)
{
    const char *y = BM_EMIT(w, "Transpose", x);
    bm_onnx_set_ints(w, "perm", perm);
    return y;
}

const char *bm_onnx_gather(struct bm_onnx_writer *w, const char *x, const char *indices, int axis)
{
    const char *y = BM_EMIT(w, "Gather", x, indices);
    bm_onnx_set_int(w, "axis", axis);
    return y;
}

const char *bm_onnx_reduce(struct bm_onnx_writer *w, const char *type, const char *x, int axis,
                           bool keep)
{
    const char *y = BM_EMIT(w, type, x, bm_onnx_list(w, BM_INTS(axis)));
    bm_onnx_set_int(w, "keepdims", keep);
    return y;
}

struct bm_ints bm_onnx_joined(struct bm_ctx *ctx, struct bm_ints a, struct bm_ints b)
{
    int64_t *both = BM_NEW(ctx, int64_t, (size_t)(a.n + b.n));
    for (int i = 0; i < a.n + b.n; i++)
        both[i] = i < a.n ? a.v[i] : b.v[i - a.n];
    return (struct bm_ints){a.n + b.n, both};
}
