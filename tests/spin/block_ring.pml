/* sync/block_ring.hpp under the cursors and the blocking calls of sync/ping_pong.hpp.
 *
 * Each step is one atomic operation of the code. Safety: a use sees every part of its own block,
 * from its start to its end. Liveness: every thread returns, with every use done. Each WITHOUT_
 * macro removes one guard.
 */
#define BUFFERS 2
#define BLOCKS 3
#define PARTS 2
#define USES 2

/* A buffer's word, and its contents. */
byte number[BUFFERS];
bool ready[BUFFERS];
byte count[BUFFERS];
byte written[BUFFERS * PARTS] = 255;

byte fills, uses, uses_done;
byte events; /* sync/event_count.hpp: a sleeper wakes when it changes */

#define SLOT (block % BUFFERS)
#define IS_WHOLE (written[SLOT * PARTS] == block && written[SLOT * PARTS + 1] == block)

#ifdef WITHOUT_FREE_CHECK
#define CAN_FILL(b) (!ready[(b) % BUFFERS])
#else
#define CAN_FILL(b) (!ready[(b) % BUFFERS] && number[(b) % BUFFERS] == (b))
#endif

#ifdef WITHOUT_BLOCK_NUMBER
#define CAN_USE(b) ready[(b) % BUFFERS]
#else
#define CAN_USE(b) (ready[(b) % BUFFERS] && number[(b) % BUFFERS] == (b))
#endif

/* Takes the cursor's next value, sleeping while it is not available. `claim` is `total` at the end. */
inline take(cursor, total, available) {
  do
  :: d_step { seen = events; claim = cursor; }
     if
     :: claim == total -> break
     :: else ->
        if
        :: available ->
           atomic { if :: cursor == claim -> cursor++; break :: else fi }
        :: else ->
           if
           :: cursor != claim
           :: else ->
              events != seen;
#ifdef WITHOUT_RECHECK_AFTER_WAKING
              atomic { if :: cursor == claim -> cursor++; break :: else fi }
#endif
           fi
        fi
     fi
  od;
  seen = 0
}

proctype producer() {
  byte claim, seen, block;
  bool last;
  do
  :: take(fills, BLOCKS * PARTS, CAN_FILL(claim / PARTS));
     if :: claim == BLOCKS * PARTS -> break :: else fi;
     d_step { block = claim / PARTS; written[SLOT * PARTS + claim % PARTS] = block }
     d_step { count[SLOT]++; last = count[SLOT] == PARTS }
#ifdef WITHOUT_PART_COUNT
     last = true;
#endif
     if
     :: last -> d_step { ready[SLOT] = true; count[SLOT] = USES } events++
     :: else
     fi
  od
}

proctype consumer() {
  byte claim, seen, block;
  bool last;
  do
  :: take(uses, BLOCKS * USES, CAN_USE(claim / USES));
     if :: claim == BLOCKS * USES -> break :: else fi;
     d_step { block = claim / USES; assert(IS_WHOLE) }
     d_step { assert(IS_WHOLE); uses_done++; count[SLOT]--; last = count[SLOT] == 0 }
#ifdef WITHOUT_USE_COUNT
     last = true;
#endif
     if
     :: last -> d_step { number[SLOT] = block + BUFFERS; ready[SLOT] = false; count[SLOT] = 0 } events++
     :: else
     fi
  od
}

init {
  atomic { number[1] = 1; run producer(); run producer(); run consumer(); run consumer() }
  _nr_pr == 1;
  assert(uses_done == BLOCKS * USES)
}
