/* PMIx events that name a phase: "io" detaches the process, and "compute" attaches it. */
#pragma once

/*
 * Starts to listen if PMIx is initialized; it never initializes PMIx, which would claim the
 * task's rank. `user` is an address in the library that would use it. NULL in a build without
 * PMIx's headers.
 */
__attribute__((weak, visibility("hidden"))) void events_listen(const void *user);
