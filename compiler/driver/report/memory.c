/* The memory that the model takes as C. */
#include "backends/c/footprint.h"
#include "driver/report/fields.h"
#include "driver/report/report.h"

bool bm_report_memory(struct bm_report *r)
{
    const struct bm_options *o = r->options;
    struct bm_c_sizes sizes;
    if (!bm_emit_c(bm_files_new(o->ctx), r->model->graph, o->name, o->isa, &sizes))
        return false;
    bm_set_field(r->json, "constant_bytes", json_integer((json_int_t)sizes.constants));
    bm_set_field(r->json, "workspace_bytes", json_integer((json_int_t)sizes.workspace));
    if (o->isa->id == BM_ISA_PORTABLE) {
        struct bm_footprint footprint = bm_footprint_of(r->model->graph, &sizes);
        bm_set_field(r->json, "flash_bytes", json_integer((json_int_t)footprint.flash));
        bm_set_field(r->json, "ram_bytes", json_integer((json_int_t)footprint.ram));
    }
    return true;
}
