// How rows move between a hot table and its cold table, and what a crash leaves after each step.
// This file has no code. The functions that it names refer to these steps by number.
//
// THE PROBLEM
//
// The hot table is in InnoDB and the cold table is in HBASE, possibly on another server, so no
// transaction covers both. The application keeps reading and writing during a move, and the command
// or either server may die at any moment. Even so, no row may be lost, and a reader of the view
// `t_all` must see each row exactly once.
//
// THE MEANS
//
// - Rows are added to the cold table in numbered batches. Each row carries its batch number.
// - The watermark (archived_table/watermark.h) is an InnoDB row that says which batches are
//   visible. A batch is written while it is invisible, and is then published by raising the
//   watermark. So every move has one commit point, which is an ordinary InnoDB commit.
// - The ledger (archived_table/ledger.h) is an InnoDB table with an entry for each move. The entry
//   is written as "open" before the move changes anything, so recovery knows what to look for. It
//   gets the batch's checksum at the commit point.
// - The snapshot barrier (archived_table/watermark.h) ends all reads under earlier watermarks. It
//   runs before anything is deleted that such a reader could still need.
// - The ownership record (archived_table/ownership.h) on the cold server is advanced after each
//   commit point. It lets a later run detect a hot server that has lost that commit.
// - Run locks (servers/locks.h) allow one run for each table, and each run first recovers. So a
//   table has at most one unfinished move.
//
// ROTATING A PARTITION (RetirePartition and FinishPartition, in retire.cc)
//
// P1. Check that nothing stands in the way, such as a key that is already cold. This comes first
//     because the application can no longer change the rows after P4.
//     Crash: nothing has changed.
// P2. Open a ledger entry. Its number is the batch number.
//     Crash: recovery removes the entry.
// P3. Create the empty staging table and add it to the views. It must be in the views before it
//     gets rows, or readers would miss them.
//     Crash: recovery drops the staging table and removes the entry.
// P4. Under a short table lock, exchange the partition with the staging table and drop the emptied
//     partition. The rows are now out of the application's reach, so they can be copied at leisure
//     and without locks. Readers find them in the staging table.
//     Crash: the staging table has rows, so from here on recovery finishes the move.
// P5. Note in the entry that the rows are staged. If the staging table is later found empty,
//     recovery then reports a loss, and does not delete what was copied.
//     Crash: recovery goes on with P6.
// P6. Copy the rows to the cold table in chunks, read the batch back, and compare checksums.
//     Crash: part of an invisible batch is left. Recovery resumes after the last key copied. If it
//     cannot, or the result differs, it deletes the batch and copies again.
// P7. COMMIT POINT. Raise the watermark, and save the entry as "stored". The one change of the
//     watermark shows the batch and hides the staging table.
//     Crash: the rows exist twice and are visible once. Recovery compares them again, since time
//     has passed, and goes on with P8.
// P8. Advance the ownership record, run the snapshot barrier, take the staging table out of the
//     views and drop it. Then save the entry as "done". The barrier is needed because a snapshot
//     from before P7 still reads the rows from the staging table.
//     Crash: recovery repeats P8.
//
// If the server refuses the exchange, the entry is removed and the partition is archived by rows.
//
// ARCHIVING BY ROWS (Archiver, in archive.cc)
//
// The rows move in chunks. Each chunk is a batch with its own ledger entry.
//
// A1. Choose the rows without locks, and remember their hashes. The user's condition may need a
//     long scan, during which the application must not wait.
// A2. Begin a hot transaction and lock the rows. A row that is locked by someone else, or whose
//     hash has changed, is left for a later pass. (A table without a key has no way to name a row,
//     so A1 is skipped, and the DELETE of A5 runs here and returns the rows.)
//     Crash after A1 or A2: nothing has changed.
// A3. Open a ledger entry on a second session, so that it survives a rollback of the transaction.
//     Crash: recovery removes the entry.
// A4. Copy the rows to the cold table, read the batch back, and compare checksums. If this takes
//     more than half of --lock-wait, the locks are released, the batch is deleted, and a smaller
//     chunk is tried.
//     Crash: the rows are still hot. Recovery deletes the invisible batch and removes the entry.
// A5. Delete the hot rows, in the transaction of A2.
//     Crash: InnoDB rolls the DELETE back, which leaves the same state as after A4.
// A6. COMMIT POINT. Raise the watermark, save the entry as "done", and commit that transaction.
//     No barrier is needed, because InnoDB keeps the deleted rows for older snapshots.
// A7. Advance the ownership record.
//     Crash after A6 or A7: the chunk has moved. The next run advances the record if need be.
//
// If both tables are on one server, and the chosen rows fill a range of the key, there is a faster
// way through A2 and A4. A2 locks the range and only counts its rows. If it has locked as many as
// were chosen, A4 copies the range with INSERT ... SELECT, and compares the batch with the hashes
// of A1. The locked rows cannot change, so the batch has them all. If the batch also matches A1, it
// has no others, and none has changed since it was chosen. If it does not match, the chunk is given
// up like a slow one, and the next attempt reads its rows under their locks.
//
// RESTORING OR EXPIRING COLD ROWS (RemoveColdRows and FinishColdRemoval, in cold_removal.cc)
//
// Both take some rows out of published batches. A restore also inserts them into the hot table.
//
// R1. Run the snapshot barrier. A snapshot from the end of the previous removal has a watermark
//     that hides marked rows, so it would miss the rows that R3 is about to mark.
// R2. Open a ledger entry.
//     Crash: recovery removes the entry.
// R3. Mark the rows, by changing their batch from b to -1 - b. Marked rows are still visible. The
//     marks fix the set of rows, and let the watermark hide exactly that set in R5.
//     Crash: recovery clears the marks and removes the entry.
// R4. Read the marked rows, and subtract their checksums from those of their batches. This is done
//     before the hot transaction begins, to keep that short.
//     Crash: as after R3.
// R5. COMMIT POINT. In one hot transaction: for a restore, insert the rows into the hot table and
//     compare them; save the new checksums and the entry; and set the watermark's `first_batch` to
//     0, which hides the marked rows. The entry of a restore becomes a hold, which keeps the rows
//     hot until `coldbase release`.
//     Crash: `first_batch` is 0, which tells recovery to go on with R6.
// R6. For a restore, flush InnoDB's log, because the hot rows are about to be the only copy. Then
//     advance the ownership record, and keep a copy of the rows for `coldbase undrop`.
// R7. Run the snapshot barrier, because a snapshot from before R5 still reads the marked rows. Then
//     delete them.
// R8. Set `first_batch` back, so that the next removal can mark rows without hiding them.
//     Crash after R6 or R7: recovery repeats R6 to R8.
//
// A partition that a rotation left in the staging table is restored from there in one InnoDB
// transaction (Unstage, in ../restore.cc).
//
// RECOVERY (RecoverUnfinishedMoves, in recover.cc)
//
// Every run that changes an archive recovers before it starts a move. It goes only by what the
// servers hold, and a crash during recovery leaves one of the states above.
//
// V1. Make sure that this hot server owns the cold table and has lost none of its moves. An
//     outdated ledger would take published rows for leftovers, and the next steps delete leftovers.
// V2. If `first_batch` is 0, a removal has passed its commit point. Finish it from R6.
// V3. If an unfinished entry has rows in the staging table, or is "stored", finish the rotation.
//     Any other unfinished entry has had no visible effect, so roll it back.
// V4. Check that no batch is left above the watermark, where the next move would publish it.
//
// OTHER MOVES
//
// Two moves use no watermark, and are told where they are implemented: changing the engine of a
// whole table (whole_table.h), and purging rows that a history replica has (../replica/purge.h).
#pragma once
