#include "cosched/cli/exposition.h"

#include <stdio.h>
#include <string.h>

void exposition_declare(const char *name, const char *help)
{
    printf("# HELP cosched_%s %s\n# TYPE cosched_%s %s\n", name, help, name,
           strstr(name, "_total") ? "counter" : "gauge");
}

struct label_text exposition_quote(const char *name)
{
    struct label_text quoted = {""};
    char *to = quoted.text;

    for (size_t i = 0; i < NOISE_NAME_SIZE - 1 && name[i]; *to++ = name[i++])
        if (name[i] == '"' || name[i] == '\\')
            *to++ = '\\';
    return quoted;
}

const char *exposition_state(int use)
{
    static const char *const labels[WIRE_USES] = {",state=\"favored\"", ",state=\"unfavored\"",
                                                  ",state=\"detached\"", ",state=\"paused\"",
                                                  ",state=\"out_of_sync\""};

    return labels[use];
}

struct label_text exposition_pause(enum wire_pause pause)
{
    struct label_text label;

    snprintf(label.text, sizeof(label.text), ",cause=\"%s\"", wire_pause_name(pause));
    return label;
}
