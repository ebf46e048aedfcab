/* bmcc run: one run in the interpreter, on one file for each input. */
#include <inttypes.h>
#include <stdio.h>

#include "base/files.h"
#include "base/text.h"
#include "data/image.h"
#include "data/npy.h"
#include "driver/commands.h"
#include "driver/model.h"
#include "driver/picture.h"
#include "driver/tensor_file.h"
#include "exec/interpret.h"
#include "ir/elements.h"
#include "passes/pipeline.h"

enum { MOST_PRINTED = 100 };

/* [3,H,W] and [H,W,3] are one colour image with no batch axis, and not several grey ones. */
static struct bm_type with_batch(const struct bm_type *port)
{
    const int64_t *dim = port->dim;
    bool is_one_image = port->rank == 3 && (dim[0] == 3 || (dim[0] > 1 && dim[2] == 3));
    return is_one_image ? BM_TYPE(port->dtype, 1, dim[0], dim[1], dim[2]) : *port;
}

/* The image fills every sample of a batch that the model bakes in. */
static bool fill_from_image(struct bm_ctx *ctx, const char *path, const struct bm_model *model,
                            const struct bm_type *type, char *input)
{
    struct bm_type batched = with_batch(type);
    struct bm_tensor image;
    if (!bm_read_image(ctx, path, bm_input_channels(&batched), &image))
        return false;
    const int64_t *dim = image.type.dim;
    struct bm_feed feed = {.height = (int)dim[0], .width = (int)dim[1], .channels = (int)dim[2]};
    if (!bm_feed_fit(ctx, path, &feed, &batched, &model->preprocess) ||
        !bm_check_bytes_fit(ctx, path, &feed))
        return false;
    size_t sample_bytes = (size_t)bm_type_count(&image.type) * bm_dtype_size(type->dtype);
    for (size_t at = 0; at < bm_type_bytes(type); at += sample_bytes)
        bm_feed_image(&feed, image.data, input + at);
    return true;
}

static bool fill_from_tensor(struct bm_ctx *ctx, const char *path, const struct bm_tensor *tensor,
                             const struct bm_model *model, const struct bm_node *port, void *input)
{
    const struct bm_type *type = &port->type;
    if (!bm_same_but_for_ones(&tensor->type, type))
        return bm_error(ctx, BM_IN_FILE(path), "its shape is %s, but the input '%s' is %s",
                        bm_shape_text(ctx, &tensor->type), port->loc.node,
                        bm_shape_text(ctx, type));
    if (tensor->type.dtype == type->dtype) {
        memcpy(input, tensor->data, bm_type_bytes(type));
        return true;
    }
    if (tensor->type.dtype == BM_U8 && bm_dtype_is_float(type->dtype))
        return bm_preprocess_bytes(ctx, path, &model->preprocess, tensor->data, type, input);
    double misfit;
    return bm_convert_elements(input, type->dtype, tensor, &misfit) ||
           bm_error(ctx, BM_IN_FILE(path), "it holds %g, but the input '%s' is %s", misfit,
                    port->loc.node, bm_type_text(ctx, type));
}

static void print_output(struct bm_ctx *ctx, const char *name, const struct bm_tensor *tensor)
{
    GString *line = bm_string(ctx);
    enum bm_dtype dtype = tensor->type.dtype;
    int64_t count = bm_type_count(&tensor->type);
    g_string_printf(line, "%s: %s", bm_comment_text(ctx, name), bm_type_text(ctx, &tensor->type));
    for (int64_t i = 0; i < MIN(count, MOST_PRINTED); i++) {
        if (bm_dtype_is_float(dtype))
            bm_append_float(g_string_append_c(line, ' '),
                            (float)bm_load_real(tensor->data, dtype, i));
        else
            g_string_append_printf(line, dtype == BM_U64 ? " %" PRIu64 : " %" PRId64,
                                   bm_load_int(tensor->data, dtype, i));
    }
    printf("%s%s\n", line->str, count > MOST_PRINTED ? " ... (-o DIR writes them all)" : "");
}

static bool give_outputs(const struct bm_options *o, const struct bm_model *model,
                         const struct bm_tensor *outputs, bool overflow)
{
    const struct bm_graph *g = model->graph;
    if (overflow)
        bm_say("overflow: a value was outside the range that the integer model was sized for");
    if (o->output && bm_is_image_name(o->output))
        return bm_write_picture(model, o->output, &outputs[0]);
    struct bm_files *files = bm_files_new(o->ctx);
    for (int i = 0; i < g->n_outputs; i++) {
        if (o->output)
            bm_append_npy(bm_files_add(files, bm_format(o->ctx, "output_%d.npy", i)), &outputs[i]);
        else
            print_output(o->ctx, g->outputs[i].name, &outputs[i]);
    }
    return !o->output || bm_files_write(files, o->output);
}

static bool run(const struct bm_options *o, const struct bm_model *model, void **inputs)
{
    const struct bm_graph *g = bm_for_cpu(o->ctx, model->graph, bm_host_isa());
    if (!g)
        return false;
    struct bm_runs runs = bm_interpret(o->ctx, g, g->isa, 1, inputs);
    struct bm_tensor *outputs = BM_NEW(o->ctx, struct bm_tensor, (size_t)g->n_outputs);
    for (int i = 0; i < g->n_outputs; i++)
        outputs[i] = (struct bm_tensor){g->outputs[i].node->type, runs.outputs[i]};
    return give_outputs(o, model, outputs, runs.overflow[0]);
}

static bool run_page(const struct bm_options *o, struct bm_model *model)
{
    struct bm_tensor output;
    bool overflow;
    return bm_transform_model(o, model) && bm_run_page(model, o->files[0], &output, &overflow) &&
           give_outputs(o, model, &output, overflow);
}

static bool wrong_count(const struct bm_options *o, const struct bm_graph *g)
{
    bm_error(o->ctx, BM_IN_FILE(o->model), "the model takes %d input file%s, not %d", g->n_inputs,
             g->n_inputs == 1 ? "" : "s", o->n_files);
    for (int i = 0; i < g->n_inputs; i++)
        bm_note(o->ctx, "'%s' is %s", g->inputs[i]->loc.node,
                bm_type_text(o->ctx, &g->inputs[i]->type));
    return false;
}

bool bm_command_run(const struct bm_options *o)
{
    /* Tensors come first, since they settle the model's open dimensions. */
    struct bm_ctx *ctx = o->ctx;
    struct bm_tensor *tensors = BM_NEW(ctx, struct bm_tensor, (size_t)o->n_files);
    const struct bm_type **types = BM_NEW(ctx, const struct bm_type *, (size_t)o->n_files);
    for (int i = 0; i < o->n_files; i++) {
        if (bm_is_image_name(o->files[i]))
            continue;
        if (!bm_read_tensor_file(ctx, o->files[i], &tensors[i]) ||
            !bm_check_float_range(ctx, o->files[i], &tensors[i]))
            return false;
        types[i] = &tensors[i].type;
    }
    struct bm_options sized = *o;
    sized.import.given = types;
    sized.import.n_given = o->n_files;
    struct bm_model model;
    if (!bm_open_model(&sized, &model))
        return false;

    const struct bm_graph *g = model.given;
    if (g->n_inputs != o->n_files)
        return wrong_count(o, g);
    if (o->n_files == 1 && !types[0] && bm_maps_pictures(g))
        return run_page(o, &model);
    void **inputs = bm_new_inputs(ctx, g, 1);
    for (int i = 0; i < g->n_inputs; i++) {
        const struct bm_node *port = g->inputs[i];
        if (types[i] ? !fill_from_tensor(ctx, o->files[i], &tensors[i], &model, port, inputs[i])
                     : !fill_from_image(ctx, o->files[i], &model, &port->type, inputs[i]))
            return false;
    }
    return bm_transform_model(o, &model) && run(o, &model, inputs);
}
