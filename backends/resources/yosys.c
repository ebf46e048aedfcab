/* Yosys runs in a temporary folder, and answers in JSON. */
#include "backends/resources/yosys.h"

#include "backends/verilog/print.h"
#include "base/process.h"
#include "base/text.h"

int bm_net_of(const json_t *bit)
{
    return json_is_integer(bit) ? (int)json_integer_value(bit)
                                : g_strcmp0(json_string_value(bit), "1") == 0;
}

int bm_part_named(const struct bm_flat_design *flat, const char *name)
{
    g_autofree char *instance = g_strndup(name, strcspn(name, "."));
    return GPOINTER_TO_INT(g_hash_table_lookup(flat->parts, instance)) - 1;
}

/* A stream has a name at both ends, and belongs to the earlier. */
static void find_parts(struct bm_ctx *ctx, struct bm_flat_design *flat)
{
    GArray *parts =
        bm_own(ctx, g_array_new(FALSE, FALSE, sizeof(int)), (GDestroyNotify)g_array_unref);
    const int none = BM_NO_PART;
    const char *name;
    json_t *wire;
    json_object_foreach(json_object_get(flat->module, "netnames"), name, wire)
    {
        const json_t *bits = json_object_get(wire, "bits");
        int part = bm_part_named(flat, name);
        for (size_t i = 0; i < json_array_size(bits); i++) {
            int net = bm_net_of(json_array_get(bits, i));
            while ((int)parts->len <= net)
                g_array_append_val(parts, none);
            int *known = &g_array_index(parts, int, net);
            if (part != BM_NO_PART && (*known == BM_NO_PART || part < *known))
                *known = part;
        }
    }
    flat->n_nets = (int)parts->len;
    flat->part_of_net = &g_array_index(parts, int, 0);
}

static bool read_result(const struct bm_netlist *netlist, const char *path,
                        struct bm_flat_design *flat)
{
    struct bm_ctx *ctx = netlist->ctx;
    json_error_t error;
    json_t *root = json_load_file(path, 0, &error);
    if (!root)
        return bm_error(ctx, NULL, "cannot read what Yosys wrote: %s", error.text);
    bm_own(ctx, root, (GDestroyNotify)json_delete);
    *flat =
        (struct bm_flat_design){json_object_get(json_object_get(root, "modules"), netlist->name),
                                json_string_value(json_object_get(root, "creator")),
                                .parts = bm_table(ctx, g_str_hash, g_str_equal)};
    if (!flat->module || !flat->creator)
        return bm_error(ctx, NULL, "cannot read what Yosys wrote: no top module");
    for (guint i = 0; i < netlist->instances->len; i++) {
        const struct bm_instance *instance = netlist->instances->pdata[i];
        g_hash_table_insert(flat->parts, (void *)instance->name, GUINT_TO_POINTER(i + 1));
    }
    find_parts(ctx, flat);
    return true;
}

bool bm_run_yosys(const struct bm_netlist *netlist, struct bm_files *files, const char *script,
                  struct bm_flat_design *flat)
{
    struct bm_ctx *ctx = netlist->ctx;
    const char *folder = bm_temp_folder(ctx);
    /* The name is an identifier, so it is one word of the script. */
    assert(strcmp(netlist->name, bm_identifier(ctx, netlist->name)) == 0);
    bm_print_verilog(files, netlist);
    g_string_assign(bm_files_add(files, "script.ys"), script);
    const char *const argv[] = {"yosys", "-q", "-s", "script.ys", NULL};
    return folder && bm_files_write(files, folder) && bm_spawn(ctx, folder, argv, "yosys") &&
           read_result(netlist, bm_join_path(ctx, folder, "circuit.json"), flat);
}
