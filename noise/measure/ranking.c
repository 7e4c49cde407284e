#include "noise/measure/ranking.h"

#include "cosched/core/quantity.h"
#include "noise/node.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PATIENCE_NS (60 * NS_PER_S)

bool ranking_is_among_worst(const char *folder, const char *name, double lost_fraction, long tasks,
                            long keep)
{
    int64_t deadline_ns = now_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
    char board[PATH_MAX], entry[NAME_MAX], path[PATH_MAX + NAME_MAX];
    long seen = 0, worse = 0;

    /* The score is in the name, so that one listing shows them all and no file is opened. */
    snprintf(board, sizeof(board), "%s/.ranking", folder);
    snprintf(entry, sizeof(entry), "%.12f-%s", lost_fraction, name);
    snprintf(path, sizeof(path), "%s/%s", board, entry);
    mkdir(board, 0777);
    close(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666));

    for (DIR *listing; (listing = opendir(board));) {
        seen = worse = 0;
        for (const struct dirent *other; (other = readdir(listing));) {
            seen += *other->d_name != '.';
            worse += strcmp(other->d_name, entry) > 0;
        }
        closedir(listing);
        if (seen >= tasks || worse >= keep || now_ns(CLOCK_MONOTONIC) > deadline_ns)
            break;
        usleep(100000 + 100 * (tasks < 9000 ? tasks : 9000));
    }
    return worse < keep;
}
