"""RAMDocs: as for the contracts, nothing is learned from labels, and replies in the log are not asked for again."""

from quality_nda import learn

__all__ = ["learn"]
