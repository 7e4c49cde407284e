#include "cosched/journal/ledger.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEADER "cosched isolation 1\n"

static bool remember(struct ledger *ledger, enum change change, const char *object,
                     const char *original)
{
    struct ledger_entry *entries =
        reallocarray(ledger->entries, ledger->count + 1, sizeof(*entries));

    if (!entries)
        return false;
    ledger->entries = entries;
    entries[ledger->count] = (struct ledger_entry){change, strdup(object), strdup(original)};
    return entries[ledger->count].object && entries[ledger->count].original && ++ledger->count;
}

/* Whoever had the lock before may have removed the file. */
static int lock(void)
{
    for (struct stat info;;) {
        int fd = open(LEDGER_PATH, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
        if (fd < 0 || flock(fd, LOCK_EX) < 0 || fstat(fd, &info) < 0 || info.st_nlink)
            return fd;
        close(fd);
    }
}

bool ledger_open(struct ledger *ledger)
{
    char *line = NULL;
    size_t size = 0;
    off_t whole = 0;
    bool ok = true;
    int fd = lock();

    *ledger = (struct ledger){.file = fd < 0 ? NULL : fdopen(fd, "a+")};
    if (!ledger->file)
        return false;
    for (ssize_t length; (length = getline(&line, &size, ledger->file)) > 0;) {
        if (line[length - 1] != '\n')
            break;
        whole += length;
        line[length - 1] = '\0';
        char *rest = line, *change = strsep(&rest, "\t"), *object = strsep(&rest, "\t");
        ok &= !rest || remember(ledger, *change, object, rest);
    }
    free(line);
    /* A line that a full disk has cut short led to no change. */
    return ok && ftruncate(fd, whole) == 0 && (whole || dprintf(fd, HEADER) > 0);
}

void ledger_close(struct ledger *ledger, bool undone)
{
    if (undone)
        unlink(LEDGER_PATH);
    if (ledger->file)
        fclose(ledger->file);
    for (size_t i = 0; i < ledger->count; i++) {
        free(ledger->entries[i].object);
        free(ledger->entries[i].original);
    }
    free(ledger->entries);
}

bool ledger_has(const struct ledger *ledger, enum change change, const char *object)
{
    for (size_t i = 0; i < ledger->count; i++)
        if (ledger->entries[i].change == change && !strcmp(ledger->entries[i].object, object))
            return true;
    return false;
}

bool ledger_record(struct ledger *ledger, enum change change, const char *object,
                   const char *original)
{
    if (ledger_has(ledger, change, object))
        return true;
    return !strpbrk(object, "\t\n") &&
           dprintf(fileno(ledger->file), "%c\t%s\t%.*s\n", change, object,
                   (int)strcspn(original, "\n"), original) > 0 &&
           remember(ledger, change, object, original);
}
