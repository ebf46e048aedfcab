/* Folders of images, with or without train/ and test/ above them: a folder for each class, numbered
 * in the order of their names; pairs of image and target; or images alone. */
#include "base/files.h"
#include "data/image.h"
#include "data/image_stack.h"

#define TRAIN_FOLDER "^train(ing)?$"
#define TEST_FOLDER "^test(ing)?$"
#define VALIDATION_FOLDER "^" BM_VALIDATION_WORD "$"
#define IMAGES_FOLDER "^(images?|imgs?|inputs?|sources?)$"
#define TARGETS_FOLDER "^(targets?|masks?|labels?|gt)$"
#define IMAGE_MARK "_(source|input|image|in)$"
#define TARGET_MARK "_(target|mask|gt)$"

static GPtrArray *images_in(struct bm_ctx *ctx, const struct bm_folder *folder)
{
    GPtrArray *paths = bm_list(ctx);
    for (guint i = 0; i < folder->files->len; i++)
        if (bm_is_image_name(folder->files->pdata[i]))
            g_ptr_array_add(paths,
                            (void *)bm_join_path(ctx, folder->path, folder->files->pdata[i]));
    return paths;
}

static struct bm_folder no_folder(struct bm_ctx *ctx)
{
    return (struct bm_folder){NULL, bm_list(ctx), bm_list(ctx)};
}

/* The first subfolder whose name matches; its path is NULL if there is none. */
static struct bm_folder subfolder(struct bm_ctx *ctx, const struct bm_folder *folder,
                                  const char *pattern)
{
    GPtrArray *names = bm_matching(ctx, folder->folders, pattern);
    return names->len ? bm_list_folder(ctx, bm_join_path(ctx, folder->path, names->pdata[0]))
                      : no_folder(ctx);
}

/* A file's name without its folder, its ending, or the mark that matches `pattern`. */
static char *stem(struct bm_ctx *ctx, const char *path, const GRegex *pattern, bool *marked)
{
    g_autofree char *name = g_path_get_basename(path);
    *strrchr(name, '.') = '\0';
    *marked = g_regex_match(pattern, name, 0, NULL);
    return bm_own(ctx, g_regex_replace_literal(pattern, name, -1, 0, "", 0, NULL), g_free);
}

/* Lists each image's target, if there are any, and takes targets out of `images`. */
static bool pair_up(struct bm_ctx *ctx, GPtrArray *images, const GPtrArray *apart,
                    GPtrArray *targets)
{
    g_autoptr(GRegex) image_mark = g_regex_new(IMAGE_MARK, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) target_mark =
        g_regex_new(TARGET_MARK, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    GHashTable *by_stem = bm_table(ctx, g_str_hash, g_str_equal);
    bool marked;
    for (guint i = 0; i < apart->len; i++)
        g_hash_table_insert(by_stem, stem(ctx, apart->pdata[i], target_mark, &marked),
                            apart->pdata[i]);
    guint kept = 0;
    for (guint i = 0; i < images->len; i++) {
        char *name = stem(ctx, images->pdata[i], target_mark, &marked);
        if (marked)
            g_hash_table_insert(by_stem, name, images->pdata[i]);
        else
            images->pdata[kept++] = images->pdata[i];
    }
    g_ptr_array_set_size(images, (int)kept);
    for (guint i = 0; i < kept && g_hash_table_size(by_stem); i++) {
        void *target =
            g_hash_table_lookup(by_stem, stem(ctx, images->pdata[i], image_mark, &marked));
        if (!target)
            return bm_error(ctx, BM_IN_FILE(images->pdata[i]),
                            "this image has no target, and others do");
        g_ptr_array_add(targets, target);
    }
    return true;
}

/* Both splits number their classes alike, even if one lacks some. */
static GPtrArray *class_names(struct bm_ctx *ctx, const struct bm_folder *splits)
{
    GPtrArray *names = bm_list(ctx);
    const GPtrArray *a = splits[0].folders;
    const GPtrArray *b = splits[1].folders;
    for (guint i = 0, j = 0; i < a->len || j < b->len;) {
        int order = i == a->len ? 1 : j == b->len ? -1 : strcmp(a->pdata[i], b->pdata[j]);
        g_ptr_array_add(names, order <= 0 ? a->pdata[i] : b->pdata[j]);
        i += order <= 0;
        j += order >= 0;
    }
    return names;
}

static void list_classes(struct bm_ctx *ctx, const char *path, const GPtrArray *classes,
                         GPtrArray *images, struct bm_tensor *y)
{
    GArray *labels =
        bm_own(ctx, g_array_new(FALSE, FALSE, sizeof(int32_t)), (GDestroyNotify)g_array_unref);
    for (int32_t label = 0; label < (int32_t)classes->len; label++) {
        struct bm_folder folder =
            bm_list_folder(ctx, bm_join_path(ctx, path, classes->pdata[label]));
        g_ptr_array_extend(images, images_in(ctx, &folder), NULL, NULL);
        while (labels->len < images->len)
            g_array_append_val(labels, label);
    }
    *y = (struct bm_tensor){BM_TYPE(BM_I32, labels->len), labels->data};
}

static bool has_images(struct bm_ctx *ctx, const char *path, const char *name)
{
    struct bm_folder folder = bm_list_folder(ctx, bm_join_path(ctx, path, name));
    return images_in(ctx, &folder)->len > 0;
}

/* An empty folder keeps a class's place. One that holds other things may be a class or a stray, and
 * the numbers of those after it depend on which. */
static bool check_classes(struct bm_ctx *ctx, const struct bm_folder *splits,
                          const GPtrArray *classes)
{
    const char *doubtful = NULL;
    bool any_in[2] = {false, false}, any_shared = false;
    for (guint i = 0; i < classes->len; i++) {
        bool in[2] = {false, false};
        const char *filled = NULL;
        for (int k = 0; k < 2; k++) {
            if (!splits[k].path)
                continue;
            struct bm_folder folder =
                bm_list_folder(ctx, bm_join_path(ctx, splits[k].path, classes->pdata[i]));
            any_in[k] |= in[k] = images_in(ctx, &folder)->len > 0;
            filled = folder.files->len || folder.folders->len ? folder.path : filled;
        }
        any_shared |= in[0] && in[1];
        if (doubtful && (in[0] || in[1])) {
            bm_error(ctx, BM_IN_FILE(doubtful),
                     "this folder stands among the classes, but has no PNG, JPEG or BMP images");
            return bm_note(ctx, "move it away or, if it is a class, give it images or empty it");
        }
        doubtful = doubtful || in[0] || in[1] ? doubtful : filled;
    }
    if (any_shared || !any_in[0] || !any_in[1])
        return true;
    bm_error(ctx, BM_IN_FILE(splits[1].path), "none of its classes has images in %s",
             splits[0].path);
    return bm_note(ctx,
                   "name the folders alike; images without labels need no folder of their own");
}

/* Whether a lone `train` or `test` is one class among others, as in CIFAR-100. */
static bool is_class(struct bm_ctx *ctx, const struct bm_folder *top,
                     const struct bm_folder *splits)
{
    const struct bm_folder *lone = &splits[!splits[0].path];
    if ((splits[0].path && splits[1].path) || !images_in(ctx, lone)->len)
        return false;
    int with_images = 0;
    for (guint i = 0; i < top->folders->len && with_images < 2; i++)
        with_images += has_images(ctx, top->path, top->folders->pdata[i]);
    return with_images > 1;
}

/* The training and test folders; the path of one that is absent is NULL. */
static void find_splits(struct bm_ctx *ctx, const struct bm_folder *top, struct bm_folder *splits)
{
    splits[0] = subfolder(ctx, top, TRAIN_FOLDER);
    splits[1] = subfolder(ctx, top, TEST_FOLDER);
    if (!splits[1].path)
        splits[1] = subfolder(ctx, top, VALIDATION_FOLDER);
    if ((!splits[0].path && !splits[1].path) || is_class(ctx, top, splits)) {
        splits[0] = *top;
        splits[1] = no_folder(ctx);
    }
}

static bool read_split(struct bm_ctx *ctx, const struct bm_folder *top, enum bm_splits split,
                       const struct bm_type *input, struct bm_stored *stored)
{
    struct bm_folder splits[2];
    find_splits(ctx, top, splits);
    const struct bm_folder *folder = &splits[split == BM_TEST_SPLIT];
    if (!(stored->path = folder->path))
        return true;

    struct bm_folder inputs = subfolder(ctx, folder, IMAGES_FOLDER);
    struct bm_folder apart = subfolder(ctx, folder, TARGETS_FOLDER);
    GPtrArray *images = bm_list(ctx);
    GPtrArray *targets = bm_list(ctx);
    bool own_folder = inputs.path && (apart.path || folder->folders->len == 1);
    const GPtrArray *classes = class_names(ctx, splits);
    if (!own_folder)
        list_classes(ctx, folder->path, classes, images, &stored->y);
    if (images->len && !check_classes(ctx, splits, classes))
        return false;
    if (images->len == 0) {
        images = images_in(ctx, own_folder ? &inputs : folder);
        if (!pair_up(ctx, images, images_in(ctx, &apart), targets))
            return false;
    }
    return bm_stack_images(ctx, images, targets, input, stored);
}

const struct bm_source bm_image_source = {NULL, read_split};
