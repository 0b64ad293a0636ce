import json

import pytest

from hotstove.schemas.errors import BadInput
from hotstove.schemas.jsonl import to_line
from hotstove.schemas.times import DAY
from hotstove.sources.files.staging import stage_files
from support.files import unstamped

BARS = "time,close\n2024-03-14 10:00,1\n2024-03-14 11:00,2\n2024-03-14 12:00,3\n"
FILL = "2024-03-14 12:00,BTCUSDT,buy,1,100,0\n"
FILLS = "time,symbol,side,quantity,price,fee\n"


def lines(*facts):
    return "".join(json.dumps(fact) + "\n" for fact in facts)


def turn(hour, did, **more):
    return {"kind": "turn", "time": f"2024-03-14T{hour}:00Z", "agent": "ann", "did": did, **more}


def stored(facts, delay=0):
    return [fact.model_copy(update={"received": fact.time + delay}) for fact in facts]


def test_files_merge_by_time_with_bars_first_and_facts_in_their_own_order(folder):
    facts = folder.write("a.jsonl", lines(turn(12, "first"), turn(10, "late"), turn(14, "last")))
    with stage_files([facts, folder.write("BTCUSDT.csv", BARS)]) as staged:
        merged = [fact.did if fact.kind == "turn" else fact.price for fact in staged]
        assert merged == [1, 2, "first", "late", 3, "last"]
        assert unstamped(staged) == unstamped(staged)


def test_a_bar_among_facts_does_not_overtake_its_own_file(folder):
    bar = {"kind": "tick", "time": "2024-03-14T12:00Z", "symbol": "X", "price": 1, "interval_s": 60}
    read = folder.read(lines(turn(12, "first"), bar), "a.jsonl")
    assert [fact.kind for fact in read.facts] == ["turn", "tick"]


def test_equal_fills_in_one_file_both_count_and_an_overlapping_file_adds_only_its_own(folder):
    two, three = folder.write("a.csv", FILLS + FILL * 2), folder.write("b.csv", FILLS + FILL * 3)
    with stage_files([two, three]) as staged:
        assert (len({fill.id for fill in staged}), len(staged), staged.duplicates) == (3, 3, 2)


def test_what_the_desk_holds_is_dropped_but_a_changed_bar_is_not(folder):
    known = folder.read(BARS).facts + folder.read(FILLS + FILL, "a.csv").facts
    files = [folder.write("BTCUSDT.csv", BARS.replace(",2", ",9")), folder.path / "a.csv"]
    with stage_files(files) as staged:
        staged.drop(lambda facts: [fact in known for fact in unstamped(facts)], before=2**62)
        assert ([bar.price for bar in staged], staged.duplicates) == ([9], 3)


def test_an_export_comes_back_whole_with_its_stamps_ids_and_repeats(folder):
    first = folder.read(lines(turn(12, "one", id="a"), turn(10, "two")), "a.jsonl").facts
    log = stored(first) + stored(first[:1], delay=DAY)
    assert folder.read("\n".join(map(to_line, log)), "export.jsonl").facts == log


def test_the_same_id_with_other_content_is_left_for_the_fold_to_reject(folder):
    content = lines(turn(12, "one", id="a"), turn(12, "one", id="a"), turn(12, "two", id="a"))
    assert [fact.did for fact in folder.read(content, "a.jsonl").facts] == ["one", "two"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"kind": "turn"', "not valid JSON"),
        (b"[1, 2]", "a fact is a JSON object"),
        (b'{"time": "2024-03-14", "symbol": "X", "price": 1}', "kind is missing"),
        (lines(turn(12, "x" * 300_000)).encode(), "256 KiB"),
        (lines(turn(12, "x" * 2**20)).encode(), "1 MiB"),
        (lines(turn(12, "\ud800")).encode(), "unicode|character"),
        (lines(turn(12, "cafe")).encode().replace(b"cafe", b"caf\xe9"), "not valid UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("above", [0, 2])
def test_a_bad_fact_names_its_file_and_line(folder, line, cause, above):
    file = folder.write("a.jsonl", lines(turn(10, "fine")).encode() * above + line)
    with (
        pytest.raises(BadInput, match=f"a.jsonl, line {above + 1}: .*({cause})"),
        stage_files([file]),
    ):
        pass


def test_a_fact_that_prepare_refuses_is_named_too(folder):
    def refuse(fact):
        raise BadInput("no such strategy")

    file = folder.write("a.jsonl", "\n" + lines(turn(10, "fine")))
    with (
        pytest.raises(BadInput, match="line 2: no such strategy"),
        stage_files([file], None, refuse),
    ):
        pass


def test_facts_in_an_array_are_refused_with_the_remedy(folder):
    assert "one to a line" in folder.refusal(json.dumps([turn(10, "fine")]), "a.json")


def test_a_folder_gives_its_data_files_and_tells_of_the_others(folder):
    folder.write("deep/BTCUSDT.csv", BARS)
    folder.write("notes.md", "mine")
    folder.write(".cache/old.csv", "garbage")
    with stage_files([folder.path]) as staged:
        assert len(staged) == 3
        assert staged.warnings[-1].endswith(f"data files: {folder.path}/notes.md")


@pytest.mark.parametrize(("name", "cause"), [("gone.csv", "no such file"), ("", "holds no CSV")])
def test_a_path_without_data_is_refused(tmp_path, name, cause):
    with pytest.raises(BadInput, match=cause), stage_files([tmp_path / name]):
        pass
