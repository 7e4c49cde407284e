/* The value of --cosched and of MP_PRIORITY. */
#pragma once

#include "cosched/core/class.h"

#define OPTION_SYNTAX "CLASS[,strict][,detached][,io=auto]"
#define OPTION_MAX_LENGTH 255

struct option_value {
    enum {
        OPTION_OFF,
        OPTION_HELP,
        OPTION_CLASS
    } kind;
    char class_name[CLASS_NAME_SIZE];
    bool strict;
    bool detached;
    bool io_auto;
};

bool option_parse(const char *text, struct option_value *value, struct problem *problem);
