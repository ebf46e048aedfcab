/* What the DSL says about a faulty file. */
#include "frontend/frontend.h"
#include "tests/unit/unit.h"

#define IMAGE "input x: f32[1,4,8,6]\n"

static const char *message_for(const char *text)
{
    struct bm_mark mark = bm_mark(ctx);
    CU_ASSERT(!bm_import_dsl_text(ctx, "net.bmn", text, &(struct bm_import_options){0}));
    const char *message = bm_format(ctx, "%s", ctx->diagnostics->str + mark.length);
    bm_forget(ctx, mark);
    return message;
}

static void expect(const char *text, const char *expected, bool whole)
{
    const char *message = message_for(text);
    bool holds = whole ? strcmp(message, expected) == 0 : strstr(message, expected) != NULL;
    if (!holds)
        printf("\n%.200s\ngives\n%.600s\nnot\n%s\n", text, message, expected);
    CU_ASSERT(holds);
}

TEST(messages_have_a_place_a_caret_and_a_remedy)
{
    static const char *const cases[][2] = {
        {IMAGE "output x - conv(8, 3) - maxpol(2)",
         "net.bmn:2:25: error: there is no layer, block or operator 'maxpol'\n"
         "  output x - conv(8, 3) - maxpol(2)\n"
         "                          ^\n"
         "  note: did you mean 'maxpool'?\n"},
        {"\xEF\xBB\xBFinput image: f32[2]\r\n\toutput imgae\r\n",
         "net.bmn:2:9: error: 'imgae' is not defined\n"
         "   output imgae\n"
         "          ^\n"
         "  note: did you mean 'image'?\n"},
        {IMAGE "output x \xE2\x80\x93 conv(8, 3, strides=2)",
         "net.bmn:2:23: error: 'conv' has no parameter 'strides'\n"
         "  output x \xE2\x80\x93 conv(8, 3, strides=2)\n"
         "                        ^\n"
         "  note: did you mean 'stride'?\n"
         "  note: the input of 'conv1' is f32[1,4,8,6]\n"},
        {IMAGE "block b(x, n) = x - conv(n, 3, groups=4)\noutput x - b(8) - b(6)",
         "net.bmn:2:21: error: groups is 4, but must divide both the 8 channels and the 6 filters\n"
         "  block b(x, n) = x - conv(n, 3, groups=4)\n"
         "                      ^\n"
         "  note: the input of 'conv2' is f32[1,8,6,4]\n"
         "  note: in 'b', called at line 3\n"},
        {IMAGE "y = x - conv(8, 3\noutput y",
         "net.bmn:3:1: error: expected ',' or ')', but found 'output'\n"
         "  output y\n"
         "  ^\n"
         "  note: the bracket at line 2, column 13 is still open\n"},
        {"bmn 2\n$ anything", "net.bmn:1:5: error: this file is in version 2 of the language, and "
                              "this bmcc reads up to version 1\n"
                              "  bmn 2\n"
                              "      ^\n"
                              "  note: it needs a newer bmcc\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect(cases[i][0], cases[i][1], true);
}

TEST(faults_are_named)
{
    static const char *const cases[][2] = {
        {"", "the file has no output"},
        {"\xFF\xFEi", "the file is in UTF-16; save it as UTF-8"},
        {IMAGE "output x \x96 relu", "2:10: error: the byte 0x96 is not UTF-8"},
        {IMAGE "output x \xE2\x86\x92 relu", "the character U+2192"},
        {IMAGE "output x -> relu", "layers are joined by '-', not '->'"},
        {"// a network", "a comment starts with '#'"},
        {"inptu x: f32[2]", "did you mean 'input', not 'inptu'?"},
        {"input x: float32[2]", "a type is written like f32[1,3,32,32]"},
        {"weights \"a\\net\"", "paths are written with '/'"},
        {"weights \"a", "this string has no closing quote"},
        {"block f(x) {\n return x\n", "expected '}', but found the end of the file"},
        {"input x: f32[1,n]; output x", "fix it with --dim n=N"},
        {IMAGE IMAGE, "there is already an input named 'x'"},
        {IMAGE "conv(4, 3) - relu", "'conv' has no tensor to work on"},
        {IMAGE "x - relu", "put 'output' or 'NAME =' before it"},
        {IMAGE "output x - dropout1(0,2)", "a fraction is written with a point"},
        {IMAGE "output x - relu6", "a ReLU that stops at 6 is clip(0, 6)"},
        {IMAGE "output x - conv2(4, 3)", "is written 'conv2', but by its place it is 'conv1'"},
        {IMAGE "output x + x - relu", "write (a + b) - LAYER, or a + (b - LAYER)"},
        {IMAGE "output x - Max(x, x)", "write Sub(x, Max(...)), or Max(x, ...)"},
        {IMAGE "output x - fc", "'fc' needs a value for 'neurons'"},
        {IMAGE "output x - fc(5 / 2)", "must be an integer of 1 or more, but is 2.5"},
        {IMAGE "output x - fc(2, neurons=2)", "'neurons' is given twice"},
        {IMAGE "output x - fc(2, name='a') - fc(2, name='a')", "already a layer named 'a'"},
        {IMAGE "output x - fc(2) - conv(2, 1)", "needs an input of shape [N, C, spatial...]"},
        {IMAGE "output x - fc(2, bm=true, binary=true)", "cannot be both BM and binary"},
        {IMAGE "output x - fc(2, keep=2)", "keep must be above 0 and at most 1, but is 2"},
        {IMAGE "output x - conv(2, 3, 3, 3)", "one for each of the 2 spatial axes, but has 3"},
        {IMAGE "output x - conv(2, 3, pad='full')", "pad must be \"same\", \"valid\" or sizes"},
        {IMAGE "output x - conv(2, 9)", "net.bmn:2:12: error: "},
        {IMAGE "output x - fc(2, weight=f32[192,2] {0})", "layouts are PyTorch's"},
        {IMAGE "output transpose(x, prem=[0])", "did you mean 'perm'?"},
        {IMAGE "block f(x) { y = x }; output x - f", "it needs a 'return'"},
        {IMAGE "y: f32[1,4,8,7] = relu(x)", "'y' is declared f32[1,4,8,7], but is f32[1,4,8,6]"},
        {"output f32[3] {1, 2}", "f32[3] has 3 elements, but 2 are given"},
        {"output u8[1] {256}", "256 is outside this type's range, 0 to 255"},
        {"output i8[1] word(bits=4) {8}", "8 is outside this type's range, -8 to 7"},
        {"input x: u8[1] word(bits=9)", "unsigned words of 9 bits are held in u16, not u8"},
        {"output stored(f32[2], 'w')", "there is no 'data w' line"},
        {"output stored(f32[2], 'w'); data w 'AAAA'", "holds 3 bytes, but f32[2] takes 8"},
        {"output stored(bool[3], 'w'); data w 'AAEC'", "2 is outside this type's range, 0 to 1"},
        {"n = 9223372036854775807 + 1", "does not fit in 64 bits"},
        {"n = -9223372036854775808 // -1", "does not fit in 64 bits"},
        {"n = 1 % 0", "this divides by zero"},
        {"n = [1][1]", "index 1 is out of range for a list of 1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect(cases[i][0], cases[i][1], false);
}

TEST(endless_programs_meet_a_limit)
{
    static const char *const cases[][2] = {
        {IMAGE "block f(x) = x - f; output x - f", "calls nest past the limit of 64"},
        {IMAGE "output x - relu * 1000000", "must be from 0 to 10000"},
        {IMAGE "output x - (relu * 0 * 10000) * 10000", "past the limit of 4,000,000 steps"},
        {"for i in range(9223372036854775807) {}", "past the limit of 4,000,000 steps"},
        {"s = 'a'; for i in range(99) { s = s + s }", "past the limit of 4,000,000 steps"},
        {"l = [1] * 9223372036854775807", "past the limit of 4,000,000 steps"},
        {"l = []; for i in range(2000) { l = [l] }; b = l == l", "nest past the limit of 1000"},
        {IMAGE "output x - fc(1000000000)", "past the limit of 134,217,728 elements"},
        {"a = f32[1] {0}; b = f32[134217728] {0}", "the weights grow past the limit of 512 MiB"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect(cases[i][0], cases[i][1], false);
    g_autofree char *brackets = g_strnfill(100000, '(');
    expect(brackets, "brackets and signs nest past the limit of 1000", false);
}
