/* Nodes of the domain ai.bmcc. Each is a primitive with its inputs and attributes as they are, in
 * the IR's layout, and calls a function of its own, since bodies depend on shapes and formats. */
#include "backends/onnx/exporter.h"
#include "ops/integer/binary.h"
#include "ops/integer/result.h"
#include "ops/move/move.h"

enum { FEWEST_TO_NARROW = 128 };

bool bm_onnx_is_stored(const struct bm_node *n)
{
    /* Runtimes lack these for some of the words' element types. */
    bool needs_widening = n->op == &bm_op_pool_max || n->op == &bm_op_pad;
    bool is_wide_pool =
        n->op == &bm_op_pool_max && n->type.dtype != BM_F32 && bm_dtype_size(n->type.dtype) > 1;
    return bm_onnx_integer_body(n->op) || is_wide_pool || (needs_widening && n->type.word.bits);
}

/* Moves the newest node to our domain, and gives it the function whose nodes `body` holds. */
static void define_function(struct bm_exporter *e, const struct bm_onnx_writer *body,
                            const char **inputs, const char *result, const char *doc)
{
    struct bm_ctx *ctx = e->w.ctx;
    Onnx__Node *call = bm_onnx_last(&e->w);
    Onnx__Function *f = BM_ONNX_NEW(ctx, Function, function);
    f->domain = call->domain = BM_ONNX_DOMAIN;
    f->name = call->op_type = bm_format(ctx, "%s_%u", call->op_type, e->functions->len + 1);
    f->doc_string = (char *)doc;
    f->n_input = call->n_input;
    f->input = (char **)inputs;
    f->n_output = 1;
    f->output = bm_copy(ctx, &result, sizeof result);
    f->n_node = body->nodes->len;
    f->node = (Onnx__Node **)body->nodes->pdata;
    f->n_attribute = call->n_attribute;
    f->attribute = BM_NEW(ctx, char *, f->n_attribute);
    for (size_t i = 0; i < f->n_attribute; i++)
        f->attribute[i] = call->attribute[i]->name;
    g_ptr_array_add(e->functions, f);
}

static const char **parameters(struct bm_onnx_writer *body, int count)
{
    const char **names = BM_NEW(body->ctx, const char *, (size_t)count);
    for (int i = 0; i < count; i++)
        names[i] = bm_onnx_unique(body, "input");
    return names;
}

const char *bm_onnx_with_format(struct bm_exporter *e, const char *name, const struct bm_type *type)
{
    if (!type->word.bits)
        return name;
    struct bm_onnx_writer body = bm_onnx_writer(e->w.ctx, true);
    const char **in = parameters(&body, 1);
    const char *y = BM_EMIT(&e->w, BM_ONNX_FORMAT, name);
    bm_onnx_set_all(&e->w, bm_op_words.attrs, &type->word);
    define_function(e, &body, in, BM_EMIT(&body, "Identity", in[0]), "States a number format.");
    return y;
}

/* The standard form of n, on floats that hold its words exactly. */
static const char *widened_body(const struct bm_exporter *e, struct bm_onnx_writer *body,
                                const struct bm_node *n, const char *const *in)
{
    struct bm_exporter inner = {*body, bm_table(body->ctx, NULL, NULL), .opset = e->opset};
    struct bm_node wide = *n;
    wide.type.dtype = bm_dtype_size(n->type.dtype) < sizeof(float) ? BM_F32 : BM_F64;
    for (int i = 0; i < n->n_in; i++)
        bm_onnx_put(&inner, n->in[i], bm_onnx_cast(&inner.w, in[i], wide.type.dtype),
                    bm_onnx_plain(n->in[i]->type.rank));
    bm_onnx_write_standard(&inner, &wide);
    return bm_onnx_cast(body, bm_onnx_get_plain(&inner, &wide), n->type.dtype);
}

/* The narrowest type that holds a constant's integers. */
static enum bm_dtype narrowest(const struct bm_node *constant)
{
    static const struct bm_word formats[] = {{.bits = 8},
                                             {.bits = 8, .is_signed = true},
                                             {.bits = 16},
                                             {.bits = 16, .is_signed = true},
                                             {.bits = 32, .is_signed = true}};
    struct bm_interval range = {0};
    for (int64_t i = 0, count = bm_type_count(&constant->type); i < count; i++) {
        int64_t value = bm_load_int(constant->data, constant->type.dtype, i);
        range = (struct bm_interval){MIN(range.min, value), MAX(range.max, value)};
    }
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (range.min >= bm_word_min(&formats[i]) && range.max <= bm_word_max(&formats[i]))
            return bm_word_dtype(&formats[i]);
    return constant->type.dtype;
}

/* A long table is saved in the narrowest type, and cast back; readers fold the cast. */
static void write_compactly(struct bm_exporter *e, const struct bm_node *x)
{
    int64_t count = bm_type_count(&x->type);
    if (!x->data || bm_dtype_is_float(x->type.dtype) || count < FEWEST_TO_NARROW ||
        g_hash_table_contains(e->forms, x))
        return;
    struct bm_type type = x->type;
    type.dtype = narrowest(x);
    if (bm_type_bytes(&type) >= bm_type_bytes(&x->type))
        return;
    void *data = bm_alloc(e->w.ctx, bm_type_bytes(&type), 1);
    for (int64_t i = 0; i < count; i++)
        bm_store_int(data, type.dtype, i, bm_load_int(x->data, x->type.dtype, i));
    const char *narrow = bm_onnx_tensor(&e->w, NULL, (struct bm_tensor){type, data});
    const char *name = bm_onnx_with_format(e, bm_onnx_cast(&e->w, narrow, x->type.dtype), &x->type);
    bm_onnx_put(e, x, name, bm_onnx_plain(type.rank));
}

static const char *write_signs(struct bm_exporter *e, const struct bm_node *layer)
{
    struct bm_ctx *ctx = e->w.ctx;
    const struct bm_node *weight = layer->in[BM_QCONV_WEIGHT];
    int64_t count = bm_type_count(&weight->type);
    int64_t filters = bm_last_dim(layer);
    struct bm_type type = BM_TYPE(BM_U8, (count + CHAR_BIT - 1) / CHAR_BIT);
    uint8_t *bits = bm_alloc(ctx, bm_type_bytes(&type), 1);
    for (int64_t i = 0; i < count; i++)
        bits[i / CHAR_BIT] |=
            (uint8_t)(bm_weight_bit(layer, i / filters, i % filters) << i % CHAR_BIT);

    struct bm_signs attrs = {bm_shape(weight)};
    struct bm_node signs = {&bm_op_signs, .attrs = &attrs, .type = weight->type};
    struct bm_onnx_writer body = bm_onnx_writer(ctx, true);
    const char **in = parameters(&body, 1);
    const char *result = bm_onnx_integer_body(signs.op)(&body, &signs, in);
    const char *y =
        BM_EMIT(&e->w, signs.op->name, bm_onnx_tensor(&e->w, NULL, (struct bm_tensor){type, bits}));
    bm_onnx_set_all(&e->w, signs.op->attrs, &attrs);
    define_function(e, &body, in, result, signs.op->doc);
    return y;
}

/* A binary layer's weights are saved as bits, times each filter's size; readers fold that too. */
static void write_binary_weights(struct bm_exporter *e, const struct bm_node *layer)
{
    struct bm_onnx_writer *w = &e->w;
    const struct bm_node *weight = layer->in[BM_QCONV_WEIGHT];
    struct bm_type type = BM_TYPE(BM_I64, bm_last_dim(layer));
    int64_t *sizes = bm_alloc(w->ctx, bm_type_bytes(&type), 1);
    bool all_ones = weight->type.dtype == BM_I8;
    for (int64_t f = 0; f < bm_last_dim(layer); f++) {
        sizes[f] = bm_filter_size(layer, f);
        all_ones &= sizes[f] == 1;
    }
    const char *y = write_signs(e, layer);
    if (!all_ones) {
        y = bm_onnx_cast(w, y, BM_I64);
        y = BM_EMIT(w, "Mul", y, bm_onnx_tensor(w, NULL, (struct bm_tensor){type, sizes}));
        y = bm_onnx_cast(w, y, weight->type.dtype);
    }
    bm_onnx_put(e, weight, bm_onnx_with_format(e, y, &weight->type),
                bm_onnx_plain(weight->type.rank));
}

void bm_onnx_write_stored(struct bm_exporter *e, const struct bm_node *n)
{
    if (bm_is_binary(n) && !g_hash_table_contains(e->forms, n->in[BM_QCONV_WEIGHT]))
        write_binary_weights(e, n);
    struct bm_onnx_writer body = bm_onnx_writer(e->w.ctx, true);
    const char **in = parameters(&body, n->n_in);
    bm_onnx_body *write_body = bm_onnx_integer_body(n->op);
    const char *result = write_body ? write_body(&body, n, in) : widened_body(e, &body, n, in);

    const char **arguments = BM_NEW(e->w.ctx, const char *, (size_t)n->n_in);
    for (int i = 0; i < n->n_in; i++) {
        write_compactly(e, n->in[i]);
        arguments[i] = bm_onnx_get_plain(e, n->in[i]);
    }
    bm_onnx_put(e, n, bm_onnx_add(&e->w, n->op->name, n->n_in, arguments),
                bm_onnx_plain(n->type.rank));
    bm_onnx_set_all(&e->w, n->op->attrs, n->attrs);
    define_function(e, &body, in, result, n->op->doc);
}
