cosched.conf(5)

# NAME

cosched.conf - the policy of the co-scheduler for Slurm

# DESCRIPTION

The policy says which classes exist, who may use them, and which clock the nodes share. Keep it the
same on all nodes. It is read again for each new step, and used only if all of it is valid. While
the file is invalid, new steps are not co-scheduled, and running steps keep their schedule. A running
step keeps its class and its clock whatever the file comes to say, also if the daemon dies. A node
has one clock, so a change of the clock's keys takes effect there once it has no step.

A class divides time into periods. In the favored span of each period the job runs at a high
priority. In the rest, the window, it runs at a low one, so that the system can do its work.
glossary.md in the manual defines the other terms.

```
ClockSource=auto MaxClockError=1ms
Protect=mmfsd

ClassName=class90 Favored=fifo:10 Unfavored=idle Period=1s Duty=90
ClassName=class80 Favored=rr:5 Unfavored=nice:19 Period=5s Duty=80 \\
    AllowUsers=root,1042 Exclusive=yes
```

# SYNTAX

The syntax is slurm.conf's. This is version 1 of the format. Later releases will read a file that
names no version as version 1.

- Entries are *Key=Value*, separated by blanks. Keys, keywords, units and class names match in
  any case. Blanks may stand around *=* and around the commas of a list.
- *#* starts a comment, and *\\* at the end of a line continues it. A value with a blank or a
  *#* needs *"* or *'* around it; *\\#* works too.
- *ClassName=* starts a class, whose keys follow on the same line. Global keys go on other
  lines.
- A global key may be set once in the policy, and a class key once in each class. The exception is
  *Protect*: each entry adds to its list.
- *ClassName=DEFAULT*, in any case, sets the defaults of the classes after it. Each such line adds
  to the last. If no class follows it, it is a class itself.
- *Include PATH*, alone on its line, reads other files. A relative path starts from the folder of
  the including file. A pattern reads all that match, in the order of their names, and *%c* stands
  for the *ClusterName* of slurm.conf.
- Names in lists are written in full: there are no ranges such as cpu[1-3]. *ALL*, in any case,
  means all.
- Times take *s*, *ms*, *us* or *ns*: *500ms* and *0.5s* are the same. A bare number is seconds,
  except that *MaxClockError* needs its unit. *Duty* takes up to two decimals and an optional *%*.
- The file is ASCII or UTF-8, with any line ends. A byte-order mark and no-break spaces count as
  blanks.

# GLOBAL KEYS

*Enabled* (default: yes)
	Values: yes or no.

	With *no*, new steps are not co-scheduled. A step that names a class gets a message and runs
	normally, or fails if it asked for *strict*. Running steps are not affected.

*ClockSource* (default: auto)
	Values: auto, ptp, chrony, kernel or none.

	The source of grid time, the shared time by which all nodes switch priorities together. *auto*
	chooses ptp if a *Ptp…* key is set, else chrony if chronyd runs, else kernel. *none* trusts the
	system clock unchecked. See clocks.md.

*PtpInterface*
	Values: the name of a network interface, such as eth0.

	coschedd runs its own *ptp4l* on this interface, to measure the offset of the node's clock. It
	never adjusts a clock, and takes software time stamps if the interface has them, or else hardware
	ones.

*PtpMaster*
	Values: one host name.

	On the host of this name, coschedd's *ptp4l* serves time to the other nodes. Use it if the site
	has no PTP grandmaster, and keep coschedd running on that host. It needs *PtpInterface*.

*PtpSocket*
	Values: an absolute path of up to 107 characters.

	The socket (*uds_address*) of a *ptp4l* that the site already runs. coschedd reads the clock's
	offset from it, and starts no *ptp4l* of its own. It cannot be combined with *PtpInterface*.

*PtpDomain* (default: 0)
	Values: a number from 0 to 127.

	The number of the PTP domain. It applies to both *PtpInterface* and *PtpSocket*.

*ChronySocket*
	Values: an absolute path of up to 107 characters.

	The path of chronyd's command socket, if it is not */var/run/chrony/chronyd.sock*.

*MaxClockError* (default: 1ms)
	Values: a time with its unit, from 1us to 1s.

	While a node's grid time may be further than this from the shared time source, its steps are
	paused and run at their normal priority. Jobs of one node and classes with *Duty=100* need no
	clock, and are not paused.

*KernelGuard* (default: avoid)
	Values: avoid, shrink, lift or ignore.

	How schedules treat the kernel's reserve, the time that Linux takes back from real-time tasks in
	every second. *avoid* puts enough window into every second that the kernel has no need to take
	it. *shrink* has the schedule of *avoid*, and cuts the reserve to 5 ms a second while a step runs,
	so that an elastic window can close sooner. *lift* also switches throttling off meanwhile, for
	kernels such as EL8's that otherwise refuse real-time priority; read safety.md first. *ignore* is
	for nodes where the reserve is switched off for good. See THE SCHEDULE.

*Protect* (default: chronyd,ntpd,ntp-daemon,systemd-timesyncd,gpsd,ptp4l,phc2sys,ts2phc,timemaster,ptpd,ptpd2,sfptpd)
	Values: ASCII names separated by commas, up to 1023 characters in all.

	The names of system processes and kernel threads that must not wait for the window, such as a
	file system's daemons. While a step is co-scheduled, they run at a real-time priority above the
	job's. *\**, *?* and *[…]* match as in the shell. A process counts only if it runs a program of
	root's, under a user id below 1000 and outside every job.

	Each entry adds to the default, so the time daemons are always protected.

*StarvationLimit* (default: 10s)
	Values: a time from 1s to 3600s, or off.

	How late a job may make the system's work. When a step has delayed a piece of that work for nearly
	this long, be it one process or a stream of short ones, the step is paused and runs at its normal
	priority until the work has caught up. With *off*, the work is named but the step is not paused.
	Only classes with a real-time *Favored* are watched.

*SystemCpus* (default: specialized)
	Values: specialized, siblings, or CPUs such as 0-1,48.

	The CPUs to which *Isolate* moves the system's work. *specialized* means Slurm's specialized
	cores, which cosched takes to be the CPUs to which Slurm confines slurmd; under *SlurmdOffSpec*,
	write a list instead. *siblings* means the hardware threads that the tasks leave idle on their
	cores, and suits a Slurm that hands out whole cores. Of a list, the CPUs that the tasks have are
	left out. If no CPU is left, the user gets a message, and the step is co-scheduled without
	isolation.

*LogLevel* (default: info)
	Values: info or debug.

	What *coschedd*(8) writes to the system log. With *info* it logs changes of state, such as a step
	that joins. With *debug* it also logs each decision, with the facts behind it. A change takes
	effect when the node's next step joins.

# CLASS KEYS

*ClassName*
	Values: up to 31 letters, digits, '\_', '.' and '-'.

	The name that users give to *--cosched*, or DEFAULT; see SYNTAX. It must start with a letter or digit, and cannot be
	*off*, *help*, *strict* or *detached*.

*Favored* (default: fifo:10)
	Values: fifo:N or rr:N (1 to 40), nice:N (-20 to 19) or idle, or none.

	The scheduling level of the job's threads in the favored span. See LEVELS. With *none*, the class
	only watches; see WATCHING.

*Unfavored* (default: idle)
	Values: fifo:N or rr:N (1 to 40), nice:N (-20 to 19) or idle.

	The scheduling level of the job's threads in the window. It must be lower than *Favored*, and
	can be real-time only with *KernelGuard=ignore*. Under *idle*, the further threads of a process
	keep their own level if they mostly sleep, so that they can still pre-empt a busy one.

*Period* (default: 1s)
	Values: whole seconds up to 60s, or a time that divides one second, down to 10ms.

	How often the schedule repeats.

*Duty* (default: 90)
	Values: a percentage from 1 to 99.9, or 100.

	The percentage of each period in which the job is favored. *Duty=100* needs *Favored=nice:N*.
	Such a class has no window and needs no clock.

*Window* (default: elastic)
	Values: fixed or elastic.

	An *elastic* window opens where a fixed one does, and each node closes its own as soon as the
	work that was waiting is done. In a job of several nodes it also closes on long work, which goes on
	in the next windows. *Duty* is then the least that the job gets. A *fixed* window
	always takes the rest of the period. A class with *Duty=100* has neither. See windows.md.

*Rescue* (default: yes)
	Values: yes or no.

	With *yes*, a job that waits for a system task which its own real-time priority holds up yields
	that task's CPU at once. With *no*, the job waits for the window, and the step is paused if that
	keeps happening. See rescue.md.

*Defer*
	Values: ASCII names of threads separated by commas, up to 255 characters in all.

	The job's own threads of these names keep their normal priority, so they run in the window or
	when a rank blocks. A name may be a shell pattern. Never name a thread whose lock a rank may spin on. See own-noise.md.

*Pin* (default: no)
	Values: yes or no.

	With *yes*, each rank and each busy thread is bound to a CPU, while the step's busy threads fill
	its CPUs. A process that starts others keeps all the CPUs of its task. See placement.md.

*Isolate* (default: no)
	Values: yes, no, or some of daemons,interrupts,workqueues,block.

	While the step runs, the named kinds of system work move off the job's CPUs and onto those of
	*SystemCpus*. *yes* means all four kinds. See placement.md.

	*daemons* moves every process outside Slurm, and unbound kernel threads: by each unit's
	AllowedCPUs under systemd with cgroup v2, and elsewhere by cpusets. *interrupts* moves every
	interrupt that /proc/irq allows to be moved, and those that are set up later. *workqueues* moves
	the kernel's unbound workqueues. *block* sets each device's rq_affinity, so that block I/O
	completes on the CPU that takes its interrupt.

*Balance* (default: no)
	Values: no, uniform or adaptive.

	Where MPI ranks share a core, the ranks with the most work get more of it. *uniform* judges each
	rank's load by the whole run so far, and *adaptive* by the last moments. See placement.md.

*Exclusive* (default: no)
	Values: yes or no.

	With *yes*, only a job that holds all the cores that the node has for jobs may use the class.
	Users meet that condition with *--exclusive* or *--core-spec*. Other jobs are safe without this
	key, since a step is paused while a task of another job wants one of its CPUs.

	So that launches need not query slurmctld, cosched infers the node's cores from slurmd's CPUs.
	If the step's CPUs are all among those, the job must hold as many cores as slurmd may use. If
	they are all outside, it must hold the online cores less slurmd's, and otherwise all online
	cores. Before Slurm 23.02 only slurmctld knows of *--core-spec*, so a node asks it before it
	refuses a job that holds half of its cores or more.

	If slurm.conf gives a node fewer cores than cosched infers, the class refuses every job there. A
	partition that oversubscribes can put two jobs on a node that each hold all its cores, and the
	class admits both. In either case, set OverSubscribe=EXCLUSIVE on the partition, and leave this
	key out.

*TrialShare* (default: 0)
	Values: a percentage from 0 to 100.

	This share of the class's jobs gets a trial, which measures what the class gains. Their users are
	told once, and can decline. Such a trial counts the progress of an MPI program or a Python that
	srun starts itself, and of the workers of torchrun. It loads nothing into any other program,
	which is counted only if it calls *cosched_progress*(). Give the class *Records* to keep the
	results. See trial.md.

*Records* (default: no)
	Values: no, or one folder's absolute path of up to 255 characters, with none of %$,;.

	Each node keeps a record of every step of the class that ran for 10 s or more, in a folder for each
	day below this one. Root writes them, and no user can read them. The folder may be local or shared,
	and root alone must be able to change it and its path. A class that only watches can have this key
	too. See records.md.

*AllowNoise* (default: no)
	Values: yes or no.

	With *yes*, jobs of the class may inject hard noise with *--cosched-noise*. Hard noise imitates
	interrupts, so it runs at a real-time priority above the job's. With *no*, a step that asks for
	hard noise is refused the class. See *cosched-noise*(1).

*AllowUsers*
	Values: ALL, or user names or ids, each in full and separated by commas.

	These users may use the class.

*DenyUsers*
	Values: ALL, or user names or ids, each in full and separated by commas.

	These users may not use the class, whatever admits them otherwise.

*AllowGroups*
	Values: ALL, or group names or ids, each in full and separated by commas.

	Members of these groups may use the class.

*DenyGroups*
	Values: ALL, or group names or ids, each in full and separated by commas.

	Members of these groups may not use the class, whatever admits them otherwise.

*AllowAccounts*
	Values: ALL, or Slurm accounts, each in full and separated by commas.

	Only jobs of these accounts may use the class. Naming a parent account does not admit its
	children.

*DenyAccounts*
	Values: ALL, or Slurm accounts, each in full and separated by commas.

	Jobs of these accounts may not use the class. Naming a parent account does not bar its
	children.

*AllowPartitions*
	Values: ALL, or Slurm partitions, each in full and separated by commas.

	Only jobs in these partitions may use the class.

*DenyPartitions*
	Values: ALL, or Slurm partitions, each in full and separated by commas.

	Jobs in these partitions may not use the class.

*AllowQos*
	Values: ALL, or QOS names, each in full and separated by commas.

	Only jobs with such a QOS may use the class. Slurm tells a node the QOS from release 26.05, and
	with accounting. Without that, the class refuses every job and says why.

*DenyQos*
	Values: ALL, or QOS names, each in full and separated by commas.

	Jobs with such a QOS may not use the class. Slurm tells a node the QOS from release 26.05, and
	with accounting. Without that, the class refuses every job and says why.

*DefaultFor*
	Values: ALL, or Slurm partitions, each in full and separated by commas.

	Jobs in these partitions get this class if they name none. A partition can have only one default
	class, and one that names it comes before one with ALL.

A class with neither *AllowUsers* nor *AllowGroups* is open to all users. If either key is set, the
class refuses every user whom neither admits, even root. The other keys are further conditions: a
job must meet each one that is set. So a *Deny* key counts beside its *Allow* key, where Slurm would
ignore it.

A job's account, partition and QOS come from its signed credential, which Slurm shows to the plugin
in the node's prolog. No query goes to slurmctld, and no *Prolog* script is needed. But their keys,
and *DefaultFor* with a partition's name, work only if slurmd was started with the plugin in place, and only for jobs that
started on the node when the policy already had one of them. They cannot work with
*PrologFlags=RunInJob*, under which Slurm runs no plugin's prolog; *cosched check* says so. Users
choose their account freely unless Slurm has *AccountingStorageEnforce=associations*.

*DefaultFor=ALL* needs no prolog. Where none has told the job's partition, each step reads the policy
itself, for at most 1 s. It gets the class of *DefaultFor=ALL* if that class only watches, or if no
other class is a partition's default. A class that limits accounts, partitions or QOS still needs the
prolog.

A job overrides the class of *DefaultFor* with *--cosched* or *MP_PRIORITY*, and declines it with
*--cosched=off*. A job that may not use its default class runs normally, and gets no message.
A default that only watches tells the user nothing at all, even if the daemon cannot start or dies.
Such lines go to slurmd's log.

# LEVELS

*fifo:N*, *rr:N*
	The real-time scheduling policy *SCHED_FIFO* or *SCHED_RR* at priority N.

*nice:N*
	The normal scheduling policy, *SCHED_OTHER*, with the nice value N.

*idle*
	The scheduling policy *SCHED_IDLE*, which is weaker than any nice value.

At a real-time level, a job's mostly sleeping threads get priority N + 1, so that its busy threads
cannot lock them out. Hard noise runs at 44, protected threads at 45, and coschedd's own processes
at 47 to 49, all below the kernel's interrupt threads at 50.

# WATCHING

A class with *Favored=none* tells what noise costs a step and who causes it, and changes nothing
about the step or its node. It needs no clock and no real-time priority. See watch.md.

Such a class has no use for *Unfavored*, *Period*, *Duty*, *Window*, *Rescue*, *Defer*, *Pin*,
*Isolate*, *Balance*, *TrialShare* or *AllowNoise*, and does not take them from *ClassName=DEFAULT*.
On the class's own line they are an error, unless the value asks for nothing: *no*, *Duty=100* or
*TrialShare=0*. *Records*, and the keys that say who may use a class, work as usual.

# THE SCHEDULE

A period starts when grid time since the epoch is a multiple of *Period*. The favored span comes
first, and the window after it.

Linux takes about 50 ms of every second back from real-time tasks, at a different moment on each
CPU. This is the kernel's reserve. *KernelGuard=avoid* keeps it from acting: a class with a real-time
*Favored* has room for 60 ms of window in every second, of which an elastic window takes at least 53 ms. If the period is longer than a second, the
favored time is cut into spans of at most 940 ms, one at the start of each second. The rest of the
window comes at the period's end, so *Duty* stays exact. A duty over 94 runs at 94, with a warning.

*KernelGuard=ignore* gives one window a period, and allows a real-time *Unfavored*. Use it only
where the kernel's reserve is switched off.

These examples give the favored spans within one period, first with *avoid* and then with *ignore*:

*Period=1s Duty=90*
	Favored over [0, 0.9) s, and with *ignore* over [0, 0.9) s.

*Period=2s Duty=90*
	Favored over [0, 0.94) [1, 1.86) s, and with *ignore* over [0, 1.8) s.

*Period=1s Duty=99*
	Favored over [0, 0.94) s, and with *ignore* over [0, 0.99) s.

*Period=2s Duty=90 Favored=nice:-20*
	Favored over [0, 1.8) s, and with *ignore* over [0, 1.8) s.

A clock that jumps or is slewed cannot keep a job favored for long. Measured on the monotonic clock,
a favored span overruns its planned end by at most 1 ms plus 0.05% of its full length. The window
that follows is at least three quarters as long as the schedule's shortest window. After a jump, the
node is back on the grid within three periods.

# COMING FROM POE

Each line of /etc/poe.priority becomes a class, and MP_PRIORITY works as before. POE's username
becomes *AllowUsers*, classname becomes *ClassName*, percenthi becomes *Duty*, and period
becomes *Period*.

AIX counts lower numbers as more favored, with 60 as normal, and its priorities have no exact
match. For hipriority, write *Favored=fifo:N* if the job outranked the system's daemons, and
otherwise a negative *nice:N*. For lopriority, write *Unfavored=idle* or a positive *nice:N*. So
the line "root bench 30 100 90 5" becomes *ClassName=bench AllowUsers=root Favored=fifo:10
Duty=90 Period=5*.

A class has one schedule for all its users. If POE's lines give different users different
schedules under one name, make a class with its own name for each.

# OWNERSHIP AND LIMITS

Root must own the file, each file that it includes, and every folder and symbolic link on the way to
them. None may be writable by its group or by others, except a folder with the sticky bit.

A policy may have up to 256 classes, 256 files and 1 MiB of text, counting all included files.
*Include* may be nested 8 deep.

# CHECKING

*cosched check [--json] [FILE]* validates a policy and prints each class's schedule. For the
policy at the top of this page:

```
$ cosched check
The policy is valid.
ClockSource=auto MaxClockError=1ms KernelGuard=avoid StarvationLimit=10s
Protect=chronyd,ntpd,ntp-daemon,systemd-timesyncd,gpsd,ptp4l,phc2sys,ts2phc,timemaster,ptpd,ptpd2,sfptpd,mmfsd
  which always holds the time daemons

class90: fifo:10 for 90% of every 1s, else idle
  favored over [0, 0.9) s
  open to all

class80: rr:5 for 80% of every 5s, else nice:19
  favored over [0, 0.94) [1, 1.94) [2, 2.94) [3, 3.94) [4, 4.24) s
  only for jobs that hold the whole node
  open to the users root,1042
```

The command stops at the first error, names the file, line and remedy, and exits with 1. It warns,
and exits with 0, about a duty that is cut to 94, keys that go unused, and a policy with no class.
It also warns of what can match nothing: an unknown user, group or partition, a range, *%n* in a
path, an address in *PtpMaster*, or a pattern with no file. It points out each *DEFAULT* and *ALL*,
which release 1.0.0 read as mere names. When a user other than root names a *FILE*,
wrong ownership is a warning too, so that anyone can check a draft. Wrong usage exits with 2.

With *--json*, the output is one object. Times are integers in nanoseconds, and text that is not set
is *null*.

*format*
	The version of the output's format, which is 1.

*valid*
	Whether the policy is valid. If it is not, the only field besides *format* and *valid* is
	*error*, the message.

*enabled*
	The value of *Enabled*, as *true* or *false*.

*warnings*
	The warnings, as a list of messages.

*clock*
	The clock's keys: *source*, *max_error_ns*, *ptp_interface*, *ptp_master*, *ptp_socket*,
	*ptp_domain* and *chrony_socket*.

*kernel_guard*
	The value of *KernelGuard*: *"avoid"*, *"shrink"*, *"lift"* or *"ignore"*.

*protect*
	The patterns of *Protect*, as a list that starts with the time daemons.

*starvation_limit_ns*
	The value of *StarvationLimit*, or 0 for *off*.

*system_cpus*
	The value of *SystemCpus*, as text.

*log_level*
	The value of *LogLevel*: *"info"* or *"debug"*.

*classes*
	A list of the classes. Each has *name*, *favored*, *unfavored*, *period_ns*, *duty* (after any
	cut to 94), *favored_spans* (*start_ns* and *end_ns* within a period), *exclusive*,
	*allow_noise*, *allow_users*, *allow_groups*, *allow_accounts*, *allow_partitions*,
	*allow_qos*, *deny_users*, *deny_groups*, *deny_accounts*, *deny_partitions*, *deny_qos*,
	*default_for*, *trial_share*, *window*, *rescue*, *defer* (a list of patterns), *pin*,
	*isolate* (a list of the kinds of work to move), *balance* and *records*. In a class that only
	watches, *favored* and *unfavored* are *"none"*, *duty* is 0, and *favored_spans* is empty.

# SEE ALSO

*cosched*(1), *coschedd*(8), *spank_cosched*(8). Pages such as clocks.md are in the manual, whose
folder *cosched --help* names.
