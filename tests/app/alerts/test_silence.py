"""When a feed counts as silent."""

from hotstove.app.runtime.alerts.kinds import BACK, SILENT
from hotstove.app.runtime.alerts.silence import look_at_feeds
from support.desk import DAY, HOUR, MINUTE, Desk


class Watched(Desk):
    def __init__(self, **policy):
        super().__init__(**policy)
        self.feeds, self.since = {}, 0

    def passing(self, micros, step=10 * MINUTE, **tick):
        """The headlines while this time passes, with a tick at each step if one is described."""
        told = []
        for _ in range(micros // step):
            self.wait(step)
            if tick:
                self.tick(**tick)
            told += look_at_feeds(self.fold.state, self.feeds, self.since, lambda tick: True, 9)
        return [alert.headline for alert in told]


def test_hourly_bars_are_silent_after_three_and_back_once_they_are_steady():
    desk, bar = Watched(), {"step": HOUR, "price": 1, "interval_s": 3600}
    assert desk.passing(5 * HOUR, **bar) + desk.passing(3 * HOUR) == []
    assert desk.passing(9 * HOUR) == [SILENT]
    assert desk.passing(2 * HOUR, **bar) == []
    assert desk.passing(HOUR, **bar) == [BACK]
    assert desk.passing(4 * HOUR) == [SILENT]


def test_a_symbol_that_is_priced_now_and_then_is_told_of_once():
    desk, told = Watched(), []
    for _ in range(5):
        told += desk.passing(MINUTE, MINUTE, price=1) + desk.passing(7 * HOUR)
    assert told == [SILENT]


def test_a_market_that_closes_is_told_of_once_but_not_excused_at_noon_or_for_ever():
    desk, told = Watched(), []

    def trading(hours):
        return desk.passing(hours * HOUR, price=1, interval_s=600)

    for day in range(8):
        told += trading(7) + desk.passing(17 * HOUR + (2 * DAY + HOUR) * (day == 4), HOUR)
    assert told == [SILENT, BACK]
    assert trading(7) + desk.passing(4 * DAY, HOUR) == []
    assert desk.passing(17 * HOUR, HOUR) == [SILENT]
    assert trading(3) + desk.passing(HOUR) == [BACK, SILENT]


def test_our_own_downtime_is_no_silence_and_the_limit_on_staleness_sets_the_time():
    desk = Watched(limits__stale_s=1800)
    desk.passing(HOUR, price=1)
    desk.now = desk.since = desk.now + DAY
    assert desk.passing(30 * MINUTE) == []
    assert desk.passing(10 * MINUTE) == [SILENT]
