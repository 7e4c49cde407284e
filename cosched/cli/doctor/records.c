/* The folders of Records=. A child looks at each, since its file system may not answer. */
#include "config.h"
#include "cosched/cli/doctor/doctor.h"
#include "cosched/linux/program.h"
#include "cosched/linux/record_queue.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define PATIENCE_S 3

static void inspect(const void *folder)
{
    struct problem problem;

    /* Should it get stuck, whoever reads the doctor's output must not wait for it. */
    close(STDOUT_FILENO);
    if (record_folder_trust(folder, &problem) &&
        (geteuid() != 0 || record_folder_probe(folder, &problem)))
        _exit(0);
    fputs(problem.text, stderr);
    _exit(1);
}

static void check_folder(struct exam *exam, const char *folder)
{
    struct record_queue queue = record_queue_find(RUN_DIR, folder);
    struct program child = {"the check", .execute = inspect, .context = folder};
    int waiting = record_queue_count(&queue);
    struct problem problem;

    bool is_fit =
        program_run(child, (struct exchange){STDERR_FILENO, .patience_ms = PATIENCE_S * 1000},
                    &problem) == 0;
    if (!is_fit && errno == ETIMEDOUT)
        exam_find(exam, WARNING, "records", "See to its file system. Steps do not wait for it.",
                  "Records=%s: the folder has not answered for %d s", folder, PATIENCE_S);
    /* A user may be unable to reach a folder that is as it should be. */
    else if (geteuid() != 0 && (is_fit || strstr(problem.text, strerror(EACCES))))
        exam_find(exam, ADVICE, "records", "Run cosched doctor as root.",
                  "Records=%s: only root can tell whether root can write there", folder);
    else if (!is_fit)
        exam_find(exam, WARNING, "records",
                  "Mend it: root alone must own the folder, and write there as root, with no "
                  "root_squash.",
                  "Records=%s takes no records: %s", folder, problem.text);
    else if (waiting)
        exam_find(exam, ADVICE, "records", "They are written when the next step leaves one.",
                  "Records=%s: some records still wait in %s", folder, queue.path);
}

void check_records(struct exam *exam)
{
    const struct policy_class *classes = exam->policy->classes;

    for (size_t i = 0; i < exam->policy->class_count; i++) {
        size_t first = 0;
        while (strcmp(classes[first].class.records, classes[i].class.records) != 0)
            first++;
        if (first == i && *classes[i].class.records)
            check_folder(exam, classes[i].class.records);
    }
}
