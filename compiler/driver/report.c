/* bmcc report: gathers all that it has to say as JSON, and shows that in one of three ways. */
#include "driver/report/report.h"

#include <stdio.h>

#include "base/files.h"
#include "driver/commands.h"
#include "passes/pipeline.h"

bool bm_command_report(const struct bm_options *o)
{
    struct bm_model model;
    if (!bm_open_model(o, &model) || (o->html && !bm_may_write_file(o->ctx, o->html)) ||
        !bm_transform_model(o, &model))
        return false;
    bool is_hardware = o->target == BM_TARGET_VERILOG;
    json_auto_t *json =
        json_pack("{s[] so* s{}}", "layers", "other", is_hardware ? json_object() : NULL, "total");
    struct bm_report report = {
        o, &model, json, .original = model.rewritten ? bm_graph_clone(o->ctx, model.given) : NULL};
    if (report.original && !bm_simplify(report.original))
        return false;
    bm_report_operations(&report);
    if (!bm_report_memory(&report) || (is_hardware && !bm_report_hardware(&report)))
        return false;
    bm_report_scores(&report);
    if (o->html && !bm_write_page(&report))
        return false;
    if (o->json) {
        json_dumpf(json, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
        putchar('\n');
    } else if (!o->html) {
        bm_print_report(&report);
    }
    return true;
}
