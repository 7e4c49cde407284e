"""What etc/monitoring ships, as far as it can be judged without a cluster."""

import json
import re
import subprocess
from pathlib import Path

from lab import paths

SHIPPED = paths.CHECKOUT / "etc/monitoring"
CASES = Path(__file__).with_name("alerts.yml")
RULES = (SHIPPED / "rules.yml").read_text()


def test_each_alert_fires_for_its_fault_and_no_sooner():
    promtool = paths.TOOLS / "usr/bin/promtool"
    done = subprocess.run([promtool, "test", "rules", CASES], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_each_alert_has_a_case_and_a_row_in_the_manual():
    alerts = set(re.findall(r"- alert: (\w+)", RULES))
    page = (paths.CHECKOUT / "docs/man/cosched-metrics.7.scd").read_text()
    assert alerts == set(re.findall(r"- alertname: (\w+)", CASES.read_text()))
    assert alerts == set(re.findall(r"^\*(Cosched\w+)\*$", page, re.M))


def test_no_panel_is_tied_to_one_data_source_or_draws_every_node():
    dashboard = json.loads((SHIPPED / "dashboard.json").read_text())
    panels = [panel for panel in dashboard["panels"] if panel["type"] != "row"]
    assert {panel["datasource"]["uid"] for panel in panels} == {"${datasource}"}
    for panel in panels:
        for query in (target["expr"] for target in panel["targets"]):
            if panel["type"] == "timeseries":
                assert 'instance="$instance"' in query or not re.search(r"(?<!:)cosched_", query)
            else:
                assert re.match(r"(topk|sum|count)\(", query)
