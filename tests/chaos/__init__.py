"""`make chaos`: real processes are killed at random, and the target's ledger is the judge."""
