/* Choosing the loss, and checking that the samples' labels or targets suit it. */
#include "train/lessons.h"

#include <zlib.h>

#include "ops/move/move.h"
#include "train/predict.h"
#include "train/validation.h"

enum {
    MOST_TAUGHT = 1 << 25, /* logits to remember; with more, the teacher runs at each step */
    FEW_SAMPLES = 256,     /* enough to tell how large its logits are */
};

static const double USUAL_LOGIT = 6; /* a standard deviation, over a sample's classes */

static bool check_labels(struct bm_ctx *ctx, const struct bm_graph *g,
                         const struct bm_lessons *lessons)
{
    int classes = MAX(lessons->width, 2);
    for (int i = 0; lessons->labelled && i < lessons->samples->count; i++)
        if (bm_sample_label(lessons->samples, i) >= classes)
            return bm_error(ctx, BM_IN_FILE(g->file),
                            "the data has a label %d, but the model has only %d classes",
                            bm_sample_label(lessons->samples, i), classes);
    return true;
}

static bool check_loss(struct bm_ctx *ctx, const struct bm_graph *g,
                       const struct bm_lessons *lessons, bool classifies)
{
    const char *needs = NULL;
    if (lessons->loss == BM_CROSS_ENTROPY &&
        (!classifies || lessons->width < 2 || lessons->head.link == BM_SIGMOID_LINK))
        needs = "a row of class scores, with or without a softmax";
    if (lessons->loss == BM_BINARY_CROSS_ENTROPY && lessons->head.link == BM_SOFTMAX_LINK)
        needs = "logits or a sigmoid, and no softmax";
    return !needs || bm_error(ctx, BM_IN_FILE(g->file), "--loss %s needs a model that ends in %s",
                              bm_loss_names[lessons->loss - 1], needs);
}

static bool start(struct bm_ctx *ctx, const struct bm_graph *g, const struct bm_samples *samples,
                  enum bm_loss_id loss, struct bm_lessons *lessons)
{
    if (!bm_logits(g))
        return false;
    struct bm_head head = bm_head_of(g);
    int width = (int)bm_type_span(&head.output, 1, head.output.rank);
    bool classifies = bm_classifies(g, samples, loss);
    if (loss == BM_USUAL_LOSS && (head.link == BM_SIGMOID_LINK || (classifies && width == 1)))
        loss = BM_BINARY_CROSS_ENTROPY;
    if (loss == BM_USUAL_LOSS)
        loss = classifies ? BM_CROSS_ENTROPY : BM_SQUARED_ERROR;
    *lessons = (struct bm_lessons){
        samples, loss, head, width, .labelled = classifies && samples->labels, .logit_scale = 1};
    return check_loss(ctx, g, lessons, classifies) && check_labels(ctx, g, lessons);
}

/* Outside 0 to 1, a cross-entropy falls without end. */
static bool check_probabilities(struct bm_ctx *ctx, const struct bm_lessons *lessons)
{
    g_autofree float *target = g_new(float, (size_t)lessons->width);
    for (int i = 0; i < lessons->targets->count; i++) {
        bm_sample_fill(lessons->targets, i, target);
        for (int k = 0; k < lessons->width; k++) {
            if (target[k] >= 0 && target[k] <= 1)
                continue;
            bm_error(ctx, BM_IN_FILE(lessons->samples->path),
                     "%s needs targets from 0 to 1, and one is %g",
                     bm_loss_names[lessons->loss - 1], target[k]);
            return bm_note(ctx, "scale the targets, or change the model's end or --loss");
        }
    }
    return true;
}

bool bm_lessons_from_data(struct bm_ctx *ctx, const struct bm_graph *g,
                          const struct bm_samples *samples, const struct bm_train_options *options,
                          struct bm_lessons *lessons)
{
    if (!start(ctx, g, samples, options->loss, lessons))
        return false;
    if (lessons->labelled)
        return true;
    struct bm_samples *targets = BM_NEW(ctx, struct bm_samples, 1);
    struct bm_type output = lessons->head.output;
    output.dtype = BM_F32;
    lessons->targets = targets;
    return bm_sample_targets(ctx, samples, &output, targets) &&
           (lessons->loss == BM_SQUARED_ERROR || check_probabilities(ctx, lessons));
}

/* g, with its logits as its only output. */
static struct bm_graph *cut_at_logits(struct bm_ctx *ctx, const struct bm_graph *g)
{
    struct bm_graph *cut = bm_graph_clone(ctx, g);
    struct bm_head head = bm_head_of(cut);
    cut->n_outputs = 0;
    bm_add_output(cut, "logits",
                  head.perm.n ? bm_transpose(cut, head.logits, head.perm) : head.logits);
    bm_sweep(cut);
    return cut;
}

/* Some models' logits run to thousands, where no temperature softens them and a softmax says only
 * which class won. Returns the factor that brings those down to the usual size. */
static float temper(const struct bm_predictions *logits)
{
    double variance = 0;
    const float *end = logits->values + (ptrdiff_t)logits->count * logits->width;
    for (const float *row = logits->values; row < end; row += logits->width) {
        double mean = 0;
        for (int k = 0; k < logits->width; k++)
            mean += (double)row[k] / logits->width;
        for (int k = 0; k < logits->width; k++)
            variance += (row[k] - mean) * (row[k] - mean) / (double)(end - logits->values);
    }
    return (float)(USUAL_LOGIT / fmax(sqrt(variance), USUAL_LOGIT));
}

bool bm_lessons_from_teacher(struct bm_ctx *ctx, const struct bm_graph *teacher,
                             const struct bm_samples *samples,
                             const struct bm_train_options *options, bool wanted,
                             struct bm_lessons *lessons)
{
    if (!start(ctx, teacher, samples, options->loss, lessons))
        return false;
    lessons->teacher = cut_at_logits(ctx, teacher);
    bool remember = wanted && !bm_augments(&options->augmentation) &&
                    (int64_t)samples->count * lessons->width <= MOST_TAUGHT;
    struct bm_samples asked = bm_samples_slice(samples, 0, remember ? samples->count : FEW_SAMPLES);
    struct bm_predictions taught;
    if (!bm_predict(ctx, lessons->teacher, &asked, false, &taught))
        return false;
    lessons->taught = remember ? taught.values : NULL;
    lessons->logit_scale = lessons->loss == BM_CROSS_ENTROPY ? temper(&taught) : 1;
    return true;
}

void bm_lessons_fill_target(const struct bm_lessons *lessons, int i, float *target)
{
    if (lessons->targets) {
        bm_sample_fill(lessons->targets, i, target);
    } else if (lessons->labelled) {
        int label = bm_sample_label(lessons->samples, i);
        for (int k = 0; k < lessons->width; k++)
            target[k] = (float)(label == (lessons->width == 1 ? 1 : k));
    }
}

static void depend_on_samples(struct bm_checkpoint *c, const struct bm_samples *samples)
{
    const struct bm_feed *feed = &samples->feed;
    uint32_t facts[] = {bm_samples_checksum(samples), 0, (uint32_t)feed->height,
                        (uint32_t)feed->width, feed->channels_first};
    for (int i = 0; samples->labels && i < samples->count; i++)
        facts[1] = (uint32_t)crc32_z(facts[1], (const Bytef *)&samples->labels[samples->pick[i]],
                                     sizeof *samples->labels);
    bm_checkpoint_depend(c, facts, sizeof facts);
    bm_checkpoint_depend(c, &feed->preprocess, sizeof feed->preprocess);
}

void bm_checkpoint_depend_on_lessons(struct bm_checkpoint *c, const struct bm_lessons *lessons)
{
    depend_on_samples(c, lessons->samples);
    if (lessons->targets)
        depend_on_samples(c, lessons->targets);
    if (lessons->teacher)
        bm_checkpoint_depend_on_graph(c, lessons->teacher);
    if (lessons->taught)
        bm_checkpoint_depend(c, lessons->taught,
                             (size_t)lessons->samples->count * (size_t)lessons->width *
                                 sizeof(float));
}
