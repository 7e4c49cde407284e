"""Favored=none: a class that only watches."""

import pytest

from unit.command import check, cosched, save

ACTING = (
    "Unfavored=nice:5 Period=2s Duty=80 Window=fixed Rescue=yes Defer=log Pin=yes Isolate=block "
    "Balance=uniform TrialShare=5 AllowNoise=yes"
)


@pytest.fixture
def read(tmp_path):
    return lambda text: check(save(tmp_path / "a", text))


def test_it_is_shown_as_such(read, tmp_path):
    (entry,) = read("ClassName=watch Favored=None DefaultFor=ALL")["classes"]
    assert (entry["favored"], entry["unfavored"]) == ("none", "none")
    assert (entry["duty"], entry["favored_spans"], entry["rescue"]) == (0, [], False)
    assert cosched("check", tmp_path / "a").stdout.split("\n\n")[1].splitlines() == [
        "watch: only watches, and changes no priority",
        "  open to all",
        "  the default in ALL partitions that have none of their own",
    ]


@pytest.mark.parametrize("entry", [*ACTING.split(), "Unfavored=idle", "Window=elastic", "Duty=90"])
@pytest.mark.parametrize(
    "text",
    [
        "\nClassName=w Favored=none {}",
        "\nClassName=w {} Favored=none",
        "ClassName=DEFAULT Favored=none\nClassName=w {}",
    ],
)
def test_a_key_that_would_act_is_an_error(read, text, entry):
    assert read(text.format(entry))["error"].endswith(
        f":2: class w has Favored=none, so it only watches; remove {entry.split('=')[0]}, or give "
        "Favored a level"
    )


@pytest.mark.parametrize(
    "text",
    [
        f"ClassName=DEFAULT {ACTING}\nClassName=w Favored=none",
        f"ClassName=DEFAULT Favored=none {ACTING}\nClassName=w",
        "KernelGuard=lift\nClassName=w Favored=none Duty=100 Rescue=No Pin=no Isolate=no "
        "Balance=no TrialShare=0% AllowNoise=no",
    ],
)
def test_what_is_inherited_or_asks_for_nothing_is_dropped(read, text):
    assert read(text)["classes"] == read("ClassName=w Favored=none")["classes"]


def test_an_heir_with_a_level_of_its_own_acts(read):
    heir = read(f"ClassName=DEFAULT Favored=none {ACTING}\nClassName=a Favored=rr:5")
    assert heir["classes"] == read(f"ClassName=a Favored=rr:5 {ACTING}")["classes"]


def test_only_favored_can_be_none(read):
    assert "Unfavored=none is not valid" in read("ClassName=a Unfavored=none")["error"]
