/* A model of the sleep and wake protocol of sync/detail/parking.hpp, as sched/detail/dispatcher.hpp
 * and sched/detail/worker_loop.hpp use it.
 *
 * Two tasks are submitted, the second perhaps for a timed release. Whichever starts first blocks
 * until the other has started, so each needs a worker of its own and a lost wake-up is a deadlock.
 * A section under a lock is one step. Each WITHOUT_ macro removes one guard.
 */
#define WORKERS 2
#define TASKS 2
#define NOBODY 255

byte queued, started;
bool timer; /* a release is pending */
byte spinners, sleepers;
bool asleep[WORKERS];    /* each worker's futex word */
bool in_kernel[WORKERS]; /* blocked in futex_wait */
byte timekeeper = NOBODY;

#define ALL_IDLE_SLEEP (sleepers > 0 && spinners == 0)
#define TIMER_UNWATCHED (timer && timekeeper == NOBODY)

inline mark_awake(worker) {
  asleep[worker] = false;
  sleepers--;
  spinners++;
  timekeeper = (timekeeper == worker -> NOBODY : timekeeper)
}

inline wake_one() {
  atomic {
    if
    :: asleep[0] -> other = 0; mark_awake(0)
    :: asleep[1] -> other = 1; mark_awake(1)
    :: else -> other = NOBODY
    fi
  }
  if :: other != NOBODY -> in_kernel[other] = false :: else fi;
  other = 0
}

inline sleep() {
  atomic {
    asleep[me] = true;
    spinners--;
    sleepers++;
    timekeeper = (TIMER_UNWATCHED -> me : timekeeper)
  }
  if
#ifndef WITHOUT_SECOND_LOOK
  :: queued > 0
  :: else ->
#else
  :: true ->
#endif
#ifdef WITHOUT_FUTEX_WORD
     in_kernel[me] = true;
#else
     in_kernel[me] = asleep[me];
#endif
end: !in_kernel[me]
  fi;
  atomic { if :: asleep[me] -> mark_awake(me) :: else fi }
}

proctype worker(byte me) {
  byte other;
  bool has_task;
  do
  :: /* Dispatcher::next */
     atomic { has_task = queued > 0; queued = queued - has_task }
     if
#if defined(WITHOUT_WAKING_THE_NEXT)
     :: ALL_IDLE_SLEEP && TIMER_UNWATCHED -> wake_one()
#elif defined(WITHOUT_PASSING_THE_ALARM)
     :: ALL_IDLE_SLEEP && queued > 0 -> wake_one()
#else
     :: ALL_IDLE_SLEEP && (queued > 0 || TIMER_UNWATCHED) -> wake_one()
#endif
     :: else
     fi;
     if
     :: has_task -> started++; started == TASKS
     :: else ->
        spinners++;
        do
        :: queued > 0 -> break
        :: true -> sleep()
        od;
        spinners--
     fi
  od
}

init {
  byte other;
  atomic { run worker(0); run worker(1) }
  queued++;
  if :: ALL_IDLE_SLEEP -> wake_one() :: else fi;
  if :: queued++ :: timer = true fi;
  if :: ALL_IDLE_SLEEP -> wake_one() :: else fi;
  /* The release comes late, when only a sleeper's timeout can notice it. */
  if
  :: timer ->
     atomic {
       started == 1 && timekeeper != NOBODY && in_kernel[timekeeper];
       timer = false;
       queued++;
       in_kernel[timekeeper] = false
     }
  :: else
  fi;
  started == TASKS
}
