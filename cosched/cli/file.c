#include "cosched/cli/cli.h"

#define MOST_BYTES (16 << 20)

char *read_file(const char *path, size_t *size)
{
    FILE *from = fopen(path, "re");
    char *text = NULL, block[4096];
    size_t length = 0, got;
    FILE *to = from ? open_memstream(&text, &length) : NULL;

    while (to && ftell(to) < MOST_BYTES && (got = fread(block, 1, sizeof(block), from)))
        fwrite(block, 1, got, to);
    if (to)
        fclose(to);
    if (from)
        fclose(from);
    if (size)
        *size = length;
    return text;
}
