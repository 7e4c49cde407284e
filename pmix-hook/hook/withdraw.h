#pragma once

/*
 * In a trial that the user has not asked for, gives the program its own LD_PRELOAD back, so that no
 * child inherits the hook. It may be called before any constructor, and calls no function.
 */
void withdraw_from_environment(void);
