/* CIFAR's binary batches: records of a label and three 32x32 planes. CIFAR-100's records have a
 * coarse label first, which is passed over. */
#include "base/files.h"
#include "base/input.h"
#include "data/source.h"

enum { SIDE = 32, IMAGE_BYTES = 3 * SIDE * SIDE };

static bool read_split(struct bm_ctx *ctx, const struct bm_folder *folder, enum bm_splits split,
                       G_GNUC_UNUSED const struct bm_type *input, struct bm_stored *stored)
{
    GPtrArray *names = bm_matching(ctx, folder->files,
                                   split == BM_TRAIN_SPLIT ? "^(data_batch_[0-9]|train)\\.bin$"
                                                           : "^test(_batch)?\\.bin$");
    GString *images = bm_string(ctx);
    GString *labels = bm_string(ctx);
    for (guint i = 0; i < names->len; i++) {
        size_t label_bytes = strchr(names->pdata[i], '_') ? 1 : 2;
        size_t record = label_bytes + IMAGE_BYTES;
        size_t size;
        stored->path = bm_join_path(ctx, folder->path, names->pdata[i]);
        const char *bytes = bm_read_input(ctx, stored->path, &size);
        if (!bytes)
            return false;
        if (size % record)
            return bm_error(ctx, BM_IN_FILE(stored->path),
                            "its %zu bytes are no whole number of CIFAR's records of %zu", size,
                            record);
        for (size_t at = 0; at < size; at += record) {
            g_string_append_c(labels, bytes[at + label_bytes - 1]);
            g_string_append_len(images, bytes + at + label_bytes, IMAGE_BYTES);
        }
    }
    stored->x =
        (struct bm_tensor){BM_TYPE(BM_U8, (int64_t)labels->len, 3, SIDE, SIDE), images->str};
    stored->y = (struct bm_tensor){BM_TYPE(BM_U8, (int64_t)labels->len), labels->str};
    return true;
}

const struct bm_source bm_cifar_source = {"^(data_batch_[0-9]|test_batch|train|test)\\.bin$",
                                          read_split};
