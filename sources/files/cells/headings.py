"""Lists the names under which exports write the same things, best first."""

import re
import unicodedata
from functools import lru_cache

_NAMES = {
    "start": """
        opentime timeopen starttime timeperiodstart periodstart windowstart opentimestamp
        opendate dateopen startdate start begin
    """,
    "end": """
        closetime timeclose endtime timeperiodend periodend closetimestamp closedate
        dateclose enddate closingtime snappedat end
    """,
    "time": """
        filledat timefilled dateexecuted
        filledtime filltime tradetime transacttime transactiontime executiontime executedat
        exectime unix unixtime unixtimestamp epoch timestamp tsevent ts mts t datetime time
        date tradedate dtyyyymmdd day gmttime utctime localtime timeutc dateutc datetimeutc
        timestamputc createdat tradecreatedat datum zeit uhrzeit fecha hora data
        heure 日期 时间 日付
    """,
    "symbol": """
        symbol pair pairs tradepair tradingpair currencypair spotpairs market product
        productid instrument instrumentname instid ticker contract contracts coin asset
        baseasset basecurrency contractname name 交易对
    """,
    "quote": "quoteasset quotecurrency pricecurrency spotpricecurrency ratecurrency",
    "open": """
        open o openprice priceopen opening eroffnung eroffn apertura abertura ouverture ouv
        开盘 始値
    """,
    "high": "high h highprice pricehigh highest max hoch maximo maxima plushaut 最高 高 高値",
    "low": "low l lowprice pricelow lowest min tief minimo minima plusbas 最低 低 安値",
    "close": """
        close c closeprice priceclose closing closelast closingprice schluss schlusskurs
        zuletzt cierre ultimo fechamento cloture dernier 收盘 終値 adjclose
    """,
    "price": """
        filledavgprice averageprice avgprice avgtradingprice avgfilledprice avgfillprice filledprice
        fillprice fillpx tradingprice dealprice execprice executionprice tradeprice tprice
        priceattransaction spotpriceattransaction priceperunit priceshare price px lastprice last
        lastpx priceusd unitprice rate p preis
    """,
    "bid": "bid bidprice bestbid bestbidprice",
    "ask": "ask askprice bestask bestaskprice",
    "volume": """
        basevolume volumebase volumefrom volume vol v volumetraded volumen totalvolume 成交量
        tickvol tickvolume
    """,
    "executed": """
        executed executedqty executedquantity executedamount filled filledqty filledquantity
        filledamount filledsize fillsz execqty lastqty dealsize dealamount
    """,
    "quantity": """
        quantity qty size sz quantitytransacted baseamount baseqty noofshares shares units
        vol volume amount q menge
    """,
    "total": """
        subtotal total ntl notional cost quoteqty quotequantity quoteamount filledvalue
        filledvolume execvalue funds dealfunds tradingtotal value proceeds amount
    """,
    "side": """
        dir side direction buysell bs action tradetype transactiontype type subtype
        ordertype filledtype exectype operation
    """,
    "fee": """
        execfeev2 fee fees tradingfee tradingfees execfee feeamount feecost feepaid
        commission commissions commfee comm feesandorspread gebuhr
    """,
    "fee_asset": """
        feeasset feecoin feecurrency feeccy feeunit feetoken commissionasset
        commissioncurrency pricefeetotalunit
    """,
    "quantity_unit": "sizeunit quantityunit tradingunit amountcurrency",
    "is_buyer": "isbuyer",
    "tx": "tradeid txid tid execid fillid transactionid txhash tx id",
    "order": "orderid ordertxid orderno portfolio",
    "agent": "agent",
    "position_side": "positionside posside",
    "closes": "closes",
    "reason": "reason exitreason closereason",
    "tags": "tags tag entertag entrytag",
    "leverage": "leverage",
    "stop_loss": "stoploss stoplossprice sl",
    "funding": "funding fundingfee fundingpayment fundingamount",
    "multiplier": "multiplier contractmultiplier contractsize ctval",
    "currency": "settlementcurrency",
    "detail": "levelofdetail",
    "net_total": "netcash netproceeds netamount nettotal",
    "profit": """
        realizedprofit realizedpnl realizedpl realisedprofit realisedpnl realisedpl closedpnl
        fillpnl pnl pl profit
    """,
    "net_profit": "netprofit netpnl netpl",
    "running_total": "cumulativeprofit cumulativepnl cumprofit cumpnl runningtotal runningpnl",
    "balance": "balance walletbalance accountbalance cashbalance runningbalance",
    "status": "status orderstatus",
    "index": "feargreedindex fearandgreedindex feargreed fearandgreed fngvalue fng",
    "mood": "valueclassification fngclassification classification",
    # These belong to tables with a row for each trade.
    "entry_time": """
        entrytime entrydatetime entrytimestamp entrydate entryindex opentime opendatetime opendate
        opentimestamp timeopen dateopen openedat opened openedon openingtime dateopened entered
        enteredat timein datein
    """,
    "exit_time": """
        exittime exitdatetime exittimestamp exitdate exitindex closetime closedatetime closedate
        closetimestamp timeclose dateclose closedat closed closedon closingtime dateclosed exited
        exitedat timeout dateout
    """,
    "entry_price": """
        entryprice avgentryprice averageentryprice openrate avgentry entry openprice openingprice
        priceopen avgopenprice pricein
    """,
    "exit_price": """
        exitprice avgexitprice averageexitprice closerate avgexit exit closeprice closingprice
        priceclose avgcloseprice priceout
    """,
    "trade_size": "positionsize lots lot lotsize contracts closedqty closedquantity",
    "trade_side": "longshort positionside marketpos marketposition position",
    "trade_pnl": """
        netpnl netpl netprofit netprofitloss plaftercharges pnlafterfees
        closedpnl closedpl realizedpnl realizedpl realisedpnl
        realisedpl realizedprofit profitabs pnl pl profit profitloss gainloss grosspnl grosspl
        grossprofit
    """,
    "trade_fee": "entryfees entryfee exitfees exitfee openingfee closingfee taxes",
    "trade_funding": "swap swaps rollover",
    "trade_number": "trade tradenumber",
    "trade_tags": "setup strategy entryreason",
    "trade_currency": "currency accountcurrency",
    "take_profit": "takeprofit tp target targetprice",
    # The rest are never read. They only tell one kind of table from another.
    "derivative": "closedpnl realizedpnl realizedprofit leverage positionside posside",
    "contracts": "swap execcost execcomm",
    "account_ledger": "balancechange",
    "tape": "isbuyermaker buyermaker tickdirection trdmatchid localtimestamp aggtradeid",
    "round_trip": "entryprice exitprice avgentryprice avgexitprice openrate closerate",
}
NAMES = {role: tuple(names.split()) for role, names in _NAMES.items()}
KNOWN_NAMES = frozenset(name for names in NAMES.values() for name in names)

_NOTE = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_TRANSLATION = re.compile(r"(?<=[A-Za-z])/[^\x00-\x7f].*")  # OKX writes size/数量.


@lru_cache(maxsize=1024)
def plain_name(heading: str) -> str:
    """`<CLOSE>`, `4. close` and `AAPL.Close (USD)` are all `close`. `Fee %` is no `fee`."""
    text = _NOTE.sub("", unicodedata.normalize("NFKD", heading[:100]))
    text = re.sub(r"^(?:\d\w?\. |[A-Z]{2,}\.(?=[A-Z][a-z]))", "", text)
    text = _TRANSLATION.sub("", text)
    return "".join(filter(str.isalnum, text.casefold())) + "percent" * ("%" in heading)


@lru_cache(maxsize=1024)
def note_of(heading: str) -> str:
    """Gives what a heading has in brackets: a unit or a zone."""
    found = _NOTE.search(unicodedata.normalize("NFKC", heading[:100]))
    return found[1].strip() if found else ""
