from concurrent.futures import ThreadPoolExecutor

from support.api import TIME, fill, ok, refused, signal, stored, streamed

GATED = {"kind": "policy", "time": TIME, "set": {"advisor.gate_buy": True}}


def test_the_answer_is_the_event_that_the_log_holds(owner):
    decision = ok(owner.post("/check", json=signal(goal=0.1)))

    assert (decision["allowed"], decision["reason"]) == (False, "two_key")
    assert stored(owner, kind="decision") == [decision]


def test_asking_again_appends_nothing(owner):
    for asked in (signal(id="dated", time=TIME), signal(id="undated"), signal(time=TIME)):
        assert ok(owner.post("/check", json=asked)) == ok(owner.post("/check", json=asked))

    assert len(stored(owner, kind=["decision", "rejected"])) == 3


def test_an_id_cannot_fetch_the_approval_of_another_trade(owner):
    ok(owner.post("/check", json=signal(id="s")))

    assert "other content" in refused(owner.post("/check", json=signal(id="s", size=9000)), 409)


def test_an_old_decision_is_found_again(owner):
    decision = ok(owner.post("/check", json=signal(id="s", time=TIME)))
    turn = {"kind": "turn", "time": TIME, "agent": "alice", "did": "waited"}
    ok(owner.post("/facts", json=[turn] * 1100))

    assert ok(owner.post("/check", json=signal(id="s", time=TIME))) == decision


def test_checks_at_the_same_time_each_get_their_own_answer(owner):
    def ask(number):
        return ok(owner.post("/check", json=signal(size=number)))["size"]

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(ask, range(1, 65))) == [str(number) for number in range(1, 65)]


def test_identical_checks_at_the_same_time_get_the_one_decision(owner):
    for id in "abcde":
        with ThreadPoolExecutor(8) as pool:
            asking = [pool.submit(owner.post, "/check", json=signal(id=id)) for _ in range(8)]
        assert len({ok(asked.result())["seq"] for asked in asking}) == 1

    assert len(stored(owner, kind=["decision", "rejected"])) == 5


def test_a_check_waits_for_the_verdict(owner):
    ok(owner.post("/facts", json=GATED))
    verdict = {"kind": "verdict", "time": TIME, "signal": "s", "action": "buy", "confidence": 90}

    with ThreadPoolExecutor(1) as pool, owner.stream("GET", "/events?kind=review") as reviews:
        asking = pool.submit(owner.post, "/check", json=signal(id="s", time=TIME))
        assert next(streamed(reviews.iter_lines()))["signal"] == "s"
        ok(owner.post("/facts", json=verdict))

        assert ok(asking.result())["allowed"] is True


def test_no_verdict_in_time_is_no_approval_and_can_be_overruled(owner):
    ok(owner.post("/facts", json=GATED))
    asked = signal(id="s", time=TIME)

    assert "same id" in refused(owner.post("/check?wait_s=0.1", json=asked), 504)

    ok(owner.post("/override", json={"signal": "s", "allow": False, "reason": "no model"}))
    assert ok(owner.post("/check", json=asked))["allowed"] is False


def test_an_override_supersedes_the_decision(owner):
    first = ok(owner.post("/check", json=signal(id="a/b", goal=0.1)))
    ruling = {"signal": "a/b", "allow": True, "reason": "news"}

    second = ok(owner.post("/override", json=ruling))

    assert (second["allowed"], second["reason"]) == (True, "override")
    explained = ok(owner.get("/decisions/a%2Fb"))
    assert explained["decision"]["seq"] == second["seq"]
    assert [old["seq"] for old in explained["superseded"]] == [first["seq"]]
    assert "allow" in refused(owner.post("/override", json=ruling | {"allow": "no"}), 422)


def test_what_is_not_there_is_404(owner):
    ruling = {"signal": "gone", "allow": True, "reason": "news"}

    assert "gone" in refused(owner.post("/override", json=ruling), 404)
    assert "gone" in refused(owner.get("/decisions/gone"), 404)
    assert "gone" in refused(owner.get("/agents/gone/context"), 404)


def test_an_agent_has_a_context_before_its_first_fact(alice):
    assert ok(alice.get("/agents/alice/context"))["scorecard"]["reputation"] == 50


def test_state_at_a_time(owner):
    ok(owner.post("/facts", json=[fill(), fill(time="2024-05-02T00:00:00Z", side="sell")]))

    then = ok(owner.get("/state", params={"at": "2024-05-01T18:00:00Z"}))

    assert list(then["agents"]["alice"]["positions"]) == ["BTC/USDT"]
    assert ok(owner.get("/state"))["agents"]["alice"]["positions"] == {}
    assert "ISO 8601" in refused(owner.get("/state?at=noon"), 422)


def test_events_resume_after_a_seq(owner):
    ok(owner.post("/check", json=signal()))
    events = stored(owner)

    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert stored(owner, after=2) == events[2:]
    assert stored(owner, after=2, headers={"Last-Event-ID": "3"}) == events[3:]
    assert "use one of" in refused(owner.get("/events?kind=tick"), 422)


def test_a_program_may_still_override_with_a_blank_reason(owner):
    owner.post("/check", json={"id": "s", "agent": "alice", "symbol": "BTC/USDT", "side": "buy"})
    answer = owner.post("/override", json={"signal": "s", "allow": False, "reason": " \t"})
    assert (answer.status_code, answer.json()["allowed"]) == (200, False)


def test_a_desks_name_may_hold_a_slash_or_a_percent_sign(server):
    for name, spelled in [("a/state", "a%2Fstate"), ("a%2Fé", "a%252F%C3%A9")]:
        http = server.client(server.issue(agent="alice", desk=name))
        asked = {"id": "x/y", "symbol": "BTC/USDT", "side": "buy"}
        assert http.post(f"/v1/desks/{spelled}/check", json=asked).json()["desk"] == name
        assert http.get(f"/v1/desks/{spelled}/decisions/x%2Fy").json()["id"] == "x/y"
