#include <cosched.h>
#include <stdio.h>

static int checkpoint(const char *path, int step)
{
    cosched_detach();
    FILE *file = fopen(path, "w");
    int failed = !file || fprintf(file, "step %d\n", step) < 0;
    failed |= file && fclose(file) != 0;
    printf("wrote %s, %s\n", path, cosched_state() == COSCHED_DETACHED ? "detached" : "as usual");
    cosched_attach();
    return failed;
}

int main(void)
{
    return checkpoint("state.txt", 100);
}
