/* bmcc train: trains the float network, then applies any rewrite, and saves the result. A new
 * network is split and made binary first, and trained in that form. */
#include <stdio.h>

#include "base/files.h"
#include "base/text.h"
#include "driver/commands.h"
#include "driver/model.h"
#include "passes/pipeline.h"
#include "rewrite/mlutnet_plan.h"
#include "train/measures.h"
#include "train/ranks.h"
#include "train/validation.h"

static bool print_test_score(const struct bm_options *o, const struct bm_model *model)
{
    struct bm_samples apart =
        bm_test_apart_from(model->graph, &model->data.test, model->val, o->seed);
    const struct bm_samples *test = &apart;
    if (apart.count < model->data.test.count)
        bm_say("note: scoring %s test samples, as --val has the others",
               bm_thousands(o->ctx, apart.count));
    if (!test->count || (!test->labels && !test->targets.data))
        return true;
    struct bm_graph *g = bm_graph_clone(o->ctx, model->graph);
    const char *score = bm_simplify(g) ? bm_score_text(o->ctx, g, test, o->train.loss) : NULL;
    if (score)
        printf("test %s\n", score);
    return score != NULL;
}

static bool train(const struct bm_options *o, struct bm_model *model,
                  const struct bm_train_options *options)
{
    const struct bm_graph *g = model->graph;
    if (g_tree_lookup(g->metadata, BM_META_UNTRAINED) && bm_wants_mlutnet(g, &o->rewrite) &&
        !bm_wants_bm(g, &o->rewrite) && !o->rewrite.no_tune)
        return bm_rewrite_model(o, model, options);
    if (!(model->graph = bm_train(model->graph, options)))
        return false;
    /* A float model keeps its batch norm and dropout, so that it can be trained further. */
    return !(bm_wants_rewrite(o, model->graph) || o->integer) || bm_transform_model(o, model);
}

bool bm_command_train(const struct bm_options *o)
{
    struct bm_model model;
    if (!bm_open_model(o, &model) || (bm_rank() == 0 && !bm_may_write_file(o->ctx, o->output)) ||
        !bm_tidy(model.graph))
        return false;
    struct bm_train_options options = o->train;
    options.data = &model.data;
    options.val = model.val;
    *o->has_trained = true;
    if (!train(o, &model, &options))
        return false;
    return bm_save_onnx(o, model.graph, o->output) &&
           (model.rewritten || print_test_score(o, &model));
}
