"""The small inputs of ../shared/data/cases and open_cases, each with its right outcome."""

import json
import re
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"

CASES = [
    pytest.param(listing.parent / case["folder"], case, id=case["folder"])
    for listing in sorted(SHARED.glob("*cases/cases.json"))
    for case in json.loads(listing.read_text())
] or [(None, None)]


def holds(found, right):
    if isinstance(right, dict):
        return all(holds(found[key], value) for key, value in right.items())
    return found == pytest.approx(right, abs=1e-9)


@pytest.mark.parametrize(("folder", "case"), CASES)
def test_case(folder, case, cli, shared, monkeypatch):
    if ".xlsx" in case["args"]:
        pytest.importorskip("openpyxl")
    monkeypatch.chdir(folder)
    run = cli(*case["args"].split(), "--format", "json")
    if run.status or not {"right", "notice"} & case.keys():
        assert run.status, run.out
        assert "refused" in case, run.err
        assert re.search(case["refused"], run.err)
        return
    result = run.result | {"value": run.json["ranking"][0]["value"]}
    right = case.get("right", {})
    assert holds(result, right), {key: result[key] for key in right}
    assert re.search(case.get("notice", ""), " ".join(result["notices"]))
