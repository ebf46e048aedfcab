/* Data sets, written here in each form that people keep them in, give the same samples. */
#include <stb_image_write.h>
#include <zip.h>
#include <zlib.h>

#include "base/files.h"
#include "data/dataset.h"
#include "data/npy.h"
#include "tests/unit/unit.h"

/* Two 2x3 grey images, of the classes 1 and 0. */
static const uint8_t grey[] = {0, 51, 102, 153, 204, 255, 255, 0, 0, 0, 0, 51};
static const uint8_t classes[] = {1, 0};
static const float first_sample[] = {0, 0.2F, 0.4F, 0.6F, 0.8F, 1};
#define GREY_INPUT BM_TYPE(BM_F32, 1, 1, 2, 3)

static const char *root;

static const char *place(const char *name)
{
    const char *path = bm_join_path(ctx, root, name);
    g_mkdir_with_parents(bm_own(ctx, g_path_get_dirname(path), g_free), 0777);
    return path;
}

static void put(const char *name, const void *bytes, size_t size)
{
    CU_ASSERT(g_file_set_contents_full(place(name), bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE,
                                       0666, NULL));
}

static GString *npy(struct bm_type type, const void *data)
{
    GString *bytes = bm_string(ctx);
    bm_append_npy(bytes, &(struct bm_tensor){type, data});
    return bytes;
}

static void put_npy(const char *name, struct bm_type type, const void *data)
{
    GString *bytes = npy(type, data);
    put(name, bytes->str, bytes->len);
}

static bool load(struct bm_type input, struct bm_dataset *data)
{
    return bm_read_dataset(ctx, root, BM_BOTH_SPLITS, &input, &BM_DEFAULT_PREPROCESS, data);
}

static void assert_sample(const struct bm_samples *samples, int i, const float *expected, int count)
{
    float *got = BM_NEW(ctx, float, (size_t)count);
    REQUIRE(i < samples->count);
    bm_sample_fill(samples, i, got);
    for (int k = 0; k < count; k++)
        CU_ASSERT_DOUBLE_EQUAL(got[k], expected[k], 1e-6);
}

static void assert_grey_test_split(void)
{
    struct bm_dataset data;
    REQUIRE(load(GREY_INPUT, &data) && data.test.count == 2 && data.test.labels);
    assert_sample(&data.test, 0, first_sample, 6);
    CU_ASSERT_EQUAL(bm_sample_label(&data.test, 0), 1);
    CU_ASSERT_EQUAL(bm_sample_label(&data.test, 1), 0);
}

static const uint8_t idx_header[] = {0, 0, 8, 3, 0, 0, 0, 2, 0, 0, 0, 2, 0, 0, 0, 3};

TEST(idx_gzipped_and_nested_as_torchvision_does)
{
    root = bm_temp_folder(ctx);
    gzFile images = gzopen(place("MNIST/raw/t10k-images-idx3-ubyte.gz"), "wb");
    gzwrite(images, idx_header, sizeof idx_header);
    gzwrite(images, grey, sizeof grey);
    gzclose(images);
    put("MNIST/raw/t10k-labels.idx1-ubyte", (uint8_t[]){0, 0, 8, 1, 0, 0, 0, 2, 1, 0}, 10);
    put(".DS_Store", "junk", 4);
    assert_grey_test_split();

    struct bm_dataset data;
    CU_ASSERT_FALSE(load(BM_TYPE(BM_F32, 1, 1, 28, 28), &data));
    ASSERT_ERROR("the samples are [2,2,3], which does not fit the model's [1,1,28,28]");
    put("Other/raw/t10k-images-idx3-ubyte", idx_header, sizeof idx_header);
    CU_ASSERT_FALSE(load(GREY_INPUT, &data));
    ASSERT_ERROR("there is another data set in");
}

TEST(idx_cut_short)
{
    root = bm_temp_folder(ctx);
    struct bm_dataset data;
    put("train-images-idx3-ubyte", idx_header, sizeof idx_header);
    CU_ASSERT_FALSE(load(GREY_INPUT, &data));
    ASSERT_ERROR("cut short: u8[2,2,3] takes 12 bytes, and there are 0");
}

TEST(flat_rows_of_wide_integers_and_one_hot_labels)
{
    root = bm_temp_folder(ctx);
    int64_t rows[12];
    for (int i = 0; i < 12; i++)
        rows[i] = grey[i];
    put_npy("X_test.npy", BM_TYPE(BM_I64, 2, 6), rows);
    put_npy("y_test.npy", BM_TYPE(BM_F32, 2, 2), (float[]){0, 1, 1, 0});
    assert_grey_test_split();
}

TEST(npz_archive)
{
    root = bm_temp_folder(ctx);
    const char *names[] = {"x_test.npy", "y_test.npy"};
    GString *members[] = {npy(BM_TYPE(BM_U8, 2, 2, 3, 1), grey),
                          npy(BM_TYPE(BM_U8, 2, 1), classes)};
    zip_t *archive = zip_open(place("digits.npz"), ZIP_CREATE, NULL);
    for (int i = 0; i < 2; i++)
        zip_file_add(archive, names[i],
                     zip_source_buffer(archive, members[i]->str, members[i]->len, 0), 0);
    REQUIRE(zip_close(archive) == 0);
    assert_grey_test_split();
    root = place("digits.npz");
    assert_grey_test_split();
}

TEST(npy_in_fortran_order_and_big_endian)
{
    static const char file[] =
        "\x93NUMPY\1\0\x3b\0{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }\n"
        "\0\1\0\4\0\2\0\5\0\3\1\0";
    struct bm_tensor tensor;
    REQUIRE(bm_parse_npy(ctx, "a.npy", file, sizeof file - 1, &tensor));
    CU_ASSERT(memcmp(tensor.data, (int16_t[]){1, 2, 3, 4, 5, 256}, 12) == 0);
    CU_ASSERT_FALSE(bm_parse_npy(ctx, "a.npy", file, sizeof file - 2, &tensor));
}

TEST(floats_are_taken_as_they_are_in_the_models_layout)
{
    root = bm_temp_folder(ctx);
    const double last[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
    struct bm_dataset data;
    put_npy("x.npy", BM_TYPE(BM_F64, 1, 2, 2, 3), last);
    REQUIRE(load(BM_TYPE(BM_F32, 1, 3, 2, 2), &data));
    assert_sample(&data.train, 0, (float[]){1, 4, 7, 10, 2, 5, 8, 11, 3, 6, 9, 12}, 12);
    CU_ASSERT_PTR_NULL(data.train.labels);
    REQUIRE(load(BM_TYPE(BM_F32, 1, 2, 2, 3), &data));
    assert_sample(&data.train, 0, (float[]){1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, 12);

    put_npy("x.npy", BM_TYPE(BM_F64, 1, 12), last);
    CU_ASSERT_FALSE(load(BM_TYPE(BM_F32, 1, 3, 2, 2), &data));
    ASSERT_ERROR("do not say whether colours come first or last");
}

TEST(colours_are_found_at_either_end)
{
    root = bm_temp_folder(ctx);
    const uint8_t last[] = {10, 20, 30, 11, 21, 31, 12, 22, 32, 13, 23, 33};
    struct bm_preprocess centred = {1, 3, {10, 20, 30}, {1, 1, 1}};
    struct bm_dataset data;
    put_npy("x.npy", BM_TYPE(BM_U8, 1, 2, 2, 3), last);
    const struct bm_type ports[] = {BM_TYPE(BM_F32, 1, 2, 2, 3), BM_TYPE(BM_F32, 1, 12)};
    for (int i = 0; i < 2; i++) {
        REQUIRE(bm_read_dataset(ctx, root, BM_BOTH_SPLITS, &ports[i], &centred, &data));
        assert_sample(&data.train, 0, (float[]){0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3}, 12);
    }

    const struct bm_type greys[] = {BM_TYPE(BM_U8, 1, 2, 6, 1), BM_TYPE(BM_U8, 1, 1, 2, 6)};
    for (int i = 0; i < 2; i++) {
        put_npy("x.npy", greys[i], last);
        CU_ASSERT_FALSE(load(BM_TYPE(BM_F32, 1, 1, 6, 2), &data));
        ASSERT_ERROR("does not fit the model's [1,1,6,2]");
    }
}

TEST(folders_that_would_renumber_the_classes)
{
    root = bm_temp_folder(ctx);
    struct bm_dataset data;
    const uint8_t flat[] = {51, 51, 51, 51, 51, 51};
    stbi_write_jpg(place("bus/a.jpg"), 3, 2, 1, grey, 100);
    place("car/");
    stbi_write_jpg(place("train/a.JPEG"), 3, 2, 1, flat, 100);
    put("zipped/a.zip", "junk", 4);
    REQUIRE(load(GREY_INPUT, &data) && data.train.count == 2 && data.train.labels);
    assert_sample(&data.train, 1, (float[]){0.2F, 0.2F, 0.2F, 0.2F, 0.2F, 0.2F}, 6);
    CU_ASSERT_EQUAL(bm_sample_label(&data.train, 1), 2);
    put("logs/run.txt", "junk", 4);
    CU_ASSERT_FALSE(load(GREY_INPUT, &data));
    ASSERT_ERROR("logs: error: this folder stands among the classes");

    root = bm_temp_folder(ctx);
    stbi_write_png(place("train/cat/a.png"), 3, 2, 1, grey, 0);
    stbi_write_png(place("test/all/a.png"), 3, 2, 1, grey, 0);
    CU_ASSERT_FALSE(load(GREY_INPUT, &data));
    ASSERT_ERROR("none of its classes has images in");
}

TEST(class_folders_are_numbered_across_both_splits)
{
    root = bm_temp_folder(ctx);
    stbi_write_png(place("train/cat/a.png"), 3, 2, 1, grey + 6, 0);
    stbi_write_png(place("train/dog/a.png"), 3, 2, 1, grey, 0);
    stbi_write_bmp(place("test/dog/b.BMP"), 3, 2, 1, grey);
    put("test/dog/Thumbs.db", "junk", 4);
    put("test/dog/._b.BMP", "junk", 4);
    struct bm_dataset data;
    REQUIRE(load(GREY_INPUT, &data) && data.train.count == 2 && data.test.count == 1);
    assert_sample(&data.test, 0, first_sample, 6);
    CU_ASSERT_EQUAL(bm_sample_label(&data.test, 0), 1);
    REQUIRE(load(BM_TYPE(BM_F32, 1, 6), &data));
    assert_sample(&data.test, 0, first_sample, 6);

    float colour[18];
    for (int i = 0; i < 18; i++)
        colour[i] = first_sample[i / 3];
    REQUIRE(load(BM_TYPE(BM_F32, 1, 2, 3, 3), &data));
    assert_sample(&data.test, 0, colour, 18);

    stbi_write_png(place("test/dog/c.png"), 2, 2, 1, grey, 0);
    CU_ASSERT_FALSE(load(GREY_INPUT, &data));
    ASSERT_ERROR("c.png: error: it is 2x2, but");
}

TEST(pairs_of_image_and_target)
{
    const char *const layouts[][2] = {{"page_source.png", "page_target.png"},
                                      {"images/page.png", "masks/page.png"}};
    for (int i = 0; i < 2; i++) {
        root = bm_temp_folder(ctx);
        stbi_write_png(place(layouts[i][0]), 3, 2, 1, grey + 6, 0);
        stbi_write_png(place(layouts[i][1]), 3, 2, 1, grey, 0);
        struct bm_dataset data;
        struct bm_samples targets;
        REQUIRE(load(GREY_INPUT, &data) && data.train.count == 1);
        REQUIRE(bm_sample_targets(ctx, &data.train, &GREY_INPUT, &targets));
        assert_sample(&targets, 0, first_sample, 6);
    }
}

TEST(cifar_batches_follow_a_channels_last_model)
{
    root = bm_temp_folder(ctx);
    uint8_t record[1 + 3072] = {7, [1 + 1024 + 1] = 255};
    float expected[3072] = {[3 + 1] = 1};
    put("cifar-10-batches-bin/test_batch.bin", record, sizeof record);
    struct bm_dataset data;
    REQUIRE(load(BM_TYPE(BM_F32, 1, 32, 32, 3), &data) && data.test.count == 1);
    assert_sample(&data.test, 0, expected, 3072);
    CU_ASSERT_EQUAL(bm_sample_label(&data.test, 0), 7);
}
