/* Telling a weak model from one that is fed wrongly, by trying the usual preprocessing. */
#include "train/predict.h"
#include "train/validation.h"

enum { TRIAL_SAMPLES = 1000 };

/* Accuracies, in percent: under the first, other preprocessing is tried; under the second, or if
 * that gains the third, the user is told. */
static const double DOUBTFUL = 90, FAR_TOO_LOW = 50, CLEAR_GAIN = 5;

static const struct bm_preprocess usual_preprocessing[] = {
    {.scale = 1.0F / 255, .channels = 1, .std = {1}},
    {.scale = 1, .channels = 1, .std = {1}},
    {.scale = 1.0F / 255, .channels = 1, .mean = {0.5F}, .std = {0.5F}},
    {.scale = 1.0F / 255, .channels = 1, .mean = {0.1307F}, .std = {0.3081F}}, /* MNIST's */
    {1.0F / 255, 3, {0.485F, 0.456F, 0.406F}, {0.229F, 0.224F, 0.225F}},       /* ImageNet's */
};

bool bm_check_preprocessing(struct bm_graph *g, const struct bm_samples *samples, double percent)
{
    if (percent < FAR_TOO_LOW && !samples->pixels)
        bm_say("note: the original scores only %.1f%%, so the preprocessing is probably wrong; "
               "float samples are taken as they are, whatever --scale, --mean and --std say",
               percent);
    if (percent >= DOUBTFUL || !samples->pixels)
        return true;
    struct bm_samples trial = bm_samples_shuffled(g->ctx, samples, 0); /* they may be by class */
    trial = bm_samples_slice(&trial, 0, TRIAL_SAMPLES);
    GString *scores = bm_string(g->ctx);
    double best = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(usual_preprocessing); i++) {
        const struct bm_preprocess *usual = &usual_preprocessing[i];
        if (usual->channels != 1 && usual->channels != trial.feed.channels)
            continue;
        double score = 0;
        trial.feed.preprocess = *usual;
        if (!bm_accuracy(g->ctx, g, &trial, &score))
            return false;
        g_string_append_printf(scores, "\n  %5.1f%% with %s", score,
                               bm_preprocess_text(g->ctx, usual));
        best = MAX(best, score);
    }
    if (percent < FAR_TOO_LOW || best > percent + CLEAR_GAIN)
        bm_say("note: the original scores only %.1f%% with %s, so the preprocessing is probably "
               "wrong; the usual choices score:%s",
               percent, bm_preprocess_text(g->ctx, &samples->feed.preprocess), scores->str);
    return true;
}
