/* The memory that the model takes as C. */
#include "backends/c/emit.h"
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
    return true;
}
