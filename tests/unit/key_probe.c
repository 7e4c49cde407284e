/* Prints each key's name, scope, default and valid values, separated by tabs. */
#include "cosched/core/keys.h"

#include <stdio.h>

int main(void)
{
    for (const struct key *key = policy_keys; key->name; key++)
        printf("%s\t%s\t%s\t%s\n", key->name, key->of_class ? "class" : "global",
               key->fallback ? key->fallback : "", key->expected);
    return 0;
}
