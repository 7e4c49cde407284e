#include "noise/measure/ranking.h"

#include "noise/node.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BOARD "%s/.ranking"

/* The score is in the name, so that one listing shows them all and no file is opened. */
static char entry[NAME_MAX];

void ranking_enter(const char *folder, const char *name, double lost_fraction)
{
    char path[PATH_MAX + NAME_MAX];

    snprintf(entry, sizeof(entry), "%.12f-%s", lost_fraction, name);
    snprintf(path, sizeof(path), BOARD, folder);
    mkdir(path, 0777);
    snprintf(path, sizeof(path), BOARD "/%s", folder, entry);
    close(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
}

static struct ranking read_board(const char *board)
{
    struct ranking ranking = {0};
    char worst[NAME_MAX + 1], *name;
    DIR *listing = opendir(board);

    snprintf(worst, sizeof(worst), "%s", entry);
    for (const struct dirent *other; listing && (other = readdir(listing));) {
        ranking.seen += *other->d_name != '.';
        ranking.worse += strcmp(other->d_name, entry) > 0;
        if (strcmp(other->d_name, worst) > 0)
            snprintf(worst, sizeof(worst), "%s", other->d_name);
    }
    if (listing)
        closedir(listing);
    ranking.worst_fraction = strtod(worst, &name);
    snprintf(ranking.worst, sizeof(ranking.worst), "%s", name + (*name == '-'));
    return ranking;
}

struct ranking ranking_await(const char *folder, long tasks, long enough, int64_t patience_ns)
{
    char board[PATH_MAX];

    snprintf(board, sizeof(board), BOARD, folder);
    for (int64_t seen = 0, news_ns = clock_now();;) {
        struct ranking ranking = read_board(board);
        news_ns = ranking.seen > seen ? clock_now() : news_ns;
        seen = ranking.seen;
        if (seen >= tasks || ranking.worse >= enough || clock_now() > news_ns + patience_ns)
            return ranking;
        usleep(100000 + 100 * (tasks < 9000 ? tasks : 9000));
    }
}

void ranking_remove(const char *folder)
{
    char board[PATH_MAX];

    snprintf(board, sizeof(board), BOARD, folder);
    DIR *listing = opendir(board);
    for (const struct dirent *other; listing && (other = readdir(listing));)
        unlinkat(dirfd(listing), other->d_name, 0);
    if (listing)
        closedir(listing);
    rmdir(board);
}
