"""A simulated Solana: it makes up transactions, and serves them or real ones as a node would."""

import json
from collections import Counter, defaultdict
from decimal import Decimal
from hashlib import blake2b
from itertools import repeat

from base58 import b58encode

from hotstove.schemas.times import SECOND
from support.desk import START
from support.loopback import LoopbackServer, Response

SYSTEM = "1" * 32
TOKEN = "TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA"
WRAPPED = "So11111111111111111111111111111111111111112"
USDC = "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v"
JITO = "96gYZGLnJYVFmbjzopPSU6QiEV5fGqZNyN9nmNhvrZU5"
FEE, RENT, MINT_RENT = Decimal("0.000005"), Decimal("0.00203928"), Decimal("0.0014616")


def address(name, size=32):
    return b58encode(blake2b(name.encode(), digest_size=size).digest()).decode()


POOL = address("pool")


def account_of(owner, mint):
    return address(f"{owner} {mint}")


def _raw(amount, decimals=9):
    return int(Decimal(str(amount)).scaleb(decimals))


def _decimals(mint):
    return 9 if mint == WRAPPED else 6


def keys_of(result):
    keys = result["transaction"]["message"]["accountKeys"]
    if isinstance(keys[0], dict):
        return [key["pubkey"] for key in keys]
    loaded = result["meta"].get("loadedAddresses") or {}
    return keys + loaded.get("writable", []) + loaded.get("readonly", [])


class Ledger:
    """Each transaction comes `gap_s` after the last. Every wallet starts with 1,000 SOL."""

    def __init__(self, second=START // SECOND):
        self.results = []
        self.slot, self.second = 1000, second
        self.times = {self.slot: second}
        self.lamports = defaultdict(lambda: _raw(1000))
        self.tokens = {}  # by account: its owner, mint, raw amount and decimals
        self.data = {}  # what `getMultipleAccounts` knows

    def wait(self, seconds):
        if seconds:
            self.slot, self.second = self.slot + 2 * seconds, self.second + seconds
            self.times[self.slot] = self.second

    def add(self, result):
        """Takes a whole result, which must be the newest."""
        self.results.append(result)
        self.slot, self.second = result["slot"], result["blockTime"]
        self.times[self.slot] = self.second
        keys, meta = keys_of(result), result["meta"]
        self.lamports.update(zip(keys, meta["postBalances"], strict=True))
        for each in meta["preTokenBalances"]:
            self.tokens.pop(keys[each["accountIndex"]], None)
        for each in meta["postTokenBalances"]:
            amount = each["uiTokenAmount"]
            held = each["owner"], each["mint"], int(amount["amount"]), amount["decimals"]
            self.tokens[keys[each["accountIndex"]]] = held
        return result

    def give(self, owner, mint, amount):
        """States a holding from before the simulation."""
        account = account_of(owner, mint)
        self.tokens[account] = owner, mint, _raw(amount, _decimals(mint)), _decimals(mint)
        self.lamports[account] = _raw(RENT) + (_raw(amount) if mint == WRAPPED else 0)

    def send(self, payer, sol=None, tokens=None, *, pays=(), creates=(), closes=(), **options):
        """`sol` and `tokens` are what a program moves, and `pays` are the payer's own transfers.

        `tokens` is by owner and mint. The payer bears the fee and opens what is not there yet.
        """
        self.wait(options.get("gap_s", 10))
        signers = [payer, *options.get("signers", ())]
        gains = Counter({key: _raw(amount) for key, amount in (sol or {}).items()})
        instructions, after = [], {}
        for target, amount in pays:
            gains.update({payer: -_raw(amount), target: _raw(amount)})
            data = (2).to_bytes(4, "little") + _raw(amount).to_bytes(8, "little")
            instructions.append((SYSTEM, [payer, target], data))
        for mint in creates:
            self.lamports[mint] = 0
            gains.update({payer: -_raw(MINT_RENT), mint: _raw(MINT_RENT)})
            instructions.append((TOKEN, [mint], bytes([20, 6]) + bytes(33)))
        for (owner, mint), amount in (tokens or {}).items():
            account, raw = account_of(owner, mint), _raw(amount, _decimals(mint))
            gains[account] += raw if mint == WRAPPED else 0
            if account not in self.tokens:
                self.lamports[account] = 0
                gains.update({payer: -_raw(RENT), account: _raw(RENT)})
            raw += self.tokens[account][2] if account in self.tokens else 0
            after[account] = owner, mint, raw, _decimals(mint)
        for owner, mint in closes:
            account = account_of(owner, mint)
            left = self.lamports[account] + gains[account]
            gains.update({account: -left, owner: left})
            after.pop(account, None)
            instructions.append((TOKEN, [account, owner, owner], bytes([9])))
        keys = list(dict.fromkeys([*signers, *gains, SYSTEM, TOKEN]))
        before = {key: self.tokens[key] for key in keys if key in self.tokens}
        if options.get("fails"):
            gains, after = Counter(), before
        gains[payer] -= _raw(FEE)
        assert gains.total() == -_raw(FEE)
        meta = {
            "err": {"InstructionError": [0, {"Custom": 1}]} if options.get("fails") else None,
            "fee": _raw(FEE),
            "preBalances": [self.lamports[key] for key in keys],
            "postBalances": [self.lamports[key] + gains[key] for key in keys],
            "preTokenBalances": _balances(before, keys),
            "postTokenBalances": _balances(after, keys),
            "innerInstructions": [],
            "loadedAddresses": {"writable": [], "readonly": []},
        }
        message = {
            "accountKeys": keys,
            "header": {"numRequiredSignatures": len(signers)},
            "instructions": [
                {
                    "programIdIndex": keys.index(program),
                    "accounts": [keys.index(key) for key in accounts],
                    "data": b58encode(data).decode(),
                }
                for program, accounts, data in instructions
            ],
        }
        signed = {"signatures": [address(f"tx {len(self.results)}", 64)], "message": message}
        where = {"slot": self.slot, "blockTime": self.second, "version": options.get("version", 0)}
        return self.add({**where, "meta": meta, "transaction": signed})

    def swap(self, wallet, mint, quantity, sol, **options):
        """The wallet gains `quantity` and `sol`, one of which is negative, from the pool."""
        tokens = {(wallet, mint): quantity, (POOL, mint): -quantity}
        if account_of(POOL, mint) not in self.tokens:
            self.give(POOL, mint, 10**9)
        return self.send(wallet, {wallet: sol, POOL: -sol}, tokens, **options)


def _balances(held, keys):
    return [
        {
            "accountIndex": keys.index(account),
            "mint": mint,
            "owner": owner,
            "uiTokenAmount": {"amount": str(raw), "decimals": decimals},
        }
        for account, (owner, mint, raw, decimals) in held.items()
    ]


class _Error(Exception):
    pass


class SolanaNode(LoopbackServer):
    """Slots after `final`, if that is set, are only confirmed. `calls` lists what was asked."""

    def __init__(self, ledger):
        super().__init__(self.answer)
        self.ledger = ledger
        self.calls = []
        self.final = None
        self.first_slot = 0
        self.page = 1000
        self.lags = repeat(False)  # whether each call in turn meets a node that is behind

    def answer(self, request):
        body = json.loads(request.body)
        return Response([*map(self._one, body)][::-1] if type(body) is list else self._one(body))

    def _one(self, call):
        self.calls.append((call["method"], *call["params"]))
        try:
            reply = {"result": getattr(self, call["method"])(*call["params"])}
        except _Error as error:
            reply = {"error": {"code": error.args[0], "message": error.args[1]}}
        return {"jsonrpc": "2.0", "id": call["id"], **reply}

    def getSlot(self, options):
        is_final = options.get("commitment", "finalized") == "finalized"
        slot = self.final if is_final and self.final else self.ledger.slot
        if "minContextSlot" in options and (options["minContextSlot"] > slot or next(self.lags)):
            raise _Error(-32016, "Minimum context slot has not been reached")
        return slot

    def getBlockTime(self, slot):
        return self.ledger.times.get(slot)

    def getFirstAvailableBlock(self):
        return self.first_slot

    def _visible(self, options):
        last = self.getSlot(options)
        return [each for each in self.ledger.results if self.first_slot <= each["slot"] <= last]

    def getSignaturesForAddress(self, account, options):
        if not 1 <= options.get("limit", 1000) <= 1000:
            raise _Error(-32602, "Invalid limit; max 1000")
        results = self._visible(options)
        signatures = [each["transaction"]["signatures"][0] for each in results]
        end = signatures.index(options["before"]) if "before" in options else len(results)
        return [
            {
                "signature": signature,
                "slot": result["slot"],
                "blockTime": result["blockTime"],
                "err": result["meta"]["err"],
            }
            for signature, result in zip(signatures[:end], results, strict=False)
            if account in keys_of(result)
        ][::-1][: min(options.get("limit", 1000), self.page)]

    def getTransaction(self, signature, options):
        for result in self._visible(options):
            if result["transaction"]["signatures"][0] == signature:
                version = result["version"]
                if version != "legacy" and version > options["maxSupportedTransactionVersion"]:
                    raise _Error(-32015, f"Transaction version ({version}) is not supported")
                return result
        return None

    def _valued(self, value, options):
        return {"context": {"slot": self.getSlot(options)}, "value": value}

    def getBalance(self, account, options):
        return self._valued(self.ledger.lamports[account], options)

    def getMultipleAccounts(self, accounts, options):
        data = map(self.ledger.data.get, accounts)
        return self._valued([each and {"data": each} for each in data], options)

    def getTokenAccountsByOwner(self, wallet, wanted, options):
        found = []
        for account, (owner, mint, raw, decimals) in list(self.ledger.tokens.items()):
            if owner == wallet and wanted["programId"] == TOKEN:
                amount = {"amount": str(raw), "decimals": decimals}
                info = {"owner": owner, "mint": mint, "tokenAmount": amount}
                found.append({"pubkey": account, "account": {"data": {"parsed": {"info": info}}}})
        return self._valued(found, options)
