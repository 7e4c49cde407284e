/* Prints its host and its arguments once it follows a schedule, and fails if it never does. */
#include "follow.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    time_t deadline = time(NULL) + PATIENCE_S;
    char host[64] = "";

    gethostname(host, sizeof(host) - 1);
    while (!follows_schedule()) {
        if (time(NULL) > deadline) {
            fprintf(stderr, "%s: not co-scheduled\n", host);
            return 1;
        }
        usleep(2000);
    }
    printf("%s", host);
    for (int i = 1; i < argc; i++)
        printf(" %s", argv[i]);
    puts("");
    return 0;
}
