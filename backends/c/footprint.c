/* A build for size keeps one copy of a runtime header's code, however many steps call it. That copy
 * is smaller if only one does, because the compiler then knows the parameters. So each header has
 * a cost for each case, and these are fitted to real builds. */
#include "backends/c/footprint.h"

struct code_bytes {
    const char *header;
    size_t alone;        /* with its one step */
    size_t shared, step; /* with several: once, and for each */
};

#include "backends/c/footprint_table.h"

static const struct code_bytes *code_of(const char *header)
{
    g_autofree char *name = g_path_get_basename(header);
    const struct code_bytes *row = code_table;
    while (row->header && strcmp(row->header, name) != 0)
        row++;
    return row;
}

struct bm_footprint bm_footprint_of(const struct bm_graph *g, const struct bm_c_sizes *sizes)
{
    struct bm_footprint total = {sizes->constants + sizes->arguments * ARGUMENT_BYTES,
                                 sizes->workspace};
    GHashTableIter each;
    g_hash_table_iter_init(&each, sizes->steps);
    for (void *header, *count; g_hash_table_iter_next(&each, &header, &count);) {
        const struct code_bytes *code = code_of(header);
        size_t steps = *(size_t *)count;
        total.flash += steps == 1 ? code->alone : code->shared + steps * code->step;
    }
    for (int i = 0; i < g->n_inputs; i++)
        total.ram += bm_type_bytes(&g->inputs[i]->type);
    for (int i = 0; i < g->n_outputs; i++)
        total.ram += bm_type_bytes(&g->outputs[i].node->type);
    return total;
}
