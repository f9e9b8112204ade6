/* A model of sched/detail/run_state.hpp, as runner.hpp and run_queue.hpp use it.
 *
 * One RunState serves two runs of a job, and the first may be cancelled at any moment. Each step
 * of the job has two tiles. Thread 0 may be dedicated to its run, and the others may turn to other
 * work for good.
 *
 * Safety: a run ends once, with nobody inside. Nobody joins before `begin` has returned, beyond the
 * limit, or in another run than the one it watched. The starved flag never hides announced tiles.
 * Liveness: both runs end. A compare-and-swap loop is one step. Each WITHOUT_ macro removes one
 * guard.
 */
#define THREADS 3
#define LIMIT 2
#define RUNS 2
#define STEPS (runs == 1 -> 2 : 1)

/* The RunState's word. */
byte announcements, runs, inside;
bool starved, finished;
bool over = true;

/* The request, under the dispatcher's lock. */
bool locked, queued, begun;

/* The job. */
bool ready, announced;
byte step, unclaimed, unfinished;

byte ended; /* runs */

#ifdef WITHOUT_RUN_COUNT
#define CONTINUES (!over)
#else
#define CONTINUES (!over && runs == seen_run)
#endif

#ifdef WITHOUT_ADMITTING_THE_FIRST
#define ADMITS (!over && inside < LIMIT && !starved)
#else
#define ADMITS (!over && inside < LIMIT && (!starved || inside == 0))
#endif

#define HAS_ANNOUNCEMENT (announcements != seen_announcements)

#define YIELDED 1
#define STARVED 2
#define FINISHED 3

inline announce() { announcements++; starved = false }

inline enter() { inside++; seen_run = runs; seen_announcements = announcements }

inline end_run() {
  atomic { !locked -> assert(inside == 0 && ended == runs - 1); queued = false; ended++ }
}

/* Job::advance. Whoever finishes a step's last tile opens the next step and announces it. */
inline advance() {
  assert(ready);
  do
  :: atomic { unclaimed == 0 && unfinished > 0 -> progress = STARVED; break }
  :: atomic { unclaimed == 0 && unfinished == 0 ->
       if
       :: step == STEPS -> progress = FINISHED; break
       :: else -> step++; unclaimed = 2; unfinished = 2; announced = false
       fi
     }
     atomic { announce(); seen_announcements = announcements; announced = true }
  :: atomic { unclaimed > 0 -> unclaimed-- }
     atomic { unfinished--; if :: progress = YIELDED; break :: true fi }
  od
}

inline leave() {
  inside--;
  if
  :: progress == FINISHED -> over = true; finished = true
#ifndef WITHOUT_ANNOUNCING_ON_LEAVING
  :: progress == YIELDED || (progress == STARVED && inside == 0) -> announce()
#endif
  :: else
  fi;
  was_over = over;
#ifdef WITHOUT_WAITING_FOR_THE_LAST
  must_end = over
#else
  must_end = over && inside == 0
#endif
}

inline mark_starved() {
  if
#ifdef WITHOUT_ANNOUNCEMENT_COUNT
  :: CONTINUES ->
#else
  :: CONTINUES && !HAS_ANNOUNCEMENT ->
#endif
     starved = true;
     assert(unclaimed == 0 || !announced)
  :: else
  fi
}

proctype thread(bool stays; bool is_dedicated) {
  byte seen_run, seen_announcements, progress;
  bool begins, was_over, must_end;
idle:
  atomic { seen_run = 0; seen_announcements = 0; progress = 0; was_over = false; must_end = false }
end:
  if
  :: /* RunQueue::take */
     atomic { !locked && queued && ADMITS -> enter(); begins = !begun; begun = true }
  :: !stays -> goto gone
  fi;
  if
  :: begins -> atomic { begins = false; ready = true; step = 0; unclaimed = 0; unfinished = 0 }
  :: else
  fi;
  /* Runner::run_job */
  do
  :: advance();
     atomic { leave() }
     if
     :: must_end -> end_run(); goto idle
     :: !must_end && (was_over || (progress == YIELDED && !is_dedicated)) -> goto idle
     :: else -> progress = 0
     fi;
     /* Runner::await_tiles */
     if
     :: atomic { CONTINUES && HAS_ANNOUNCEMENT && ADMITS -> assert(runs == seen_run); enter() }
     :: !CONTINUES || !is_dedicated -> atomic { mark_starved() } goto idle
     fi
  od;
gone:
}

/* RunQueue::stop */
proctype canceller() {
  bool unattended;
  if
  :: atomic { queued && runs == 1 -> locked = true; unattended = !over && inside == 0 }
     atomic {
#ifndef WITHOUT_ATOMIC_CLOSE
       unattended = !over && inside == 0;
#endif
       over = true;
       queued = queued && !unattended;
       locked = false
     }
     if :: unattended -> end_run() :: else fi
  :: true
  fi
}

init {
  byte i;
  atomic {
    if :: run thread(true, true) :: run thread(true, false) fi;
    for (i : 2 .. THREADS) { run thread(false, false) }
    run canceller()
  }
  for (i : 1 .. RUNS) {
    /* RunQueue::add, and RunState::start_run */
    atomic {
      !locked;
      runs++; announcements = 0; over = false; finished = false;
#ifdef WITHOUT_STARTING_STARVED
      starved = false;
#else
      starved = true;
#endif
      queued = true; begun = false; ready = false; announced = false
    }
    ended == runs
  }
  /* Only the first run can be cancelled. */
  assert(finished)
}
