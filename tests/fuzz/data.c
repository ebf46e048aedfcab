/* The data readers. An input is a folder: each file is the separator, a letter that chooses its
 * name, and its contents. */
#include "base/files.h"
#include "data/dataset.h"
#include "tests/fuzz/fuzz.h"

static const char separator[] = "\n--file ";

static const char *const names[] = {
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "x.npy",
    "y.npy",
    "samples.npz",
    "test_batch.bin",
    "class/picture.png",
    "page.png",
    "page_target.png",
};

static size_t next_separator(const uint8_t *data, size_t from, size_t size)
{
    for (size_t at = from; at + strlen(separator) < size; at++)
        if (memcmp(data + at, separator, strlen(separator)) == 0)
            return at;
    return size;
}

static void use(struct bm_ctx *ctx, const struct bm_samples *samples, const struct bm_type *port)
{
    struct bm_samples targets;
    void *sample = bm_alloc(ctx, bm_type_bytes(port), 1);
    if (!samples->count)
        return;
    bm_sample_fill(samples, samples->count - 1, sample);
    if (samples->labels && bm_sample_label(samples, samples->count - 1) < 0)
        g_error("a label is negative");
    if (bm_sample_targets(ctx, samples, port, &targets))
        bm_sample_fill(&targets, targets.count - 1, sample);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct bm_type ports[] = {BM_TYPE(BM_F32, 1, 1, 4, 4), BM_TYPE(BM_U8, 1, 4, 4, 3),
                                    BM_TYPE(BM_F32, 1, 16), BM_TYPE(BM_I8, 1, 3, 32, 32)};
    struct bm_ctx *ctx = bm_ctx_new();
    const char *folder = bm_temp_folder(ctx);
    for (size_t at = next_separator(data, 0, size), end; at < size; at = end) {
        size_t start = at + strlen(separator) + 1;
        end = next_separator(data, start, size);
        fuzz_write(ctx, folder, names[(uint8_t)(data[start - 1] - 'a') % G_N_ELEMENTS(names)],
                   data + start, end - start);
    }
    struct bm_dataset set;
    const struct bm_type *port = &ports[size ? data[0] % G_N_ELEMENTS(ports) : 0];
    if (bm_read_dataset(ctx, folder, BM_BOTH_SPLITS, port, &BM_DEFAULT_PREPROCESS, &set)) {
        use(ctx, &set.train, port);
        use(ctx, &set.test, port);
    } else if (!ctx->errors) {
        g_error("a refusal has no message");
    }
    bm_ctx_free(ctx);
    return 0;
}
