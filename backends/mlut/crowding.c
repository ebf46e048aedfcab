/* Pins are only a guess at the wires that a cluster needs: an adder tree's are long, and a
 * counter's are short. So clusters that stood where links were full, and fought over, get more room
 * next time. */
#include "backends/mlut/crowding.h"

#include <math.h>

enum { REACH = 3, HISTORY_A_WIRE = 12 };

/* The mean demand on the links into the tiles around a site, in wires. */
static float demand_near(const struct bm_wiring *w, const struct bm_site *centre)
{
    const struct bm_layout *layout = w->layout;
    float sum = 0;
    float links = 0;
    for (int x = MAX(centre->x - REACH, 0); x <= centre->x + REACH; x++) {
        for (int y = (centre->level - REACH) / 2; y <= (centre->level + REACH) / 2; y++) {
            int site = bm_site_at(layout, x, y);
            for (int side = 0; site >= 0 && side < BM_SIDES; side++) {
                const struct bm_wire_use *link = &w->links[site * BM_SIDES + side];
                int from = layout->sites[site].next[side];
                if (from >= 0 && from < layout->n_tiles) {
                    sum += (float)link->load + MIN((float)link->history / HISTORY_A_WIRE, 8);
                    links++;
                }
            }
        }
    }
    return (sum + 1) / (links + 1);
}

void bm_learn_crowding(struct bm_packing *packing, const struct bm_wiring *wiring)
{
    const struct bm_layout *layout = wiring->layout;
    g_autofree float *demands = g_new(float, packing->n_clusters);
    float mean = 0;
    for (int i = 0; i < packing->n_clusters; i++) {
        demands[i] =
            demand_near(wiring, &layout->sites[layout->half[packing->clusters[i].cell] / 2]);
        mean += demands[i] / (float)packing->n_clusters;
    }
    for (int i = 0; i < packing->n_clusters; i++) {
        float *room = &packing->clusters[i].room;
        *room = CLAMP(*room * powf(demands[i] / mean, 0.3F), 0.4F, 3);
    }
}
