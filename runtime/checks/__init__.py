"""The Python and command checks that a job's constraints name."""

from unitledger.runtime.checks.running import Checks

__all__ = ["Checks"]
