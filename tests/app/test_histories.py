"""Small exports, and the books and warnings that they must give."""

import json
from decimal import Decimal
from pathlib import Path

import pytest

from hotstove.app.cli.history import history_warnings
from hotstove.processors.fold import Fold
from hotstove.schemas.ids import stamped
from hotstove.schemas.times import from_iso
from hotstove.sources.files.staging import stage_files
from support.cli import Cli

HISTORIES = Path(__file__).parent / "histories"
TODAY = "2026-01-01T00:00:00Z"
ES = {"kind": "instrument", "time": TODAY, "symbol": "/ESM25", "multiplier": 50, "currency": "USD"}
SPLIT = {"kind": "split", "time": "2025-03-20T00:00:00Z", "symbol": "XYZ", "ratio": 4}


class Books:
    """One desk, into which files are read as `ingest` reads them."""

    def __init__(self, folder):
        self.folder, self.fold, self.events = folder, Fold("desk"), []

    def read(self, *given):
        """Takes names in `histories`, facts, and rows of fills. It gives the warnings."""
        paths = [HISTORIES / name for name in given if isinstance(name, str)]
        if facts := [json.dumps(fact) for fact in given if isinstance(fact, dict)]:
            paths.append(self.folder / "facts.jsonl")
            paths[-1].write_text("\n".join(facts))
        if rows := [",".join(map(str, row)) for row in given if isinstance(row, tuple)]:
            paths.append(self.folder / "fills.csv")
            dated = [f"2025-05-01T{hour:02}:00Z,{row}" for hour, row in enumerate(rows)]
            paths[-1].write_text("\n".join(["time,symbol,side,quantity,price,fee", *dated]))
        with stage_files(paths) as staged:
            warnings = history_warnings(staged, self.fold.state)
            for position, fact in enumerate(stamped(staged, from_iso(TODAY))):
                self.events += self.fold.apply(fact, position)
        return "\n".join(warnings)

    def of_kind(self, kind):
        return [event for event in self.events if event.kind == kind]

    @property
    def results(self):
        return [(o.symbol, o.pnl, o.currency) for o in self.of_kind("outcome") if not o.shadow]


@pytest.fixture
def books(tmp_path):
    return Books(tmp_path)


def test_a_busd_pair(books):
    assert books.read("busd-pair.csv") == ""
    assert books.results == [("AVAX/BUSD", Decimal("9.59"), "BUSD")]


def test_dust_behind_the_lot_step_keeps_no_trade_open(books):
    assert books.read("lot-size-dust.csv") == ""
    assert [pnl > 0 for _, pnl, _ in books.results] == [True, False, True]


def test_a_fee_in_a_third_asset_is_priced_by_the_file_itself(books):
    assert books.read("fee-in-third-asset.csv") == ""
    assert books.results == [("ETH/USDT", -2, "USDT")]


def test_a_long_and_a_short_at_once(books):
    assert books.read("hedged.csv") == ""
    assert [(o.position_side, o.pnl, o.tags, o.exit_reason) for o in books.of_kind("outcome")] == [
        ("long", 400, ["dip"], "take_profit"),
        ("short", -600, ["hedge"], "liquidation"),
    ]


def test_a_split_that_nobody_stated_is_named_as_the_likely_cause(books):
    warning = books.read("stock-split.csv")

    assert "A split is a likely cause" in warning
    assert "no earlier purchase" not in warning


@pytest.mark.parametrize("is_known", [False, True])
def test_a_stated_split(books, is_known):
    if is_known:
        books.read(SPLIT)

    assert "opens a short" not in books.read("stock-split.csv", *[SPLIT] * (not is_known))
    assert [pnl for _, pnl, _ in books.results] == [400]
    assert books.fold.state.agents["me"].trades == {}


@pytest.mark.parametrize(
    ("rows", "warns"),
    [
        ([("SOL/USDT", "buy", 2, 100, 0), ("SOL/USDC", "sell", 2, 110, 0)], False),
        ([("SOL/USDT", "buy", 2, 100, 0), ("SOL/USDT", "sell", 2.001, 110, 0)], False),
        ([("SOL/USDT", "buy", 2, 100, 0), ("SOL/USDT", "sell", 4, 110, 0)], True),
        ([("SOL/USDT:USDT", "sell", 2, 100, 0)], False),
    ],
)
def test_only_a_sale_that_opens_a_short_in_a_coin_lacks_its_purchase(books, rows, warns):
    assert ("no earlier purchase" in books.read(*rows)) == warns


def test_a_contract_of_unknown_size_is_not_booked(books):
    warning = books.read("futures-contracts.csv")

    assert '"kind": "instrument"' in warning
    assert [event.reason for event in books.of_kind("rejected")] == ["unknown_instrument"] * 2
    assert books.results == []


def test_an_instrument_holds_for_the_trades_of_its_command_whatever_its_time(books):
    lots = ES | {"id": "lots", "symbol": "EURUSD", "multiplier": 100_000}
    forex = ("EURUSD", "buy", 1, 1.1, 0), ("EURUSD", "sell", 1, 1.101, 0)

    assert books.read("futures-contracts.csv", *forex, ES, lots) == ""
    assert books.results == [("/ESM25", 1000, "USD"), ("EUR/USD", 100, "USD")]
    assert books.of_kind("outcome")[0].time == from_iso("2025-03-03T10:30:00Z")


def test_a_report_refuses_contracts_of_unknown_size_and_its_advice_works(tmp_path):
    cli, futures = Cli(tmp_path), HISTORIES / "futures-contracts.csv"
    refusal = " ".join(cli.run("report", futures, exits=2).stderr.split())
    line = refusal[refusal.index("{") : refusal.index("}") + 1]
    (tmp_path / "terms.jsonl").write_text(line.replace('"N"', "50"))

    done = cli.run("report", futures, "terms.jsonl")

    assert "1,000" in done.stdout
    assert "USD" in done.stdout
    assert "unknown size" not in done.stderr


def test_a_report_shows_how_the_books_fit_a_files_own_figures(tmp_path):
    (tmp_path / "mine.csv").write_text(
        "time,symbol,side,quantity,price,fee,total,realized profit\n"
        "2025-05-01,KO,buy,1,100,0,100,0\n2025-05-02,KO,sell,1,103,0,103,4\n"
    )

    [file] = Cli(tmp_path).json("report", tmp_path / "mine.csv")["reconciliation"]

    found = [(each["figure"], each["stated"], each["ours"]) for each in file["comparisons"]]
    assert found == [("realized profit", "4", "3"), ("proceeds", "203", "203")]
    page = (tmp_path / "hotstove-report.html").read_text()
    assert ">mine.csv: line 3: the books part from its realized profit" in page
    assert ">mine.csv: the books agree with its own proceeds 203" in page


def test_a_report_finds_the_losing_setup_in_a_journal_with_no_prices(tmp_path):
    rows = (
        f"{1_704_067_200 + day * 86_400},NQ,Long,{day % 7 - 3 + pnl},{setup}\n"
        for day, (setup, pnl) in enumerate([("Gap", 10), ("Fade", -10)] * 50)
    )
    (tmp_path / "journal.csv").write_text("Time,Symbol,Side,P&L,Setup\n" + "".join(rows))

    [found] = Cli(tmp_path).json("report", "journal.csv")["findings"]

    assert (found["when"], found["confirmed"]) == ("tag = Fade", True)
    assert found["out_of_sample"]["mean_return_pct"] is None
    assert "0.00%" not in (tmp_path / "hotstove-report.html").read_text()


def test_every_new_kind_comes_from_a_file(tmp_path):
    cli, mine = Cli(tmp_path), {"time": "2025-04-04T00:00:00Z", "agent": "me", "asset": "USD"}
    facts = [
        SPLIT,
        ES,
        {"kind": "instrument", "time": TODAY, "symbol": "XYZ", "currency": "USD"},
        {"kind": "transfer", **mine, "amount": 500},
        {"kind": "income", **mine, "amount": 7, "symbol": "XYZ", "reason": "dividend"},
        {"kind": "income", **mine, "amount": 700, "id": "slip"},
        {"kind": "void", "time": mine["time"], "ids": ["slip"], "reason": "mistyped"},
    ]
    files = HISTORIES / "stock-split.csv", HISTORIES / "futures-contracts.csv"

    done = cli.ingest(facts, *files)
    me = cli.json("state")["agents"]["me"]

    assert (done["appended"], done["rejected"]) == (11, 0)
    assert (me["realized_pnl"], me["positions"]) == ({"USD": "1407"}, {})
    assert Decimal(me["account"]["equity"]) == 10_000 + 500 + 1407


def test_what_the_first_release_imported_is_not_booked_again(tmp_path):
    """`as-released.jsonl` is that release's own export, after it had read the three files."""
    cli = Cli(tmp_path)
    cli.run("ingest", HISTORIES / "as-released.jsonl")

    files = (HISTORIES / name for name in ("hedged.csv", "busd-pair.csv", "freqtrade.json"))
    again = cli.json("ingest", *files)

    assert (again["appended"], again["duplicates"], again["rejected"]) == (0, 9, 0)
