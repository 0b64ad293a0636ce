"""Describes, as data, the exports whose columns or words the common names would get wrong."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from .options import NegativeFees


@dataclass(frozen=True)
class Layout:
    """A table has this layout if it has every column in `marks`.

    Columns go by their plain names, with spaces between them. `columns` replaces the common names
    of a role, and an empty text says that the table lacks that role. `words` translates the cells
    that give a row's side or type, from lower case, and `*` stands for any word that is no side.
    `reshape` names the function in reshaping.py that first makes each fill one row. In a `one_way`
    market "Close Short" names no hedge side, and rows that say `unrealized` state no profit.
    """

    name: str = ""
    marks: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)
    words: Mapping[str, str] = field(default_factory=dict)
    negative_fees: NegativeFees | None = None
    gross: bool = False  # A trade's profit is before its fees and swap.
    late_entries: bool = False  # It does not say when a trade began.
    inverse_quote: str | None = None  # A pair with this quote is an inverse contract.
    reshape: str | None = None
    one_way: bool = False
    unrealized: tuple[str, ...] = ()


_COINBASE = Layout(
    "Coinbase",
    "timestamp transactiontype asset quantitytransacted notes",
    {"total": "subtotal", "net_total": "total"},
    {"*": "transfer"},
    reshape="conversions",
)
_INTERACTIVE_BROKERS = Layout(
    "Interactive Brokers",
    "ibcommission",
    {
        "symbol": "symbol isin conid",
        "currency": "currencyprimary currency",
        "total": "trademoney proceeds",
        "fee": "ibcommission commfee commission",
        "fee_asset": "ibcommissioncurrency commissioncurrency feecurrency",
        "net_profit": "fifopnlrealized realizedpl",
        "detail": "levelofdetail datadiscriminator",
        "close": "",
    },
    {"buy (ca.)": "sell", "sell (ca.)": "buy"},  # A cancellation is the opposite trade.
    negative_fees="cost",
)
_BYBIT_CLOSED = Layout(
    "Bybit's closed P&L",
    "contracts entryprice exittype",
    {
        "side": "closingdirection tradetype",
        "entry_time": "createtime",  # It is that of the closing order.
        "exit_time": "tradetime filledsettlementtime",
        "exit_price": "exitprice filledprice",
        "reason": "exittype",
    },
    {"sell": "long", "buy": "short", "trade": "", "liquidation": "liquidation"},
    late_entries=True,
    inverse_quote="USD",
)

LAYOUTS = (
    _COINBASE,
    _INTERACTIVE_BROKERS,
    replace(_INTERACTIVE_BROKERS, marks="currencyprimary"),
    replace(_INTERACTIVE_BROKERS, marks="datadiscriminator commfee"),
    Layout("Alpaca", "filledqty filledavgprice", {"total": "", "side": "side positionintent"}),
    Layout("Alpaca's activities", "transactiontime cumqty leavesqty", {"status": ""}),
    Layout("Binance's orders", "date avgtradingprice filled total", reshape="nested fills"),
    Layout(
        "Bybit's ledger",
        "time currency contract type direction quantity filledprice funding feepaid cashflow "
        "change walletbalance",
        {"fee_asset": "currency", "profit": "cashflow", "balance": "walletbalance"},
        negative_fees="rebate",
        reshape="ledger legs",
    ),
    Layout(
        "hummingbot",
        "tradefee tradetype baseasset quoteasset amount price",
        {"fee": "tradefee", "tx": "exchangetradeid"},
        negative_fees="rebate",
        reshape="fee records",
    ),
    Layout("Hyperliquid", "coin dir px sz", one_way=True, unrealized=("buy", "sell")),
    Layout(
        "KuCoin",
        "amountcoin volumecoin",
        {"quantity": "amount", "quantity_unit": "amountcoin", "total": "volume"},
    ),
    # The rest have a row for each trade.
    _BYBIT_CLOSED,
    replace(_BYBIT_CLOSED, marks="contracts entryprice closingdirection"),
    Layout("MetaTrader", "commission swap profit", negative_fees="cost", gross=True),
    Layout("vectorbt", "avgentryprice avgexitprice column", {"symbol": "symbol column"}),
    Layout(
        "TradingView",
        "trade type entrytime exitreason",
        {
            "symbol": "symbol",
            "quantity": "contracts positionsize size quantity",
            "running_total": "cumprofit cumulativeprofit cumulativepl cumulativepnl",
        },
    ),
)


def layout_of(names: Iterable[str]) -> Layout:
    present = set(names)
    return next((known for known in LAYOUTS if present >= set(known.marks.split())), Layout())
