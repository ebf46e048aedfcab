/* A layer's parameters, which are initialised or read from .npy files, and its declared form. */
#include <math.h>

#include "base/files.h"
#include "data/npy.h"
#include "frontend/dsl/eval.h"

static const char *beside_source(struct bm_dsl *dsl, const char *path)
{
    g_autofree char *folder = g_path_get_dirname(dsl->g->file ? dsl->g->file : "");
    bool as_given = g_path_is_absolute(path) || strcmp(folder, ".") == 0;
    return as_given ? path : bm_join_path(dsl->ctx, folder, path);
}

/* Inside a graph all floats are f32, and NumPy's default is f64. */
static const void *as_f32(struct bm_ctx *ctx, const struct bm_tensor *tensor)
{
    int64_t count = bm_type_count(&tensor->type);
    float *data = BM_NEW(ctx, float, (size_t)count);
    for (int64_t i = 0; i < count; i++)
        data[i] = (float)bm_load_real(tensor->data, tensor->type.dtype, i);
    return data;
}

static struct bm_val read_file(struct bm_dsl *dsl, const char *path)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return BM_REFUSE(dsl, "there is no file '%s'", path);
    struct bm_tensor tensor;
    if (!bm_read_npy(dsl->ctx, path, &tensor)) {
        bm_note(dsl->ctx, "it is read at line %d of %s", dsl->g->loc.line, dsl->g->file);
        return BM_FAILED;
    }
    if (!bm_dsl_count_bytes(dsl, &tensor.type))
        return BM_FAILED;
    if (tensor.type.dtype == BM_F16 || tensor.type.dtype == BM_F64) {
        tensor.data = as_f32(dsl->ctx, &tensor);
        tensor.type.dtype = BM_F32;
    }
    return bm_val_tensor(bm_const(dsl->g, tensor.type, tensor.data));
}

struct bm_val bm_dsl_load(struct bm_dsl *dsl)
{
    struct bm_val path = bm_dsl_argument(dsl, "path");
    if (!bm_val_expect(dsl->g, path, BM_VAL_STRING, "the argument of load"))
        return BM_FAILED;
    return read_file(dsl, beside_source(dsl, path.string));
}

bool bm_dsl_use_weights(struct bm_dsl *dsl, const struct bm_stmt *s)
{
    struct bm_val folder;
    if (dsl->weights || g_hash_table_size(dsl->layer_names) > 0)
        return BM_FAIL(dsl->g, "'weights' can stand only once, before the first layer");
    if (!bm_dsl_eval_as(dsl, s->expr, BM_VAL_STRING, "the folder of weights", &folder))
        return false;
    dsl->weights = beside_source(dsl, folder.string);
    dsl->weights_loc = dsl->g->loc;
    return g_file_test(dsl->weights, G_FILE_TEST_IS_DIR) ||
           BM_FAIL(dsl->g, "there is no folder '%s'", dsl->weights);
}

/* A bias or a layer that the file leaves out would give another network than the trained one. */
bool bm_dsl_check_weights_read(struct bm_dsl *dsl)
{
    g_autoptr(GDir) folder = dsl->weights ? g_dir_open(dsl->weights, 0, NULL) : NULL;
    const char *unread = NULL;
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        bool is_parameter = name[0] != '.' && (g_str_has_suffix(name, ".weight.npy") ||
                                               g_str_has_suffix(name, ".bias.npy"));
        if (is_parameter && !g_hash_table_contains(dsl->weights_read, name) &&
            (!unread || strcmp(name, unread) < 0))
            unread = bm_format(dsl->ctx, "%s", name);
    }
    return !unread || bm_error(dsl->ctx, &dsl->weights_loc,
                               "no layer reads '%s' in this folder; add its layer or bias, or "
                               "move the file away",
                               unread);
}

/* He's initialisation, from a uniform distribution, which is the same on every machine. */
static struct bm_val initialise(struct bm_dsl *dsl, const struct bm_type *type)
{
    struct bm_val fan_in = bm_dsl_argument(dsl, "fan_in");
    struct bm_val value = bm_dsl_argument(dsl, "value");
    g_tree_insert(dsl->g->metadata, BM_META_UNTRAINED, "1");
    if (fan_in.kind == BM_VAL_NONE)
        return bm_dsl_constant(dsl, type, (struct bm_vals){1, &value});
    if (!bm_val_expect(dsl->g, fan_in, BM_VAL_REAL, "fan_in"))
        return BM_FAILED;
    double bound = sqrt(6 / fmax(bm_val_number(fan_in), 1));
    return bm_dsl_uniform(dsl, type, -bound, bound);
}

static struct bm_val check_fit(struct bm_dsl *dsl, struct bm_val given, const char *key,
                               const char *source, const struct bm_type *type)
{
    if (!given.kind || bm_same_type(&given.tensor->type, type))
        return given;
    const struct bm_type *found = &given.tensor->type;
    BM_FAIL(dsl->g, "the %s of '%s' must be %s, but %s is %s", key, dsl->layer->name,
            bm_type_text(dsl->ctx, type), source, bm_type_text(dsl->ctx, found));
    if (!bm_same_shape(found, type) && bm_type_count(found) == bm_type_count(type))
        bm_note(dsl->ctx, "layouts are PyTorch's: [out, in] for fc, [out, in, kernel...] for conv");
    return BM_FAILED;
}

static struct bm_val parameter_from(struct bm_dsl *dsl, const char *key, const struct bm_type *type,
                                    struct bm_val from)
{
    const char *path = NULL;
    if (from.kind == BM_VAL_TENSOR)
        return check_fit(dsl, from, key, "the tensor given", type);
    if (from.kind == BM_VAL_STRING) {
        path = beside_source(dsl, from.string);
    } else if (from.kind != BM_VAL_NONE && (from.kind != BM_VAL_INT || from.integer != 1)) {
        return BM_REFUSE(dsl, "%s must be a file's name or a tensor, but is %s", key,
                         bm_val_describe(dsl->ctx, from));
    } else if (dsl->weights) {
        path = bm_join_path(dsl->ctx, dsl->weights,
                            bm_format(dsl->ctx, "%s.%s.npy", dsl->layer->name, key));
    } else {
        dsl->layer->initialised = key;
        return initialise(dsl, type);
    }
    dsl->layer->read = key;
    g_hash_table_add(dsl->weights_read, bm_own(dsl->ctx, g_path_get_basename(path), g_free));
    return check_fit(dsl, read_file(dsl, path), key, bm_format(dsl->ctx, "'%s'", path), type);
}

struct bm_val bm_dsl_parameter(struct bm_dsl *dsl)
{
    struct bm_val key = bm_dsl_argument(dsl, "key");
    struct bm_val type = bm_dsl_argument(dsl, "type");
    const struct bm_dsl_layer *layer = dsl->layer;
    if (!layer)
        return BM_REFUSE(dsl, "only a layer has parameters; define this with 'layer', not 'block'");
    if (!bm_val_expect(dsl->g, key, BM_VAL_STRING, "a parameter's key") ||
        !bm_val_expect(dsl->g, type, BM_VAL_TYPE, "a parameter's type"))
        return BM_FAILED;
    struct bm_val tensor = parameter_from(dsl, key.string, type.type, bm_dsl_argument(dsl, "from"));
    if (!tensor.kind || !layer->read || !layer->initialised)
        return tensor;
    BM_FAIL(dsl->g, "'%s' reads its %s from a file, but not its %s", layer->name, layer->read,
            layer->initialised);
    bm_note(dsl->ctx, "give %s=\"FILE.npy\"%s", layer->initialised,
            strcmp(layer->initialised, "bias") == 0 ? ", or bias=false if it has none" : "");
    return BM_FAILED;
}

/* The prelude has checked the values, and gives 0 for what is not declared. */
struct bm_val bm_dsl_declare(struct bm_dsl *dsl)
{
    static const struct {
        const char *key;
        json_type type;
    } fields[] = {{"bm", JSON_TRUE},
                  {"branches", JSON_INTEGER},
                  {"keep", JSON_REAL},
                  {"partition", JSON_INTEGER},
                  {"binary", JSON_TRUE}};
    if (!dsl->layer)
        return BM_REFUSE(dsl, "only a layer has a form");
    json_t *form = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        struct bm_val value = bm_dsl_argument(dsl, fields[i].key);
        if (!bm_val_is_number(value) || bm_val_number(value) == 0)
            continue;
        json_object_set_new(form, fields[i].key,
                            fields[i].type == JSON_TRUE   ? json_true()
                            : fields[i].type == JSON_REAL ? json_real(bm_val_number(value))
                                                          : json_integer(value.integer));
    }
    if (json_object_set_new(dsl->forms, dsl->layer->name, form) != 0)
        return BM_REFUSE(dsl, "this layer's name is not UTF-8");
    return BM_NONE;
}
