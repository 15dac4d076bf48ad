"""What a `test_report` action writes."""

from pybuild.reports.test_results import render_action as render_action
