/* The graph as SVG: a row for each computed node, in order, beside a diagram of tracks. A tensor
 * keeps its track from its node to its last user, so no line passes through another node, and the
 * picture needs no search for a layout. */
#include "driver/report/page.h"
#include "ops/cost.h"

enum { MOST_ROWS = 2000 };
enum { WIDTH = 380, ROW = 36, MARGIN = 10, TRACK = 16, ALL_TRACKS = 96 }; /* in pixels */

struct place {
    int row, track; /* rows count from 1, and 0 is for a node that is not drawn */
    int last_use;   /* a row */
};

struct picture {
    struct bm_ctx *ctx;
    const struct bm_graph *graph;
    struct place *places; /* by node id, then by output */
    int rows, tracks, left_out;
    int busy_until[MOST_ROWS];
};

static void give_row(struct picture *p, struct place *place, struct bm_node *const *in, int n_in)
{
    if (p->rows == MOST_ROWS) {
        p->left_out++;
        return;
    }
    place->last_use = place->row = ++p->rows;
    for (int i = 0; i < n_in; i++)
        p->places[in[i]->id].last_use = place->row;
}

static void give_track(struct picture *p, struct place *place, struct bm_node *const *in, int n_in)
{
    if (!place->row)
        return;
    /* It goes on along the first track that ends in it, if there is one. */
    int track = MOST_ROWS;
    for (int i = 0; i < n_in; i++)
        if (p->places[in[i]->id].row && p->places[in[i]->id].last_use == place->row)
            track = MIN(track, p->places[in[i]->id].track);
    if (track == MOST_ROWS)
        for (track = 0; p->busy_until[track] >= place->row;)
            track++;
    place->track = track;
    p->busy_until[track] = place->last_use;
    p->tracks = MAX(p->tracks, track + 1);
}

typedef void placer(struct picture *p, struct place *place, struct bm_node *const *in, int n_in);

static void visit(struct picture *p, placer *place)
{
    const struct bm_graph *g = p->graph;
    BM_FOR_NODES (n, g)
        if (!n->data)
            place(p, &p->places[n->id], n->in, n->n_in);
    for (int i = 0; i < g->n_outputs; i++)
        place(p, &p->places[g->n_ids + i], &g->outputs[i].node, 1);
}

static double x_of(const struct picture *p, int track)
{
    return MARGIN + track * MIN(TRACK, (double)ALL_TRACKS / p->tracks);
}

static int y_of(int row)
{
    return row * ROW - ROW / 2;
}

static void draw_lines(GString *out, const struct picture *p, const struct place *to,
                       struct bm_node *const *in, int n_in)
{
    for (int i = 0; to->row && i < n_in; i++) {
        const struct place *from = &p->places[in[i]->id];
        double x = x_of(p, from->track), across = x_of(p, to->track) - x;
        if (from->row)
            bm_markup(out, "<path d=\"M%.1f %dV%dc0 %d %.1f %d %.1f %d\"/>\n", x, y_of(from->row),
                      y_of(to->row - 1), ROW / 2, across, ROW / 2, across, ROW);
    }
}

struct label {
    const char *name, *kind, *class;
    const struct bm_type *type;
};

static void draw_node(GString *out, const struct picture *p, const struct place *place,
                      struct label label)
{
    if (!place->row)
        return;
    g_autofree char *name = g_utf8_make_valid(label.name ? label.name : "", -1);
    int y = y_of(place->row), bits = (int)label.type->word.bits;
    double x = x_of(p, p->tracks) + MARGIN / 2.0;
    bm_markup(out,
              "<g class=\"%s\"><title>%s</title><circle cx=\"%.1f\" cy=\"%d\" r=\"%d\"/>"
              "<text class=\"name\" x=\"%.1f\" y=\"%d\">%s</text>"
              "<text class=\"kind\" x=\"%.1f\" y=\"%d\" font-size=\"11\">%s</text>",
              label.class, name, x_of(p, place->track), y, strcmp(label.class, "step") ? 7 : 5, x,
              y - 2, bm_short_name(p->ctx, name), x, y + 11, label.kind);
    bm_markup(out,
              "<g text-anchor=\"end\" font-size=\"11\"><text x=\"%d\" y=\"%d\">%s</text>"
              "<text class=\"faint\" x=\"%d\" y=\"%d\">%s</text></g></g>\n",
              WIDTH, y - 2, bm_shape_text(p->ctx, label.type), WIDTH, y + 11,
              bits ? bm_format(p->ctx, "%d-bit", bits) : bm_dtype_name(label.type->dtype));
}

static struct label label_of(struct bm_ctx *ctx, const struct bm_node *n)
{
    if (n->op == &bm_op_input)
        return (struct label){n->loc.node, "input", "port", &n->type};
    if (!(n->op->traits & BM_LAYER))
        return (struct label){n->loc.node, n->op->name, "step", &n->type};
    const char *form = bm_layer_arithmetic(ctx, n);
    return (struct label){n->loc.node, bm_format(ctx, "%s %s", form, bm_layer_kind(n)),
                          bm_form_class(form), &n->type};
}

void bm_draw_graph(GString *out, const struct bm_graph *g)
{
    struct picture *p = BM_NEW(g->ctx, struct picture, 1);
    p->ctx = g->ctx;
    p->graph = g;
    p->places = BM_NEW(g->ctx, struct place, (size_t)g->n_ids + (size_t)g->n_outputs);
    visit(p, give_row);
    visit(p, give_track);
    const struct place *outputs = p->places + g->n_ids;
    bm_markup(out, "<svg viewBox=\"0 0 %d %d\" role=\"img\">\n", WIDTH, p->rows * ROW);
    BM_FOR_NODES (n, g)
        draw_lines(out, p, &p->places[n->id], n->in, n->n_in);
    for (int i = 0; i < g->n_outputs; i++)
        draw_lines(out, p, &outputs[i], &g->outputs[i].node, 1);
    BM_FOR_NODES (n, g)
        draw_node(out, p, &p->places[n->id], label_of(g->ctx, n));
    for (int i = 0; i < g->n_outputs; i++)
        draw_node(out, p, &outputs[i],
                  (struct label){g->outputs[i].name, "output", "port", &g->outputs[i].node->type});
    g_string_append(out, "</svg>\n");
    if (p->left_out)
        bm_markup(out, "<p class=\"note\">%d more nodes are not drawn.</p>\n", p->left_out);
}
