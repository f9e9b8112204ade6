/* A model of sched/step_job.hpp, with an inline for each of its functions.
 *
 * The job's steps are three tiles, one tile, a nested job of two tiles, and two tiles. The second
 * step may fail. A worker may be asked to yield after any tile. One that has starved comes back only
 * if another announces tiles or yields, and all but worker 0 may stay away for good.
 *
 * Safety: each tile runs once, in its own step. A step opens on one worker, when all of the last
 * is done and none has failed. The nested job ends with nobody inside. Liveness: the job finishes.
 * A compare-and-swap loop is one step. Each WITHOUT_ macro removes one guard.
 */
#define WORKERS 3
#define LANES 2
#define STEPS 4
#define NESTED_STEP 3
#define TILES (step == 1 -> 3 : (step == 2 -> 1 : 2))
#define NONE 255

#define YIELDED 1
#define STARVED 2
#define FINISHED 3

/* StepJob's members. A lane's two halves are one word, as are `nested_workers` and `is_open`. */
byte front[LANES], back[LANES];
byte unfinished, nested_workers;
bool is_open, failed;
bool needs_leader = true;

/* The derived job, and the nested one. */
byte step;
byte ran; /* a bit for each tile of this step that is done */
byte nested_next, nested_inside;

/* The RunState: a bit for each worker that has had an announcement since it entered. */
byte announced;
bool finished;

#define STEP_IS_DONE (step == 0 || ran == (1 << TILES) - 1)

inline announce() { announced = (1 << WORKERS) - 1 }

inline should_yield() { if :: leaving = true :: leaving = false fi }

inline run_tile() {
  atomic { assert(tile < TILES && (ran & (1 << tile)) == 0); ran = ran | (1 << tile); tile = NONE }
}

/* From the front of its own lane, or else from the back of the other. */
inline claim() {
  atomic { if :: front[home] < back[home] -> tile = front[home]; front[home]++ :: else fi }
#ifndef WITHOUT_STEALING
  atomic {
    if
    :: tile == NONE && front[1 - home] < back[1 - home] -> back[1 - home]--; tile = back[1 - home]
    :: else
    fi
  }
#endif
}

inline give_up_lead() {
#ifndef WITHOUT_GIVING_UP_THE_LEAD
  needs_leader = true;
#endif
  reason = YIELDED
}

inline distribute() {
#ifndef WITHOUT_COUNTING_FIRST
  unfinished = TILES;
#endif
  atomic { done = TILES; front[0] = 0; back[0] = done / 2 }
  atomic { front[1] = done / 2; back[1] = done }
#ifdef WITHOUT_COUNTING_FIRST
  unfinished = done;
#endif
  done = 0
}

inline lead() {
  do
  :: atomic {
       assert(STEP_IS_DONE && !finished);
       if
#ifndef WITHOUT_FAILURE_CHECK
       :: failed -> reason = FINISHED; break
#endif
       :: !failed && step == STEPS -> reason = FINISHED; break
       :: else -> assert(!failed); step++; ran = 0
       fi
     }
     if
     :: step == NESTED_STEP -> atomic { is_open = true; nested_workers = 0 } break
     :: step != NESTED_STEP && TILES > 1 -> distribute(); announce(); break
     :: else ->
        atomic { tile = 0; run_tile(); if :: failed = true :: true fi; should_yield() }
        if :: leaving -> give_up_lead(); break :: else fi
     fi
  od
}

inline run_tiles() {
  do
  :: tile != NONE ->
     atomic { run_tile(); done++; should_yield() }
     if :: !leaving -> claim() :: else fi
  :: else -> break
  od;
  atomic { unfinished = unfinished - done; is_last = unfinished == 0; done = 0 }
#ifdef WITHOUT_TILE_COUNT
  is_last = true;
#endif
  if :: !is_last && leaving -> reason = YIELDED :: else fi
}

inline run_nested() {
  /* The nested job's `advance`. Its first worker announces the second tile. */
  do
  :: atomic { nested_next == 2 -> reason = STARVED; break }
  :: atomic { nested_next < 2 -> tile = nested_next; nested_next++; if :: tile == 0 -> announce() :: else fi }
     atomic {
       run_tile();
       if
       :: STEP_IS_DONE -> reason = FINISHED; break
       :: !STEP_IS_DONE -> reason = YIELDED; break
       :: !STEP_IS_DONE
       fi
     }
  od;
  atomic { nested_inside--; is_open = is_open && reason != FINISHED }
  atomic {
    nested_workers--;
#ifdef WITHOUT_NESTED_COUNT
    is_last = reason == FINISHED;
#else
    is_last = nested_workers == 0 && !is_open;
#endif
    if
    :: is_last ->
       assert(nested_inside == 0);
       if :: reason == YIELDED -> leaving = true :: else -> should_yield() fi;
       reason = 0
    :: else -> reason = (reason == YIELDED -> YIELDED : STARVED)
    fi
  }
}

inline advance() {
  do
  :: reason == 0 ->
     claim();
     if
     :: tile != NONE -> run_tiles()
     :: else ->
        if
        :: atomic { is_open -> nested_workers++; nested_inside++ } run_nested()
        :: else ->
           if
#ifdef WITHOUT_ATOMIC_ELECTION
           :: needs_leader -> needs_leader = false; is_last = true
#else
           :: atomic { needs_leader -> needs_leader = false; is_last = true }
#endif
           :: else -> reason = STARVED
           fi
        fi
     fi;
     /* Each of the three ways to become the leader ends like this. */
     if
     :: is_last && leaving -> give_up_lead()
     :: is_last && !leaving -> lead()
     :: else
     fi;
     atomic { is_last = false; leaving = false }
  :: else -> break
  od
}

proctype worker(byte me; byte home) {
  byte tile = NONE, done, reason;
  bool leaving, is_last;
end:
  do
  :: atomic { !finished && (announced & (1 << me)) -> announced = announced & ~(1 << me) }
     advance();
     atomic {
       if
       :: reason == FINISHED -> finished = true
       :: reason == YIELDED -> announce()
       :: else
       fi;
       reason = 0;
       if :: me != 0 -> break :: true fi
     }
  od
}

init {
  atomic { announce(); run worker(0, 0); run worker(1, 1); run worker(2, 0) }
  finished;
  assert(STEP_IS_DONE && (step == STEPS || failed))
}
