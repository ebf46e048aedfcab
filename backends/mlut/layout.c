/* The grid of sites. */
#include "backends/mlut/layout.h"

#include <string.h>

int bm_site_at(const struct bm_layout *layout, int x, int y)
{
    if (x < -1 || x >= layout->width || y < 0 || y >= layout->height)
        return -1;
    return x < 0 ? layout->n_tiles + y : x * layout->height + y;
}

struct bm_layout *bm_layout_new(struct bm_ctx *ctx, const struct bm_circuit *circuit, int width,
                                int height)
{
    struct bm_layout *layout = BM_NEW(ctx, struct bm_layout, 1);
    *layout =
        (struct bm_layout){circuit, width, height, width * height, .n_sites = (width + 1) * height};
    layout->sites = BM_NEW(ctx, struct bm_site, (size_t)layout->n_sites);
    layout->half = BM_NEW(ctx, int, (size_t)circuit->n_cells);
    for (int i = 0; i < circuit->n_cells; i++)
        layout->half[i] = -1;
    for (int x = -1; x < width; x++) {
        for (int y = 0; y < height; y++) {
            struct bm_site *site = &layout->sites[bm_site_at(layout, x, y)];
            *site = (struct bm_site){x, .level = 2 * y + (x & 1)};
            for (int side = 0; side < BM_SIDES; side++) {
                int next_x = x;
                int next_y = y;
                bm_step(&next_x, &next_y, side);
                site->next[side] = bm_site_at(layout, next_x, next_y);
            }
        }
    }
    return layout;
}

bool bm_same_ram_address(const struct bm_cell *a, const struct bm_cell *b)
{
    return a->n_in == b->n_in && memcmp(a->in + BM_RAM_ADDRESS, b->in + BM_RAM_ADDRESS,
                                        (size_t)(a->n_in - BM_RAM_ADDRESS) * sizeof *a->in) == 0;
}
