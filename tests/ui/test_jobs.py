import threading

import pytest

from mapupdate.errors import MapUpdateError
from mapupdate.ui.jobs import Job


def test_jobs_queue_and_a_stopped_one_does_not_hold_up_the_next():
    started, release = threading.Event(), threading.Event()

    def slow(progress):
        progress("Reading", 1, 4)
        started.set()
        release.wait()
        progress("Reading", 2, 4)

    first, second = Job(slow), Job(lambda _: "done")
    started.wait()
    states = first.status, first.share, second.status
    first.stop()
    release.set()
    assert states == ("Reading", 0.25, "Waiting for 1 other run")
    assert second.future.result() == "done"
    with pytest.raises(MapUpdateError, match="stopped"):
        first.future.result()
