"""The log: event types, their encoding and hash chain, the store, and the folds."""
