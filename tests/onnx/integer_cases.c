/* Cases as integer models. The reference is the unfused model on the portable kernels: it must be
 * near the expected outputs without overflow, and every other engine must give its very bits. */
#include "backends/verilog/verilog.h"
#include "exec/interpret.h"
#include "rewrite/quantise.h"
#include "tests/onnx/conform.h"

bool quantise_case(struct test_case *c)
{
    float reach = (float)c->settings->reach;
    struct bm_calibration calibration = {.has_input_range = reach > 0,
                                         .input_min = -reach,
                                         .input_max = reach,
                                         .seed = 1,
                                         .bits = c->settings->bits};
    c->g = bm_quantise(c->g, &calibration);
    return c->g != NULL;
}

bool adopt_integer_results(struct test_case *c)
{
    struct bm_runs runs =
        bm_interpret(c->ctx, c->g, &bm_isas[BM_ISA_PORTABLE], 1, (void **)input_pointers(c));
    if (!c->settings->bits && runs.overflow[0])
        return bm_error(c->ctx, NULL, "the integer model overflows");
    if (!c->settings->bits && !check_outputs(c, "the integer model", runs.outputs))
        return false;
    for (guint i = 0; i < c->expected->len; i++)
        ((struct bm_tensor *)c->expected->pdata[i])->data = runs.outputs[i];
    c->is_exact = true;
    return !c->settings->round_trip || go_round(c);
}

bool write_design(const struct test_case *c)
{
    struct bm_files *files = bm_files_new(c->ctx);
    struct bm_verilog_options options = {.name = "net", .seed = g_str_hash(c->name)};
    return bm_emit_verilog(files, c->g, &options) &&
           bm_files_write(files, bm_join_path(c->ctx, c->settings->verilog, c->name));
}
