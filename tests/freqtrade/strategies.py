"""One dip buyer: bare, watched and guarded. And a bot that trades at once, for a dry run."""

from freqtrade.strategy import IStrategy

from hotstove_client.freqtrade import HotstoveMixin


class Bare(IStrategy):
    timeframe = "1h"
    startup_candle_count = 20
    minimal_roi = {"0": 0.015}
    stoploss = -0.02
    position_adjustment_enable = True
    max_entry_position_adjustment = 1

    def populate_indicators(self, dataframe, metadata):
        return dataframe.assign(mean=dataframe["close"].rolling(20).mean())

    def populate_entry_trend(self, dataframe, metadata):
        dipped = dataframe["close"] < dataframe["mean"] * 0.99
        dataframe.loc[dipped, ["enter_long", "enter_tag"]] = (1, "dip")
        return dataframe

    def populate_exit_trend(self, dataframe, metadata):
        return dataframe

    def adjust_trade_position(self, trade, current_profit, **kwargs):
        if current_profit < -0.012 and trade.nr_of_successful_entries == 1:
            return 50, "average down"
        return None


class Watched(HotstoveMixin, Bare):
    hotstove_watch_only = True


class Guarded(HotstoveMixin, Bare):
    def confirm_trade_entry(self, pair, **kwargs):
        """Stands before the mixin and calls no `super()`, and must not switch it off."""
        return pair != "SOL/USDT"


class Eager(HotstoveMixin, Bare):
    position_adjustment_enable = False

    def populate_entry_trend(self, dataframe, metadata):
        return dataframe.assign(enter_long=1)

    def custom_exit(self, pair, **kwargs):
        return "at once" if pair == "BTC/USDT" else None


class Adding(Eager):
    """Enters every pair at once, and then wants to add to it in every round."""

    position_adjustment_enable = True

    def custom_exit(self, **kwargs):
        return None

    def adjust_trade_position(self, **kwargs):
        return 50, "more"


class Hasty(Eager):
    """Leaves every pair at once: by its stop, by its ROI, or else by a reason of its own."""

    def populate_entry_trend(self, dataframe, metadata):
        return dataframe.assign(enter_long=1, enter_tag="always")

    def custom_exit(self, pair, current_profit, **kwargs):
        return "at once" if -0.02 < current_profit < 0.015 else None
