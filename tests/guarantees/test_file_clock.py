"""Repository rules and commands without a sandbox tell by a file's time whether it changed under them."""

import time

from pybuild.system import file_clock


def test_a_write_right_after_the_wait_is_dated_after_the_moment(tmp_path):
    for number in range(50):
        file_clock.wait_until_after(started := time.time_ns())
        (file := tmp_path / str(number)).touch()
        assert file.stat().st_ctime_ns > started
