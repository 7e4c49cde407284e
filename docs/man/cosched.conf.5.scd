cosched.conf(5)

# NAME

cosched.conf - the policy of the co-scheduler for Slurm

# DESCRIPTION

The policy says which classes exist, who may use them, and which clock the nodes share. Keep it
the same on all nodes. It is read again for each new step, and used only if all of it is valid.
A broken file refuses new steps and leaves running ones on their schedule.

```
ClockSource=auto MaxClockError=1ms
Protect=ptp4l,phc2sys,chronyd

ClassName=class90 Favored=fifo:10 Unfavored=idle Period=1s Duty=90 Exclusive=yes
ClassName=class80 Favored=rr:5 Unfavored=nice:19 Period=5s Duty=80 \\
    AllowUsers=root,1042
```

# SYNTAX

The syntax is slurm.conf's. This is version 1 of the format, which any file that names no
version will remain.

- Entries are *Key=Value*, separated by blanks. Keys, keywords, units and class names match in
  any case. Blanks may stand around *=* and around the commas of a list.
- *#* starts a comment, and *\\* at the end of a line continues it. A value with a blank or a
  *#* needs *"* or *'* around it; *\\#* works too.
- *ClassName=* starts a class, whose keys follow on the same line. Global keys go on other
  lines.
- A key may be set once, but for *Protect*, where each entry adds to the list.
- *Include PATH*, alone on its line, reads one file. A relative path starts from the folder of
  the file that has it.
- Times take *s*, *ms*, *us* or *ns*: *500ms* and *0.5s* are the same. A bare number is seconds,
  except that *MaxClockError* needs its unit. *Duty* takes two decimals and an optional *%*.
- The file is ASCII or UTF-8, with any line ends. A byte-order mark and no-break spaces are
  blanks.

# GLOBAL KEYS

*Enabled* (default: yes)
	Values: yes or no.

	With *no*, new steps may still name a class, are told, and run normally; *strict* ones fail.

*ClockSource* (default: auto)
	Values: auto, ptp, chrony, kernel or none.

	Where grid time comes from; see clocks.md.

*PtpInterface*
	Values: the name of a network interface, such as eth0.

	coschedd runs its own *ptp4l* there.

*PtpMaster*
	Values: one host name.

	That host serves time. Needs *PtpInterface*.

*PtpSocket*
	Values: an absolute path of up to 107 characters.

	Follow the site's *ptp4l* instead of *PtpInterface*.

*PtpDomain* (default: 0)
	Values: a number from 0 to 127.

	The PTP domain, for either.

*ChronySocket*
	Values: an absolute path of up to 107 characters.

	chronyd's socket, if it is not */var/run/chrony/chronyd.sock*.

*MaxClockError* (default: 1ms)
	Values: a time with its unit, from 1us to 1s.

	A node that may be further from the shared time source does not favor.

*KernelGuard* (default: avoid)
	Values: avoid or ignore.

	See the schedule.

*Protect*
	Values: ASCII names separated by commas, up to 1023 characters in all.

	System processes and kernel threads that run above the job. *\**, *?* and *[…]* match as in the
	shell.

*StarvationLimit* (default: 30s)
	Values: a time from 1s to 3600s, or off.

	When a system task's work has overflowed every window for this long, the job is not favored
	until the task catches up.

*SystemCpus* (default: specialized)
	Values: specialized, siblings, or CPUs such as 0-1,48.

	Where *Isolate* (placement.md) puts the system's work.

# CLASS KEYS

*ClassName*
	Values: up to 31 letters, digits, '\_', '.' and '-'.

	What users give to *--cosched*. It starts with a letter or digit, and is not *off*, *help*,
	*strict* or *detached*.

*Favored* (default: fifo:10)
	Values: fifo:N or rr:N (1 to 40), nice:N (-20 to 19) or idle.

	The level in the favored span.

*Unfavored* (default: idle)
	Values: fifo:N or rr:N (1 to 40), nice:N (-20 to 19) or idle.

	The level in the window, below *Favored*.

*Period* (default: 1s)
	Values: whole seconds up to 60s, or a time that divides one second, down to 10ms.

	How often the schedule repeats.

*Duty* (default: 90)
	Values: a percentage from 1 to 99.9, or 100.

	The favored share of each period. At 100, which needs *Favored=nice:N*, the class never flips
	and needs no clock.

*Pin* (default: no)
	Values: yes or no.

	Give each rank and busy thread a CPU (placement.md), for good.

*Isolate* (default: no)
	Values: yes, no, or some of daemons,interrupts,workqueues,block.

	Move the system's work (placement.md) off the job's CPUs.

*Balance* (default: no)
	Values: no, uniform or adaptive.

	Give more of a shared core (placement.md) to the ranks that others wait for.

*Exclusive* (default: no)
	Values: yes or no.

	Refuse a job that does not hold the whole node.

*AllowNoise* (default: no)
	Values: yes or no.

	Jobs may inject hard noise (noise.md), which runs above them.

*AllowUsers*
	Values: user names or ids, separated by commas.

	These users may use the class.

*AllowGroups*
	Values: group names or ids, separated by commas.

	So may the members of these groups.

*AllowAccounts*
	Values: Slurm accounts, separated by commas.

	Only jobs of these accounts; a parent account does not cover its children.

*AllowPartitions*
	Values: Slurm partitions, separated by commas.

	Only jobs in these partitions.

*DefaultFor*
	Values: Slurm partitions, separated by commas.

	Jobs there that name no class get this one.

A class with neither *AllowUsers* nor *AllowGroups* is open to all users. With either, it
refuses everyone else, root too. A job must pass *AllowAccounts* and *AllowPartitions* as well.

A job's account and partition come from its signed credential, which Slurm shows to the plugin
in the node's prolog. No query goes to slurmctld, and no *Prolog* script is needed. But slurmd
must have been started with the plugin in place, and these three keys count only for jobs that
start on the node after the policy first has one of them. Users choose their account freely
unless Slurm has *AccountingStorageEnforce=associations*.

*--cosched* and *MP_PRIORITY* override a default, and *--cosched=off* declines it. A job that
the default class is not open to runs normally, without a word.

# LEVELS

*fifo:N*, *rr:N*
	Real-time: *SCHED_FIFO* or *SCHED_RR* at priority N.

*nice:N*
	*SCHED_OTHER* with nice value N.

*idle*
	*SCHED_IDLE*.

At a real-time level, a job's mostly sleeping threads get N + 1, so that its busy threads cannot
lock them out. Hard noise runs at 44, protected threads at 45, and coschedd's own processes at
47 to 49, all below the kernel's interrupt threads at 50.

# THE SCHEDULE

A period starts when grid time since the epoch is a multiple of *Period*. The favored span comes
first, and the window after it.

Linux takes about 50 ms of every second back from real-time tasks, at a different moment on each
CPU. *KernelGuard=avoid* prevents that by giving a class with a real-time *Favored* at least 60
ms of window in every second. In a longer period each second ends with 60 ms, and the rest of
the window comes at the period's end, so *Duty* stays exact. A duty over 94 runs at 94, with a
warning.

*KernelGuard=ignore* gives one window a period, and allows a real-time *Unfavored*. Use it only
where the kernel's guard is switched off.

*Period=1s Duty=90*
	Favored over [0, 0.9) s, and with *ignore* over [0, 0.9) s.

*Period=2s Duty=90*
	Favored over [0, 0.94) [1, 1.86) s, and with *ignore* over [0, 1.8) s.

*Period=1s Duty=99*
	Favored over [0, 0.94) s, and with *ignore* over [0, 0.99) s.

*Period=2s Duty=90 Favored=nice:-20*
	Favored over [0, 1.8) s, and with *ignore* over [0, 1.8) s.

When the clock steps or slews, a favored span still ends at most 1 ms plus 0.05% of its full
length after its planned end, on the monotonic clock. The window that follows keeps at least
three quarters of the length of the schedule's shortest. After a step, the node is back on the
grid within three periods.

# OWNERSHIP AND LIMITS

Root must own the file, each file that it includes, and every folder and symbolic link on the
way to them. None may be writable by its group or by others, but for a folder with the sticky
bit.

Size, with all included files
	1 MiB.

Files
	256.

Depth of *Include*
	8.

Classes
	256.

# CHECKING

*cosched check [--json] [FILE]* validates a policy and prints each class's schedule. For the
policy at the top of this page:

```
$ cosched check
The policy is valid.
ClockSource=auto MaxClockError=1ms KernelGuard=avoid StarvationLimit=30s
Protect=ptp4l,phc2sys,chronyd

class90: fifo:10 for 90% of every 1s, else idle
  favored over [0, 0.9) s
  only for jobs that hold the whole node
  open to all

class80: rr:5 for 80% of every 5s, else nice:19
  favored over [0, 0.94) [1, 1.94) [2, 2.94) [3, 3.94) [4, 4.24) s
  open to the users root,1042
```

It stops at the first error, names the file, line and remedy, and exits with 1. It warns, and
exits with 0, about a duty that is cut to 94, an unknown user or group, *Ptp…* keys that
*ClockSource* leaves unused, and a policy with no class. When a user other than root names a
*FILE*, wrong ownership is a warning too, so that anyone can check a draft. Wrong usage exits
with 2.

With *--json*, standard output is one object. Times are integers in nanoseconds, and text that
is not set is *null*.

*format*
	1.

*valid*
	If *false*, the only other field is *error*, the message.

*enabled*
	*true* or *false*.

*warnings*
	A list of messages.

*clock*
	*source*, *max_error_ns*, *ptp_interface*, *ptp_master*, *ptp_socket*, *ptp_domain*,
	*chrony_socket*.

*kernel_guard*
	*"avoid"* or *"ignore"*.

*protect*
	A list of patterns.

*starvation_limit_ns*
	0 for *off*.

*system_cpus*
	As in the policy.

*classes*
	A list, each with *name*, *favored*, *unfavored*, *period_ns*, *duty* (as it really runs),
	*favored_spans* (*start_ns* and *end_ns* within a period), *exclusive*, *allow_noise*,
	*allow_users*, *allow_groups*, *allow_accounts*, *allow_partitions*, *default_for*, *pin*,
	*isolate* (a list of measures), *balance*.

# SEE ALSO

*cosched*(1), *coschedd*(8), *spank_cosched*(8). Pages such as clocks.md are in the manual,
which packages install into /usr/share/doc/cosched.
