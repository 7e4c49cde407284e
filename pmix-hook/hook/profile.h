/* cosched profile: how long a rank computes between its collectives, and how long it waits. */
#pragma once

/* After MPI_Init and before MPI_Finalize. They do nothing unless $COSCHED_PROFILE names a folder,
 * or Balance= asks for the effort.
 */
void profile_begin(void);
void profile_end(void);
