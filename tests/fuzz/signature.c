/* The input is the value of --cosched-noise. */
#include "cosched/core/signature.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct noise_option option;
    struct problem problem = {""};
    const struct signature *signature = &option.signature;

    if (!noise_option_parse(text, 0, &option, &problem))
        assert(*problem.text && !strpbrk(problem.text, "\r\n\033"));
    else if (option.on_this_node)
        assert(signature->length_ns > 0 &&
               signature->length_ns <= signature->gap_ns / (signature->hard ? 10 : 2));
    free(text);
    return 0;
}
