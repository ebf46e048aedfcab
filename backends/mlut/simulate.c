/* Running a configured array in the Verilog back end's harness: on bmcc's simulator, which is given
 * only the image, or as its netlist in Verilator. */
#include "backends/verilog/simulate.h"

#include "backends/mlut/map.h"
#include "backends/mlut/print.h"
#include "backends/verilog/port.h"
#include "backends/verilog/print.h"
#include "base/process.h"
#include "base/text.h"

static const char image_remedy[] = "give the model and options that the image was compiled with";

static const struct bm_array *load_array(const struct bm_netlist *netlist, const char *path)
{
    struct bm_ctx *ctx = netlist->ctx;
    size_t size;
    const char *fault;
    const char *image = bm_read_file(ctx, path, &size);
    if (!image)
        return NULL;
    const struct bm_array *array = bm_own(
        ctx, bm_decode_array((const uint8_t *)image, size, &fault), (GDestroyNotify)bm_array_free);
    int in_bits = bm_port_width(netlist->inputs);
    int out_bits = bm_port_width(netlist->outputs);
    if (!array) {
        bm_error(ctx, BM_IN_FILE(path), "cannot load this as a configuration image: %s", fault);
    } else if (array->in_bits != in_bits || array->out_bits != out_bits) {
        bm_error(ctx, BM_IN_FILE(path),
                 "its words have %d bits in and %d out, and the model's have %d and %d",
                 array->in_bits, array->out_bits, in_bits, out_bits);
        bm_note(ctx, "%s", image_remedy);
        return NULL;
    }
    return array;
}

static bool build_on_verilator(struct bm_files *files, const struct bm_design *design,
                               const struct bm_array *array, const char *folder)
{
    bm_print_wrapper(bm_print_array(files, design->netlist, array), design->netlist, array);
    return bm_files_write(files, folder) &&
           bm_verilate_harness(design, folder, BM_VERILATOR_PASSES);
}

static bool build_on_simulator(struct bm_files *files, struct bm_ctx *ctx,
                               const struct bm_array *array, const char *folder)
{
    static const char *const parts[] = {"array", "decompile", "simulator"};
    GString *unit = bm_files_add(files, "fabric.c");
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(parts); i++) {
        const char *path = bm_format(ctx, "backends/mlut/%s.%c", parts[i / 2], "hc"[i % 2]);
        g_string_append(bm_files_add(files, path), bm_embedded(path));
        g_string_append_printf(unit, "#include \"%s\"\n", path);
    }
    bm_add_image(files, "array.mlut", array);
    bm_append_template(bm_files_add(files, "Vdesign.h"), "backends/mlut/templates/Vdesign.h.in",
                       "IMAGE_BYTES", bm_format(ctx, "%zu", bm_image_size(array)), NULL);
    const char *const compile[] = {"cc", "-O2", "-I.", "-c", "fabric.c", NULL};
    const char *const link[] = {"c++",      "-O1",      "-I.",
                                "-o",       BM_HARNESS, bm_format(ctx, "%s.cpp", BM_HARNESS),
                                "fabric.o", NULL};
    return bm_files_write(files, folder) && bm_spawn(ctx, folder, compile, "gcc") &&
           bm_spawn(ctx, folder, link, "g++");
}

bool bm_simulate_mlut(const struct bm_graph *g, const struct bm_verilog_options *verilog,
                      const struct bm_mlut_options *options, const struct bm_vectors *vectors,
                      bool *overflow)
{
    struct bm_ctx *ctx = g->ctx;
    struct bm_design design;
    struct bm_mapping map;
    const struct bm_array *array = NULL;
    if (!options->image && bm_map_model(g, verilog, options->array, &design, &map))
        array = map.array;
    if (options->image && bm_check_module_name(ctx, verilog->name) &&
        bm_design_verilog(g, verilog, NULL, &design) && bm_check_array_ports(&design))
        array = load_array(design.netlist, options->image);
    const char *folder = array ? bm_temp_folder(ctx) : NULL;
    if (!folder)
        return false;
    struct bm_files *files = bm_files_new(ctx);
    bm_add_harness(files, &design);
    bool built = options->in_verilator ? build_on_verilator(files, &design, array, folder)
                                       : build_on_simulator(files, ctx, array, folder);
    if (built && bm_run_harness(&design, folder, verilog->seed, vectors, overflow))
        return true;
    return built && options->image && bm_note(ctx, "%s", image_remedy);
}
