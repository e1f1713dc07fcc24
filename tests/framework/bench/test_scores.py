import re

import pandas as pd
import pytest

from fatekit.bench import Scores, Suite
from fatekit.bench.isolation import Ending

METRICS = ["terminal_f1", "fate_error", "atc", {"use": "coherence", "ranked": False}]


def scores_of(**endings):
    """Each pipeline's endings, one for each seed."""
    suite = Suite.from_dict(
        {
            "seeds": len(next(iter(endings.values()))),
            "metrics": METRICS,
            "dataset": {"data": {"use": "simulated"}},
            "pipeline": {name: {"from": "fates"} for name in endings},
        }
    )
    return Scores.of(suite.jobs(), [e for own in endings.values() for e in own], "test", "")


def ok(f1, error, coherence=0.0):
    scores = {"terminal_f1": f1, "fate_error": error, "atc": None, "coherence": coherence}
    return Ending("ok", value=scores | {"seconds": 1.0, "peak_memory": 0.1})


def test_wins_are_the_share_of_rivals_beaten():
    board = scores_of(a=[ok(1, 0.3)], b=[ok(0.995, 0.1)], c=[ok(0.5, 0.2, 1)]).leaderboard()
    assert board["wins"].to_dict() == {"b": (0.75 + 1) / 2, "a": 0.75 / 2, "c": 0.5 / 2}
    assert list(board.index) == ["b", "a", "c"]
    assert "atc" not in board


@pytest.mark.parametrize("status", ["failed", "skipped", "timed_out", "out_of_memory"])
def test_runs_that_do_not_finish_count_against_the_rank(status):
    lost = Ending(status, "why")
    board = scores_of(brilliant=[ok(1, 0), lost, lost], steady=[ok(0.5, 0.5)] * 3).leaderboard()
    assert board["wins"].to_dict() == pytest.approx({"steady": 2 / 3, "brilliant": 1 / 3})
    assert board["finished"].to_dict() == {"steady": "3/3", "brilliant": "1/3"}


def test_giving_no_answer_loses_to_a_wrong_one():
    assert list(scores_of(silent=[ok(0, None)], wrong=[ok(0, 1)]).wins()) == [0.25, 0.75]


def test_each_data_set_is_a_contest_of_its_own_with_the_same_weight():
    datasets = {"z": {"use": "simulated", "seeds": 3}, "a": {"use": "simulated"}}
    pipelines = {name: {"from": "fates"} for name in "yx"}
    suite = Suite.from_dict({"metrics": METRICS, "dataset": datasets, "pipeline": pipelines})
    endings = [*[ok(1, 0)] * 3, *[ok(0.9, 0.1)] * 3, ok(0.1, 0.9), ok(0.2, 0.8)]
    scores = Scores.of(suite.jobs(), endings, "test", "")
    wins = {("z", "y"): 1, ("z", "x"): 0, ("a", "y"): 0, ("a", "x"): 1}
    assert scores.by_dataset()["wins"].to_dict() == wins
    assert list(scores.leaderboard()["wins"]) == [0.5, 0.5]


def test_the_report_is_whole_and_keeps_names_as_text(tmp_path):
    scores = scores_of(**{"<b>$x$": [ok(1, 0)] * 2, "=sum": [ok(0, 1), Ending("failed", "<i>no")]})
    scores.save(tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert re.findall(r'<img alt="(.*?)"', page) == ["Accuracy against time", "Spread over seeds"]
    assert "First is &lt;b&gt;$x$, with 100%" in page
    assert "&lt;i&gt;no" in page
    assert "The ranking leaves out atc:" in page
    assert set(pd.read_csv(tmp_path / "results.csv")["pipeline"]) == {"<b>$x$", "'=sum"}


def test_a_suite_in_which_nothing_ran_still_has_its_report(tmp_path):
    scores_of(only=[Ending("skipped", "No velocities.")]).save(tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "No velocities." in page
    assert "could not be" not in page
