/* Names the garment in a drawing, which stands in for a camera. */
#include "board.h"
#include "net.h"

enum { SIDE = 28, ZOOM = 2 };

/* clang-format off */
static const char drawing[SIDE / ZOOM][SIDE / ZOOM + 1] = {
    "    ######    ",
    "    ######    ",
    "    ######    ",
    "    ######    ",
    "    ##  ##    ",
    "    ##  ##    ",
    "    ##  ##    ",
    "    ##  ##    ",
    "    ##  ##    ",
    "    ##  ##    ",
    "    ##  ##    ",
    "    ##  ##    ",
    "    ##  ##    ",
    "    ##  ##    ",
};
/* clang-format on */

static const char *const names[NET_OUTPUT0_COUNT] = {"T-shirt", "trousers", "pullover", "dress",
                                                     "coat",    "sandal",   "shirt",    "sneaker",
                                                     "bag",     "boot"};

static float image[NET_INPUT0_COUNT], scores[NET_OUTPUT0_COUNT];
static char workspace[NET_WORKSPACE_BYTES];

int main(void)
{
    for (int i = 0; i < NET_INPUT0_COUNT; i++)
        image[i] = drawing[i / SIDE / ZOOM][i % SIDE / ZOOM] == '#' ? 0.8F : 0.0F;

    net_run(image, scores, workspace);

    int best = 0;
    for (int i = 1; i < NET_OUTPUT0_COUNT; i++)
        if (scores[i] > scores[best])
            best = i;
    board_print(names[best]);
    board_print("\n");
    return 0;
}
