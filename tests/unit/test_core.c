/* Types, text and files. */
#include <glib/gstdio.h>

#include "base/files.h"
#include "base/text.h"
#include "ir/type.h"
#include "tests/unit/unit.h"

static const char *float_text(float value)
{
    GString *text = bm_string(ctx);
    bm_append_float(text, value);
    return text->str;
}

TEST(floats_print_shortest)
{
    CU_ASSERT_STRING_EQUAL(float_text(1), "1.0");
    CU_ASSERT_STRING_EQUAL(float_text(0.1F), "0.1");
    CU_ASSERT_STRING_EQUAL(float_text(-0.0F), "-0.0");
    CU_ASSERT_STRING_EQUAL(float_text(16777216), "16777216.0");
    CU_ASSERT_STRING_EQUAL(float_text(1e-30F), "1e-30");
    CU_ASSERT_STRING_EQUAL(float_text(-INFINITY), "-inf");
}

TEST(names_become_identifiers)
{
    CU_ASSERT_STRING_EQUAL(bm_identifier(ctx, "my-model.v2"), "my_model_v2");
    CU_ASSERT_STRING_EQUAL(bm_identifier(ctx, "/fc 1//Gemm/"), "fc_1_Gemm");
    CU_ASSERT_STRING_EQUAL(bm_identifier(ctx, "3layers"), "n3layers");
    CU_ASSERT_STRING_EQUAL(bm_identifier(ctx, ""), "n");
}

TEST(comments_cannot_be_closed)
{
    CU_ASSERT_STRING_EQUAL(bm_comment_text(ctx, "a*/b\nc\\"), "a_/b_c_");
}

TEST(slips_find_their_word)
{
    const char *const words[] = {"relu", "softmax", "maxpool", NULL};
    CU_ASSERT_PTR_EQUAL(bm_nearest("sofmax", words), words[1]);
    CU_ASSERT_PTR_EQUAL(bm_nearest("MaxPool", words), words[2]);
    CU_ASSERT_PTR_EQUAL(bm_nearest("rleu", words), words[0]);
    CU_ASSERT_PTR_NULL(bm_nearest("conv", words));
}

TEST(halves_match_ieee_754)
{
    const uint16_t bits[] = {0x3c00, 0xc000, 0x7bff, 0x0001, 0x7c00, 0x3555};
    const double values[] = {1, -2, 65504, 0x1p-24, INFINITY, 0.333251953125};
    for (int i = 0; i < (int)G_N_ELEMENTS(bits); i++) {
        uint16_t stored = 0;
        bm_store_real(&stored, BM_F16, 0, values[i]);
        CU_ASSERT_EQUAL(stored, bits[i]);
        CU_ASSERT_EQUAL(bm_load_real(bits, BM_F16, i), values[i]);
    }
}

TEST(huge_and_negative_shapes_are_refused)
{
    CU_ASSERT(bm_type_check(ctx, NULL, &BM_TYPE(BM_F32, 0, 3)));
    CU_ASSERT_FALSE(bm_type_check(ctx, NULL, &BM_TYPE(BM_F32, 2, -3)));
    CU_ASSERT_FALSE(bm_type_check(ctx, NULL, &BM_TYPE(BM_F32, 1LL << 32, 1LL << 32)));
    CU_ASSERT_FALSE(bm_type_check(ctx, NULL, &BM_TYPE(BM_F32, 0, 1LL << 40, 1LL << 40)));
}

TEST(a_users_makefile_stops_the_whole_folder)
{
    const char *folder = bm_temp_folder(ctx);
    REQUIRE(bm_write_file(ctx, bm_join_path(ctx, folder, "Makefile"), "mine", 4));
    struct bm_files *files = bm_files_new(ctx);
    g_string_append(bm_files_add(files, "net.v"), "module");
    g_string_append(bm_files_add_guarded(files, "Makefile"), BM_GENERATED);
    CU_ASSERT_FALSE(bm_files_write(files, folder));
    ASSERT_ERROR("bmcc did not generate");
    CU_ASSERT_FALSE(g_file_test(bm_join_path(ctx, folder, "net.v"), G_FILE_TEST_EXISTS));
}
