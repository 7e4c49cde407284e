"""The node's counters, and the rules and dashboard on a real Prometheus that scrapes the lab."""

import json
import math
import os
import re
import shlex
import signal

import pytest

from jobs import ON_BOTH, ON_N1, QUICK, as_root, wait_flipping, wait_for
from lab import paths, wait_until
from lab.cluster import WATCH

SHIPPED = paths.CHECKOUT / "etc/monitoring"
DASHBOARD = json.loads((SHIPPED / "dashboard.json").read_text())
UNIT = dict(re.findall(r"^(\w+)=(.*)", (SHIPPED / "cosched-metrics.service.in").read_text(), re.M))
CHOICES = {"$job": "node", "$class": ".*", "$instance": "n1:9100"}

# As monitoring.md advises, the series of single steps are dropped.
CONFIG = """
global: {scrape_interval: 500ms, evaluation_interval: 500ms}
rule_files: [rules.yml]
scrape_configs:
  - job_name: node
    static_configs: [{targets: ["n1:9100", "n2:9100"]}]
    metric_relabel_configs: [{source_labels: [__name__], regex: cosched_step_.*, action: drop}]
"""
CLIENT = "python3 -c " + shlex.quote("""
import json, sys, urllib.parse, urllib.request
for path, query in json.load(sys.stdin):
    url = f"http://127.0.0.1:9090/api/v1/{path}?{urllib.parse.urlencode({'query': query})}"
    print(json.dumps(json.load(urllib.request.urlopen(url))["data"]))
""")
DIED = 'ALERTS{alertname="CoschedDaemonDied", alertstate="firing"}'
NODECHECK = "#!/bin/sh\nwhile sleep 0.05; do ls -lR /etc; done >/dev/null 2>&1\n"


def metrics(lab, user="root"):
    text = lab.run("cosched status --prometheus", "n1", user, check=True).stdout
    return {name: float(value) for name, value in re.findall(r"^cosched_(.*) (.*)", text, re.M)}


def counters(lab, user="root"):
    found = metrics(lab, user).items()
    return {name: value for name, value in found if re.match("class_|cause_|refused_", name)}


def kill_daemon(lab):
    os.kill(wait_for(lab, "coschedd").pid, signal.SIGKILL)


@pytest.mark.smoke
def test_the_counters_go_on_across_steps_and_daemons(lab):
    steps, ranks = (f'class_{name}_total{{class="watch"}}' for name in ("steps", "rank_seconds"))
    lab.policy(QUICK + WATCH)
    assert set(counters(lab).values()) == {0}

    seen = []
    for _ in range(2):
        lab.run(f"{ON_N1} --cosched=watch witness spin 0.5", check=True)
        as_root(lab, "coschedd --stop")
        seen.append(counters(lab))
    assert metrics(lab)["daemon_up"] == 0
    assert [each[steps] for each in seen] == [1, 2]
    assert 0 < seen[0][ranks] < seen[1][ranks]
    assert all(seen[1][name] >= value for name, value in seen[0].items())
    causes = [value for name, value in seen[1].items() if name.startswith("cause_")]
    assert sum(causes) == pytest.approx(seen[1]['class_taken_seconds_total{class="watch"}'])
    assert counters(lab, "alice") == {}

    as_root(lab, "truncate --size=100 /run/cosched/counters")
    assert counters(lab) == {}
    lab.run(f"{ON_N1} --cosched=watch,strict true", check=True)
    assert counters(lab)[steps] == 1
    assert "counters is damaged" in lab.syslog("n1")


def test_a_refusal_is_counted_by_its_reason(lab):
    lab.policy(QUICK + "ClassName=bobs AllowUsers=bob\n")
    lab.run(f"{ON_N1} --cosched=bobs true")
    assert {name for name, value in counters(lab).items() if value} == {
        'refused_steps_total{reason="request"}'
    }


def test_a_run_with_room_only_for_the_journal_costs_only_the_counters(lab):
    lab.run(f"{ON_N1} --cosched=class90 true", check=True)
    size = lab.path("n1", "/run/cosched/journal").stat().st_size + 2 * os.sysconf("SC_PAGESIZE")
    as_root(lab, f"coschedd --stop; mount -t tmpfs -o mode=755,size={size} none /run/cosched")
    try:
        lab.run(f"{ON_N1} --cosched=class90,strict witness spin 0.3", check=True)
        assert metrics(lab)["daemon_up"] == 1
    finally:
        as_root(lab, "coschedd --stop; umount --lazy /run/cosched")
    assert re.search("cannot create /run/cosched/counters.*No space", lab.syslog("n1"))


def start_monitoring(lab):
    """The lab has no systemd, so a loop stands in for the timer."""
    command = UNIT["ExecStart"].replace("@bindir@", f"{lab.prefix}/bin")
    write = f"setpriv --bounding-set=-all --inh-caps=-all --no-new-privs {command}"
    folder = UNIT["WorkingDirectory"]
    for node in lab.nodes:
        lab.run(
            f"mkdir -p {folder} /tmp/texts; ln -sf {folder}/cosched.prom /tmp/texts", node, "root"
        )
        lab.start(f"cd {folder}; while {write}; do sleep 0.3; done", node, "root")
        collectors = "--collector.disable-defaults --collector.textfile --log.level=error"
        lab.start(
            f"exec prometheus-node-exporter {collectors} --collector.textfile.directory=/tmp/texts",
            node,
            "bob",
        )
    (lab.shared / "prometheus.yml").write_text(CONFIG)
    (lab.shared / "rules.yml").write_text((SHIPPED / "rules.yml").read_text())
    lab.start(
        "exec prometheus --config.file=prometheus.yml --storage.tsdb.path=data "
        "--web.listen-address=127.0.0.1:9090 --log.level=error"
    )


def ask(lab, *calls):
    done = lab.run(CLIENT, input=json.dumps(calls), check=True)
    return list(map(json.loads, done.stdout.splitlines()))


def without_data(lab, queries):
    chosen = [re.sub(r"\$\w+", lambda name: CHOICES[name[0]], query) for query in queries]
    answers = ask(lab, *(("query", query) for query in chosen))
    return [
        query
        for query, answer in zip(chosen, answers)
        if not any(math.isfinite(float(series["value"][1])) for series in answer["result"])
    ]


def wait_for_data(lab, *queries):
    missing = list(queries)

    def has_all():
        missing[:] = without_data(lab, missing)
        return not missing

    try:
        wait_until(has_all, "Prometheus to have data", timeout=40)
    finally:
        assert missing == []


def dashboard_queries():
    """Those of the panels, and for each menu one that has data if the menu has an entry."""
    panels = [panel for panel in DASHBOARD["panels"] if panel["type"] != "row"]
    menus = [menu["query"] for menu in DASHBOARD["templating"]["list"] if menu["type"] == "query"]
    assert panels and len(menus) == len(CHOICES)
    entries = r"count by (\2) (\1) unless on (\2) vector(1)"
    return [
        *(target["expr"] for panel in panels for target in panel["targets"]),
        *(re.sub(r"label_values\((.*), (\w+)\)", entries, menu) for menu in menus),
    ]


@pytest.mark.smoke
def test_prometheus_fires_an_alert_and_answers_every_query_of_the_dashboard(lab):
    lab.policy(QUICK + WATCH)
    start_monitoring(lab)
    (lab.shared / "nodecheck").write_text(NODECHECK)
    lab.start("chmod +x nodecheck; exec ./nodecheck", "n1", "root")
    lab.run(f"{ON_BOTH} --cosched=watch witness spin 1", check=True)
    lab.start(f"{ON_N1} --cosched=quick witness spin 120 >/dev/null")
    wait_flipping(wait_for(lab, "witness"))
    wait_until(lambda: lab.run(CLIENT, input='[["query", "1"]]').stdout, "Prometheus to start", 40)
    wait_for_data(lab, 'job_kind_cause:cosched_taken_seconds:rate5m{cause="nodecheck"} > 0')
    wait_for_data(lab, 'cosched_class_rejoins_total{class="quick"} == 0')
    assert without_data(lab, [DIED]) == [DIED]

    kill_daemon(lab)
    wait_until(lambda: counters(lab)['class_rejoins_total{class="quick"}'], "the step to rejoin")
    as_root(lab, "cosched off")

    wait_for_data(lab, *dashboard_queries(), DIED, 'ALERTS{alertname="CoschedLeftOff"}')

    alerts, loaded = ask(lab, ("alerts", ""), ("rules", ""))
    summaries = [alert["annotations"]["summary"] for alert in alerts["alerts"]]
    assert [each.split()[2] for each in summaries if "has died" in each] == ["n1:9100"]
    assert counters(lab)['class_steps_total{class="quick"}'] == 1

    # A rule that is silent must be so for want of a fault, and not of a series.
    rules = [rule for group in loaded["groups"] for rule in group["rules"]]
    assert {rule["health"] for rule in rules} == {"ok"}
    selectors = r"[\w:]*(?:cosched|node)_[\w:]+(?:\{.*?\})?"
    wait_for_data(lab, *{found for rule in rules for found in re.findall(selectors, rule["query"])})
    assert without_data(lab, ["max(node_textfile_scrape_error) == 0"]) == []
