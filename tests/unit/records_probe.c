/*
 * Drives a queue of records, and prints what goes wrong.
 *
 *     records_probe HOME FOLDER [END NAME]...    adds those records, each with its name as its text
 *     records_probe HOME FOLDER deliver
 *     records_probe HOME FOLDER check            as the doctor does
 */
#include "cosched/linux/record_queue.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    struct problem problem;
    bool works = true;

    if (argc < 4)
        return 2;
    struct record_queue queue = record_queue_find(argv[1], argv[2]);
    if (!strcmp(argv[3], "deliver"))
        works = record_queue_deliver(&queue, &problem);
    if (!strcmp(argv[3], "check"))
        works = record_folder_trust(argv[2], &problem) && record_folder_probe(argv[2], &problem);
    for (int i = 3, dropped; works && i + 1 < argc; i += 2) {
        const char *name = argv[i + 1];
        struct record_file file = {name, strtoll(argv[i], NULL, 10), name, strlen(name)};
        works = record_queue_add(&queue, file, &dropped, &problem);
        if (dropped)
            printf("dropped %d\n", dropped);
    }
    if (!works)
        puts(problem.text);
    return 0;
}
