/* The parts of `bmcc report`. Some fill in one JSON object, which docs/report.md describes, and the
 * others show it. */
#ifndef BM_DRIVER_REPORT_REPORT_H
#define BM_DRIVER_REPORT_REPORT_H

#include <jansson.h>

#include "driver/model.h"

struct bm_report {
    const struct bm_options *options;
    const struct bm_model *model;
    json_t *json;
    struct bm_graph *original; /* simplified, if this command has rewritten it; or NULL */
    GString *floorplan;        /* SVG; or NULL */
};

/* Makes the rows of "layers", which the others add to. */
void bm_report_operations(struct bm_report *r);

void bm_report_scores(struct bm_report *r);

/* Each returns false after an error. */
bool bm_report_memory(struct bm_report *r);
bool bm_report_hardware(struct bm_report *r);

void bm_print_report(const struct bm_report *r);
bool bm_write_page(const struct bm_report *r);

#endif
