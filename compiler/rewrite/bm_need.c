/* Each layer in turn is converted alone, untuned, and its harm is the squared change in the logits.
 *
 * Harm falls about as 1 / branches, and the layers' harms add. For a given number of branches in
 * all, their sum is then least when the last branch of every layer gains as much for its cost. */
#include "rewrite/bm_need.h"

#include "base/random.h"
#include "exec/interpret.h"
#include "passes/pipeline.h"
#include "rewrite/bm_student.h"

enum { SHARDS = 4 }; /* of samples */

/* The student's logits, in `ctx`, for each shard. NULL after an error. */
static const float *respond(struct bm_ctx *ctx, const struct bm_student *student, void **inputs)
{
    const struct bm_graph *source = student->weights.source;
    struct bm_network net = bm_network_new(ctx, source, false);
    struct bm_node *logits =
        bm_student_build(student, &net, 0, 0).made[bm_head_of(source).logits->id];
    if (!logits)
        return NULL;
    bm_add_output(net.graph, "logits", logits);
    bm_sweep(net.graph);
    const struct bm_graph *fitted = bm_for_cpu(ctx, net.graph, bm_host_isa());
    return fitted ? bm_interpret(ctx, fitted, bm_host_isa(), SHARDS, inputs).outputs[0] : NULL;
}

/* False after an error. */
static bool measure(struct bm_student *student, struct bm_candidate *c, void **inputs,
                    const float *original)
{
    struct bm_ctx *scratch = bm_ctx_new();
    struct bm_layer layer = {.source = c->node, .form = c->form};
    bm_layer_start(scratch, &layer, c->node->in[1]->data, c->node->in[2]->data, &c->seen,
                   c->covariance, c->form.length, false);
    student->layer_at[c->node->id] = &layer;
    const float *logits = respond(scratch, student, inputs);
    student->layer_at[c->node->id] = NULL;

    int64_t count = SHARDS * bm_type_count(&bm_head_of(student->weights.source).logits->type);
    double harm = 0, cost = (double)bm_type_count(&c->node->type) * c->form.parts;
    for (int64_t i = 0; logits && i < count; i++)
        harm += ((double)logits[i] - original[i]) * ((double)logits[i] - original[i]);
    c->need = isfinite(harm) ? sqrt(harm * c->form.branches / cost) : 0;
    bm_ctx_close(scratch, student->ctx);
    return logits != NULL;
}

bool bm_measure_needs(struct bm_rewrite_plan *plan, const struct bm_calibration *calibration)
{
    const struct bm_graph *source = plan->source;
    if (!bm_logits(source))
        return false;
    struct bm_ctx *scratch = bm_ctx_new();
    struct bm_student student = bm_student_new(scratch, source, 0);
    struct bm_random random = {calibration->seed};
    void **inputs = bm_new_inputs(scratch, source, SHARDS);
    for (int i = 0; i < source->n_inputs; i++) {
        struct bm_type all = source->inputs[i]->type;
        all.dim[0] *= SHARDS;
        bm_draw_input(calibration, &all, inputs[i], &random);
    }
    const float *original = respond(scratch, &student, inputs);
    bool ok = original != NULL;
    for (struct bm_candidate *c = plan->layers; ok && c < plan->layers + plan->n_layers; c++)
        ok = !c->chosen || measure(&student, c, inputs, original);
    bm_ctx_close(scratch, source->ctx);
    return ok;
}
