#include "cosched/linux/clock_memo.h"

#include "config.h"
#include "cosched/linux/procfs.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define MEMO_PATH RUN_DIR "/clock-failure"

void clock_memo_write(const struct problem *failure)
{
    int fd = open(MEMO_PATH, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0644);

    if (fd < 0)
        return;
    dprintf(fd, "%s", failure->text);
    close(fd);
}

void clock_memo_clear(void)
{
    unlink(MEMO_PATH);
}

struct problem clock_memo_read(void)
{
    struct problem failure = {""};

    procfs_read(failure.text, sizeof(failure.text), MEMO_PATH);
    problem_set(&failure, "%s", failure.text);
    return failure;
}
