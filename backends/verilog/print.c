/* The one printer of netlists. Modules are copied from rtl/ with the design's name in place of
 * "bm", so that two designs can share a chip. */
#include "backends/verilog/print.h"

#include "backends/verilog/port.h"
#include "base/text.h"

enum { LINE_WIDTH = 100 };

const char *bm_top_module(const struct bm_netlist *netlist)
{
    g_auto(GStrv) keywords =
        g_strsplit_set(bm_embedded("backends/verilog/templates/keywords.txt"), " \n", 0);
    return g_strv_contains((const char *const *)keywords, netlist->name)
               ? bm_format(netlist->ctx, "\\%s ", netlist->name)
               : netlist->name;
}

bool bm_check_module_name(struct bm_ctx *ctx, const char *name)
{
    static const char *const taken[] = {"clk", "rst", "overflow", "TOP", NULL};
    if (!g_strv_contains(taken, name) && !g_regex_match_simple("^[sm][0-9]*_axis_t", name, 0, 0))
        return true;
    bm_error(ctx, NULL, "Verilator cannot build a design that is named '%s'", name);
    return bm_note(ctx, "choose another name with --name");
}

/* Prints the items with commas between them, filling indented lines. */
static void print_list(GString *out, const GPtrArray *items)
{
    size_t column = LINE_WIDTH;
    for (guint i = 0; i < items->len; i++) {
        const char *item = items->pdata[i];
        bool fits = column + strlen(item) + 2 < LINE_WIDTH;
        g_string_append_printf(out, "%s%s%s", i ? "," : "", fits ? " " : "\n        ", item);
        column = (fits ? column + 2 : 8) + strlen(item);
    }
}

/* Several streams share each pin, the first in the lowest bits. */
static void connect_streams(struct bm_ctx *ctx, GPtrArray *pins, char side,
                            const GPtrArray *streams)
{
    static const char *const wires[] = {"data", "valid", "ready", "last"};
    const struct bm_stream *const *stream = (const struct bm_stream *const *)streams->pdata;
    for (int i = 0; streams->len && i < 3 + stream[0]->is_port; i++) {
        for (guint k = streams->len; k-- > 0;) {
            bool several = streams->len > 1;
            const char *open = k + 1 < streams->len ? ""
                                                    : bm_format(ctx, ".%c_%s(%s", side, wires[i],
                                                                several ? "{" : "");
            const char *close = k > 0 ? "" : several ? "})" : ")";
            g_ptr_array_add(pins,
                            bm_format(ctx, "%s%s%s%s", open, stream[k]->name, wires[i], close));
        }
    }
}

static void declare_stream(GString *out, const struct bm_stream *stream)
{
    if (!stream->is_port)
        g_string_append_printf(out, "    wire [%d:0] %sdata;\n    wire %svalid, %sready;\n",
                               stream->words * stream->bits - 1, stream->name, stream->name,
                               stream->name);
}

static void print_instance(GString *out, const struct bm_netlist *netlist,
                           const struct bm_instance *instance, int *overflows)
{
    struct bm_ctx *ctx = netlist->ctx;
    g_string_append_c(out, '\n');
    if (instance->comment)
        g_string_append_printf(out, "    // %s\n", instance->comment);
    for (guint i = 0; i < instance->outs->len; i++)
        declare_stream(out, instance->outs->pdata[i]);

    g_autoptr(GPtrArray) items = g_ptr_array_copy(instance->parameters, NULL, NULL);
    if (instance->rhythm.span)
        g_ptr_array_add(items, bm_format(ctx, ".ADDRESS_BITS(%d)", instance->rhythm.address_bits));
    g_string_append_printf(out, "    %s_%s #(", netlist->name, instance->module);
    print_list(out, items);

    g_ptr_array_set_size(items, 0);
    g_ptr_array_add(items, ".clk(clk), .rst(rst)");
    connect_streams(ctx, items, 's', instance->ins);
    connect_streams(ctx, items, 'm', instance->outs);
    if (instance->has_overflow)
        g_ptr_array_add(items, bm_format(ctx, ".overflow(overflows[%d])", ++*overflows));
    g_string_append_printf(out, "\n    ) %s (", instance->name);
    print_list(out, items);
    g_string_append(out, "\n    );\n");
}

static void need_module(GPtrArray *needed, char *module)
{
    if (g_ptr_array_find_with_equal_func(needed, module, g_str_equal, NULL))
        g_free(module);
    else
        g_ptr_array_add(needed, module);
}

static void print_modules(GString *out, const struct bm_netlist *netlist)
{
    g_autoptr(GPtrArray) needed = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < netlist->instances->len; i++)
        need_module(needed,
                    g_strdup(((const struct bm_instance *)netlist->instances->pdata[i])->module));
    for (guint i = 0; i < needed->len; i++) {
        const char *text = bm_embedded(
            bm_format(netlist->ctx, "backends/verilog/rtl/bm_%s.v", (char *)needed->pdata[i]));
        g_auto(GStrv) pieces = g_strsplit(text, " bm_", 0);
        for (char **piece = pieces + 1; *piece; piece++)
            need_module(needed, g_strndup(*piece, strspn(*piece, G_CSET_a_2_z "_")));
        g_autofree char *renamed =
            g_strjoinv(bm_format(netlist->ctx, " %s_", netlist->name), pieces);
        g_string_append_printf(out, "\n%s", renamed);
    }
}

const char *bm_port_declarations(const struct bm_netlist *netlist)
{
    struct bm_ctx *ctx = netlist->ctx;
    GString *text = bm_string(ctx);
    g_string_append(text,
                    "    input  wire clk,\n    input  wire rst,  // synchronous, active high\n");
    for (int i = 0; i < bm_port_count(netlist); i++) {
        const struct bm_port *port = bm_port_at(netlist, i);
        bool is_input = i < netlist->n_inputs;
        bm_append_template(text, "backends/verilog/templates/port.v.in", "PORT", port->prefix,
                           "TENSOR", bm_comment_text(ctx, port->name), "MSB",
                           bm_format(ctx, "%d", bm_port_width(port) - 1), "FORWARD",
                           is_input ? "input " : "output", "BACK", is_input ? "output" : "input ",
                           NULL);
    }
    g_string_append(text, "\n    output wire overflow  // a value has saturated since reset\n");
    return text->str;
}

void bm_print_verilog(struct bm_files *files, const struct bm_netlist *netlist)
{
    struct bm_ctx *ctx = netlist->ctx;
    GString *body = bm_string(ctx);
    int overflows = 0;
    for (guint i = 0; i < netlist->instances->len; i++)
        print_instance(body, netlist, netlist->instances->pdata[i], &overflows);

    GString *out = bm_files_add_guarded(files, bm_format(ctx, "%s.v", netlist->name));
    bm_append_template(out, "backends/verilog/templates/top.v.in", "NAME", netlist->name, "TOP",
                       bm_top_module(netlist), "PORTS", bm_port_declarations(netlist), "OVERFLOWS",
                       bm_format(ctx, "%d", overflows), "BODY", body->str, NULL);
    print_modules(out, netlist);
    g_string_append(out, "\n/* verilator lint_on DECLFILENAME */\n");
}
