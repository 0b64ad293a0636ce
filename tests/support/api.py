"""Facts as a bot would post them, and the answers to them."""

import json

TIME = "2024-05-01T12:00:00Z"


def signal(**fields):
    return {"agent": "alice", "symbol": "BTC/USDT", "side": "buy", "size": "100", **fields}


def fill(**fields):
    trade = {"symbol": "BTC/USDT", "side": "buy", "quantity": "1", "price": "100"}
    return {"kind": "fill", "time": TIME, "agent": "alice", **trade, **fields}


def tick(**fields):
    return {"kind": "tick", "time": TIME, "symbol": "BTC/USDT", "price": 100, **fields}


def ok(response):
    assert response.status_code == 200, response.text
    return response.json()


def refused(response, status):
    """The `detail` of a response that has this status."""
    assert response.status_code == status, response.text
    return response.json()["detail"]


def streamed(lines):
    """The events in the lines of a server-sent stream, each checked against its frame."""
    frame = {}
    for line in lines:
        if line:
            name, _, value = line.partition(": ")
            frame[name] = value
            continue
        if "data" in frame:
            event = json.loads(frame["data"])
            assert (frame["id"], frame["event"]) == (str(event["seq"]), event["kind"])
            yield event
        frame = {}


def stored(http, headers=None, **parameters):
    """The events that a desk holds now."""
    response = http.get("/events", params={"follow": False, **parameters}, headers=headers)
    assert response.status_code == 200, response.text
    return list(streamed(response.text.split("\n")))
