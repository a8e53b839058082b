"""Agent calls and checks on other machines, through Temporal. Imported only once a run names a server.

A coordinator queues an errand. The worker that Temporal gives it to pulls a parcel from the coordinator's desk, with
just the git objects that it lacks, runs the same code as a local step, and answers with trees and logs.
"""

from importlib.util import find_spec

from andon.core.errors import UsageError
from andon.system.extras import how_to_add

if not find_spec("temporalio"):
    raise UsageError("Workers need the extra `temporal`.", how_to_add("temporal"))
