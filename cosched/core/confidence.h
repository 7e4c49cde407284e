/*
 * The figures behind every 95% interval. noise/analysis/interval.py reads this file too, so each is
 * a #define of plain numbers on one line.
 */
#pragma once

/* Student's t from 1 degree of freedom on; after that, the limit plus the excess over the degrees.
 */
#define T_TABLE 12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23
#define T_LIMIT 1.96
#define T_EXCESS 2.7

/* Of a trial's speed-up, for the daemon's own work in plain blocks. */
#define TRIAL_OWN_ERROR 0.001
