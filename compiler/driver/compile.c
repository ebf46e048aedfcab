/* bmcc MODEL: writes one target. */
#include <stdio.h>

#include "backends/c/emit.h"
#include "backends/dot/dot.h"
#include "backends/verilog/verilog.h"
#include "driver/commands.h"
#include "driver/model.h"
#include "ir/print.h"

static bool write_text(const struct bm_options *o, const struct bm_graph *g)
{
    GString *text = bm_string(o->ctx);
    if (o->target == BM_TARGET_IR)
        bm_print_ir(text, g);
    else
        bm_print_dot(text, g, o->name);
    if (o->output)
        return bm_write_file(o->ctx, o->output, text->str, text->len);
    fputs(text->str, stdout);
    return true;
}

static bool write_folder(const struct bm_options *o, const struct bm_graph *g, const char *folder)
{
    struct bm_files *files = bm_files_new(o->ctx);
    struct bm_verilog_options verilog = {.name = o->name, .cycles = o->cycles, .seed = o->seed};
    bool emitted = o->has_fabric                    ? bm_emit_mlut(files, g, &verilog, &o->mlut)
                   : o->target == BM_TARGET_VERILOG ? bm_emit_verilog(files, g, &verilog)
                                                    : bm_emit_c(files, g, o->name, o->isa, NULL);
    return emitted &&
           (o->target == BM_TARGET_VERILOG ? bm_write_design(o->ctx, files, folder, o->name)
                                           : bm_files_write(files, folder));
}

static const char *output_path(const struct bm_options *o)
{
    if (o->output || o->target == BM_TARGET_IR || o->target == BM_TARGET_DOT)
        return o->output;
    if (o->target == BM_TARGET_VERILOG)
        return bm_format(o->ctx, "%s_rtl", o->name);
    return o->target == BM_TARGET_ONNX ? bm_format(o->ctx, "%s.onnx", o->name) : ".";
}

bool bm_command_compile(const struct bm_options *o)
{
    const char *path = output_path(o);
    bool is_folder = o->target <= BM_TARGET_VERILOG;
    /* The default name is often that of a trained model, which took long to make. */
    if (!is_folder && path && !o->output && g_file_test(path, G_FILE_TEST_EXISTS)) {
        bm_error(o->ctx, BM_IN_FILE(path), "the default output already exists, so it stays");
        return bm_note(o->ctx, "name the file to write with -o");
    }
    struct bm_model model;
    if (!bm_open_model(o, &model) ||
        (path && !(is_folder ? bm_may_write_folder : bm_may_write_file)(o->ctx, path)) ||
        !bm_transform_model(o, &model))
        return false;
    if (is_folder)
        return write_folder(o, model.graph, path);
    return o->target == BM_TARGET_ONNX ? bm_save_onnx(o, model.graph, path)
                                       : write_text(o, model.graph);
}
