"""Many jobs, each in a sandbox of its own.

batching            `batch`, and the order of its steps
jobs, job_list      one job, and a whole file of them that has been checked
attempts, tasks     running one job: code, or a task for a model
ledger              the results file, which lets a rerun skip what is done
junit, summary      the reports
"""

from .batching import a_batch, batch
from .result import BatchResult, JobResult

__all__ = ["BatchResult", "JobResult", "a_batch", "batch"]
