/* A model of sync/detail/block_ring.hpp under the cursors and blocking calls of sync/ping_pong.hpp.
 *
 * Safety: from its start to its end, a use sees every part of its own block, and `is_finished` is
 * false for that block. Liveness: every thread returns, with every use done and every block
 * finished. Each WITHOUT_ macro removes one guard.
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
byte sleepers; /* sync/detail/event_count.hpp, as a bit for each thread */

#define SLOT (block % BUFFERS)
#define IS_WHOLE (written[SLOT * PARTS] == block && written[SLOT * PARTS + 1] == block)
#define IS_FINISHED(b) (number[(b) % BUFFERS] >= (b) + BUFFERS)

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

/* Takes the cursor's next value, or `total` at the end, and sleeps while it is not available. The
 * check and the compare-and-swap are one step, because a block stays available until the cursor
 * has moved. */
inline take(cursor, total, available) {
  do
  :: atomic { cursor == total -> claim = total; break }
  :: atomic { cursor < total && available -> claim = cursor; cursor++; break }
  :: atomic { cursor < total && !available -> sleepers = sleepers | (1 << _pid) }
     (sleepers & (1 << _pid)) == 0;
#ifdef WITHOUT_RECHECK_AFTER_WAKING
     atomic { claim = cursor; cursor = (cursor < total -> cursor + 1 : total); break }
#endif
  od
}

proctype producer() {
  byte claim, block;
  bool last;
  do
  :: take(fills, BLOCKS * PARTS, CAN_FILL(fills / PARTS));
     if :: claim == BLOCKS * PARTS -> break :: else fi;
     d_step { block = claim / PARTS; written[SLOT * PARTS + claim % PARTS] = block; claim = 0 }
     d_step { count[SLOT]++; last = count[SLOT] == PARTS }
#ifdef WITHOUT_PART_COUNT
     last = true;
#endif
     if
     :: last -> d_step { ready[SLOT] = true; count[SLOT] = USES } sleepers = 0
     :: else
     fi;
     d_step { block = 0; last = false }
  od
}

proctype consumer() {
  byte claim, block;
  bool last;
  do
  :: take(uses, BLOCKS * USES, CAN_USE(uses / USES));
     if :: claim == BLOCKS * USES -> break :: else fi;
     d_step { block = claim / USES; assert(IS_WHOLE); claim = 0 }
     d_step {
       assert(IS_WHOLE && !IS_FINISHED(block));
       uses_done++; count[SLOT]--; last = count[SLOT] == 0
     }
#ifdef WITHOUT_USE_COUNT
     last = true;
#endif
     if
     :: last -> d_step { number[SLOT] = block + BUFFERS; ready[SLOT] = false; count[SLOT] = 0 } sleepers = 0
     :: else
     fi;
     d_step { block = 0; last = false }
  od
}

init {
  atomic { number[1] = 1; run producer(); run producer(); run consumer(); run consumer() }
  _nr_pr == 1;
  assert(uses_done == BLOCKS * USES && IS_FINISHED(0) && IS_FINISHED(1) && IS_FINISHED(2))
}
