/* From files to messages: parsing within a memory allowance, telling the user what a wrong file
 * is, and finding the data that a model keeps beside it. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/input.h"
#include "base/text.h"
#include "frontend/onnx/importer.h"

/* Real files need under 10 bytes of memory for each of their own, or are small. */
enum { BASE_ALLOWANCE = 256 << 20, ALLOWANCE_PER_BYTE = 12, ALLOCATION_OVERHEAD = 32 };

static void *allocate(void *data, size_t size)
{
    struct bm_onnx_file *file = data;
    file->allowance -= MIN(file->allowance, size + ALLOCATION_OVERHEAD);
    return file->allowance ? bm_alloc(file->ctx, size, 1) : NULL;
}

static void leave_to_arena(G_GNUC_UNUSED void *data, G_GNUC_UNUSED void *pointer)
{
}

static void *unpack(struct bm_onnx_file *file, const ProtobufCMessageDescriptor *kind,
                    const void *bytes, size_t size)
{
    ProtobufCAllocator allocator = {allocate, leave_to_arena, file};
    return protobuf_c_message_unpack(kind, &allocator, size, bytes);
}

static const char *load(struct bm_onnx_file *file, size_t *size)
{
    const char *bytes = bm_read_input(file->ctx, file->path, size);
    if (bytes)
        file->allowance = BASE_ALLOWANCE + ALLOWANCE_PER_BYTE * *size;
    return bytes;
}

static const struct signature {
    size_t offset;
    const char *magic, *what, *remedy;
} signatures[] = {
    {0, "PK\x03\x04", "a zip archive, such as a PyTorch checkpoint or a .keras file",
     "unpack it, or export the model with torch.onnx.export() or Keras's model.export()"},
    {0, "\x80\x02", "a Python pickle, such as a PyTorch checkpoint",
     "export the model with torch.onnx.export()"},
    {0, "\x80\x04", "a Python pickle", "export the model with torch.onnx.export() or skl2onnx"},
    {0, "\x80\x05", "a Python pickle", "export the model with torch.onnx.export() or skl2onnx"},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model", "convert it with tf2onnx"},
    {4, "TFL3", "a TensorFlow Lite model", "convert it with 'python -m tf2onnx.convert --tflite'"},
    {4, "ORTM", "a model in onnxruntime's own format", "use the .onnx file that it was made from"},
    {8, "{\"", "a safetensors file, which holds weights but no network",
     "load it into its network, and export that with torch.onnx.export()"},
    {0, "\x1f\x8b", "compressed with gzip", "unpack it first"},
    {0, "\x93NUMPY", "a NumPy array", "give the model first, and its inputs after it"},
};

static const struct signature *recognise(const char *bytes, size_t size)
{
    for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++) {
        const struct signature *s = &signatures[i];
        if (size > s->offset && g_str_has_prefix(bytes + s->offset, s->magic))
            return s;
    }
    return NULL;
}

static void explain_wrong_file(struct bm_onnx_file *file, const char *bytes, size_t size,
                               const char *wanted)
{
    enum { FIRST_FIELD = 0x08 }; /* the tag that models and most tensors start with */
    struct bm_ctx *ctx = file->ctx;
    const struct bm_loc *loc = BM_IN_FILE(file->path);
    const struct signature *known = recognise(bytes, size);
    if (known) {
        bm_error(ctx, loc, "this is not an ONNX %s: it is %s", wanted, known->what);
        bm_note(ctx, "%s", known->remedy);
    } else if (!file->allowance) {
        bm_error(ctx, loc, "the file holds more parts than bmcc's limit for its size");
    } else if (bytes[0] == FIRST_FIELD) {
        bm_error(ctx, loc, "this is not a whole ONNX %s: it is truncated or damaged", wanted);
        bm_note(ctx, "it has %s bytes; export or download it again",
                bm_thousands(ctx, (int64_t)size));
    } else {
        bm_error(ctx, loc, "this is not an ONNX %s", wanted);
        bm_note(ctx, "bmcc reads ONNX's binary format, and its own DSL from files named *.bmn");
    }
}

const Onnx__Model *bm_onnx_read_model(struct bm_onnx_file *file)
{
    size_t size;
    const char *bytes = load(file, &size);
    if (!bytes)
        return NULL;
    /* A file that is cut between two fields still parses. Opsets follow the graph. */
    const Onnx__Model *model = unpack(file, &onnx__model__descriptor, bytes, size);
    if (model && model->graph && model->n_opset_import)
        return model;
    const Onnx__Tensor *tensor =
        model ? unpack(file, &onnx__tensor__descriptor, bytes, size) : NULL;
    if (model && model->graph)
        bm_error(file->ctx, BM_IN_FILE(file->path),
                 "the model names no opset: it is truncated, or older than ONNX 1.0");
    else if (tensor && tensor->has_data_type)
        bm_error(file->ctx, BM_IN_FILE(file->path), "this is an ONNX tensor, not a model");
    else
        explain_wrong_file(file, bytes, size, "model");
    return NULL;
}

const Onnx__Tensor *bm_onnx_read_lone_tensor(struct bm_onnx_file *file)
{
    size_t size;
    const char *bytes = load(file, &size);
    if (!bytes)
        return NULL;
    const Onnx__Tensor *tensor = unpack(file, &onnx__tensor__descriptor, bytes, size);
    if (tensor && tensor->has_data_type)
        return tensor;
    explain_wrong_file(file, bytes, size, "tensor");
    return NULL;
}

const Onnx__Graph *bm_onnx_subgraph(struct bm_onnx_file *file, const Onnx__Attribute *attribute)
{
    if (!file->subgraphs)
        file->subgraphs = bm_table(file->ctx, NULL, NULL);
    Onnx__Graph *graph = g_hash_table_lookup(file->subgraphs, attribute);
    if (!graph)
        graph = unpack(file, &onnx__graph__descriptor, attribute->g.data, attribute->g.len);
    if (!graph)
        bm_error(file->ctx, BM_IN_FILE(file->path), "the subgraph '%s' is damaged",
                 attribute->name);
    g_hash_table_insert(file->subgraphs, (void *)attribute, graph);
    return graph;
}

struct data_file {
    const char *path; /* NULL once it has been refused */
    uint64_t size;
};

static struct data_file find_data_file(struct bm_onnx_file *file, const char *location)
{
    struct bm_ctx *ctx = file->ctx;
    const struct bm_loc *loc = BM_IN_FILE(file->path);
    const char *folder = bm_own(ctx, g_path_get_dirname(file->path), g_free);
    const char *named = bm_join_path(ctx, folder, location);
    const char *inside = bm_own(ctx, realpath(folder, NULL), free);
    const char *path = bm_own(ctx, realpath(named, NULL), free);
    struct stat status;
    bool found = inside && path && stat(path, &status) == 0;
    if (g_path_is_absolute(location) ||
        (found && !g_str_has_prefix(path, bm_join_path(ctx, inside, "/")))) {
        bm_error(ctx, loc, "its weights are in '%s', which leads outside the model's folder",
                 location);
        bm_note(ctx, "put the file itself beside the model, or save the model as one file");
    } else if (!found) {
        bm_error(ctx, loc, "its weights are in '%s', which cannot be read: %s", named,
                 g_strerror(errno));
        bm_note(ctx, "the exporter wrote that file beside the model; copy the two together");
    } else if (!S_ISREG(status.st_mode)) {
        bm_error(ctx, loc, "its weights are in '%s', which is not an ordinary file", named);
    } else {
        bm_note_input(path);
        return (struct data_file){.path = path, .size = (uint64_t)status.st_size};
    }
    return (struct data_file){0};
}

static struct data_file *data_file(struct bm_onnx_file *file, const char *location)
{
    if (!file->external)
        file->external = bm_table(file->ctx, g_str_hash, g_str_equal);
    struct data_file *known = g_hash_table_lookup(file->external, location);
    if (!known) {
        known = BM_NEW(file->ctx, struct data_file, 1);
        *known = find_data_file(file, location);
        g_hash_table_insert(file->external, (void *)location, known);
        file->allowance += known->size;
    }
    return known;
}

static const char *entry(const Onnx__Tensor *tensor, const char *key)
{
    for (size_t i = 0; i < tensor->n_external_data; i++)
        if (strcmp(tensor->external_data[i]->key, key) == 0)
            return tensor->external_data[i]->value;
    return NULL;
}

/* Leaves `value` alone if there is no such entry. */
static bool number_entry(const Onnx__Tensor *tensor, const char *key, guint64 *value)
{
    const char *text = entry(tensor, key);
    return !text || g_ascii_string_to_unsigned(text, 10, 0, INT64_MAX, value, NULL);
}

static bool read_range(const char *path, void *data, size_t bytes, uint64_t offset)
{
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return false;
    bool whole =
        fseeko(stream, (off_t)offset, SEEK_SET) == 0 && fread(data, 1, bytes, stream) == bytes;
    return fclose(stream) == 0 && whole;
}

const void *bm_onnx_external_data(struct bm_onnx_file *file, const struct bm_loc *loc,
                                  const Onnx__Tensor *tensor, size_t bytes)
{
    struct bm_ctx *ctx = file->ctx;
    const char *location = entry(tensor, "location");
    guint64 offset = 0;
    guint64 length = bytes;
    if (!location || !number_entry(tensor, "offset", &offset) ||
        !number_entry(tensor, "length", &length) || length != bytes) {
        bm_error(ctx, loc, "tensor '%s' needs %zu bytes of external data, but describes others",
                 tensor->name, bytes);
        return NULL;
    }
    struct data_file *source = data_file(file, location);
    if (!source->path)
        return NULL;
    void *data = offset + bytes <= source->size ? allocate(file, bytes) : NULL;
    if (data && read_range(source->path, data, bytes, offset))
        return data;
    if (data) {
        bm_error(ctx, BM_IN_FILE(source->path), "cannot read it: %s", g_strerror(errno));
    } else if (!file->allowance) {
        bm_error(ctx, loc, "the tensors in '%s' overlap too much to fit in memory", location);
    } else {
        bm_error(ctx, BM_IN_FILE(file->path),
                 "'%s' has %" PRIu64 " bytes, but tensor '%s' ends at byte %" PRIu64, location,
                 source->size, tensor->name, offset + bytes);
        bm_note(ctx, "it is truncated, a Git LFS pointer or another model's; fetch it again");
    }
    source->path = NULL;
    return NULL;
}
