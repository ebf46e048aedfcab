/* Yosys flattens the design into small tables, registers with enables, and whole memories. Tables
 * that land in one half of a tile become one table there, so small ones lose nothing, and they
 * leave the choice of what to join to the packer, which counts wires. Yosys's bit numbers become
 * nets. */
#include "backends/mlut/synthesise.h"

#include "backends/mlut/memory.h"
#include "backends/mlut/simplify.h"
#include "backends/resources/yosys.h"
#include "base/text.h"

const char *const bm_array_port_names[BM_ARRAY_PORTS] = {
    "s_axis_tdata", "s_axis_tvalid", "s_axis_tlast", "m_axis_tready", "s_axis_tready",
    "m_axis_tdata", "m_axis_tvalid", "m_axis_tlast", "overflow"};

struct reader {
    struct bm_ctx *ctx;
    const struct bm_flat_design *flat;
    struct bm_circuit *c;
    GHashTable *registers; /* data and enable to the register's net */
};

static const json_t *member(const json_t *object, const char *group, const char *name)
{
    return json_object_get(json_object_get(object, group), name);
}

static int net_at(const json_t *cell, const char *port)
{
    return bm_net_of(json_array_get(member(cell, "connections", port), 0));
}

static int *nets_at(struct reader *r, const json_t *cell, const char *port)
{
    const json_t *bits = member(cell, "connections", port);
    int *nets = BM_NEW(r->ctx, int, json_array_size(bits) + 1);
    for (size_t i = 0; i < json_array_size(bits); i++)
        nets[i] = bm_net_of(json_array_get(bits, i));
    return nets;
}

/* Binary digits, the highest first. */
static const char *parameter(const json_t *cell, const char *name)
{
    const char *text = json_string_value(member(cell, "parameters", name));
    return text ? text : "";
}

static int number(const json_t *cell, const char *name)
{
    return (int)g_ascii_strtoll(parameter(cell, name), NULL, 2);
}

static void add_nets(struct reader *r)
{
    r->c->part = BM_NO_PART;
    for (int net = 0; net < r->flat->n_nets; net++) {
        if (r->c->n_cells <= net)
            bm_add_cell(r->c, bm_logic(0, 0, NULL));
        r->c->cells[net].part = r->flat->part_of_net[net];
    }
}

static void define(struct reader *r, int net, struct bm_cell cell)
{
    cell.part = r->c->cells[net].part;
    r->c->cells[net] = cell;
}

static void add_ports(struct reader *r, const json_t *ports)
{
    for (int port = 0; port < BM_ARRAY_PORTS; port++) {
        const json_t *bits = member(ports, bm_array_port_names[port], "bits");
        for (int bit = 0; bit < (int)json_array_size(bits); bit++) {
            int net = bm_net_of(json_array_get(bits, (size_t)bit));
            if (port < BM_S_READY)
                define(r, net, (struct bm_cell){BM_CELL_INPUT, .port = port, .bit = bit});
            else
                bm_add_cell(r->c,
                            (struct bm_cell){BM_CELL_OUTPUT, 1, {net}, .port = port, .bit = bit});
        }
    }
}

static int get_register(void *reader, int data, int enable)
{
    struct reader *r = reader;
    gint64 key = (gint64)data << 32 | enable;
    int net = GPOINTER_TO_INT(g_hash_table_lookup(r->registers, &key));
    if (!net) {
        net = bm_add_register(r->c, data, enable);
        g_hash_table_insert(r->registers, g_memdup2(&key, sizeof key), GINT_TO_POINTER(net));
    }
    return net;
}

static void add_register(struct reader *r, const json_t *cell, int enable)
{
    int net = net_at(cell, "Q");
    r->c->part = r->c->cells[net].part;
    define(r, net, bm_buffer(get_register(r, net_at(cell, "D"), enable)));
}

static void add_table(struct reader *r, const json_t *cell)
{
    uint64_t truth = g_ascii_strtoull(parameter(cell, "LUT"), NULL, 2);
    define(r, net_at(cell, "Y"), bm_logic(truth, number(cell, "WIDTH"), nets_at(r, cell, "A")));
}

static struct bm_memory_port *memory_ports(struct reader *r, const json_t *cell, const char *kind,
                                           const struct bm_memory *m, int enables)
{
    int count = number(cell, bm_format(r->ctx, "%s_PORTS", kind));
    const int *address = nets_at(r, cell, bm_format(r->ctx, "%s_ADDR", kind));
    const int *data = nets_at(r, cell, bm_format(r->ctx, "%s_DATA", kind));
    const int *enable = nets_at(r, cell, bm_format(r->ctx, "%s_EN", kind));
    struct bm_memory_port *ports = BM_NEW(r->ctx, struct bm_memory_port, (size_t)count + 1);
    for (int i = 0; i < count; i++)
        ports[i] = (struct bm_memory_port){address + i * m->address_bits, data + i * m->width,
                                           enable + i * enables};
    return ports;
}

static void add_memory(struct reader *r, const char *name, const json_t *cell)
{
    struct bm_memory m = {number(cell, "SIZE"), number(cell, "WIDTH"), number(cell, "ABITS"),
                          .n_writes = number(cell, "WR_PORTS"),
                          .is_ring = g_str_has_suffix(name, ".ring")};
    m.writes = memory_ports(r, cell, "WR", &m, m.width);
    const char *digits = parameter(cell, "INIT");
    size_t length = strlen(digits);
    g_autofree bool *contents = g_new0(bool, MAX(length, (size_t)m.rows * (size_t)m.width));
    for (size_t i = 0; i < length; i++)
        contents[i] = digits[length - 1 - i] == '1';
    m.contents = contents;
    r->c->part = bm_part_named(r->flat, name);
    const struct bm_memory_port *reads = memory_ports(r, cell, "RD", &m, 1);
    for (int i = 0; i < number(cell, "RD_PORTS"); i++)
        bm_add_memory(r->c, &m, &reads[i], get_register, r);
}

/* What struct bm_memory can describe. The script leaves no other kind from the modules in rtl/. */
static bool is_plain_memory(const json_t *cell)
{
    const json_t *resets = member(cell, "connections", "RD_SRST");
    for (size_t i = 0; i < json_array_size(resets); i++)
        if (bm_net_of(json_array_get(resets, i)) != BM_LOW)
            return false;
    return !strchr(parameter(cell, "RD_CLK_ENABLE"), '0') && number(cell, "OFFSET") == 0 &&
           !strchr(parameter(cell, "RD_TRANSPARENCY_MASK"), '1');
}

/* Memories come second, so that they find the design's registers. */
static bool add_cells(struct reader *r, json_t *cells)
{
    const char *name;
    json_t *cell;
    json_object_foreach(cells, name, cell)
    {
        const char *type = json_string_value(json_object_get(cell, "type"));
        if (g_strcmp0(type, "$lut") == 0)
            add_table(r, cell);
        else if (g_strcmp0(type, "$_DFFE_PP_") == 0)
            add_register(r, cell, net_at(cell, "E"));
        else if (g_strcmp0(type, "$_DFF_P_") == 0)
            add_register(r, cell, BM_HIGH);
        else if (!is_plain_memory(cell) || g_strcmp0(type, "$mem_v2") != 0)
            return bm_error(r->ctx, NULL, "Yosys left '%s', a %s that the fabric cannot hold", name,
                            type);
    }
    json_object_foreach(cells, name, cell)
    {
        if (member(cell, "parameters", "MEMID"))
            add_memory(r, name, cell);
    }
    return true;
}

/* Yosys's own tables have no names. Each takes the part of a cell that it feeds. */
static void spread_parts(struct bm_circuit *c)
{
    /* Tables follow what they read, and state does not, so it takes two sweeps. */
    for (int i = 2 * c->n_cells; i-- > 0;) {
        const struct bm_cell *cell = &c->cells[i % c->n_cells];
        for (int k = 0; k < cell->n_in; k++)
            if (c->cells[cell->in[k]].part == BM_NO_PART)
                c->cells[cell->in[k]].part = cell->part;
    }
    for (int i = 0; i < c->n_cells; i++)
        c->cells[i].part = MAX(c->cells[i].part, 0);
}

static struct bm_circuit *read_circuit(struct bm_ctx *ctx, const struct bm_flat_design *flat)
{
    g_autoptr(GHashTable) registers =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    struct reader r = {ctx, flat, bm_circuit_new(ctx), registers};
    const json_t *ports = json_object_get(flat->module, "ports");
    add_nets(&r);
    add_ports(&r, ports);
    if (!add_cells(&r, json_object_get(flat->module, "cells")))
        return NULL;
    struct bm_circuit *c =
        bm_simplify_circuit(r.c, bm_net_of(json_array_get(member(ports, "rst", "bits"), 0)));
    spread_parts(c);
    return c;
}

struct bm_circuit *bm_synthesise(const struct bm_netlist *netlist, struct bm_files *files)
{
    struct bm_flat_design flat;
    GString *script = bm_string(netlist->ctx);
    bm_append_template(script, "backends/mlut/templates/script.ys.in", "NAME", netlist->name, NULL);
    bm_append_template(bm_files_add(files, "ripple-carry.v"), "backends/mlut/templates/ripple.v",
                       NULL);
    return bm_run_yosys(netlist, files, script->str, &flat) ? read_circuit(netlist->ctx, &flat)
                                                            : NULL;
}
