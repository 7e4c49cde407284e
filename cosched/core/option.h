/* The value of --cosched and of MP_PRIORITY. */
#pragma once

#include "cosched/core/class.h"

#define OPTION_SYNTAX                                                                              \
    "[CLASS][,strict][,detached][,io=auto][,gc][,beside][,preload=no][,trial][,profile]"           \
    "[,report=DIR]"
#define OPTION_MAX_LENGTH 1023

struct option_value {
    enum {
        OPTION_OFF,
        OPTION_HELP,
        OPTION_CLASS
    } kind;
    char class_name[CLASS_NAME_SIZE]; /* "" for the class that the step would have had */
    bool class_may_be_word;           /* as "trial" is, unless the policy has such a class */
    bool strict;
    bool detached;
    bool io_auto;
    bool gc;
    bool beside;
    bool no_preload;
    bool trial, no_trial;
    bool profile;
    char report[OPTION_MAX_LENGTH]; /* a folder, or "" */
};

bool option_parse(const char *text, struct option_value *value, struct problem *problem);
bool option_take_class_as_word(struct option_value *value, struct problem *problem);

/* The folder of report=, with %j and %% replaced. False if it does not fit. */
bool option_expand_report(const char *report, uint32_t job_id, char *folder, size_t size);
