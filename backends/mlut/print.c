/* The top module is the same for every design of a size, but for the pins and the RAM settings. */
#include "backends/mlut/print.h"

#include <string.h>

#include "backends/mlut/synthesise.h"
#include "backends/verilog/print.h"
#include "base/text.h"

static const char *const side_names[BM_SIDES] = {"ul", "ll", "ur", "lr"};

static void print_tile_name(GString *out, const struct bm_array *array, int tile)
{
    g_string_append_printf(out, "t%d_%d", tile / array->height, tile % array->height);
}

static void print_wire(GString *out, const struct bm_array *array, int tile, int side)
{
    print_tile_name(out, array, tile);
    g_string_append_printf(out, "_%s", side_names[side]);
}

static void print_port_bit(GString *out, const struct bm_pin *pin)
{
    g_string_append(out, bm_array_port_names[pin->port]);
    if (pin->port == BM_S_DATA || pin->port == BM_M_DATA)
        g_string_append_printf(out, "[%d]", pin->bit);
}

static const struct bm_pin *input_pin(const struct bm_array *array, int tile, int wire)
{
    for (const struct bm_pin *pin = array->pins; pin < array->pins + array->n_pins; pin++)
        if (pin->port < BM_S_READY && pin->y == tile && pin->wire == wire)
            return pin;
    return NULL;
}

static void print_edge_inputs(GString *out, const struct bm_array *array, int tile, int side)
{
    const struct bm_pin *pins[BM_SIDE_WIRES];
    bool has_pins = false;
    for (int i = 0; i < BM_SIDE_WIRES; i++)
        has_pins |= (pins[i] = input_pin(array, tile, side * BM_SIDE_WIRES + i)) != NULL;
    g_string_append(out, has_pins ? "{" : "4'd0");
    for (int i = BM_SIDE_WIRES - 1; has_pins && i >= 0; i--) {
        if (pins[i])
            print_port_bit(out, pins[i]);
        else
            g_string_append(out, "1'b0");
        g_string_append(out, i ? ", " : "}");
    }
}

static void print_tables(GString *out, const struct bm_mlut_tile *tile)
{
    struct bm_rows rows = {.text = out};
    for (int table = 0; table < 4; table++) {
        for (int row = 0; row < BM_TABLE_ROWS; row++) {
            bm_put_field(&rows, (table % 2 ? tile->sync : tile->async)[table / 2][row],
                         BM_TILE_WIRES);
            bm_end_row(&rows);
        }
    }
}

static void print_instance(GString *out, const char *name, const char *file,
                           const struct bm_array *array, int index)
{
    const struct bm_mlut_tile *tile = &array->tiles[index];
    g_string_append_printf(out, "\n    %s_mlut #(.FILE(\"%s\")", name, file);
    if (tile->ram_columns)
        g_string_append_printf(
            out, ",\n        .RAM_COLUMNS(16'h%04x), .RAM_HALF(1'b%d), .RAM_ADDRESS_MASK(8'h%02x)",
            tile->ram_columns, tile->ram_half, tile->ram_address_mask);
    g_string_append(out, ") ");
    print_tile_name(out, array, index);
    g_string_append(out, " (\n        .clk(clk), .rst(rst)");
    for (int side = 0; side < BM_SIDES; side++) {
        int next = bm_neighbour(array, index, side);
        g_string_append_printf(out, ",\n        .%s_in(", side_names[side]);
        if (next >= 0)
            print_wire(out, array, next, bm_facing_side(side));
        else
            print_edge_inputs(out, array, index, side);
        g_string_append_printf(out, "), .%s_out(", side_names[side]);
        print_wire(out, array, index, side);
        g_string_append_c(out, ')');
    }
    g_string_append(out, "\n    );\n");
}

static void print_wires(GString *out, const struct bm_array *array)
{
    for (int tile = 0; tile < array->width * array->height; tile++) {
        g_string_append(out, "    wire [3:0] ");
        for (int side = 0; side < BM_SIDES; side++) {
            print_wire(out, array, tile, side);
            g_string_append(out, side < BM_SIDES - 1 ? ", " : ";\n");
        }
    }
    g_string_append_c(out, '\n');
    for (const struct bm_pin *pin = array->pins; pin < array->pins + array->n_pins; pin++) {
        if (pin->port < BM_S_READY)
            continue;
        g_string_append(out, "    assign ");
        print_port_bit(out, pin);
        g_string_append(out, " = ");
        print_wire(out, array, pin->y, pin->wire / BM_SIDE_WIRES);
        g_string_append_printf(out, "[%d];\n", pin->wire % BM_SIDE_WIRES);
    }
}

GString *bm_print_array(struct bm_files *files, const struct bm_netlist *netlist,
                        const struct bm_array *array)
{
    static const struct bm_mlut_tile blank;
    struct bm_ctx *ctx = netlist->ctx;
    const char *name = netlist->name;
    const char *blank_file = bm_format(ctx, "%s_tiles/blank.mem", name);
    print_tables(bm_files_add(files, blank_file), &blank);
    GString *body = bm_string(ctx);
    print_wires(body, array);
    for (int i = 0; i < array->width * array->height; i++) {
        const char *file = blank_file;
        if (memcmp(&array->tiles[i], &blank, sizeof blank) != 0) {
            file = bm_format(ctx, "%s_tiles/%d_%d.mem", name, i / array->height, i % array->height);
            print_tables(bm_files_add(files, file), &array->tiles[i]);
        }
        print_instance(body, name, file, array, i);
    }
    GString *tile = g_string_append(bm_string(ctx), bm_embedded("backends/mlut/rtl/bm_mlut.v"));
    g_string_replace(tile, " bm_mlut", bm_format(ctx, " %s_mlut", name), 1);
    GString *out = bm_files_add_guarded(files, bm_format(ctx, "%s.v", name));
    bm_append_template(out, "backends/mlut/templates/array.v.in", "NAME", name, "TOP",
                       bm_top_module(netlist), "WIDTH", bm_format(ctx, "%d", array->width),
                       "HEIGHT", bm_format(ctx, "%d", array->height), "PORTS",
                       bm_port_declarations(netlist), "BODY", body->str, "TILE", tile->str, NULL);
    return out;
}

void bm_print_wrapper(GString *out, const struct bm_netlist *netlist, const struct bm_array *array)
{
    bm_append_template(out, "backends/mlut/templates/wrapper.v.in", "NAME", netlist->name, "TOP",
                       bm_top_module(netlist), "PORTS", bm_port_declarations(netlist), "IN_MSB",
                       bm_format(netlist->ctx, "%d", array->in_bits - 1), NULL);
}
