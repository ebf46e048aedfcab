/* A tile is drawn as a diamond, so that it shares an edge with each of its four neighbours and with
 * no other tile. Each colour is one path. */
#include "backends/mlut/floorplan.h"

#include "base/text.h"
#include "ir/op.h"

enum { PANEL = 560, MARGIN = 24, LINE = 20, LEGEND_COLUMN = 186, LEGEND_COLUMNS = 3 };

struct key {
    const char *label, *colour;
};

struct panel {
    const char *title;
    GArray *keys;
    int *key_of; /* each tile */
};

static const struct key uses[BM_USES] = {
    [BM_UNUSED] = {"unused", "#f4f4f4"},
    [BM_WIRE] = {"wire only", "#cfd3d8"},
    [BM_LOGIC] = {"logic", "#2f6fb7"},
    [BM_MEMORY] = {"memory", "#e8912d"},
};

static struct panel new_panel(struct bm_ctx *ctx, const char *title, const struct bm_mapping *map,
                              int n_uses)
{
    struct panel panel = {
        title,
        bm_own(ctx, g_array_new(FALSE, FALSE, sizeof(struct key)), (GDestroyNotify)g_array_unref),
        BM_NEW(ctx, int, (size_t)map->array->width *(size_t)map->array->height)};
    g_array_append_vals(panel.keys, uses, (guint)n_uses);
    for (int tile = 0; tile < map->array->width * map->array->height; tile++)
        panel.key_of[tile] = MIN((int)map->roles[tile].use, n_uses - 1);
    return panel;
}

/* A layer has a hue, and its sub-layers take turns at being dark and light. */
static const char *layer_colour(struct bm_ctx *ctx, int layer, int sub_layer)
{
    static const unsigned hues[] = {0x1f63b0, 0xd9660a, 0x23853a, 0xb8262c,
                                    0x7549ad, 0x0e8f9c, 0xb8398c, 0x8a7a0c};
    static const unsigned whiteness[] = {0, 50, 25};
    unsigned colour = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        unsigned level = hues[layer % (int)G_N_ELEMENTS(hues)] >> shift & 255;
        colour |= (level + (255 - level) * whiteness[sub_layer % 3] / 100) << shift;
    }
    return bm_format(ctx, "#%06x", colour);
}

static struct panel layer_panel(const struct bm_netlist *netlist, const struct bm_mapping *map)
{
    struct bm_ctx *ctx = netlist->ctx;
    struct panel panel = new_panel(ctx, "By layer", map, BM_LOGIC);
    g_array_append_val(panel.keys, ((struct key){"other stages", "#555b63"}));
    int *key_of_part = BM_NEW(ctx, int, netlist->instances->len);
    const struct bm_node *last = NULL;
    for (int i = 0, layer = -1, sub_layer = 0; i < (int)netlist->instances->len; i++) {
        const struct bm_node *node =
            ((const struct bm_instance *)netlist->instances->pdata[i])->node;
        bool is_layer = node && node->op->traits & BM_LAYER;
        if (is_layer && node != last) {
            bool is_more = last && node->loc.node && g_strcmp0(node->loc.node, last->loc.node) == 0;
            sub_layer = is_more ? sub_layer + 1 : 0;
            layer += !is_more;
            const char *name = bm_format(
                ctx, "%.16s", bm_identifier(ctx, node->loc.node ? node->loc.node : "layer"));
            struct key key = {is_more ? bm_format(ctx, "%s, part %d", name, sub_layer + 1) : name,
                              layer_colour(ctx, layer, sub_layer)};
            g_array_append_val(panel.keys, key);
            last = node;
        }
        key_of_part[i] = is_layer ? (int)panel.keys->len - 1 : BM_LOGIC;
    }
    for (int tile = 0; tile < map->array->width * map->array->height; tile++)
        if (map->roles[tile].part >= 0)
            panel.key_of[tile] = key_of_part[map->roles[tile].part];
    return panel;
}

static void draw_text(GString *out, int x, int y, const char *text)
{
    g_string_append_printf(out, "<text x=\"%d\" y=\"%d\">%s</text>\n", x, y, text);
}

/* `step` is half a diamond's width. */
static void draw_panel(GString *out, const struct panel *panel, const struct bm_array *array,
                       int left, int step)
{
    int top = 3 * LINE + MARGIN / 2;
    int bottom = top + (2 * array->height + 1) * step;
    draw_text(out, left, top - LINE / 2, panel->title);
    for (int k = 0; k < (int)panel->keys->len; k++) {
        const struct key *key = &g_array_index(panel->keys, struct key, k);
        int x = left + k % LEGEND_COLUMNS * LEGEND_COLUMN;
        int y = bottom + LINE + k / LEGEND_COLUMNS * LINE;
        draw_text(out, x + LINE, y + 12, key->label);
        g_string_append_printf(
            out, "<path fill=\"%s\" stroke=\"white\" stroke-width=\"0.5\" d=\"M%d %dh14v14h-14z",
            key->colour, x, y);
        for (int tile = 0; tile < array->width * array->height; tile++) {
            int column = tile / array->height;
            int level = 2 * (tile % array->height) + column % 2;
            if (panel->key_of[tile] == k)
                g_string_append_printf(out, "\nM%d %dl%d %d %d %d %d %dz",
                                       left + (column + 1) * step, top + level * step, step, step,
                                       -step, step, -step, -step);
        }
        g_string_append(out, "\"/>\n");
    }
}

void bm_draw_floorplan(GString *out, const struct bm_netlist *netlist,
                       const struct bm_mapping *mapping)
{
    struct bm_ctx *ctx = netlist->ctx;
    const struct bm_array *array = mapping->array;
    struct panel layers = layer_panel(netlist, mapping);
    struct panel by_use = new_panel(ctx, "By use", mapping, BM_USES);
    int step = MAX(PANEL / (MAX(array->width, 2 * array->height) + 1), 3);
    int pitch = MAX(PANEL, (array->width + 1) * step) + MARGIN;
    int width = 2 * pitch + MARGIN;
    int height = (2 * array->height + 1) * step +
                 (6 + (int)layers.keys->len / LEGEND_COLUMNS) * LINE + MARGIN;
    g_string_append_printf(out,
                           "<!-- " BM_GENERATED " -->\n"
                           "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
                           "viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" font-size=\"13\">\n"
                           "<rect width=\"%d\" height=\"%d\" fill=\"white\"/>\n",
                           width, height, width, height, width, height);
    draw_text(out, MARGIN, MARGIN + 4,
              bm_format(ctx, "%s: %d x %d MLUT tiles, with the ports on the left edge",
                        netlist->name, array->width, array->height));
    draw_panel(out, &layers, array, MARGIN, step);
    draw_panel(out, &by_use, array, MARGIN + pitch, step);
    g_string_append(out, "</svg>\n");
}
