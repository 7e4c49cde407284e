cosched-metrics(7)

# NAME

cosched-metrics - the metrics and alerts of the co-scheduler for Slurm

# DESCRIPTION

*cosched status --prometheus* prints a node's metrics, and monitoring.md in the manual says how
to collect them. Only root gets the counters. The metrics name classes, job ids and the system's
work, and nothing that a user has chosen.

# COUNTERS

Each name starts with *cosched\_*. Those that go on with *class\_* have the label *class*, and
add up all steps of that class on the node.

*cause_taken_seconds_total*
	What each cause has taken from the ranks of all classes, by *kind* and *cause*.

*class_taken_seconds_total*
	What all causes have taken from the ranks. Under a class that favors, this includes the work
	that ran in the windows.

*class_rank_seconds_total*
	The time of all ranks together, of which the taken time is a share.

*class_observed_seconds_total*
	The steps' time in which their ranks ran and were observed.

*class_stalled_seconds_total*
	The part of the observed time in which any rank of the step was stalled. Brief stalls and steal
	time have no instants, and are left out.

*class_seconds_total*
	The steps' time by *state*: *favored*, *unfavored*, *detached*, *paused* or *out_of_sync*.
	Windows count at their nominal length, and a watched step counts as *unfavored*.

*class_paused_seconds_total*
	The steps' time out of their schedule, by *cause*, with the names of a record's *pauses*.

*class_windows_total*, *class_windows_overflowed_total*
	The windows, and those that were too short for the waiting work.

*class_window_seconds_total*
	How long the windows were really open.

*class_rescues_total*, *class_held_up_seconds_total*
	The rescues, and the time that steps waited for system work to start.

*class_steps_total*, *class_rejoins_total*
	The steps that were admitted, and those that rejoined after a daemon died.

*refused_steps_total*
	The steps that the node refused, by *reason*.

A step is not counted if srun rejects it, or if no daemon can start for it. A refusal has one of
these reasons:

*node*
	The node could not serve the step, as when the observer does not load.

*policy*
	The policy is broken, or has *Enabled=no*.

*request*
	The class does not exist, is not the user's, or does not allow what the step asks for.

*job*
	The job's account, partition or QOS may not use the class.

*cores*
	The job lacks a few cores for an exclusive class. If those prove to be specialized cores, the
	step is admitted after all.

This query gives the share of the ranks' time that each cause takes across the site:

```
sum by (cause) (rate(cosched_cause_taken_seconds_total[1h]))
  / scalar(sum(rate(cosched_class_rank_seconds_total[1h])))
```

## How long they count

The counters lie in */run/cosched/counters*, which only root can read. They have every step,
however short, and are there while no daemon runs. They start at zero when the node reboots,
when the file is damaged, and when a release changes its layout. A daemon that is killed takes
about a second's counts with it, and the time until its steps have rejoined is not counted.

## How many there are

A node has 6 series of counters, and 32 more for each class that has run there. The first 15
classes have a label each, and any further ones share the label "other classes".

At most 24 causes have a series at a time, and the others count as "minor or unnamed causes". A
cause takes the place of the least of those 24 once it has taken twice as much of late, where
time counts half after each 10 minutes. No time ever moves between series: the displaced series
ends, and goes on from its last value if its cause returns. So take the *rate()* of these series
before you sum them. At most 255 causes get a series between two reboots.

# OTHER METRICS

*cosched_off*, *cosched_steps*
	Whether *cosched off* holds on the node, and how many steps it has.

*cosched_daemon_up*, *cosched_daemon_silent*
	Whether a daemon runs and answers, and whether one runs and does not answer.

*cosched_clock_synchronized*, *cosched_clock_offset_seconds*, *cosched_clock_error_seconds*
	The state of the clock.

The names that start with *cosched_step\_*
	The totals of each running step, with the labels *slurm_job*, *step* and *class*. They end with
	the step. Users other than root get those of their own steps.

# ALERTS

rules.yml has these alerts. An on-demand daemon is down between jobs, so there is none on
*cosched_daemon_up*.

*CoschedMetricsStale*
	A node's file has not been written for 15 minutes.

*CoschedDaemonSilent*
	A daemon has not answered for 10 minutes. That includes one that is outdated and still has
	steps.

*CoschedDaemonDied*
	A daemon has died in the last 30 minutes, and its steps have rejoined.

*CoschedClockLost*
	A node's clock has been too poor to favor a job for 10 minutes. A node remembers that between
	jobs, until a measurement succeeds.

*CoschedRefusesSteps*
	A node has refused a step in the last 30 minutes, with the reason *node* or *policy*.

*CoschedLeftOff*
	*cosched off* has held on a node for a day.

*CoschedNoisyCause*
	One service, script, process or kind of kernel thread has taken over 5% of a CPU from a node's
	ranks for 30 minutes.

*CoschedStarvesSystem*
	A step has been paused for starvation in the last 30 minutes.

*CoschedWindowsOverflow*
	Over a quarter of a class's windows on a node have overflowed for 30 minutes.

*CoschedClassPaused*
	Across the site, one cause has paused a class for over a fifth of its time for an hour. Trials,
	warm-up, suspensions and *cosched off* do not count.

*CoschedClassHoldsUpJobs*
	Across the site, a class's steps have been held up for over 2% of their time for an hour.

# SEE ALSO

*cosched*(1), *coschedd*(8)
