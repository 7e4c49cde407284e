/* make test-sanitized puts this into every file: the daemon has no environment and no stderr. */
#pragma once

__attribute__((weak, visibility("default"))) const char *__asan_default_options(void)
{
    return "log_path=/var/lib/cosched-sanitizer/report:handle_sigill=1:verify_asan_link_order=0";
}
